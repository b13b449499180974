"""Finding trials in a results table. Nothing here knows of widgets."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vpt import tasks
from vpt.analysis import data, style
from vpt.analysis.diagnosis import error_kinds
from vpt.errors import VptError, require_choice

CONDITIONS = ("set", "question", "adjective", "visual", "view")
FACETS = ("task", "model", *CONDITIONS, "angle", "outcome", "error", "preset")
OUTCOMES = ("right", "wrong", "invalid", "failed")
PRESETS = ("balanced", "screen only")
_LEVELS = ("none", "size", "vertical", "horizontal", "shared", "different")  # the Director's, easiest first
BIN = 30  # degrees: the paper's 12 bins

Filters = Mapping[str, str | None]  # by facet; None lets every value through


def load(results: str | Path | None = None, scoring: str = "careful") -> pd.DataFrame:
    """The recordings, the folder `results` and the strategies, with failed and screen-only trials kept."""
    return data.everything(None, results, scoring)


class Catalogue:
    """A results table, with each facet coded once so that a filter compares small integers."""

    def __init__(self, table: pd.DataFrame) -> None:
        if missing := {"trial_id", "model", "status", "scene", "settings", "screen"} - set(table):
            raise VptError(f"The table has no {min(missing)} column. Pass one from vpt.load_results.")
        if table.empty:
            raise VptError("The table has no trials. Widen the selection, or collect some with `vpt run`.")
        table = table.reset_index(drop=True)
        self.table = table.assign(error_kind=error_kinds(table))
        right = table["correct"].fillna(False).astype(bool)
        outcome = np.select([right, table["status"] == "answered"], ["right", "wrong"], table["status"])
        self.angles, middles = _angle_bins(table)
        self.facets = pd.DataFrame(
            {
                "task": _coded(table["task"], tasks.TASKS),
                "model": _coded(table["model"], style.ordered(table["model"].unique())),
                **{name: _coded(table[name], _LEVELS) for name in CONDITIONS},
                "angle": _coded(middles, sorted(self.angles, key=lambda name: self.angles[name] % 360)),
                "outcome": pd.Categorical(outcome, OUTCOMES),
                "error": _coded(self.table["error_kind"]),
                "preset": pd.Categorical.from_codes(table["screen"].astype(int), PRESETS),
            }
        )
        same_trial = [name for name in ("trial_id", "stimuli", "picture_hash") if name in table]
        self._trials = table.groupby(same_trial, dropna=False, sort=False).ngroup().to_numpy()
        self.pictures = pd.factorize(table["file_name"].where(table["file_name"] != "", table["trial_id"]))[0]

    def find(self, filters: Filters) -> np.ndarray:
        """The numbers of the rows that pass. An invalid reply is also wrong, as in the paper."""
        passing = np.ones(len(self.table), bool)
        for facet, value in filters.items():
            require_choice("filter", facet, FACETS)
            if value is not None:
                require_choice(facet, value, self.facets[facet].cat.categories)
                matches = self.facets[facet] == value
                if (facet, value) == ("outcome", "wrong"):
                    matches |= self.facets[facet] == "invalid"
                passing &= matches.to_numpy()
        return np.flatnonzero(passing)

    def select(self, **filters: str | None) -> pd.DataFrame:
        """Such as `select(task="rotating", angle="90°–120°", outcome="wrong")`."""
        return self.table.iloc[self.find(filters)]

    def values(self, facet: str, task: str | None = None) -> list[str]:
        """What a facet can be in one task."""
        column = self.facets[facet].cat
        present = np.bincount(column.codes.to_numpy()[self.find({"task": task})].astype(int) + 1)[1:]
        return list(column.categories[np.flatnonzero(present)])

    def row(self, number: int) -> dict[str, Any]:
        return as_row(self.table.iloc[number])

    def others(self, number: int) -> list[dict[str, Any]]:
        """Everyone else's result on this row's trial."""
        rows = np.flatnonzero(self._trials == self._trials[number])
        rows = rows[np.argsort(self.facets["model"].cat.codes.to_numpy()[rows], kind="stable")]
        return [self.row(other) for other in rows.tolist() if other != number]


def as_row(series: pd.Series) -> dict[str, Any]:
    """With None for whatever is missing."""
    return {"error_kind": None} | {str(name): None if pd.isna(v) else v for name, v in series.items()}


def _coded(column: pd.Series, first: Sequence[str] = ()) -> pd.Categorical:
    present = set(column.dropna().unique()) - {""}
    order = [value for value in first if value in present] + sorted(present - set(first))
    return pd.Categorical.from_codes(pd.Index(order, dtype=object).get_indexer(column), order)


def _angle_bins(table: pd.DataFrame) -> tuple[dict[str, float], pd.Series]:
    """Each bin's middle by its name, and each row's bin. The avatar has only eight angles, so they stand."""
    angle, exact = table["angle"] % 360, table["task"] == "avatar"
    points = {value: f"{value:g}°" for value in angle[exact].dropna().unique()}
    bins = {low: f"{low}°–{low + BIN}°" for low in range(0, 360, BIN)}
    middles = {name: float(at) for at, name in points.items()} | {n: low + BIN / 2 for low, n in bins.items()}
    names = (angle // BIN * BIN).map(bins).astype(object)
    return middles, names.mask(exact, angle.map(points).astype(object))
