"""One journal look for every figure, and one colour, marker and label for every model."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib as mpl
import matplotlib.style
from cycler import cycler
from matplotlib.font_manager import get_font

from vpt.analysis.display import PEOPLE, display_name, is_simulated, on_any_stimuli, ordered

COLUMN, PAGE = 85 / 25.4, 175 / 25.4  # a journal's two figure widths, in inches
INK, GREY, RULE = "#1a1a1a", "#6b6b6b", "#e6e6e6"
LONGEST_LABEL = 38

# Okabe and Ito's colours for the models that always appear, and mostly Tol's for the rest.
_KNOWN = {
    "gpt-4o-mini": ("#E69F00", "v"),
    "gpt-4o": ("#D55E00", "s"),
    "o4-mini": ("#56B4E9", "^"),
    "o3": ("#0072B2", "o"),
    "SmolVLM-256M (recorded)": ("#009E73", "D"),
    "SmolVLM-500M (recorded)": ("#CC79A7", "P"),
    PEOPLE: ("#000000", "o"),
    "strategy:perspective": ("#555555", "o"),
}
_COLOURS = (
    *("#332288", "#EE3377", "#117733", "#EE7733", "#33BBEE", "#882255"),
    *("#999933", "#9966DD", "#8C510A", "#44AA99", "#CC3311"),
)
_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "p", "*", "d", "h")
_DASHES = ("-", (4, 1.5), (5, 1.2, 1.2, 1.2), (2, 2), (8, 2), (1.2, 1))

RC: dict[Any, Any] = {
    "font.family": "DejaVu Sans",  # ships with matplotlib, so figures are the same everywhere
    "font.size": 7.5,
    "text.color": INK,
    "text.parse_math": False,  # a dollar sign in a model's name is text
    "axes.titlesize": 7.5,
    "axes.titlelocation": "left",
    "axes.titlepad": 4,
    "axes.labelsize": 7.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]),
    "figure.labelsize": 7.5,
    "figure.titlesize": 8.5,
    "figure.figsize": (PAGE, 2.6),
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


@contextmanager
def theme() -> Iterator[None]:
    """Within `with theme():`, matplotlib and seaborn draw in the journal look. Your rcParams then return."""
    with matplotlib.style.context(["default", RC]):
        yield


def palette(models: Iterable[str]) -> dict[str, str]:
    """Each model's colour, which follows from its name alone."""
    return {model: _look(on_any_stimuli(model))[0] for model in ordered(models)}


def markers(models: Iterable[str]) -> dict[str, str]:
    """Each model's own marker, unless an earlier model of its colour has that one."""
    chosen: dict[str, str] = {}
    colours = palette(models)
    for model, colour in colours.items():
        taken = {marker for other, marker in chosen.items() if colours[other] == colour}
        choices = (_look(on_any_stimuli(model))[1], *_MARKERS)
        chosen[model] = next((marker for marker in choices if marker not in taken), choices[0])
    return chosen


def dashes(models: Iterable[str]) -> dict[str, Any]:
    """Solid lines, but for strategies, and for a model whose colour an earlier one has."""
    seen: Counter[str] = Counter(strategies=1)
    chosen = {}
    for model, colour in palette(models).items():
        kind = "strategies" if is_simulated(model) else colour
        chosen[model] = _DASHES[seen[kind] % len(_DASHES)]
        seen[kind] += 1
    return chosen


def labels(names: Iterable[str]) -> dict[str, str]:
    """What a figure calls models, or any other outside text: short, and in glyphs that the font has."""
    short = {name: _shortened(display_name(name)) for name in names}
    uses = Counter(short.values())
    return {
        name: label if uses[label] == 1 else f"{label} #{zlib.crc32(_bytes(name)) % 4096:03x}"
        for name, label in short.items()
    }


def _look(model: str) -> tuple[str, str]:
    # There are 11 colours and 13 markers, both primes, so names that differ in one digit share neither.
    number = int.from_bytes(_bytes(model))
    return _KNOWN.get(model) or (_COLOURS[number % len(_COLOURS)], _MARKERS[number % len(_MARKERS)])


def _shortened(text: str) -> str:
    text = "".join(c if c.isprintable() and ord(c) in _drawable() else "?" for c in text)
    if len(text) > LONGEST_LABEL:
        text = re.sub(r"[^\s:]*/(?=\S)", "", text)  # a hub owner, or folders
        text = text.replace("stimuli=", "").replace(") (", ", ")
    if len(text) > LONGEST_LABEL:
        text = f"{text[: LONGEST_LABEL - 17]}…{text[-16:]}"
    return text


def _bytes(name: str) -> bytes:
    return name.encode(errors="replace")


@cache
def _drawable() -> frozenset[int]:
    return frozenset(get_font(f"{mpl.get_data_path()}/fonts/ttf/DejaVuSans.ttf").get_charmap())
