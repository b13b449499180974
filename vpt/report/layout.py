"""Sets seaborn.objects plots on a journal page: one under another, with their legends and lettered panels.

Seaborn gives no public way to read a plot's specification or move its legend, so this file alone uses its
private attributes, and pyproject.toml holds it to one minor version.
"""

import math
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import matplotlib as mpl
import pandas as pd
import seaborn.objects as so
from matplotlib.figure import Figure, SubFigure
from matplotlib.textpath import TextPath

from vpt.report.figures import letter
from vpt.report.theme import COLUMN, PAGE, dashes, labels, markers, palette

PANEL_HEIGHT, MARGINS, LEGEND_LINE = 1.45, 0.55, 0.15  # inches
TITLE_LETTERS_PER_INCH = 14
NAME_LETTERS = 20
_BY_MODEL = {"color": palette, "marker": markers, "linestyle": dashes}


def as_figure(figure: Any) -> Figure | None:
    """Gives the figure of anything that `Outputs.figure` takes, or None if it has no data."""
    if hasattr(figure, "figure"):  # a figure, its axes, or one of seaborn's grids
        return figure.figure
    return compose(figure if isinstance(figure, Mapping) else {"": figure})


def compose(plots: Mapping[str, so.Plot]) -> Figure | None:
    """The plots under their headings, less any that has no data. Call it within `theme`."""
    plots = {heading: plot for heading, plot in plots.items() if _has_data(plot)}
    if not plots:
        return None
    sizes = [plot._figure_spec.get("figsize") for plot in plots.values()]
    width = max(size[0] if size else PAGE for size in sizes)
    figure = Figure(figsize=(width, 1))
    grid = figure.add_gridspec(len(plots), 1)
    heights = []
    for place, (heading, plot) in enumerate(plots.items()):
        part, size = figure.add_subfigure(grid[place]), sizes[place]
        names = labels(_models(plot))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # seaborn's own use of pandas
            drawn = _styled(plot, list(names)).on(part).plot()
        figure.legends.clear()
        lines = _head(part, heading, drawn._legend_contents, names, width)
        _tidy_labels(part, names)
        rows = part.axes[0].get_gridspec().nrows  # type: ignore[union-attr]
        heights.append((size[1] if size else MARGINS + PANEL_HEIGHT * rows) + LEGEND_LINE * lines)
    grid.set_height_ratios(heights)
    figure.set_figheight(sum(heights))
    letter(figure)
    return figure


def _has_data(plot: so.Plot) -> bool:
    frame = plot._data.frame
    return bool(len(frame)) or frame.columns.empty


def _models(plot: so.Plot) -> set[str]:
    frames = [plot._data.source_data, *(layer["source"] for layer in plot._layers)]
    return {model for frame in frames if isinstance(frame, pd.DataFrame) for model in frame.get("model", [])}


def _styled(plot: so.Plot, models: list[str]) -> so.Plot:
    """With the theme, the models' looks and the scale of accuracy, wherever the plot does not set its own."""
    plot = plot.theme({key: mpl.rcParams[key] for key in so.Plot.config.theme} | plot._theme)
    plot._data = plot._data.join(None, {})  # a copy
    plot._data.frame = _levels_in_use(plot._data.frame)
    if isinstance(plot._data.source_data, pd.DataFrame):
        plot._data.source_data = _levels_in_use(plot._data.source_data)
    columns = dict(plot._data.names)
    plot._layers = [_told_apart(layer, columns, models) for layer in plot._layers]
    for layer in plot._layers:
        columns = {k: v for k, v in (layer["vars"] or {}).items() if isinstance(v, str)} | columns
    for name, look in _BY_MODEL.items():
        if columns.get(name) == "model" and name not in plot._scales:
            plot = plot.scale(**{name: so.Nominal(values := look(models), order=list(values))})
    for axis in "xy":
        if columns.get(axis) == "accuracy" and axis not in {*plot._scales, *plot._limits}:
            quarters = so.Continuous().tick(every=0.25).label(like="g")
            plot = plot.scale(**{axis: quarters}).limit(**{axis: (-0.04, 1.04)})
    return plot


