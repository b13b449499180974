"""The two pictures of a trial: what the model was shown, and what the other person sees."""

import hashlib
import io
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from vpt import tasks
from vpt.errors import VptError
from vpt.results.pictures import UNREADABLE, as_seen
from vpt.tasks import png
from vpt.tasks.trial import Trial

Row = Mapping[str, Any]


class Picture(NamedTuple):
    file: bytes | None  # PNG or JPEG
    caption: str  # without a file, why not


def own_trial(row: Row) -> Trial:
    """Returns the row's trial, and refuses one for which the wrong picture might be drawn."""
    if is_outside(row):
        raise VptError(f"This trial is from the outside stimuli {row['stimuli']!r}, which vpt cannot redraw.")
    if not tasks.declared(row["task"]).sets:
        raise VptError(f"The task {row['task']!r} is not loaded. To draw it, set `task_file` to its file.")
    made = tasks.make_trial(row["trial_id"].partition("-probe-")[0])  # which refuses a lost version
    if row["scene"] == "{}":
        raise VptError("This trial was stored without its scene, so vpt cannot redraw it.")
    stored = Trial.from_row(row)
    return replace(stored, conditions=made.conditions | stored.conditions)


def views(row: Row, stimuli: str | Path | None = None) -> list[Picture]:
    """Returns the row's pictures. `stimuli` is a folder of outside pictures, which no store keeps."""
    try:
        return [_outside(row, stimuli)] if is_outside(row) else list(_own(own_trial(row), row["answer"]))
    except VptError as error:
        return [Picture(None, str(error))]


def is_outside(row: Row) -> bool:
    return row["stimuli"] not in ("vpt", "probes") or bool(row.get("picture_hash"))


def _own(trial: Trial, answer: str | None) -> Iterator[Picture]:
    caption = "The picture that was shown" if trial.file_name else "Not shown: the model had this as text"
    yield Picture(tasks.picture(replace(trial, file_name=trial.file_name or "unseen")), caption)
    if other_view := tasks.maker_of(trial).other_view:
        picture, caption = other_view(trial, answer)
        yield Picture(png.encode(picture.convert("RGB")) if picture else None, caption)


def _outside(row: Row, folder: str | Path | None) -> Picture:
    name, known = row["file_name"], row.get("picture_hash")
    if not name:
        return Picture(None, "This trial names no picture.")
    absent = f"The picture {name} of the outside stimuli {row['stimuli']!r} is not at hand"
    if folder is None:
        raise VptError(f"{absent}. Set `stimuli` to its folder.")
    if Path(name).is_absolute() or ".." in Path(name).parts:  # the name may come from an imported file
        raise VptError(f"{absent}: its name leads out of the stimuli folder.")
    try:
        file = (Path(folder) / name).read_bytes()
        picture = Image.open(io.BytesIO(as_seen(file).file)).convert("RGB")
    except VptError:
        raise
    except UNREADABLE:
        raise VptError(f"{absent}: the stimuli folder has no such picture.") from None
    if known and not hashlib.sha256(file).hexdigest().startswith(known):
        raise VptError(f"{absent}: the file of that name is not the one that was shown.")
    picture.thumbnail((768, 768))
    return Picture(
        png.encode(picture), "The picture that was shown" if known else "The file of this trial's name"
    )
