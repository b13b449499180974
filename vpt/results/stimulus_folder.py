"""A folder of stimuli: pictures and metadata.csv, a row a trial (Hugging Face's image-folder convention)."""

import csv
import hashlib
import json
import re
import shutil
import tempfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from tqdm.auto import tqdm

from vpt import tasks
from vpt.errors import VptError
from vpt.results import cells, leonard_folder
from vpt.results.csv_io import column_name, read_json_objects, read_table
from vpt.results.pictures import UNREADABLE, ChangedPicture, SeenPicture, as_seen, open_picture
from vpt.tasks import variants
from vpt.tasks.custom import TaskFileError
from vpt.tasks.png import pixels_hash
from vpt.tasks.prompts import Prompts, changed
from vpt.tasks.trial import (
    COMMON_CONDITIONS,
    DECLARATION,
    Trial,
    TrialId,
    angle_columns,
    variant_in,
    version_in,
)

METADATA, METADATA_AS_JSON = "metadata.csv", "metadata.jsonl"
REQUIRED = ("file_name", "prompt", "options", "target")
OWN_COLUMNS = {*REQUIRED, "trial_id", "task", "set", "question", "system", "scene"}
MAX_PICTURE_BYTES = 20_000_000
PICTURE_CHANGES = "picture_changes"
_RESERVED = {"conditions", "picture_file", "picture_hash", PICTURE_CHANGES}
_VERBATIM = ("prompt", "system")
WRITTEN = ".vpt-checksums"  # of the files as they were written, by name
# `datasets` takes a file with such a word in its name for a split, and drops the other files and the labels.
_SPLIT_WORD = re.compile(r"(?<![a-z])(train(ing)?|val(id|idation)?|dev|test(ing)?|eval(uation)?)(?![a-z])")


class Stimuli(NamedTuple):
    name: str
    trials: list[TrialId | Trial]  # ids if every row of the folder is exactly one of our own trials


def write_folder(keys: Sequence[TrialId], prompts: Prompts, out: Path, *, images: bool, lmms: bool) -> None:
    """Writes the trials, and with `lmms` a task for lmms-eval, unless that would undo someone's edits."""
    written = next(read_json_objects(out / WRITTEN), (0, {}))[1] if (out / WRITTEN).exists() else {}
    _require_unedited(out, written | {METADATA_AS_JSON: None})
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".vpt-", dir=out) as scratch:
        _write_trials(keys, prompts, Path(scratch), images)
        for name in ("vpt.yaml", "vpt_task.py") if lmms else ():
            shutil.copyfile(Path(__file__).parent / "lmms_task" / name, Path(scratch, name))
        made = {file.name: zlib.crc32(file.read_bytes()) for file in sorted(Path(scratch).iterdir())}
        _require_unedited(out, made | written)  # a file that is not listed may only be replaced by its like
        for name in made:
            Path(scratch, name).replace(out / name)
    (out / WRITTEN).write_text(json.dumps(written | made))


def _require_unedited(out: Path, checksums: dict[str, int | None]) -> None:
    for name, expected in checksums.items():
        if (out / name).is_file() and zlib.crc32((out / name).read_bytes()) != expected:
            raise VptError(f"{out / name} is edited or not ours, and would be lost. Choose another folder.")


def _write_trials(keys: Sequence[TrialId], prompts: Prompts, out: Path, images: bool) -> None:
    examples = {(key.task, key.set, key.question): key for key in keys}.values()
    rows = [tasks.make_trial(key, prompts).row() for key in examples]
    conditions = [name for row in rows for name in row if name not in OWN_COLUMNS]
    design = [*COMMON_CONDITIONS, *conditions]
    columns = ["file_name", "trial_id", "task", "set", "question", *dict.fromkeys(design)]
    columns += ["system", "prompt", "options", "target", "scene"]
    with (out / METADATA).open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, columns)
        table.writeheader()
        for key in tqdm(keys, unit="trial", disable=None, leave=False):
            trial = tasks.make_trial(key, prompts)
            if stray := set(trial.conditions) - set(columns):
                raise VptError(
                    f"Only some {key.set} trials have the condition {min(stray)!r}. Give it to all."
                )
            file_name = write_picture(trial, out) if images else _file_name(trial)
            table.writerow(trial.row() | {"file_name": file_name})


def write_picture(trial: Trial, folder: Path) -> str:
    """Writes the trial's picture, unless it is there or there is none, and gives its name."""
    name = _file_name(trial)
    if not (folder / name).is_file() and (picture := tasks.picture(trial)):
        (folder / name).write_bytes(picture)
    return name


def _file_name(trial: Trial) -> str:
    return _SPLIT_WORD.sub(lambda word: word[0].capitalize(), trial.file_name)


