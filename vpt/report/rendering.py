"""From a plot to its PNG, its PDF, and a smaller picture for the screen."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from PIL import Image

PRINT_DPI, SCREEN_DPI = 300, 130
_DATED = {"png": ["Software"], "pdf": ["CreationDate", "Creator", "Producer"]}


def as_figure(figure: Any) -> Figure | None:
    if hasattr(figure, "figure"):  # a figure, its axes, or one of seaborn's grids
        return figure.figure
    from vpt.report.layout import compose  # seaborn takes a second to import

    return compose(figure if isinstance(figure, Mapping) else {"": figure})


def fix_layout(figure: Figure) -> None:
    """Lays the figure out once, so that neither file is drawn twice. Call it within `theme`."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    mpl.rcParams["figure.constrained_layout.use"] = False  # or saving would give it a new engine
    figure.set_layout_engine(None)


def saved(figure: Figure, kind: str, dpi: int = PRINT_DPI) -> bytes:
    """Without dates or versions, so that a rebuild gives the same bytes."""
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=dpi, metadata=dict.fromkeys(_DATED[kind]))
    return file.getvalue()


def for_screen(png: bytes, width: int) -> str:
    picture, file = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    picture.thumbnail((width, picture.height), Image.Resampling.LANCZOS)
    picture.save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()
