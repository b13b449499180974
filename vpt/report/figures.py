"""Matplotlib figures: a sheet of stimuli, panel letters, and PNG and PDF files."""

import base64
import io
import math
import textwrap
from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from PIL import Image

from vpt.report.theme import PAGE, theme

PRINT_DPI, SCREEN_DPI = 300, 130
_DATED = {"png": ["Software"], "pdf": ["CreationDate", "Creator", "Producer"]}
LETTERS_PER_INCH, LINE = 17.5, 0.125  # of 7-point text; inches
Panel = tuple[str, Image.Image | bytes, Sequence[tuple[str, str]]]


def sheet(panels: Sequence[Panel], columns: int | None = None, width: float = PAGE) -> Figure:
    """Draws stimuli side by side. A panel is a title, a picture, and questions with their answers or ""."""
    columns = columns or len(panels)
    rows, side = math.ceil(len(panels) / columns), width / columns
    with theme():
        figure, tallest = Figure(), 0.0
        for place, (title, picture, questions) in enumerate(panels, start=1):
            picture = Image.open(io.BytesIO(picture)) if isinstance(picture, bytes) else picture
            ax = figure.add_subplot(rows, columns, place, title=title, anchor="N")
            ax.imshow(picture)
            ax.set_axis_off()
            above: Any = ax
            height = 0.22 + (side - 0.08) * picture.height / picture.width
            for question, answer in questions:
                for text, weight, gap in ((question, "normal", 5), (answer, "bold", 2)):
                    if lines := textwrap.wrap(text, round(side * LETTERS_PER_INCH)):
                        offset: dict[str, Any] = {"xytext": (0, -gap), "textcoords": "offset points"}
                        above = ax.annotate(
                            "\n".join(lines),
                            (0, 0),
                            xycoords=above,
                            va="top",
                            size=7,
                            weight=weight,
                            **offset,
                        )
                        above.set_in_layout(False)
                        height += LINE * len(lines) + gap / 72
            tallest = max(tallest, height)
        figure.set_size_inches(width, rows * tallest)
        letter(figure)
    return figure


def letter(figure: Figure) -> None:
    """Puts a bold a, b, ... before the panels' titles, unless there is one panel or there are too many."""
    if 1 < len(figure.axes) <= len(ascii_lowercase):
        for mark, ax in zip(ascii_lowercase, figure.axes, strict=False):
            title = ax.get_title("left")
            if not title:
                ax.set_title(" ", loc="left")
            indented = "\n".join(f"     {line}" for line in title.splitlines() or [""])
            ax.annotate(mark, (0, 1), xycoords=ax.set_title(indented, loc="left"), va="top", weight="bold")


def fix_layout(figure: Figure) -> None:
    """Lays the figure out once, so that neither file is drawn twice. Call it within `theme`."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    mpl.rcParams["figure.constrained_layout.use"] = False  # or saving would give it a new engine
    figure.set_layout_engine(None)


def saved(figure: Figure, kind: str, dpi: int = PRINT_DPI) -> bytes:
    """Gives the figure's file, without dates or versions, so that a rebuild gives the same bytes."""
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=dpi, metadata=dict.fromkeys(_DATED[kind]))
    return file.getvalue()


def for_screen(png: bytes, width: int) -> str:
    picture, file = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    picture.thumbnail((width, picture.height), Image.Resampling.LANCZOS)
    picture.save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()
