"""Draws seaborn.objects plots for a journal's page: the legend on top, and labels that fit."""

import math
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import seaborn.objects as so
from matplotlib.figure import Figure
from matplotlib.offsetbox import DrawingArea, HPacker
from matplotlib.textpath import TextPath

from vpt.report.figures import letter
from vpt.report.theme import COLUMN, RC

PANEL_HEIGHT, MARGINS, LEGEND_LINE = 1.45, 0.55, 0.15  # inches
TITLE_LETTERS_PER_INCH = 14
NAME_LETTERS = 20

plt.get_backend()  # loads it now: within `theme`, a notebook's settings for inline figures would be undone


def as_figures(drawn: Any) -> list[Figure]:
    """Gives the figures to stack for anything that `Outputs.figure` takes. Call it within `theme`."""
    if hasattr(drawn, "figure"):  # a figure, its axes, or one of seaborn's grids
        plt.close(drawn.figure)  # or a notebook would show it twice
        return [drawn.figure]
    plots = drawn if isinstance(drawn, Mapping) else {"": drawn}
    figures = [figure for heading, plot in plots.items() if (figure := _draw(plot, heading))]
    letter([ax for figure in figures for ax in figure.axes])
    return figures


def _draw(plot: so.Plot, heading: str) -> Figure | None:
    """Draws a plot under its heading, unless it has no data."""
    before = set(plt.get_fignums())
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # seaborn's own use of pandas
            plot.plot(pyplot=True)
        figure = plt.gcf()
    except ValueError as error:
        if "must be a positive integer" not in str(error):  # matplotlib's words for a grid of no panels
            raise
        return None
    finally:
        for number in set(plt.get_fignums()) - before:
            plt.close(number)
    if not any(ax.has_data() for ax in figure.axes):
        return None
    rows, columns = figure.axes[0].get_gridspec().get_geometry()  # type: ignore[union-attr]
    if tuple(figure.get_size_inches()) == RC["figure.figsize"]:  # the plot sets no size
        figure.set_figheight(MARGINS + PANEL_HEIGHT * rows)
    figure.set_figheight(figure.get_figheight() + LEGEND_LINE * _head(figure, heading))
    _fit_labels(figure, columns)
    figure.set_layout_engine("constrained")
    figure.set_label(heading)
    return figure


def _head(figure: Figure, heading: str) -> int:
    """Writes the heading, and moves the legend under it, in as many columns as fit. Gives the lines used."""
    keys: dict[str, list[Any]] = defaultdict(list)
    for entry in figure.legends.pop().findobj(HPacker) if figure.legends else []:
        symbol, *label = entry.get_children()
        if isinstance(symbol, DrawingArea):
            keys[label[0].get_text()] += symbol.get_children()  # type: ignore[attr-defined]
    if not keys:
        if heading:
            figure.suptitle(heading, x=0.006, ha="left", weight="bold", size=8)
        return int(bool(heading))
    widest = max(TextPath((0, 0), label.replace("$", "S"), size=7).get_extents().width for label in keys)
    rows = math.ceil(len(keys) / max(1, figure.get_figwidth() // (widest / 72 + 0.48)))
    handles: list[Any] = [tuple(artists) for artists in keys.values()]
    figure.legend(
        handles,
        list(keys),
        loc="outside upper left",
        ncols=math.ceil(len(keys) / rows),
        title=heading,
        title_fontproperties={"weight": "bold", "size": 8},
        alignment="left",
        handlelength=2.6,
        columnspacing=1.4,
        borderpad=0,
    )
    return rows + bool(heading)


def _fit_labels(figure: Figure, columns: int) -> None:
    """Says an x label once for all the panels, and wraps long titles and names."""
    said = [ax.xaxis.label for ax in figure.axes if ax.xaxis.label.get_visible()]
    if len(said) > 1 and len({label.get_text() for label in said}) == 1:
        figure.supxlabel(said[0].get_text())
        for label in said:
            label.set_visible(False)
    room = round(TITLE_LETTERS_PER_INCH * figure.get_figwidth() / columns)
    for ax in figure.axes:
        title = ax.get_title("left").replace(" | ", ", ")
        ax.set_title("\n".join(textwrap.fill(line, room) for line in title.splitlines()), loc="left")
        places = list(ax.yaxis.get_majorticklocs())
        names = ax.yaxis.get_major_formatter().format_ticks(places)
        if figure.get_figwidth() <= COLUMN and any(len(name) > NAME_LETTERS for name in names):
            ax.yaxis.set_ticks(places, [textwrap.fill(name, NAME_LETTERS) for name in names])
