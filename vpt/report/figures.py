"""Matplotlib figures: a sheet of stimuli, panel letters, and the PNG and PDF files of a stack."""

import base64
import io
import math
import textwrap
from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image
from pypdf import PdfReader, PdfWriter

from vpt.report.theme import PAGE, theme

PRINT_DPI, SCREEN_DPI = 300, 130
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
        letter(figure.axes)
    return figure


def letter(panels: Sequence[Axes]) -> None:
    """Puts a bold a, b, ... before the panels' titles, unless there is one panel or there are too many."""
    if 1 < len(panels) <= len(ascii_lowercase):
        for mark, ax in zip(ascii_lowercase, panels, strict=False):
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


def as_picture(figures: Sequence[Figure], dpi: int) -> Image.Image:
    """Draws the figures one under another."""
    parts = [Image.open(_saved(figure, "tiff", dpi=dpi)) for figure in figures]
    size = max(part.width for part in parts), sum(part.height for part in parts)
    picture, top = Image.new("RGB", size, "white"), 0
    for part in parts:
        picture.paste(part, (0, top))
        top += part.height
    return picture


def as_png(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "PNG", dpi=(PRINT_DPI, PRINT_DPI))
    return file.getvalue()


def as_pdf(figures: Sequence[Figure]) -> bytes:
    """Sets the figures one under another on a page. It holds no date, so a rebuild gives the same bytes."""
    parts = [PdfReader(_saved(figure, "pdf")).pages[0] for figure in figures]
    width, top = max(part.mediabox.width for part in parts), sum(part.mediabox.height for part in parts)
    writer, file = PdfWriter(), io.BytesIO()
    page = writer.add_blank_page(width, top)
    for part in parts:
        top -= part.mediabox.height
        page.merge_translated_page(part, 0, top)
    page.compress_content_streams()
    writer.write(file)
    return file.getvalue()


def _saved(figure: Figure, kind: str, dpi: int = PRINT_DPI) -> io.BytesIO:
    figure.savefig(file := io.BytesIO(), format=kind, dpi=dpi)
    return file


def for_screen(picture: Image.Image, width: int) -> str:
    smaller, file = picture.copy(), io.BytesIO()
    smaller.thumbnail((width, picture.height), Image.Resampling.LANCZOS)
    smaller.save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()
