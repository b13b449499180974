"""Loading trials, and finding some among them. Nothing here knows of widgets."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from natsort import natsorted

from vpt import tasks
from vpt.analysis.accuracy import bin_middles, people_or_pictures
from vpt.analysis.diagnosis.likelihood import Grid
from vpt.analysis.display import ordered, pooled_names
from vpt.analysis.gathering import gather
from vpt.analysis.selection import fair_sample
from vpt.analysis.strategies import error_kinds
from vpt.errors import VptError, require_choice
from vpt.results.reply import Reply
from vpt.results.store import Result, Run
from vpt.results.table import results_table

OUTCOMES = ("right", "wrong", "invalid", "failed")
PRESETS = ("balanced", "screen only")
_BUILT_IN = ("task", "model", "angle", "error")  # columns that are no condition
BIN, START = 30, -90  # degrees: the width of the paper's 12 bins, and where the first begins
BINS = {low: f"{low}°–{low + BIN}°" for low in range(0, 360, BIN)}

Filters = Mapping[str, Any]  # by facet: a value, or a list of them. None lets every value through.


def load(
    results: str | Path | None = None, scoring: str = "careful", task_file: str | Path | None = None
) -> pd.DataFrame:
    """Loads the recordings, `results` (a folder or an export), and each other strategy's `quick` preset.

    Failed calls and screen-only trials are kept. `task_file` is a task of your own, to draw and simulate.
    """
    own = [tasks.load(task_file).name] if task_file else []
    real = gather(None, results, scoring, recorded=True, screen=True, failed=True).drop(columns="picture")
    taken = set(real["model"])  # a user's own run of a strategy is shown alone
    simulated = []
    for task in (*tasks.TASKS, *own):
        trials = [tasks.make_trial(key) for key in tasks.select(task, "quick")]
        for strategy in tasks.strategies(task):
            if (run := Run(f"strategy:{strategy}", "simulated", {})).model not in taken:
                simulated += [Result(run, trial, Reply(tasks.sample(trial, strategy))) for trial in trials]
    references = [results_table(simulated, scoring).assign(recorded=False)] if simulated else []
    return pd.concat([real.astype({"model": str}), *references], ignore_index=True)


class Catalogue:
    """A results table, with each facet coded once so that a filter compares small integers.

    `columns` are further ones to filter by, such as the conditions of a task that is not loaded.
    """

    def __init__(self, table: pd.DataFrame, columns: Iterable[str] = ()) -> None:
        if missing := {"trial_id", "model", "status", "scene", "settings", "screen"} - set(table):
            raise VptError(f"The table has no {min(missing)} column. Pass one from vpt.load_results.")
        if table.empty:
            raise VptError("The table has no trials. Widen the selection, or collect some with `vpt run`.")
        table = table.reset_index(drop=True)
        table["model"] = pooled_names(table)  # a participant's code can say who they are
        self.table = table.assign(error_kind=error_kinds(table))
        self.breakdowns = {name: tasks.declared(name).breakdown for name in table["task"].unique()}
        levels: dict[str, Sequence[str]] = dict.fromkeys(["set", "question", *columns], ())
        for breakdown in self.breakdowns.values():
            levels |= breakdown.conditions
        self.conditions = [name for name in levels if name in table and name not in _BUILT_IN]
        self._exact = table["task"].isin(
            [task for task in self.breakdowns if self.breakdowns[task].exact_angles]
        )
        right = table["correct"].fillna(False).astype(bool)
        outcome = np.select([right, table["status"] == "answered"], ["right", "wrong"], table["status"])
        self.facets = pd.DataFrame(
            {
                "task": _coded(table["task"], tasks.TASKS),
                "model": _coded(table["model"], ordered(table["model"].unique())),
                **{name: _coded(table[name], levels[name]) for name in self.conditions},
                "where": _coded(_questions(table)),
                "angle": self._angle_bins(),
                "outcome": pd.Categorical(outcome, OUTCOMES),
                "error": _coded(self.table["error_kind"]),
                "preset": pd.Categorical.from_codes(table["screen"].astype(int), PRESETS),
            }
        )
        same_trial = [name for name in ("trial_id", "stimuli", "picture_hash") if name in table]
        self.simulated = set(table.loc[table["source"] == "simulated", "model"].unique())
        self._trials = table.groupby(same_trial, dropna=False, sort=False).ngroup().to_numpy()
        self.units = pd.factorize(people_or_pictures(table))[0]  # trials that share one are not independent

    def find(self, filters: Filters) -> np.ndarray:
        """Returns the numbers of the rows that pass."""
        passing = np.ones(len(self.table), bool)
        for facet, value in filters.items():
            require_choice("filter", facet, list(self.facets.columns))
            if facet == "angle" and value is not None:
                passing &= self._within(value)
            elif value is not None:
                meant = covered(facet, value, list(self.facets[facet].cat.categories))
                passing &= self.facets[facet].isin(meant).to_numpy()
        return np.flatnonzero(passing)

    def select(self, **filters: Any) -> pd.DataFrame:
        """Returns the rows that pass, as in `select(angle="135-225", outcome="wrong")`."""
        return self.table.iloc[self.find(filters)]

    def values(self, facet: str, task: str | None = None, set: str | None = None) -> list[str]:
        """Lists what a facet can be in one task, or in one of its sets."""
        return list(
            self.facets[facet].iloc[self.find({"task": task, "set": set})].unique().dropna().sort_values()
        )

    def axis(self, filters: Filters) -> tuple[str, ...]:
        """Chooses what to plot accuracy by. A user's own set may lack the columns that its task has."""
        task, chosen_set = str(filters["task"]), filters["set"]
        for facets in (self.breakdowns[task].axis, ("angle",)):
            if facets and all(name in self.facets and self.values(name, task, chosen_set) for name in facets):
                return facets
        return ("set",)

    def row(self, number: int) -> dict[str, Any]:
        return as_row(self.table.iloc[number])

    def others(self, number: int) -> list[dict[str, Any]]:
        """Lists everyone else's result on this row's trial."""
        rows = np.flatnonzero(self._trials == self._trials[number])
        by_model = self.facets["model"].iloc[rows].sort_values(kind="stable").index
        return [self.row(other) for other in by_model if other != number]

    def token_limit(self, row: Mapping[str, Any]) -> int | None:
        """Returns the highest limit that the row's run had in its task. A failed call keeps none."""
        limit = self.table["max_tokens"].iloc[self.find({"model": row["model"], "task": row["task"]})].max()
        return None if pd.isna(limit) else int(limit)

    def _angle_bins(self) -> pd.Categorical:
        angles = self.table["angle"] % 360
        binned = ((bin_middles(angles, BIN, START) - BIN / 2) % 360).map(BINS)
        names = angles[self._exact].map(lambda at: angle_name([(at, at)]), na_action="ignore")
        names = names.combine_first(binned)
        return _coded(names, sorted(names.dropna().unique(), key=angle_ranges))

    def _within(self, text: str) -> np.ndarray:
        """Finds the angles in these ranges, ends included. A bin of the curve has just what it counts."""
        ranges, angles = angle_ranges(text), self.table["angle"].to_numpy(float)
        inside = np.any([(angles - low) % 360 <= high - low + 360 * (high < low) for low, high in ranges], 0)
        if (name := angle_name(ranges)) in BINS.values():
            return np.where(self._exact, inside, self.facets["angle"] == name)
        return inside


