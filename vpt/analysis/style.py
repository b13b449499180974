"""One journal look for every figure, and one colour, marker and label for every model.

Accuracy tables and curves that use them are in `vpt.analysis.curves`.
"""

import re
import zlib
from collections.abc import Iterable
from functools import cache
from string import ascii_lowercase
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, get_font
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

COLUMN, PAGE = 85 / 25.4, 175 / 25.4  # a journal's two figure widths, in inches
INK, GREY, RULE = "#1a1a1a", "#6b6b6b", "#e6e6e6"
PAPER_MODELS = ("gpt-4o-mini", "gpt-4o", "o4-mini", "o3")  # the first is the regressions' reference level
LONGEST_LABEL = 38

# Okabe and Ito's colours for the models that always appear; darker ones for the user's.
_KNOWN = {
    "gpt-4o-mini": ("#E69F00", "v"),
    "gpt-4o": ("#D55E00", "s"),
    "o4-mini": ("#56B4E9", "^"),
    "o3": ("#0072B2", "o"),
    "SmolVLM-256M (recorded)": ("#009E73", "D"),
    "SmolVLM-500M (recorded)": ("#CC79A7", "P"),
    "People": ("#000000", "o"),
}
_COLOURS = ("#332288", "#882255", "#999933", "#8C510A", "#AA4499", "#11552B")
_MARKERS = ("X", "p", "*", "h", "<", ">", "d")
_STRATEGIES = {
    "perspective": ("#222222", "o", (0, (5, 1.5))),
    "mirror": ("#555555", "s", (0, (4, 1.2, 1, 1.2))),
    "egocentric": ("#858585", "^", (0, (2.2, 1.2))),
    "ignores_occlusion": ("#444444", "D", (0, (4, 1.2, 1, 1.2))),
    "ignores_reversal": ("#666666", "v", (0, (4, 1.2, 1, 1.2, 1, 1.2))),
    "guess": ("#aaaaaa", "p", (0, (1, 1))),
}
_places: dict[str, int] = {}
_shortened: dict[str, str] = {}

