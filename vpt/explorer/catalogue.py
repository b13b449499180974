"""Finding trials in a results table. Nothing here knows of widgets."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from natsort import natsorted

from vpt import tasks
from vpt.analysis.diagnosis.predicted import error_kinds
from vpt.analysis.names import ordered, pooled_names
from vpt.analysis.proportions import pictures
from vpt.errors import VptError, require_choice

OUTCOMES = ("right", "wrong", "invalid", "failed")
PRESETS = ("balanced", "screen only")
BIN = 30  # degrees: the paper's 12 bins

Filters = Mapping[str, str | None]  # by facet; None lets every value through


class Catalogue:
    """A results table, with each facet coded once so that a filter compares small integers."""

    def __init__(self, table: pd.DataFrame) -> None:
        if missing := {"trial_id", "model", "status", "scene", "settings", "screen"} - set(table):
            raise VptError(f"The table has no {min(missing)} column. Pass one from vpt.load_results.")
        if table.empty:
            raise VptError("The table has no trials. Widen the selection, or collect some with `vpt run`.")
        table = pooled(table.reset_index(drop=True))
        self.table = table.assign(error_kind=error_kinds(table))
        names = (*tasks.TASKS, *table["task"].unique())
        self._breakdowns = {name: tasks.declared(name).breakdown for name in names}
        levels: dict[str, Sequence[str]] = {"set": (), "question": ()}
        for breakdown in self._breakdowns.values():
            levels |= breakdown.conditions
        self.conditions = [name for name in levels if name in table and name != "angle"]
        self._angle = table["angle"] % 360
        self._exact = table["task"].isin([name for name, one in self._breakdowns.items() if one.exact_angles])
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
        self._trials = table.groupby(same_trial, dropna=False, sort=False).ngroup().to_numpy()
        self.units = pd.factorize(pictures(table))[0]  # trials that share one are not independent
        if "participant" in table and table["participant"].nunique() > 1:
            self.units = pd.factorize(table["participant"].fillna(pictures(table)))[0]

    def find(self, filters: Filters) -> np.ndarray:
        """The numbers of the rows that pass. An invalid reply is also wrong, as in the paper."""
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
        """Such as `select(angle="135-225", outcome="wrong")`."""
        return self.table.iloc[self.find(filters)]

    def values(self, facet: str, task: str | None = None, set: str | None = None) -> list[str]:
        """What a facet can be in one task, or in one of its sets."""
        column = self.facets[facet].cat
        codes = column.codes.to_numpy()[self.find({"task": task, "set": set})]
        return list(column.categories[np.flatnonzero(np.bincount(codes.astype(int) + 1)[1:])])

    def axis(self, filters: Filters) -> tuple[str, ...]:
        """What to plot accuracy by. A user's own set may lack the columns that its task has."""
        task, chosen_set = str(filters["task"]), filters["set"]
        for facets in (self._breakdowns[task].axis, ("angle",)):
            if facets and all(name in self.facets and self.values(name, task, chosen_set) for name in facets):
                return facets
        return ("set",)

    def row(self, number: int) -> dict[str, Any]:
        return as_row(self.table.iloc[number])

    def others(self, number: int) -> list[dict[str, Any]]:
        """Everyone else's result on this row's trial."""
        rows = np.flatnonzero(self._trials == self._trials[number])
        rows = rows[np.argsort(self.facets["model"].cat.codes.to_numpy()[rows], kind="stable")]
        return [as_row(other) for _, other in self.table.iloc[rows[rows != number]].iterrows()]

    def token_limit(self, number: int) -> int | None:
        """The one that the row was asked with. A failed call keeps none, so it takes its run's highest."""
        table, row = self.table, self.table.iloc[number]
        limit = row["max_tokens"]
        if row["status"] == "failed":
            limit = table["max_tokens"][
                (table["model"] == row["model"]) & (table["task"] == row["task"])
            ].max()
        return None if pd.isna(limit) else int(limit)

    def _angle_bins(self) -> pd.Categorical:
        lows = self._angle.where(self._exact, self._angle // BIN * BIN)
        names = pd.Series(None, lows.index, object)
        for (low, exact), rows in lows.dropna().groupby([lows, self._exact]).groups.items():
            names[rows] = angle_name(low, low if exact else low + BIN)
        return _coded(names, sorted(names.dropna().unique(), key=angle_range))

    def _within(self, low: float, high: float) -> np.ndarray:
        """Clockwise from `low` to `high`. Where angles are binned, `high` itself belongs to the next bin."""
        turned, width = (self._angle - low) % 360, high - low if high >= low else high - low + 360
        return ((turned < width) | ((turned == width) & (self._exact | (width == 0)))).to_numpy()


def angle_range(text: str) -> tuple[float, float]:
    found = re.fullmatch(r"(\d+(?:\.\d+)?)°?(?: ?[–-] ?(\d+(?:\.\d+)?)°?)?", str(text))
    if not found or max(float(found[1]), float(found[2] or 0)) > 360:
        raise VptError(f"Cannot read the angle {text!r}. Give degrees from 0 to 360, as '90' or '135-225'.")
    return float(found[1]), float(found[2] or found[1])


def angle_name(low: float, high: float) -> str:
    return f"{low:.9g}°" if low == high else f"{low:.9g}°–{high:.9g}°"


def pooled(table: pd.DataFrame) -> pd.DataFrame:
    """A participant's code can say who they are, so all people go by one name."""
    return table.assign(model=pooled_names(table))


def as_row(series: pd.Series) -> dict[str, Any]:
    """With None for whatever is missing."""
    return {"error_kind": None} | {str(name): None if pd.isna(v) else v for name, v in series.items()}


def _coded(column: pd.Series, first: Sequence[str] = ()) -> pd.Categorical:
    """As text, since a task's own condition may be a number."""
    codes, values = pd.factorize(column.mask(column == ""))
    names = [f"{value:g}" if isinstance(value, float) else str(value) for value in values]
    order = [name for name in map(str, first) if name in names]
    order += natsorted(set(names) - set(order))
    return pd.Categorical.from_codes(codes, pd.Index(names, object)).reorder_categories(order)
