"""A selection of trials as a contact sheet or a CSV file."""

import csv
import io
import itertools
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont, ImageOps

from vpt.analysis import style
from vpt.errors import VptError
from vpt.explorer.card import conditions, error_name, marks, outcome
from vpt.explorer.catalogue import as_row
from vpt.explorer.pictures import RIGHT, WRONG, Row, views
from vpt.textfiles import defuse

MOST = 48  # trials on a sheet, which then still opens anywhere
SIDE, GAP, LINE = 256, 24, 19  # pixels: a picture, the space between trials, and a line of text
TILE = (2 * SIDE + 8, SIDE + 10 * LINE + 8)


def contact_sheet(
    trials: pd.DataFrame, stimuli: str | Path | None = None, most: int = MOST, columns: int = 3
) -> Image.Image:
    """Each trial's two pictures, prompt, reply and answer. Of more than `most`, an evenly spaced `most`."""
    if trials.empty or min(most, columns) < 1:
        raise VptError("There are no trials to put on a sheet. Widen the selection.")
    count = min(most, len(trials))
    columns = min(columns, count)
    across, down = TILE[0] + GAP, TILE[1] + GAP // 2
    sheet = Image.new("RGB", (columns * across + GAP, -(-count // columns) * down + 3 * GAP), "white")
    title = f"{count} of {len(trials):,} trials, evenly spaced. " if count < len(trials) else ""
    title += "Left: the stimulus. Right: the other person's view."
    if (trials["task"] == "director").any():
        title += " Box: the right answer. Ring: the one chosen."
    _write(sheet, (GAP, GAP // 2), title, sheet.width - 2 * GAP, 2, style.GREY)
    for place, number in enumerate(np.linspace(0, len(trials) - 1, count).round().astype(int)):
        line, column = divmod(place, columns)
        sheet.paste(
            _tile(as_row(trials.iloc[number]), stimuli), (GAP + column * across, 2 * GAP + line * down)
        )
    return sheet


def save_sheet(trials: pd.DataFrame, folder: str | Path, stimuli: str | Path | None = None) -> Path:
    file = io.BytesIO()
    contact_sheet(trials, stimuli).save(file, "PNG")
    return _write_new(Path(folder), "png", file.getvalue())


def save_csv(trials: pd.DataFrame, folder: str | Path) -> Path:
    """Every column of every trial. No cell is one that a spreadsheet would run."""
    file = io.StringIO()
    rows = [trials.columns, *trials.astype(object).where(trials.notna(), "").to_numpy()]
    csv.writer(file).writerows(
        [defuse(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return _write_new(Path(folder), "csv", file.getvalue().encode(errors="backslashreplace"))


def _tile(row: Row, stimuli: str | Path | None) -> Image.Image:
    tile = Image.new("RGB", TILE, "white")
    for left, view in zip((0, SIDE + 8), views(row, stimuli), strict=False):
        if view.file:
            picture = Image.open(io.BytesIO(view.file)).convert("RGB")
            tile.paste(ImageOps.pad(picture, (SIDE, SIDE), Image.Resampling.LANCZOS, "white"), (left, 0))
        else:
            _write(tile, (left, SIDE // 3), view.caption, SIDE, 8, style.GREY)
    said = {"invalid": "Named no answer", "failed": "No reply"}.get(
        row["status"], f"Answered {row['answer']}"
    )
    kind = f" ({error_name(row['error_kind'])})" if row.get("error_kind") else ""
    request, more, _ = row["prompt"].partition("\n\n")  # a shelf as text would fill the space
    top = SIDE + 6
    for text, lines, colour, bold in (
        (style.name(row["model"]), 1, style.INK, True),
        (f"{', '.join(marks(row))} · {row['trial_id']}", 1, style.GREY, False),
        (conditions(row), 1, style.GREY, False),
        (request + " […]" * bool(more), 4, style.INK, False),
        (f"Reply: {row['reply']}" if row["reply"] is not None else row["error"], 2, style.INK, False),
        (
            f"{said}{kind}. Right answer: {row['target']}",
            1,
            RIGHT if outcome(row) == "right" else WRONG,
            True,
        ),
    ):
        top += LINE * _write(tile, (0, top), text, TILE[0], lines, colour, bold)
    return tile


def _write(
    image: Image.Image, at: tuple[int, int], text: str, width: int, most: int, colour: str, bold: bool = False
) -> int:
    """Writes at most so many lines, and returns how many."""
    lines = list(itertools.islice(_wrap(text[:1000], _font(bold), width - 14), most + 1))
    if len(lines) > most:
        lines[most - 1 :] = [lines[most - 1] + "…"]
    for number, line in enumerate(lines):
        ImageDraw.Draw(image).text((at[0], at[1] + number * LINE), line, colour, _font(bold))
    return len(lines)


def _wrap(text: str, font: ImageFont.FreeTypeFont, width: int) -> Iterator[str]:
    rest = " ".join(text.split())
    while rest:
        fits = max(1, sum(end <= width for end in itertools.accumulate(map(font.getlength, rest[:200]))))
        cut = fits if fits == len(rest) else rest.rfind(" ", fits // 2, fits + 1) + 1 or fits
        yield rest[:cut].rstrip()
        rest = rest[cut:]


@cache
def _font(bold: bool) -> ImageFont.FreeTypeFont:
    file = f"{get_data_path()}/fonts/ttf/DejaVuSans{'-Bold' * bold}.ttf"
    return ImageFont.truetype(file, 13, layout_engine=ImageFont.Layout.BASIC)


def _write_new(folder: Path, suffix: str, content: bytes) -> Path:
    """Under the first free number, so that nothing is overwritten."""
    names = (folder / f"selection_{number:03d}.{suffix}" for number in itertools.count(1))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        file = next(name for name in names if not name.exists())
        with file.open("xb") as stream:
            stream.write(content)
    except OSError as error:
        raise VptError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from None
    return file
