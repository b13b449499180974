"""Finding trials in a results table. Nothing here knows of widgets."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from natsort import natsorted

from vpt import tasks
from vpt.analysis.accuracy import bin_middles, pictures
from vpt.analysis.diagnosis.predicted import error_kinds
from vpt.analysis.names import ordered, pooled_names
from vpt.errors import VptError, require_choice

OUTCOMES = ("right", "wrong", "invalid", "failed")
PRESETS = ("balanced", "screen only")
BIN, START = 30, -90  # degrees: the width of the paper's 12 bins, and where the first begins

Filters = Mapping[str, str | None]  # by facet; None lets every value through


class Catalogue:
    """A results table, with each facet coded once so that a filter compares small integers."""

    def __init__(self, table: pd.DataFrame) -> None:
        if missing := {"trial_id", "model", "status", "scene", "settings", "screen"} - set(table):
            raise VptError(f"The table has no {min(missing)} column. Pass one from vpt.load_results.")
        if table.empty:
            raise VptError("The table has no trials. Widen the selection, or collect some with `vpt run`.")
        table = table.reset_index(drop=True)
        table["model"] = pooled_names(table)  # a participant's code can say who they are
        self.table = table.assign(error_kind=error_kinds(table))
        self.breakdowns = {name: tasks.declared(name).breakdown for name in table["task"].unique()}
        levels: dict[str, Sequence[str]] = {"set": (), "question": ()}
        for breakdown in self.breakdowns.values():
            levels |= breakdown.conditions
        self.conditions = [name for name in levels if name in table and name != "angle"]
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
                "angle": self._angle_bins(),
                "outcome": pd.Categorical(outcome, OUTCOMES),
                "error": _coded(self.table["error_kind"]),
                "preset": pd.Categorical.from_codes(table["screen"].astype(int), PRESETS),
            }
        )
        same_trial = [name for name in ("trial_id", "stimuli", "picture_hash") if name in table]
        self.simulated = set(table.loc[table["source"] == "simulated", "model"].unique())
        self._trials = table.groupby(same_trial, dropna=False, sort=False).ngroup().to_numpy()
        self.units = pd.factorize(pictures(table))[0]  # trials that share one are not independent
        if "participant" in table and table["participant"].nunique() > 1:
            self.units = pd.factorize(table["participant"].fillna(pictures(table)))[0]

    def find(self, filters: Filters) -> np.ndarray:
        """Returns the numbers of the rows that pass. An invalid reply is also wrong, as in the paper."""
        passing = np.ones(len(self.table), bool)
        for facet, value in filters.items():
            require_choice("filter", facet, list(self.facets.columns))
            if facet == "angle" and value is not None:
                passing &= self._within(*angle_range(value))
            elif value is not None:
                require_choice(facet, value, self.facets[facet].cat.categories)
                matches = self.facets[facet] == value
                if (facet, value) == ("outcome", "wrong"):
                    matches |= self.facets[facet] == "invalid"
                passing &= matches.to_numpy()
        return np.flatnonzero(passing)

    def select(self, **filters: str | None) -> pd.DataFrame:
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
        lows = (bin_middles(angles, BIN, START) - BIN / 2) % 360
        binned = lows.map({low: angle_name(low, low + BIN) for low in range(0, 360, BIN)})
        names = (
            angles[self._exact].map(lambda at: angle_name(at, at), na_action="ignore").combine_first(binned)
        )
        return _coded(names, sorted(names.dropna().unique(), key=angle_range))

    def _within(self, low: float, high: float) -> np.ndarray:
        """Finds the angles clockwise from `low` to `high`. An edge goes where `bin_middles` sends it."""
        angles, width = self.table["angle"], high - low + 360 * (high < low)
        if width:
            angles = angles.where(self._exact, angles + np.where((angles - START) % 360, -1e-6, 1e-6))
        return ((angles - low) % 360 <= width).to_numpy()


def angle_range(text: str) -> tuple[float, float]:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)°?(?: ?[–-] ?(\d+(?:\.\d+)?)°?)?", str(text))
    if not match or max(float(match[1]), float(match[2] or 0)) > 360:
        raise VptError(f"Cannot read the angle {text!r}. Give degrees from 0 to 360, as '90' or '135-225'.")
    return float(match[1]), float(match[2] or match[1])


def angle_name(low: float, high: float) -> str:
    return f"{low:.9g}°" if low == high else f"{low:.9g}°–{high:.9g}°"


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
