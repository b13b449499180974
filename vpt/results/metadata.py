"""The metadata of a stimulus folder, a row a trial, read and checked."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from vpt.errors import VptError
from vpt.results import cells
from vpt.results.csv_io import column_name, read_json_objects, read_table
from vpt.results.pictures import UNREADABLE, open_picture
from vpt.tasks.trial import DECLARATION, Trial, angle_columns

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
    """Yields the trial in each row. `name` is the folder's, which is the default set."""
    is_table, seen = metadata.name == METADATA, Counter[str]()
    for line, row in read_table(metadata, REQUIRED, _VERBATIM) if is_table else read_json_objects(metadata):
        with cells.at(metadata, f"line {line}"):
            trial = fingerprinted(parse_trial(metadata.parent, name, row))
            if trial.trial_id and seen[trial.trial_id]:
                raise VptError(f"trial_id {trial.trial_id!r} is used twice. Give each row its own.")
        yield identified(trial, seen)


def identified(trial: Trial, seen: Counter[str]) -> Trial:
    """Names a trial without an id by its content: an edited row is a new trial, and a copy is a repeat."""
    trial_id = trial.trial_id or f"{Path(trial.file_name).stem or 'text'}-{trial.digest()[:10]}"
    seen[trial_id] += 1
    repeat = f"-{seen[trial_id]}" if seen[trial_id] > 1 and not trial.trial_id else ""
    return replace(trial, trial_id=trial_id + repeat)


def _as_text(name: str, value: Any) -> str:
    """Writes a JSON value as the same table in CSV holds it."""
    if name == "options" and isinstance(value, list):
        if any("|" in str(option) for option in value):
            raise VptError("an option holds |, which separates options. Reword it.")
        return "|".join(_as_text("option", option) for option in value)
    text = json.dumps(value) if isinstance(value, dict | list) else "" if value is None else str(value)
    return text if name in _VERBATIM else text.strip()


def parse_trial(folder: Path, name: str, record: cells.Row) -> Trial:
    """Makes a trial of a row that a person may have typed. Columns that we don't know are its conditions."""
    row = {column: _as_text(column, value) for key, value in record.items() if (column := column_name(key))}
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
            conditions[column] = cells.number(row, column)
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
        scene=cells.json_object(row, "scene") if row.get("scene") else {},
        conditions=conditions,
        picture_file=folder / file_name if file_name else None,
    )


def fingerprinted(trial: Trial) -> Trial:
    """Checks the trial's picture and adds its hash, so that no reply is reused once it has changed."""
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