_RC: dict[Any, Any] = {
    "font.family": "DejaVu Sans",  # ships with matplotlib, so figures are the same everywhere
    "font.size": 7.5,
    "text.color": INK,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.labelsize": 7.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "figure.labelsize": 7.5,
    "figure.titlesize": 8.5,
    "figure.figsize": (PAGE, 2.6),
    "figure.facecolor": "white",
    "figure.constrained_layout.use": True,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.6,
    "lines.markeredgewidth": 0.7,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    **{f"{axis}tick.labelsize": 7 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
}


def use() -> None:
    """Sets the look, over any matplotlibrc of the user's. `panels` and `Outputs` call it."""
    mpl.rcdefaults()
    mpl.rcParams.update(_RC)


def panels(
    rows: int = 1, columns: int = 1, *, width: float = PAGE, height: float | None = None, **options: Any
) -> tuple[Figure, np.ndarray]:
    """A figure at its printed size in inches, and its axes, always as rows by columns.

    `options` go to `Figure.subplots`. The figure is not pyplot's: `Outputs.figure` shows it.
    """
    use()
    figure = Figure(figsize=(width, height or 0.6 + 1.7 * rows))
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def letter(axes: Any, **options: Any) -> None:
    """Puts a bold a, b, ... before the panels' titles. Call it after setting them."""
    for mark, ax in zip(ascii_lowercase, np.ravel(axes), strict=False):
        ax.set_title(rf"$\bf{{{mark}}}$  {ax.get_title('left')}", loc="left", **options)


def nothing_to_show(ax: Axes, why: str = "No trials") -> None:
    ax.text(0.5, 0.75, why, transform=ax.transAxes, ha="center", va="center", color=GREY)


def is_simulated(model: str) -> bool:
    return model.startswith("strategy:")


def ordered(models: Iterable[str]) -> list[str]:
    """Each model once: the paper's, the recorded ones, the user's, then the simulated strategies."""
    fixed = [*_KNOWN, *(f"strategy:{name}" for name in _STRATEGIES)]
    return sorted(set(models), key=lambda m: (is_simulated(m), fixed.index(m) if m in fixed else 99, m))


def look(model: str) -> dict[str, Any]:
    """Keywords for `plot` or `errorbar`. Simulated strategies are grey, dashed and hollow."""
    if is_simulated(model):
        strategy = model.removeprefix("strategy:").partition(" ")[0]
        shade, marker, dashes = _STRATEGIES.get(strategy, (GREY, "d", (0, (3, 3))))
        return {"color": shade, "marker": marker, "linestyle": dashes, "markerfacecolor": "white"}
    if model in _KNOWN:
        shade, marker = _KNOWN[model]
    else:
        place = _place(model)
        shade, marker = _COLOURS[place % len(_COLOURS)], _MARKERS[place % len(_MARKERS)]
    return {"color": shade, "marker": marker, "linestyle": "-", "markerfacecolor": shade}


def colour(model: str) -> str:
    return look(model)["color"]


def name(model: str) -> str:
    """What a table or a sentence calls a model."""
    if is_simulated(model):
        return f"{model.removeprefix('strategy:').replace('_', ' ')} (simulated)"
    return {"gpt-4o-mini": "GPT-4o-mini", "gpt-4o": "GPT-4o"}.get(model, model)


def label(model: str) -> str:
    """What a figure calls a model, or any other outside text: short, drawable, and never read as maths.

    If shortening makes two names alike, the second ends in a checksum.
    """
    text = "".join(c if c.isprintable() and ord(c) in _drawable() else "?" for c in name(model))
    if len(text) > LONGEST_LABEL:
        text = re.sub(r"[^\s:]*/(?=\S)", "", text)  # a hub owner, or folders
        text = text.replace(") (stimuli=", ", ")
    if len(text) > LONGEST_LABEL:
        text = f"{text[: LONGEST_LABEL - 17]}…{text[-16:]}"
    if text != name(model) and _shortened.setdefault(text, model) != model:
        text += f" #{zlib.crc32(model.encode(errors='replace')) % 4096:03x}"
    # A legend drops a label that starts with an underscore.
    return (" " * text.startswith("_") + text).replace("$", r"\$")


def legend(figure: Figure, models: Iterable[str], *, extra: Iterable[Any] = (), **options: Any) -> None:
    """One legend under all the panels, in as many columns as fit. `extra` are further labelled artists."""
    handles = [Line2D([], [], label=label(model), **look(model)) for model in ordered(models)] + list(extra)
    if handles:
        rows = legend_rows([str(handle.get_label()) for handle in handles], figure.get_figwidth())
        spacing = {"ncols": -(-len(handles) // rows), "handlelength": 2.8, "columnspacing": 1.4}
        options = {"loc": "outside lower center", **spacing, **options}
        figure.legend(handles=handles, **options)


def legend_rows(labels: list[str], width: float = PAGE) -> int:
    """The fewest rows in which a legend fits this many inches."""
    font = FontProperties(family=_RC["font.family"], size=_RC["legend.fontsize"])
    widths = np.array([text_to_path.get_text_width_height_descent(text, font, False)[0] for text in labels])
    for rows in range(1, len(labels)):
        columns = np.array_split(widths / 72 + 0.5, -(-len(labels) // rows))  # with the key and the gap
        if sum(column.max() for column in columns) <= width:
            return rows
    return max(1, len(labels))


def _place(model: str) -> int:
    """The name decides the look, so notebooks agree. It moves on only if another model has that colour."""
    if model not in _places:
        start = zlib.crc32(model.encode(errors="replace"))
        looks = len(_COLOURS) * len(_MARKERS)
        taken = [place % len(_COLOURS) for place in _places.values()]
        _places[model] = min(
            ((start + step) % looks for step in range(looks)),
            key=lambda place: (place in _places.values(), taken.count(place % len(_COLOURS))),
        )
    return _places[model]


@cache
def _drawable() -> frozenset[int]:
    return frozenset(get_font(f"{mpl.get_data_path()}/fonts/ttf/DejaVuSans.ttf").get_charmap())
