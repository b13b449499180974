"""One journal look for every figure, and one colour, marker and label for every model."""

import colorsys
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain, cycle
from typing import Any

import matplotlib as mpl
import matplotlib.style
from cycler import cycler
from matplotlib.colors import to_hex
from matplotlib.font_manager import get_font

from vpt.analysis.display import PEOPLE, display_name, is_simulated, ordered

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
_GOLDEN = 0.618  # of a turn between further hues, which keeps any number of them apart
_DASHES = ((4, 1.5), (5, 1.2, 1.2, 1.2), (2, 2), (8, 2), (1.2, 1))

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
    """Within `with theme():`, matplotlib and seaborn draw in the journal look. Your settings then return."""
    import seaborn.objects as so  # slow, and the explorer does without it

    before = dict(so.Plot.config.theme)
    with matplotlib.style.context(["default", RC]):
        so.Plot.config.theme.update(mpl.rcParams)
        try:
            yield
        finally:
            so.Plot.config.theme.update(before)


def palette(models: Iterable[str]) -> dict[str, str]:
    """Each model's colour. It follows from the name, unless an earlier one of these models has it."""
    models = ordered(models)
    further = (colorsys.hls_to_rgb(_GOLDEN * n % 1, 0.3 + 0.1 * (n % 4), 0.6) for n in range(len(models)))
    return _one_each(models, 0, _COLOURS, map(to_hex, further))


def markers(models: Iterable[str]) -> dict[str, str]:
    """Each model's marker, chosen as its colour is. Beyond 13 models they repeat."""
    return _one_each(ordered(models), 1, _MARKERS, cycle(_MARKERS))


def _one_each(
    models: list[str], which: int, choices: Sequence[str], further: Iterator[str]
) -> dict[str, str]:
    chosen = {model: _KNOWN[model][which] for model in models if model in _KNOWN}
    for model in (model for model in models if model not in _KNOWN):
        name = model.partition(" (stimuli=")[0]
        # There are 11 colours and 13 markers, both primes, so names that differ in one digit share neither.
        first = int.from_bytes(_bytes(name)) % len(choices)
        wishes = [_KNOWN[name][which]] if name in _KNOWN else []
        wishes += [*choices[first:], *choices[:first]]
        chosen[model] = next(chain((one for one in wishes if one not in chosen.values()), further))
    return {model: chosen[model] for model in models}


def dashes(models: Iterable[str]) -> dict[str, Any]:
    """Solid lines, but for strategies."""
    patterns = cycle(_DASHES)
    return {model: next(patterns) if is_simulated(model) else "-" for model in ordered(models)}


def labels(names: Iterable[str]) -> dict[str, str]:
    """What a figure calls models, or any other outside text: short, and in glyphs that the font has."""
    short = {name: _shortened(display_name(name)) for name in names}
    uses = Counter(short.values())
    return {
        name: label if uses[label] == 1 else f"{label} #{zlib.crc32(_bytes(name)) % 4096:03x}"
        for name, label in short.items()
    }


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
