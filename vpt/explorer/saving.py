"""A selection of trials as a contact sheet or a CSV file."""

import io
import itertools
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from IPython import display
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont, ImageOps

from vpt.analysis.names import display_name
from vpt.errors import VptError
from vpt.explorer.card import conditions, error_name, marks, outcome
from vpt.explorer.catalogue import as_row, pooled
from vpt.explorer.pictures import Row, views
from vpt.report.looks import GREY, INK
from vpt.textfiles import defuse

RIGHT, WRONG = "#00805a", "#c8401a"
MOST = 48  # trials on a sheet, which then still opens anywhere
SIDE, GAP, LINE = 256, 24, 19  # pixels: a picture, the space between trials, and a line of text
TILE = (2 * SIDE + 8, SIDE + 12 * LINE + 8)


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
    title += "Left picture: the stimulus."
    _write(sheet, (GAP, GAP // 2), title, sheet.width - 2 * GAP, 2, GREY)
    spaced = trials.iloc[np.linspace(0, len(trials) - 1, count).round().astype(int)]
    for place, (_, row) in enumerate(pooled(spaced).iterrows()):
        line, column = divmod(place, columns)
        sheet.paste(_tile(as_row(row), stimuli), (GAP + column * across, 2 * GAP + line * down))
    return sheet


def gallery(trials: pd.DataFrame, title: str, stimuli: str | Path | None = None, most: int = 4) -> None:
    """Shows a small sheet as a plain picture, which needs no kernel to be seen."""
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
    """Every column of every trial. No cell is one that a spreadsheet would run."""
    words = trials.select_dtypes(exclude=["number", "bool"]).astype(str).map(defuse, na_action="ignore")
    text = trials.assign(**words).rename(columns=defuse).to_csv(index=False, lineterminator="\r\n")
    return _write_new(Path(folder), "csv", text.encode(errors="backslashreplace"))


def _tile(row: Row, stimuli: str | Path | None) -> Image.Image:
    tile, shown = Image.new("RGB", TILE, "white"), views(row, stimuli)
    for left, view in zip((0, SIDE + 8), shown, strict=False):
        if view.file:
            picture = Image.open(io.BytesIO(view.file)).convert("RGB")
            tile.paste(ImageOps.pad(picture, (SIDE, SIDE), Image.Resampling.LANCZOS, "white"), (left, 0))
        else:
            _write(tile, (left, SIDE // 3), view.caption, SIDE, 8, GREY)
    said = {"invalid": "Named no answer", "failed": "No reply"}.get(row["status"])
    kind = f" ({error_name(row['error_kind'])})" if row["error_kind"] else ""
    verdict = f"{said or 'Answered ' + row['answer']}{kind}. Right answer: {row['target']}"
    request, more, _ = row["prompt"].partition("\n\n")  # a scene as text would fill the space
    top = SIDE + 6
    for text, lines, colour, bold in (
        *((f"Right picture: {view.caption}", 1, GREY, False) for view in shown[1:] if view.file),
        (display_name(row["model"]), 1, INK, True),
        (f"{', '.join(marks(row))} · {row['trial_id']}", 1, GREY, False),
        (conditions(row), 2, GREY, False),
        (f"{request} […]" if more else request, 4, INK, False),
        (f"Reply: {row['reply']}" if row["reply"] is not None else row["error"], 2, INK, False),
        (verdict, 1, RIGHT if outcome(row) == "right" else WRONG, True),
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
    file = Path(get_data_path(), "fonts/ttf", "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf")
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
