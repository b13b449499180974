"""A selection of trials as a contact sheet or a CSV file."""

import io
import itertools
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from IPython import display
from matplotlib.transforms import Bbox
from PIL import Image, ImageOps

from vpt.analysis.display import display_name, pooled_names
from vpt.errors import VptError
from vpt.explorer.card import conditions, error_name, marks
from vpt.explorer.catalogue import as_row
from vpt.explorer.pictures import Row, views
from vpt.report import sheet
from vpt.results.csv_io import defuse

SIDE = 256  # pixels, of each of a trial's two pictures
INCHES, DPI = 3.4, 160  # a trial's width on the sheet


def contact_sheet(
    trials: pd.DataFrame, stimuli: str | Path | None = None, most: int = 48, columns: int = 3
) -> Image.Image:
    """Draws each trial's two pictures, prompt, reply and answer; of more than `most`, evenly spaced ones."""
    if trials.empty or min(most, columns) < 1:
        raise VptError("There are no trials to put on a sheet. Widen the selection.")
    spaced = trials.iloc[np.linspace(0, len(trials) - 1, min(most, len(trials))).round().astype(int)]
    panels = [_panel(as_row(row), stimuli) for _, row in spaced.assign(model=pooled_names(spaced)).iterrows()]
    columns, file = min(columns, len(panels)), io.BytesIO()
    figure = sheet(panels, columns, INCHES * columns)
    figure.set_layout_engine(None)  # which would take most of the time
    figure.subplots_adjust(left=0, right=1, bottom=0, top=1, wspace=0, hspace=0)
    (width, height), title = (
        figure.get_size_inches(),
        f"{len(panels)} of {len(trials):,} trials, evenly spaced",
    )
    figure.text(0, 1 + 0.25 / height, title, size=7)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a reply may be in any script
        figure.savefig(file, format="png", dpi=DPI, bbox_inches=Bbox([(-0.1, 0), (width, height + 0.4)]))
    return Image.open(file).convert("RGB")


def gallery(trials: pd.DataFrame, title: str, stimuli: str | Path | None = None, most: int = 4) -> None:
    """Shows a small sheet in a notebook, as a plain picture that needs no kernel to be seen."""
    display.display(display.Pretty(f"{title}: {len(trials):,}"))
    if len(trials):
        file = io.BytesIO()
        contact_sheet(trials, stimuli, most, columns=2).save(file, "JPEG", quality=80, optimize=True)
        display.display(display.Image(file.getvalue()))


def save_sheet(trials: pd.DataFrame, folder: str | Path, stimuli: str | Path | None = None) -> Path:
    file = io.BytesIO()
    contact_sheet(trials, stimuli).save(file, "PNG")
    return _write_new(Path(folder), "png", file.getvalue())


def save_csv(trials: pd.DataFrame, folder: str | Path) -> Path:
    """Writes every column of every trial, with no cell that a spreadsheet would run."""
    words = trials.select_dtypes(exclude=["number", "bool"]).astype(str).map(defuse, na_action="ignore")
    text = trials.assign(**words).rename(columns=defuse).to_csv(index=False, lineterminator="\r\n")
    return _write_new(Path(folder), "csv", text.encode(errors="backslashreplace"))


def _panel(row: Row, stimuli: str | Path | None) -> tuple[str, Image.Image, list[tuple[str, str]]]:
    pictures, shown = Image.new("RGB", (2 * SIDE + 28, SIDE), "white"), views(row, stimuli)
    for left, view in zip((0, SIDE + 4), shown, strict=False):
        if view.file:
            picture = Image.open(io.BytesIO(view.file)).convert("RGB")
            pictures.paste(ImageOps.pad(picture, (SIDE, SIDE), color="white"), (left, 0))
    said = {"invalid": "Named no answer", "failed": "No reply"}.get(
        row["status"], f"Answered {row['answer']}"
    )
    kind = f" ({error_name(row['error_kind'])})" if row["error_kind"] else ""
    notes = [
        " | ".join(view.caption for view in shown),
        " · ".join([conditions(row), *marks(row), row["trial_id"]]),
    ]
    reply = row["error"] if row["reply"] is None else f"Reply: {row['reply']}"
    request, more, _ = row["prompt"].partition("\n\n")  # a scene as text would fill the space
    lines = [(_short(text, 240), "") for text in (*notes, f"{request} […]" if more else request)]
    lines += [(_short(reply, 120), said + kind), ("", f"Right answer: {row['target']}")]
    return _short(display_name(row["model"]), 50), pictures, lines


def _short(text: str, most: int) -> str:
    text = " ".join(text.encode(errors="replace").decode().split())
    return text if len(text) <= most else f"{text[:most]}…"


def _write_new(folder: Path, suffix: str, content: bytes) -> Path:
    """Writes under the first free number, so that nothing is overwritten."""
    names = (folder / f"selection_{number:03d}.{suffix}" for number in itertools.count(1))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        file = next(name for name in names if not name.exists())
        with file.open("xb") as stream:
            stream.write(content)
    except OSError as error:
        raise VptError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from None
    return file
