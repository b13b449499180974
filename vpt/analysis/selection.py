"""Chooses and groups the rows of a results table, in the same way for every command."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import pandas as pd
from natsort import natsorted

from vpt import tasks
from vpt.analysis.accuracy import bin_names
from vpt.analysis.display import PEOPLE, ordered, pooled_names
from vpt.errors import VptError, require_choice
from vpt.results.loading import load_results
from vpt.results.table import RESULT_COLUMNS, TRIAL_COLUMNS

ANGLES, BIN = ("angle", "disparity"), 45
# Who answered what kind of trial, and how it went.
MARKED = ["model", "source", "participant", "task", "set", "question", "level", "is_control", "chance"]
MARKED += ["status", "correct", "screen"]
_NEEDED = ["trial_id", *MARKED, *TRIAL_COLUMNS, "variant", "twin", "stimuli", "model_name", "answer"]


def table_of(results: str | Path | pd.DataFrame, scoring: str = "careful") -> pd.DataFrame:
    """Loads a folder or an export, or takes a results table. It must have rows."""
    table = results if isinstance(results, pd.DataFrame) else load_results(results, scoring)
    if missing := [name for name in _NEEDED if name not in table]:
        raise VptError(
            f"The table lacks the columns {', '.join(missing)}. Give rows of `vpt.load_results(...)`, "
            "with all their columns."
        )
    if table.empty:
        raise VptError("The results are empty. Collect some with `vpt run` or `vpt import`.")
    return table


def select_models(table: pd.DataFrame, globs: str | Sequence[str] | None) -> pd.DataFrame:
    """Pools all people as one model, and keeps the models that the globs name. Each must name some."""
    table = table.assign(model=pooled_names(table))
    for glob in tasks.as_list(globs):
        if not matching(table, glob).any():
            models = ", ".join(ordered(table["model"].unique())[:20])
            raise VptError(f"{glob!r:.80} matches no model. The models in the results are: {models}.")
    return (table[matching(table, globs)] if globs else table).reset_index(drop=True)


def matching(table: pd.DataFrame, only: str | Sequence[str] | None) -> pd.Series:
    """Marks the rows whose run, or whose model, one of these globs names. No glob names all."""
    globs = tasks.as_list(only) or ["*"]

    def named(names: pd.Series) -> pd.Series:
        names = names.astype(str).mask(table["source"] == "human", PEOPLE)
        return names.isin([n for n in names.unique() if n in globs or any(fnmatchcase(n, g) for g in globs)])

    return named(table["model"]) | named(table["model_name"])


def fair_sample(rows: pd.DataFrame, failed: pd.Series) -> pd.Series:
    """Marks which of one model's rows of one task count. Test trials that were chosen to diagnose do only if
    no others have a reply, and so for controls."""
    has_others = (~rows["screen"] & ~failed).groupby(rows["is_control"]).transform("any")
    return ~(rows["screen"] & has_others)


def by_columns(table: pd.DataFrame, by: str | Sequence[str] | None) -> dict[str, pd.Series]:
    """Gives the columns that `--by` names, with each task's angles in bins unless all lie on the edges."""
    of_trials = [name for name in table if name not in (*RESULT_COLUMNS, "participant")]
    columns = {}
    for name in [name for name in tasks.as_list(by) if name != "task"]:
        require_choice("--by column", name, of_trials)
        columns[name] = table[name]
        if name in ANGLES and pd.api.types.is_numeric_dtype(table[name]):  # otherwise the user's own bins
            on_edges = (table[name].fillna(0) % BIN == 0).groupby(table["task"]).transform("all")
            names = bin_names(table[name], BIN).astype("str").mask(on_edges, table[name].map("{:g}°".format))
            names = names.where(table[name].notna())
            columns[name] = names.astype(pd.CategoricalDtype(natsorted(names.dropna().unique())))
    return columns


def shows_controls(by: Iterable[str]) -> bool:
    """Says whether grouping by these columns gives the controls rows of their own."""
    return not {"set", "is_control"}.isdisjoint(by)
