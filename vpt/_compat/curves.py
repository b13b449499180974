"""`vpt.analysis.curves`, on top of `vpt.accuracy`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from vpt._compat import style
from vpt.analysis import proportions

FEWEST_PER_BIN = 4


def accuracy(
    trials: pd.DataFrame, by: str | Sequence[str] = "model", cluster: str | None = None
) -> pd.DataFrame:
    keys = [by] if isinstance(by, str) else list(by)
    return proportions.accuracy(trials, keys, cluster)[
        [*keys, "correct", "total", "accuracy", "lower", "upper"]
    ]


def with_invalid(trials: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    return proportions.accuracy(trials, by, "unit").drop(columns="chance", errors="ignore")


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
    for model in style.ordered(table["model"]):
        rows = table[table["model"] == model].sort_values(x)
        ax.plot(rows[x], rows["accuracy"], **{**style.look(model), "label": style.label(model), **line})
        if intervals and not style.is_simulated(model):
            ax.vlines(rows[x], rows["lower"], rows["upper"], color=style.colour(model), linewidth=0.7)
    if table.empty:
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
