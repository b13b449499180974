"""Accuracy with its interval, as a table and then as curves over the figure's angle."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from vpt.analysis import style
from vpt.results.intervals import wilson

FEWEST_PER_BIN = 4


def accuracy(
    trials: pd.DataFrame, by: str | Sequence[str] = "model", cluster: str | None = None
) -> pd.DataFrame:
    """Columns: `by`, correct, total, accuracy, lower, upper (Wilson, 95%).

    A row of `trials` is one trial, or a count if there is a `total` column. Trials that share a value of
    `cluster` (a picture, a person) are not independent, so the interval then uses the effective sample
    size: the total over the design effect, which is never taken to be below 1.
    """
    keys = [by] if isinstance(by, str) else list(by)
    units = [*keys, cluster] if cluster and cluster not in keys else keys
    scored = trials[trials["correct"].notna()]
    rows = scored[units].assign(correct=scored["correct"].astype(int), total=scored.get("total", 1))
    table = rows.groupby(keys, observed=True)[["correct", "total"]].sum()
    share, size = table["correct"] / table["total"], table["total"]
    if cluster and len(table):
        sums = rows.groupby(units, observed=True, dropna=False)[["correct", "total"]].sum()
        right, asked = sums["correct"], sums["total"]
        moments = pd.DataFrame({"rr": right**2, "ra": right * asked, "aa": asked**2})
        m = moments.groupby(keys, observed=True).sum().reindex(table.index)
        effect = (m["rr"] - 2 * share * m["ra"] + share**2 * m["aa"]) / (size * share * (1 - share))
        # All right or all wrong says nothing about dependence, so each cluster then counts once.
        size = size / effect.where(share.between(0, 1, "neither"), m["aa"] / size).clip(lower=1)
    lower, upper = wilson(share * size, size)
    return table.assign(accuracy=share, lower=lower, upper=upper).reset_index()


def with_invalid(trials: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """`accuracy`, clustered by the column `unit`, and the share of replies that are `invalid`."""
    invalid = (trials["status"] == "invalid").groupby([trials[key] for key in by], observed=True).mean()
    return accuracy(trials, by, "unit").join(invalid.rename("invalid"), on=list(by))


def by_angle(
    trials: pd.DataFrame,
    bins: int | None = 12,
    by: str | Sequence[str] = "model",
    *,
    start: float = -90,
    cluster: str | None = None,
) -> pd.DataFrame:
    """`accuracy` for each group and `angle`, which runs from `start` for one turn.

    `angle` is the middle of one of `bins` equal bins, or with None the angle itself. A group with too few
    trials gets 12, 8 or 4 bins, so that it still has a curve; the column `bins` says how many.
    """
    keys = [by] if isinstance(by, str) else list(by)
    trials = trials[trials["angle"].notna()]
    turned = (trials["angle"].astype(float) - start) % 360
    if bins is None:
        return accuracy(trials.assign(angle=start + turned), [*keys, "angle"], cluster)
    room = trials.groupby(keys, observed=True)["angle"].transform("size") / FEWEST_PER_BIN
    used = np.minimum(bins, np.select([room >= bins, room >= 12, room >= 8], [bins, 12, 8], 4))
    middle = start + (turned * used // 360 + 0.5) * 360 / used
    return accuracy(trials.assign(angle=middle, bins=used), [*keys, "angle", "bins"], cluster)


def plot_curves(
    ax: Axes,
    table: pd.DataFrame,
    x: str = "angle",
    *,
    chance: float | None = None,
    intervals: str | None = "band",
    **line: Any,
) -> None:
    """Draws a table from `accuracy` or `by_angle`, a curve for each model.

    `intervals` is "band", "bars" or None. Simulated strategies lie behind, without intervals.
    """
    models = style.ordered(table["model"])
    real = [model for model in models if not style.is_simulated(model)]
    span = float(table[x].max() - table[x].min()) if len(table) else 0
    for model in models:
        rows = table[table["model"] == model].sort_values(x)
        at = rows[x].to_numpy(float)
        look: dict[str, Any] = {**style.look(model), "label": style.label(model), **line}
        if model not in real:
            look = {"linewidth": 0.9, "markersize": 2.8, "zorder": 2, **look}
            ax.plot(at, rows["accuracy"], **look)
            continue
        if intervals == "band" and len(rows) > 1:
            # Fainter as models multiply, or the bands would hide the curves.
            alpha = min(0.14, 0.5 / len(real))
            ax.fill_between(at, rows["lower"], rows["upper"], color=look["color"], alpha=alpha, linewidth=0)
        elif intervals:
            at = at + (real.index(model) - (len(real) - 1) / 2) * span * min(0.012, 0.06 / len(real))
            ax.vlines(at, rows["lower"], rows["upper"], color=look["color"], linewidth=0.7, zorder=3)
        look.setdefault("zorder", 3)
        ax.plot(at, rows["accuracy"], **look)
    if not models:
        style.nothing_to_show(ax)
    accuracy_axis(ax, chance)


def accuracy_axis(ax: Axes, chance: float | None = None) -> None:
    """The scale that all accuracy panels share, with a dotted line at chance."""
    ax.set_ylim(-0.04, 1.04)
    ax.set_yticks([0, 0.25, 0.5, 0.75, 1], ["0", "0.25", "0.5", "0.75", "1"])
    ax.spines["left"].set_bounds(0, 1)
    if chance is not None:
        ax.axhline(chance, color=style.INK, linewidth=0.6, linestyle=(0, (1, 2)), zorder=1)


def angle_axis(ax: Axes, low: int = -90, high: int = 270, step: int = 90, pad: float = 0) -> None:
    """Degrees, labelled every `step` and ticked every 45."""
    labelled = range(low, high + 1, step)
    ax.set_xticks(labelled, [f"{angle}°".replace("-", "−") for angle in labelled])
    ax.set_xticks(range(low, high + 1, 45), minor=True)
    ax.set_xlim(low - pad, high + pad)
