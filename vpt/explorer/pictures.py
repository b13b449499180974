"""The two pictures of a trial: what the model was shown, and what the other person sees."""

import hashlib
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageDraw

from vpt import tasks
from vpt.errors import VptError
from vpt.tasks import director, png
from vpt.tasks.avatar import plan as avatar_plan
from vpt.tasks.rotating import drawing as rotating_picture
from vpt.tasks.trial import Trial, TrialId

RIGHT, WRONG = "#00805a", "#c8401a"

Row = Mapping[str, Any]


class View(NamedTuple):
    file: bytes | None  # PNG or JPEG
    caption: str  # without a file, why not


def own_trial(row: Row) -> Trial:
    """The row's trial, if this release can draw it. Drawing any other would show the wrong picture."""
    if _is_outside(row):
        raise VptError(f"This trial is from the outside stimuli {row['stimuli']!r}, which vpt cannot redraw.")
    key = TrialId.parse(row["trial_id"].partition("-probe-")[0])
    if key.version != tasks.task_module(key.task).VERSION:
        raise VptError(
            f"This trial is from version {key.version} of the task, which this release cannot draw."
        )
    if row["scene"] == "{}":
        raise VptError("This trial was stored without its scene, so vpt cannot redraw it.")
    return Trial.from_row(row)


def views(row: Row, stimuli: str | Path | None = None) -> list[View]:
    """`stimuli` is a folder that holds outside pictures, which no store keeps."""
    if _is_outside(row):
        return [_outside(row, stimuli)]
    try:
        trial = own_trial(row)
        file = tasks.picture(trial)
    except VptError as error:
        return [View(None, str(error))]
    if file:
        shown = View(file, "The picture that was shown")
    else:
        shown = View(png.encode(director.draw(trial.scene)), "Not shown: the model had this shelf as text")
    return [shown, _other_side(trial, row["answer"])]


def _is_outside(row: Row) -> bool:
    return row["stimuli"] not in ("vpt", "probes") or bool(row.get("picture_hash"))


def _other_side(trial: Trial, answer: str | None) -> View:
    if trial.task == "rotating":
        room = rotating_picture.draw(trial.scene, cone=True, own_view=True)
        return View(png.encode(room), "As the figure sees it, with its field of view")
    if trial.task == "avatar":
        return View(png.encode(avatar_plan.draw(trial.scene)), "From above, turned to the figure's heading")
    if not director.has_director(trial.scene):
        return View(None, "This set has no director, so there is no other view.")
    shelf = director.draw(trial.scene, from_behind=True)
    pen, caption = ImageDraw.Draw(shelf), "As the director sees it. Box: the right answer"
    pen.rectangle(director.cell_box(trial.target, from_behind=True), outline=RIGHT, width=9)
    if answer and answer != trial.target:
        pen.ellipse(director.cell_box(answer, from_behind=True), outline="#ff6a3d", width=9)
        caption += "; ring: chosen"
    return View(png.encode(shelf), caption)


def _outside(row: Row, folder: str | Path | None) -> View:
    name = row["file_name"]
    absent = f"The picture {name} of the outside stimuli {row['stimuli']!r} is not at hand"
    if not name:
        return View(None, "This trial names no picture.")
    if folder is None:
        return View(None, f"{absent}. Set `stimuli` to its folder.")
    if Path(name).is_absolute() or ".." in Path(name).parts:  # the name may come from an imported file
        return View(None, f"{absent}: its name leads out of the stimuli folder.")
    try:
        file = (Path(folder) / name).read_bytes()
        picture = Image.open(io.BytesIO(file)).convert("RGB")
    except (OSError, ValueError, Image.DecompressionBombError):
        return View(None, f"{absent}: the stimuli folder has no such picture.")
    known = row.get("picture_hash")
    if known and not hashlib.sha256(file).hexdigest().startswith(known):
        return View(None, f"{absent}: the file of that name is not the one that was shown.")
    picture.thumbnail((768, 768))
    return View(
        png.encode(picture), "The picture that was shown" if known else "The file of this trial's name"
    )
