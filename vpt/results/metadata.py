"""The metadata of a stimulus folder, a row a trial, read and checked."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from vpt.errors import VptError
from vpt.results.pictures import UNREADABLE, open_picture
from vpt.tasks.trial import DECLARATION, Trial, angle_columns
from vpt.textfiles import column_name, line_error, read_json_objects, read_table

METADATA, METADATA_AS_JSON = "metadata.csv", "metadata.jsonl"
REQUIRED = ("file_name", "prompt", "options", "target")
OWN_COLUMNS = {*REQUIRED, "trial_id", "task", "set", "question", "system", "scene"}
MAX_PICTURE_BYTES = 20_000_000
_RESERVED = {"conditions", "picture_file", "picture_hash", "picture_changes"}
_VERBATIM = ("prompt", "system")


def metadata_in(folder: Path) -> Path | None:
    files = (folder / name for name in (METADATA, METADATA_AS_JSON))
    return next((file for file in files if file.is_file()), None)


def read_rows(metadata: Path, name: str) -> Iterator[Trial]:
    seen: Counter[str] = Counter()
    for line, row in _rows(metadata):
        try:
            trial = fingerprinted(trial_in(metadata.parent, name, row))
            # Without an id, a trial is known by its content: an edited row is a new trial, a copy a repeat.
            trial_id = trial.trial_id or id_by_content(trial)
            seen[trial_id] += 1
            if seen[trial_id] > 1 and trial.trial_id:
                raise VptError(f"trial_id {trial_id!r} is used twice. Give each row its own.")
        except VptError as error:
            raise line_error(metadata, line, error) from None
        yield replace(trial, trial_id=f"{trial_id}-{seen[trial_id]}" if seen[trial_id] > 1 else trial_id)


def id_by_content(trial: Trial) -> str:
    return f"{Path(trial.file_name).stem or 'text'}-{trial.digest()[:10]}"


def _rows(metadata: Path) -> Iterator[tuple[int, dict[str, str]]]:
    if metadata.name == METADATA:
        yield from read_table(metadata, REQUIRED, _VERBATIM)
        return
    for line, record in read_json_objects(metadata):
        try:
            row = as_cells({column_name(name): value for name, value in record.items()})
        except VptError as error:
            raise line_error(metadata, line, error) from None
        if missing := [name for name in REQUIRED if name not in row]:
            raise line_error(metadata, line, f"it has no {missing[0]}. It needs {', '.join(REQUIRED)}.")
        yield line, row


def as_cells(record: Mapping[str, Any]) -> dict[str, str]:
    """A JSON object, as a row of the same table in CSV."""
    cells = {name: _as_cell(value) for name, value in record.items() if name}
    if isinstance(record.get("options"), list):
        options = [_as_cell(option) for option in record["options"]]
        if any("|" in option for option in options):
            raise VptError("an option holds |, which separates options. Reword it.")
        cells["options"] = "|".join(options)
    return {name: cell if name in _VERBATIM else cell.strip() for name, cell in cells.items()}


def _as_cell(value: Any) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value)
    return "" if value is None else str(value)


def trial_in(folder: Path, name: str, row: dict[str, str]) -> Trial:
    options = tuple(option.strip() for option in row["options"].split("|"))
    by_spelling = {option.casefold(): option for option in options}
    if len(options) < 2 or not all(options) or len(by_spelling) < len(options):
        raise VptError(f"options must be two or more different answers joined by |, not {row['options']!r}.")
    if row["target"].casefold() not in by_spelling:
        raise VptError(f"the target {row['target']!r} is not among the options. Correct one or the other.")
    if not row["prompt"].strip():
        raise VptError("the prompt is empty. Write the question there.")
    file_name = row["file_name"].replace("\\", "/")
    if not file_name and row.get("format") != "ascii" and not row.get(DECLARATION):
        raise VptError("file_name is empty. Name a picture, or set format to ascii for a trial without one.")
    if Path(file_name).is_absolute() or ".." in Path(file_name).parts:
        raise VptError(f"{file_name} lies outside the folder. Copy the picture in, and name it from there.")
    conditions: dict[str, Any] = {k: v for k, v in row.items() if v and k not in OWN_COLUMNS | _RESERVED}
    for column in {"disparity", "angle"} & set(conditions):
        if conditions.pop(column).lower() not in ("na", "n/a", "nan"):  # as R and pandas write a missing one
            conditions[column] = _degrees(column, row[column])
    if "angle" in conditions:
        conditions |= angle_columns(conditions["angle"])
    return Trial(
        trial_id=row.get("trial_id", ""),
        task=row.get("task") or "custom",
        set=row.get("set") or name,
        question=row.get("question", ""),
        system=row.get("system", "").replace("\r\n", "\n"),
        prompt=row["prompt"].replace("\r\n", "\n"),
        options=options,
        target=by_spelling[row["target"].casefold()],
        file_name=file_name,
        scene=_scene(row.get("scene") or "{}"),
        conditions=conditions,
        picture_file=folder / file_name if file_name else None,
    )


def _degrees(column: str, text: str) -> float:
    try:
        if math.isfinite(degrees := float(text.replace(",", ".").removesuffix("°"))):
            return degrees
    except ValueError:
        pass
    raise VptError(f"{column} must be a number of degrees, or empty, not {text!r}.")


def _scene(text: str) -> dict[str, Any]:
    try:
        if isinstance(scene := json.loads(text), dict):
            return scene
    except (ValueError, RecursionError):
        pass
    raise VptError("scene must be a JSON object, or empty.")


def fingerprinted(trial: Trial) -> Trial:
    """With a hash of its picture, so that a reply is never reused for a picture that has changed."""
    if not (file := trial.picture_file):
        return trial
    if not file.is_file():
        raise VptError(f"the picture {trial.file_name} is missing. Add it, or correct file_name.")
    if file.stat().st_size > MAX_PICTURE_BYTES:
        raise VptError(f"{trial.file_name} is over the limit of 20 MB. Shrink it.")
    content = file.read_bytes()
    try:
        open_picture(content, trial.file_name).verify()
    except VptError:
        raise
    except UNREADABLE:
        raise VptError(f"{trial.file_name} is not a whole PNG, JPEG, WebP or GIF. Save it again.") from None
    return replace(
        trial, conditions=trial.conditions | {"picture_hash": hashlib.sha256(content).hexdigest()[:16]}
    )