def _told_apart(layer: Any, common: Mapping[str, Any], models: list[str]) -> Any:
    """Lines and dots that are coloured by model also get each model's marker and dashes."""
    mapped = {
        name: column for name, column in {**common, **(layer["vars"] or {})}.items() if column is not None
    }
    by_model = isinstance(mapped.get("color"), str) and mapped["color"] == "model"
    if not by_model or not isinstance(layer["mark"], so.Line | so.Dot | so.Dots):
        return layer
    added = {"marker": "model"}
    if set(dashes(models).values()) != {"-"}:  # each mapping slows seaborn, so only if it is needed
        added["linestyle"] = "model"
    # Or a dodge would leave room for every pairing of a colour with a marker.
    groups = [name for name in mapped if name[0] not in "xy"]
    moves = [replace(m, by=m.by or groups) if isinstance(m, so.Dodge) else m for m in layer["move"] or []]
    return layer | {
        "vars": {name: "model" for name in added if name not in mapped} | (layer["vars"] or {}),
        "move": moves,
    }


def _levels_in_use(frame: pd.DataFrame) -> pd.DataFrame:
    """Seaborn would keep an empty panel for a level that has been filtered out."""
    factors = frame.select_dtypes("category")
    return frame.assign(**{str(name): factors[name].cat.remove_unused_categories() for name in factors})


def _head(part: SubFigure, heading: str, contents: list[Any], renamed: dict[str, str], width: float) -> int:
    """Writes the heading, and under it a legend in as many columns as fit. Returns the lines used."""
    keys: dict[str, list[Any]] = defaultdict(list)
    for _, artists, names in contents:
        for artist, name in zip(artists, names, strict=True):
            keys[name].append(artist)
    if not keys:
        if heading:
            part.suptitle(heading, x=0.006, ha="left", weight="bold", size=8)
        return int(bool(heading))
    texts = [renamed.get(name, name) for name in keys]
    widest = max(TextPath((0, 0), label.replace("$", "S"), size=7).get_extents().width for label in texts)
    rows = math.ceil(len(texts) / max(1, width // (widest / 72 + 0.48)))
    handles: list[Any] = [tuple(artists) for artists in keys.values()]
    part.legend(
        handles,
        texts,
        loc="outside upper left",
        ncols=math.ceil(len(texts) / rows),
        title=heading,
        title_fontproperties={"weight": "bold", "size": 8},
        alignment="left",
        handlelength=2.6,
        columnspacing=1.4,
        borderpad=0,
    )
    return rows + bool(heading)


def _tidy_labels(part: SubFigure, renamed: dict[str, str]) -> None:
    """Says an x label once for all the panels, calls models by their labels, and wraps long titles."""
    said = [ax.xaxis.label for ax in part.axes if ax.xaxis.label.get_visible()]
    if len(said) > 1 and len({label.get_text() for label in said}) == 1:
        part.supxlabel(said[0].get_text())
        for label in said:
            label.set_visible(False)
    columns = part.axes[0].get_gridspec().ncols  # type: ignore[union-attr]
    room = round(TITLE_LETTERS_PER_INCH * part.figure.get_figwidth() / columns)
    for ax in part.axes:
        title = ", ".join(renamed.get(name, name) for name in ax.get_title("left").split(" | "))
        ax.set_title("\n".join(textwrap.fill(line, room) for line in title.splitlines()), loc="left")
        for axis in (ax.xaxis, ax.yaxis):
            places = axis.get_majorticklocs()
            names = axis.get_major_formatter().format_ticks(list(places))
            if renamed.keys() & set(names):
                names = [renamed.get(name, name) for name in names]
                if axis is ax.yaxis and part.figure.get_figwidth() <= COLUMN:
                    names = [_in_two_lines(name) for name in names]
                axis.set_ticks(places, names)


def _in_two_lines(name: str) -> str:
    """A long name would leave a narrow figure no room for its data."""
    lines = textwrap.wrap(name, NAME_LETTERS)
    return "\n".join(lines if len(lines) <= 2 else [name[:NAME_LETTERS], name[NAME_LETTERS:]])
