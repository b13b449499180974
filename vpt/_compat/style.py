"""`vpt.analysis.style`, on top of `vpt.report.looks`."""

from collections.abc import Iterable
from typing import Any

import matplotlib as mpl
import numpy as np
import seaborn.objects as so
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from vpt.analysis.names import PAPER_MODELS, is_simulated, ordered  # noqa: F401
from vpt.analysis.names import display_name as name  # noqa: F401
from vpt.report import layout, looks
from vpt.report.looks import COLUMN, GREY, INK, PAGE, RULE  # noqa: F401


def use() -> None:
    mpl.rcParams.update(looks.RC)


def panels(
    rows: int = 1, columns: int = 1, *, width: float = PAGE, height: float | None = None, **options: Any
) -> tuple[Figure, np.ndarray]:
    use()
    figure = Figure(figsize=(width, height or 0.6 + 1.7 * rows))
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def letter(axes: Any, **_: Any) -> None:
    layout.letter(np.ravel(axes)[0].figure)


def nothing_to_show(ax: Axes, why: str = "No trials") -> None:
    ax.text(0.5, 0.75, why, transform=ax.transAxes, ha="center", va="center", color=GREY)


def colour(model: str) -> str:
    return looks.palette([model])[model]


def look(model: str) -> dict[str, Any]:
    line = "--" if is_simulated(model) else "-"
    return {"color": colour(model), "marker": looks.markers([model])[model], "linestyle": line}


def label(model: str) -> str:
    return looks.labels([model])[model]


def legend(figure: Figure, models: Iterable[str], *, extra: Iterable[Any] = (), **options: Any) -> None:
    handles = [Line2D([], [], **look(model)) for model in ordered(models)] + list(extra)
    names = [*map(label, ordered(models)), *(handle.get_label() for handle in extra)]
    figure.legend(handles, names, **{"loc": "outside lower center", "ncols": 3, **options})


def as_figure(plots: dict[str, so.Plot]) -> Figure:
    """For the old figure functions, which return a matplotlib figure even when they have nothing to show."""
    with looks.theme():
        if figure := layout.compose(plots):
            return figure
        figure = Figure()
        nothing_to_show(figure.add_subplot())
        return figure
