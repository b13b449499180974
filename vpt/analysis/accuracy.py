"""Accuracy with its interval, as a tidy frame."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from vpt.errors import VptError, require_choice
from vpt.tasks import as_list
from vpt.tasks.trial import twin_of

Z = 1.959963984540054  # two-sided 95%

_VARIANTS_IN_FILE = re.compile(r"(--\w+-\w+)+(?=\.\w+$)")
_QUESTION_IN_ID = re.compile(r"(-s\d+-\d+)-\w+$")


def accuracy(
    table: pd.DataFrame, by: str | Sequence[str] = "model", cluster: str | None = "auto"
) -> pd.DataFrame:
    """Gives a row for each group: `by`, correct, total, accuracy, lower and upper (95%), and also chance,
    the share of invalid replies and the model's source, where the table has what they need. Failed calls are
    left out.

    A row of `table` is one trial, or a count if there is a `total` column. Trials that share a value of the
    column `cluster` are not independent, which widens the interval. "auto" clusters people's trials by
    person and a model's by picture, and None takes every trial as independent.
    """
    keys = require_columns(table, by)
    require_columns(table, ["correct"] if cluster in ("auto", None) else ["correct", str(cluster)])
    scored = table[table["correct"].notna()].reset_index(drop=True)
    counts = pd.DataFrame({"correct": scored["correct"], "total": scored.get("total", 1)})
    if "total" not in scored:
        counts = counts.astype(int)
    groups = [scored[key] for key in keys] or [pd.Series(0, scored.index)]
    result = counts.groupby(groups, observed=True).sum()
    lower, upper = wilson(result["correct"], result["total"])
    clusters = people_or_pictures(scored) if cluster == "auto" else scored.get(cluster)
    if clusters is not None and len(result):
        cells = [counts.groupby(groups, observed=True).ngroup(), pd.factorize(clusters, sort=True)[0]]
        sums = (group for _, group in counts.groupby(cells).sum().groupby(level=0))
        lower, upper = np.transpose([clustered(*group.to_numpy(float).T) for group in sums])
    result = result.assign(accuracy=result["correct"] / result["total"], lower=lower, upper=upper)
    if "chance" in scored and "chance" not in keys:
        result["chance"] = scored["chance"].groupby(groups, observed=True).mean()
    if "status" in scored:
        result["invalid"] = (scored["status"] == "invalid").groupby(groups, observed=True).mean()
    if "source" in scored and "model" in keys:
        result["source"] = scored["source"].groupby(groups, observed=True).first()
    return without_unused_levels(result.drop(columns=keys, errors="ignore").reset_index(drop=not keys))


def require_columns(table: pd.DataFrame, names: str | Sequence[str]) -> list[str]:
    """Lists these names, each once. The table must have them."""
    for name in as_list(names):
        require_choice("column", str(name), [str(column) for column in table.columns])
    return list(dict.fromkeys(as_list(names)))


def without_unused_levels(table: pd.DataFrame) -> pd.DataFrame:
    """Drops the levels that no row has, to which seaborn would give empty panels."""
    for name in table.select_dtypes("category"):
        table[name] = table[name].cat.remove_unused_categories()
    return table


def wilson(correct: Any, total: Any) -> tuple[Any, Any]:
    """Gives Wilson's 95% interval, for numbers or arrays. The counts may be fractions."""
    from statsmodels.stats.proportion import proportion_confint  # slow to import

    lower, upper = proportion_confint(correct, total, method="wilson")
    # Rounding can leave a share of 0 or 1 just outside, which an error bar refuses.
    return np.clip(lower, 0, correct / total), np.clip(upper, correct / total, 1)


def clustered(right: np.ndarray, asked: np.ndarray) -> tuple[float, float]:
    """Gives an accuracy's 95% interval from each cluster's right answers and trials. See docs/statistics.md.

    It is Wilson's, widened to hold the mean of any distribution of scores that Pearson's test accepts.
    """
    lower, upper = wilson(right.sum(), asked.sum())
    scores, weights = right[asked > 0] / asked[asked > 0], asked[asked > 0] / asked.sum()
    least, most = _least_mean(scores, weights), 1 - _least_mean(1 - scores, weights)
    return float(min(lower, least)), float(max(upper, most))


def _least_mean(scores: np.ndarray, weights: np.ndarray) -> float:
    """Finds the least such mean: by duality, the peak of (Σ weight √(score + shift))² / limit - shift."""
    limit = 1 + Z**2 * (weights @ weights)
    low, high = -40.0, 20.0  # the logarithm of the shift
    for _ in range(30):
        middle = (low + high) / 2
        roots = np.sqrt(scores + np.exp(middle))
        is_rising = (weights @ roots) * (weights @ (1 / roots)) > limit
        low, high = (middle, high) if is_rising else (low, middle)
    return max(0.0, (weights @ roots) ** 2 / limit - np.exp(middle))


def bin_middles(degrees: pd.Series, width: float, start: float = 0) -> pd.Series:
    """Gives the middle of each angle's bin, in a turn from `start`. A bin includes its upper edge."""
    if not 0 < width <= 360:
        raise VptError(f"A bin must be from 0 to 360 degrees wide, not {width!r}.")
    bin_number = np.ceil((degrees - start) % 360 / width).clip(lower=1)
    return start + (bin_number - 0.5) * width


def bin_names(degrees: pd.Series, width: float) -> pd.Series:
    """Names each angle's bin from 0, as a factor whose levels read "0–45°"."""
    middles = bin_middles(degrees, width).astype("category")
    return middles.cat.rename_categories(lambda middle: f"{middle - width / 2:g}–{middle + width / 2:g}°")


def pictures(table: pd.DataFrame) -> pd.Series:
    """Names each trial's picture. One of our text trials takes the name of its scene's picture."""
    ids, files = table["trial_id"].astype(str).tolist(), table["file_name"].astype(str).fillna("").tolist()
    names = pd.Series(list(map(_picture_name, ids, files)), table.index, dtype="str")
    return table["stimuli"].astype(str) + "/" + names if "stimuli" in table else names


def _picture_name(trial_id: str, file_name: str) -> str:
    """Names a trial's picture. A variant's is its twin's, and a text trial's is its scene's."""
    twin = twin_of(trial_id) if "--" in trial_id else trial_id
    if not file_name:
        match = _QUESTION_IN_ID.search(twin)
        return f"{twin[: match.end(1)]}.png" if match else twin
    return file_name if twin == trial_id else _VARIANTS_IN_FILE.sub("", file_name)


def people_or_pictures(table: pd.DataFrame) -> pd.Series | None:
    if "picture" not in table and not {"trial_id", "file_name"} <= set(table):
        return None
    shown = table["picture"] if "picture" in table else pictures(table)
    if "participant" in table and table["participant"].nunique() > 1:
        return table["participant"].fillna(shown)
    return shown
