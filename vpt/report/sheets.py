"""Stimuli side by side, as a figure."""

import io
import math
import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from PIL import Image

from vpt.report import looks
from vpt.report.layout import letter

LETTERS_PER_INCH, LINE = 17.5, 0.125  # of 7-point text; inches
Panel = tuple[str, Image.Image | bytes, Sequence[tuple[str, str]]]


def sheet(panels: Sequence[Panel], columns: int | None = None, width: float = looks.PAGE) -> Figure:
    """Each panel is a title, a picture, and the questions to write under it, each with its answer or ""."""
    columns = columns or len(panels)
    rows, side = math.ceil(len(panels) / columns), width / columns
    with looks.theme():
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