def covered(facet: str, value: Any, choices: list[str]) -> list[str]:
    """Lists the choices that a filter lets through, taking "2.0" as "2". Refuses a value that is none."""
    if facet == "error" and (kinds := [kind for kind in choices if value in kind.split("|")]):
        return kinds  # a wrong answer may be what several strategies predict
    values = [one if one in choices else str(one).removesuffix(".0") for one in np.ravel(value).tolist()]
    for one in values:
        require_choice(facet, one, choices)
    return [*values, "invalid"] if (facet, value) == ("outcome", "wrong") else values  # as in the paper


def angle_ranges(text: str) -> list[tuple[float, float]]:
    """Reads clockwise ranges, such as "45-135,225-315". One may pass 0°, as "315-45" or "315-405"."""
    ranges = []
    for part in str(text).split(","):
        match = re.fullmatch(r"(\d+(?:\.\d+)?)°?(?: ?[–-] ?(\d+(?:\.\d+)?)°?)?", part.strip())
        if not match or float(match[1]) > 360 or float(match[2] or 0) > float(match[1]) + 360:
            raise VptError(f"Cannot read the angle {text!r}. Give degrees, as '90' or '45-135,225-315'.")
        ranges.append((float(match[1]), float(match[2] or match[1])))
    return ranges


def angle_name(ranges: Iterable[tuple[float, float]]) -> str:
    return ", ".join(f"{low:.9g}°" if low == high else f"{low:.9g}°–{high:.9g}°" for low, high in ranges)


def _questions(table: pd.DataFrame) -> pd.Series:
    """Names each row's question as a finding does, or gives "" where a verdict does not count the row."""
    names = pd.Series("", table.index)
    for task, rows in table.groupby("task", observed=True):
        for question in Grid(tasks.declared(str(task), rows)).questions(rows):
            names[rows.index[question.rows]] = question.name
        for _, run in rows[rows["model"].isin(rows.loc[rows["screen"], "model"])].groupby("model"):
            names[run.index[~fair_sample(run, run["status"] == "failed")]] = ""
    return names


def as_row(series: pd.Series) -> dict[str, Any]:
    """Makes a dict of a row, with None for whatever is missing."""
    return {"error_kind": None} | {str(name): None if pd.isna(v) else v for name, v in series.items()}


def _coded(column: pd.Series, first: Sequence[str] = ()) -> pd.Categorical:
    """Makes categories of a column's values as text, with those in `first` before the others."""
    codes, values = pd.factorize(column.mask(column == ""))
    names = [f"{value:g}" if isinstance(value, float) else str(value) for value in values]
    order = [name for name in map(str, first) if name in names]
    order += natsorted(set(names) - set(order))
    return pd.Categorical.from_codes(codes, pd.Index(names, object)).reorder_categories(order)
