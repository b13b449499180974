"""A selection of trials as a contact sheet or a CSV file."""

import io
import itertools
import math
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
from IPython import display
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont, ImageOps

from vpt.analysis.display import display_name, pooled_names
from vpt.errors import VptError
from vpt.explorer.card import Row, conditions, error_name, marks, views
from vpt.explorer.catalogue import as_row
from vpt.results.csv_io import defuse

SIDE, GAP, LINE = 256, 24, 17  # pixels: a picture, the space between trials, and a line of text
WIDTH, LETTERS = 2 * SIDE + GAP, 74  # of a trial on the sheet
FONT_FILE = Path(get_data_path(), "fonts/ttf/DejaVuSansMono.ttf")  # so that any LETTERS fit
FONT = ImageFont.truetype(FONT_FILE, 12, layout_engine=ImageFont.Layout.BASIC)
INK, GREY, RIGHT, WRONG = "#1a1a1a", "#6b6b6b", "#00805a", "#c8401a"


def contact_sheet(
    trials: pd.DataFrame, stimuli: str | Path | None = None, most: int = 48, columns: int = 3
) -> Image.Image:
    """Draws each trial's two pictures, prompt, reply and answer; of more than `most`, evenly spaced ones."""
    if trials.empty or min(most, columns) < 1:
        raise VptError("There are no trials to put on a sheet. Widen the selection.")
    spaced = trials.iloc[np.linspace(0, len(trials) - 1, min(most, len(trials))).round().astype(int)]
    # With Pillow, since matplotlib takes several times as long to lay out so much text.
    tiles = [_tile(as_row(row), stimuli) for _, row in spaced.assign(model=pooled_names(spaced)).iterrows()]
    columns, height = min(columns, len(tiles)), max(tile.height for tile in tiles) + GAP
    size = GAP + columns * WIDTH, 2 * GAP + math.ceil(len(tiles) / columns) * height
    sheet = Image.new("RGB", size, "white")
    title = f"{len(tiles)} of {len(trials):,} trials, evenly spaced"
    ImageDraw.Draw(sheet).text((GAP, GAP // 2), title, GREY, FONT)
    for place, tile in enumerate(tiles):
        sheet.paste(tile, (GAP + place % columns * WIDTH, 2 * GAP + place // columns * height))
    return sheet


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


def _tile(row: Row, stimuli: str | Path | None) -> Image.Image:
    shown = views(row, stimuli)
    said = {"invalid": "Named no answer", "failed": "No reply"}.get(row["status"])
    kind = f" ({error_name(row['error_kind'])})" if row["error_kind"] else ""
    verdict = f"{said or 'Answered ' + row['answer']}{kind}. Right answer: {row['target']}"
    reply = row["error"] if row["reply"] is None else f"Reply: {row['reply']}"
    request, more, _ = row["prompt"].partition("\n\n")  # a scene as text would fill the space
    paragraphs = [  # each with its most lines
        (" | ".join(view.caption for view in shown), 3, GREY),
        (display_name(row["model"]), 1, INK),
        (" · ".join([conditions(row), *marks(row), row["trial_id"]]), 3, GREY),
        (f"{request} […]" if more else request, 4, INK),
        (reply or "", 2, INK),
        (verdict, 2, RIGHT if row["correct"] else WRONG),
    ]
    lines = [
        (line, colour)
        for text, most, colour in paragraphs
        for line in textwrap.wrap(" ".join(text.split()), LETTERS, max_lines=most, placeholder="…")
    ]
    tile = Image.new("RGB", (WIDTH, SIDE + 4 + LINE * len(lines)), "white")
    for left, view in zip((0, SIDE + 4), shown, strict=False):
        if view.file:
            picture = Image.open(io.BytesIO(view.file)).convert("RGB")
            tile.paste(ImageOps.pad(picture, (SIDE, SIDE), color="white"), (left, 0))
    for number, (line, colour) in enumerate(lines):
        ImageDraw.Draw(tile).text((0, SIDE + 4 + LINE * number), line, colour, FONT)
    return tile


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
