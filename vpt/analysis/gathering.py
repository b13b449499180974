"""The trials that a notebook shows: the user's own, the shipped recordings, and strategies' expectations."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import pandas as pd
from natsort import natsorted

from vpt import tasks
from vpt.analysis.names import PEOPLE, ordered, pooled_names
from vpt.analysis.proportions import bin_names, pictures
from vpt.errors import VptError, require_choice
from vpt.paths import DATA
from vpt.results.loading import load_results
from vpt.results.reply import Reply
from vpt.results.store import Result, Run
from vpt.results.table import RESULT_COLUMNS, results_table
from vpt.tasks.trial import TrialId

_NO_GROUPS = {*RESULT_COLUMNS, "participant", "chance"}  # these are results, and describe no trial
ANGLES, BIN = ("angle", "disparity"), 45
RECORDED = {f"local:HuggingFaceTB/SmolVLM-{n}-Instruct": f"SmolVLM-{n} (recorded)" for n in ("256M", "500M")}


def gather(
    task: str | None = None,
    results: str | Path | None = None,
    scoring: str = "careful",
    only: str | Sequence[str] | None = None,
    *,
    recorded: bool = False,
    screen: bool = False,
    failed: bool = False,
) -> pd.DataFrame:
    """The results table of one task, or of all, made ready to draw. `results` is a folder or an export.

    All people are one model, "People", but a variant or another version is a model of its own. `only` keeps
    the models that match one of its globs. `recorded` adds the shipped recordings. Failed calls are left out
    unless `failed` is set. So are the trials that only the `screen` preset asked, unless `screen` is: they
    were chosen for being hard. Adds the columns `recorded` and `picture`.
    """
    table = _loaded(task, results, scoring, recorded)
    table["model"] = _names(table)
    kept = table["recorded"] | matching(table, only)
    if not failed:
        kept &= table["status"] != "failed"
    if not screen:
        kept &= ~table["screen"]
    table = table[kept].reset_index(drop=True)
    return table.assign(
        model=pd.Categorical(table["model"], ordered(table["model"])),
        correct=table["correct"].astype("boolean" if failed else bool),
        picture=pictures(table),
    )


def own_trials(
    results: str | Path | None,
    scoring: str = "careful",
    only: str | Sequence[str] | None = None,
    *,
    recorded: bool = False,
) -> pd.DataFrame:
    """The user's results table, with models named as `vpt.score` names them, and the column `picture`.

    Failed calls and `screen` trials stay in. Simulated strategies do only if a glob in `only` names them.
    `recorded` adds the shipped recordings.
    """
    table = _loaded(None, results, scoring, recorded)
    is_shipped = table.pop("recorded")
    table["model"] = pooled_names(table)
    kept = table.index.isin(chosen(table, only).index)
    if results:
        kept |= is_shipped
    if not set(tasks.as_list(only)) - {"*"}:
        kept &= table["source"] != "simulated"
    if not kept.any():
        raise VptError("The results hold only simulated strategies. To show those, add --model 'strategy:*'.")
    table = table[kept].reset_index(drop=True)
    if (table["status"] == "failed").all():
        raise VptError("Every call failed, so there is no reply to report. Run the models again.")
    return table.assign(
        model=pd.Categorical(table["model"], ordered(table["model"])), picture=pictures(table)
    )


def matching(table: pd.DataFrame, only: str | Sequence[str] | None) -> pd.Series:
    """Which rows of a results table belong to a model that one of these globs names. No glob names all."""
    globs = tasks.as_list(only) or ["*"]

    def named(names: pd.Series) -> pd.Series:
        names = names.astype(str).mask(table["source"] == "human", PEOPLE)
        return names.isin([n for n in names.unique() if n in globs or any(fnmatchcase(n, g) for g in globs)])

    return named(table["model"]) | named(table["model_name"])


def chosen(table: pd.DataFrame, globs: str | Sequence[str] | None) -> pd.DataFrame:
    """The rows of the models that these globs name. There must be some, for each glob."""
    if table.empty:
        raise VptError("The results are empty. Collect some with `vpt run` or `vpt import`.")
    for glob in tasks.as_list(globs):
        if not matching(table, glob).any():
            models = ", ".join(ordered(table["model"].astype(str).unique()))
            raise VptError(f"--model {glob!r} matches no model. The models in the results are: {models}.")
    return table[matching(table, globs)] if globs else table


def fair_sample(table: pd.DataFrame) -> pd.Series:
    """Marks the rows that count. Those chosen to diagnose do only if a model has no other replies to that
    task's test trials, or to its controls."""
    balanced = ~table["screen"] & (table["status"] != "failed")
    groups = [table[name] for name in ("model", "task", "is_control")]
    return ~table["screen"] | ~balanced.groupby(groups, observed=True).transform("any")


def by_columns(table: pd.DataFrame, by: str | Sequence[str] | None) -> dict[str, pd.Series]:
    """Gives the columns that `--by` names, with each task's angles in bins unless all lie on the edges."""
    columns = {}
    for name in [name for name in tasks.as_list(by) if name != "task"]:
        require_choice("--by column", name, [column for column in table if column not in _NO_GROUPS])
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


def require_columns(table: pd.DataFrame, columns: Iterable[str]) -> None:
    if missing := [name for name in dict.fromkeys(columns) if name not in table]:
        raise VptError(
            f"The table lacks the columns {', '.join(missing)}. Give rows of `vpt.load_results(...)`, "
            "with all their columns."
        )


def expected(keys: Iterable[TrialId]) -> pd.DataFrame:
    """What each strategy would answer on these trials, with no coin tossed. Guessing is left out.

    A row is one possible `answer`, and `total` is its probability, so `accuracy` gives the expected accuracy.
    """
    results, weights = [], []
    runs: dict[str, Run] = {}
    for trial in map(tasks.make_trial, keys):
        for strategy in tasks.strategies(trial.task):
            answers = () if strategy == "guess" else tasks.predict(trial, strategy)
            run = runs.setdefault(strategy, Run(f"strategy:{strategy}", "simulated", {}))
            results += [Result(run, trial, Reply(answer)) for answer in answers]
            weights += [1 / len(answers) for _ in answers]
    table = results_table(results, "exact")
    return table.assign(total=weights, correct=table["correct"].astype(float) * weights)


def _loaded(task: str | None, results: str | Path | None, scoring: str, recorded: bool) -> pd.DataFrame:
    """Loads the results, after the shipped recordings if `recorded`. Those keep apart under other names."""
    tables = []
    for name in [name for name in tasks.TASKS if recorded and task in (None, name)]:
        table = load_results(DATA / "recorded" / f"{name}.csv.gz", scoring)
        for model, shown in RECORDED.items():
            table[["model", "model_name"]] = table[["model", "model_name"]].replace(
                re.escape(model), shown, regex=True
            )
        tables.append(table.assign(recorded=True))
    own = load_results(results, scoring, task=task) if results else results_table([], scoring)
    return pd.concat(
        [*tables, own.assign(recorded=False)] if len(own) or not tables else tables, ignore_index=True
    )


def recorded_model(name: str) -> str:
    """The model to ask again, for a name in the results table."""
    return {label: model for model, label in RECORDED.items()}.get(name, name)


def _names(table: pd.DataFrame) -> pd.Series:
    """Curves on different stimuli share axes, so a name has to tell them apart."""
    names, stimuli = table["model"].astype(str), table["stimuli"].astype(str)
    people = table["source"] == "human"
    unmarked = (stimuli != "vpt") & (people | (names == table["model_name"]))
    names = pooled_names(table)
    return names.mask(unmarked, names + " (stimuli=" + stimuli + ")")