def read_folder(
    folder: Path,
    prompts: Prompts,
    task: Sequence[str] = (),
    sets: str | Sequence[str] | None = None,
    limit: int | None = None,
    *,
    questions: str | Sequence[str] | None = None,
    variant: variants.Given = None,
    version: int | None = None,
) -> Stimuli:
    """Reads and checks the whole folder, and returns those of its trials that the other arguments choose."""
    sets, questions, choices = tasks.as_list(sets), tasks.as_list(questions), variants.read(variant)
    name, found = rows_of(folder, prompts, sets)

    def is_wanted(trial: Trial) -> bool:
        named = ((task, trial.task), (sets, trial.set), (questions, trial.question))
        return (
            all(its in given for given, its in named if given)
            and choices in ((), variant_in(trial.trial_id))
            and version in (None, version_in(trial.trial_id))
        )

    kept = list(filter(is_wanted, found))
    if not kept and (choices or version is not None):
        raise VptError(
            f"{folder} has no such trials, and a folder's trials are asked as they were written. "
            "Give --variant or --task-version to `vpt stimuli`, and run the folder that it writes."
        )
    if not kept:
        chosen = " of that task, set or question" if task or sets or questions else ""
        raise VptError(f"{folder} has no trials{chosen}.")
    is_ours = all(is_unedited(trial, prompts) for trial in found)
    if name != leonard_folder.STIMULI and changed(prompts, *tasks.TASKS) and not is_ours:
        raise VptError(
            f"{folder} holds its own prompts, which --prompts cannot replace. Edit its {METADATA}, or write "
            "it again with `vpt stimuli --prompts`."
        )
    by_condition = defaultdict(list)
    for trial in kept:
        by_condition[trial.task, trial.set, trial.question].append(trial)
    taken = list(tasks.take_turns(by_condition.values()))[:limit]
    if is_ours:
        return Stimuli(name, [TrialId.parse(trial.trial_id) for trial in taken])
    return Stimuli(name, [_as_a_person_sees(with_our_types(trial)) for trial in taken])


def rows_of(folder: Path, prompts: Prompts, sets: Sequence[str] = ()) -> tuple[str, list[Trial]]:
    """Returns the folder's name, and its trials in the order of its rows."""
    if leonard_folder.is_leonard_folder(folder):
        trials = leonard_folder.read_leonard(folder, prompts, sets)
        return leonard_folder.STIMULI, list(map(_fingerprinted, trials))
    if not (metadata := metadata_in(folder)):
        raise VptError(
            f"{folder} is not a stimulus folder: it has no {METADATA} or {METADATA_AS_JSON}. "
            "See `vpt stimuli`."
        )
    name, trials, seen = folder.resolve().name, [], Counter[str]()
    is_table = metadata.name == METADATA
    for line, row in read_table(metadata, REQUIRED, _VERBATIM) if is_table else read_json_objects(metadata):
        with cells.at(metadata, f"line {line}"):
            trial = _fingerprinted(parse_trial(folder, name, row))
            if trial.trial_id and seen[trial.trial_id]:
                raise VptError(f"trial_id {trial.trial_id!r} is used twice. Give each row its own.")
        trials.append(identified(trial, seen))
    return name, trials


def metadata_in(folder: Path) -> Path | None:
    files = (folder / name for name in (METADATA, METADATA_AS_JSON))
    return next((file for file in files if file.is_file()), None)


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


def parse_trial(folder: Path, name: str, record: cells.Record) -> Trial:
    """Makes a trial of a row that a person may have typed. Columns that we don't know are its conditions."""
    if isinstance(record.get("prompt"), list):
        raise VptError("it is training data. To ask these trials, write them without --format trl.")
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


def _fingerprinted(trial: Trial) -> Trial:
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


def is_unedited(trial: Trial, prompts: Prompts) -> bool:
    """Tells whether a row is one of our trials unchanged, whose reply a preset's run can share."""
    ours = _our_trial(trial, prompts)
    if not ours or replace(trial, conditions={}).digest() != replace(ours, conditions={}).digest():
        return False
    theirs, drawn = tasks.picture(trial), tasks.picture(ours)
    if theirs == drawn or not (theirs and drawn):
        return theirs == drawn
    return pixels_hash(_seen(trial).file) == pixels_hash(drawn)


def with_our_types(trial: Trial) -> Trial:
    """Gives an edited trial's conditions our types, so that a `repeat` of "1" groups with the plain 1."""
    ours = _our_trial(trial)
    own = ours.conditions if ours else {}
    same = {name: value for name, value in own.items() if trial.conditions.get(name) == str(value)}
    return replace(trial, conditions=trial.conditions | same)


def _as_a_person_sees(trial: Trial) -> Trial:
    if not trial.picture_file or not (changes := _seen(trial).changes):
        return trial
    conditions = trial.conditions | {PICTURE_CHANGES: ", ".join(changes)}
    return replace(trial, conditions=conditions, picture_file=ChangedPicture(trial.picture_file))


def _our_trial(trial: Trial, prompts: Prompts | None = None) -> Trial | None:
    try:
        return tasks.make_trial(trial.trial_id, prompts)
    except TaskFileError:
        raise
    except VptError:
        return None


def _seen(trial: Trial) -> SeenPicture:
    try:
        seen = as_seen(tasks.picture(trial) or b"")
    except UNREADABLE:
        raise VptError(f"{trial.picture_file} is damaged or cut short. Save it again.") from None
    if len(seen.file) > MAX_PICTURE_BYTES:
        raise VptError(f"{trial.picture_file} is over the limit of 20 MB as it would be sent. Shrink it.")
    return seen
