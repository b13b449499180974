"""Leonard et al.'s own 64 pictures (github.com/bridgetleonard2/PerspectiveTaking), read as avatar trials."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from vpt.errors import VptError, require_choice
from vpt.results.csv_io import line_error, read_table
from vpt.tasks.avatar import TASK
from vpt.tasks.avatar import scene as avatar
from vpt.tasks.prompts import Prompts
from vpt.tasks.trial import Trial

STIMULI = "leonard-2024"
DEFAULT_SETS = ("front_behind", "left_right", "six_nine", "m_w")

_COLUMNS = ("file_name", "group", "answer")
_ANSWERS = {"cube_front": "FRONT", "sphere_front": "BEHIND", "left_cube": "LEFT", "right_cube": "RIGHT"}
_ANSWERS |= {symbol: symbol for symbol in avatar.SYMBOLS}
_NAME = re.compile(rf"(?:\w+/)?({'|'.join(_ANSWERS)})_({'|'.join(map(str, avatar.ANGLES))})\.(?:jpe?g|png)")


def is_leonard_folder(folder: Path) -> bool:
    """Tells whether `folder`, or `images` inside it, has their metadata.csv."""
    try:
        _, row = next(read_table(_images(folder) / "metadata.csv", _COLUMNS))
    except (VptError, StopIteration):
        return False
    return "prompt" not in row and row["group"].startswith(("level1", "level2"))


def read_leonard(folder: Path, prompts: Prompts, sets: Sequence[str] = ()) -> list[Trial]:
    """Makes a trial for each picture of each set, in the same balanced order as ours.

    Their geometry is not published, so a scene has the right directions, our distances, and no camera.
    """
    for name in sets:
        require_choice("avatar set", name, avatar.SETS)
    images = _images(folder)
    files = _files(images)
    trials = []
    for key in TASK.trial_ids("paper", [0], [name for name in avatar.SETS if name in (sets or DEFAULT_SETS)]):
        ours = avatar.make(key, prompts)
        file_name = files.get((ours.target, ours.scene["heading"]))
        if file_name and ours.conditions["repeat"] == 1:
            theirs = replace(
                ours,
                trial_id=f"leonard-{key.set}-{PurePosixPath(file_name).stem}",
                file_name=file_name,
                scene=ours.scene | {"camera": None},
                picture_file=images / file_name,
            )
            trials.append(theirs)
    if not trials:
        raise VptError(f"{images / 'metadata.csv'} lists no pictures of those sets. Download it again.")
    return trials


def _images(folder: Path) -> Path:
    return folder if (folder / "metadata.csv").is_file() else folder / "images"


def _files(images: Path) -> dict[tuple[str, float], str]:
    """Returns each picture's name, by its right answer and its clockwise angle."""
    metadata = images / "metadata.csv"
    files: dict[tuple[str, float], str] = {}
    for line, row in read_table(metadata, _COLUMNS):
        name, listed = row["file_name"], row["answer"].strip("'").upper().replace("INFRONT", "FRONT")
        found = _NAME.fullmatch(name)
        if not found or listed != _ANSWERS[found[1]]:
            raise line_error(metadata, line, "it is not a row of Leonard et al.'s. Download the file again.")
        files[listed, -int(found[2]) % 360] = name  # their angles run anticlockwise
    return files
