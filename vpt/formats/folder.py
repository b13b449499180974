"""A folder of stimuli: pictures and metadata.csv, a row a trial (Hugging Face's image-folder convention)."""

import csv
import hashlib
import io
import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image
from tqdm.auto import tqdm

from vpt import tasks
from vpt.errors import VptError
from vpt.formats import leonard
from vpt.tasks import variants
from vpt.tasks.png import pixels_hash
from vpt.tasks.prompts import Prompts, changed
from vpt.tasks.trial import DECLARATION, Trial, TrialId, angle_columns, variant_in, version_in
from vpt.textfiles import line_error, read_table

METADATA = "metadata.csv"
REQUIRED = ("file_name", "prompt", "options", "target")
_OWN_COLUMNS = {*REQUIRED, "trial_id", "task", "set", "question", "system", "scene"}
_RESERVED = {"conditions", "picture_file", "picture_hash"}
_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")  # what the services take
_MAX_PICTURE_BYTES = 20_000_000


class Stimuli(NamedTuple):
    name: str
    trials: list[TrialId | Trial]  # an id where the row is exactly one of our own trials


def write_folder(keys: Sequence[TrialId], prompts: Prompts, out: Path, *, images: bool = True) -> None:
    examples = {(key.task, key.set, key.question): key for key in keys}.values()
    rows = [tasks.make_trial(key, prompts).row() for key in examples]
    conditions = [name for row in rows for name in row if name not in _OWN_COLUMNS]
    design = ["angle", "disparity", "format", "visual", "adjective", "view", *conditions]
    columns = ["file_name", "trial_id", "task", "set", "question", *dict.fromkeys(design)]
    columns += ["system", "prompt", "options", "target", "scene"]
    if (out / METADATA).exists() and not _is_ours(out / METADATA):
        raise VptError(f"{out} already holds other stimuli, which would be lost. Choose another folder.")
    drawn = set()
    out.mkdir(parents=True, exist_ok=True)
    unfinished = out / f"{METADATA}.part"
    with unfinished.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, columns)
        table.writeheader()
        for key in tqdm(keys, unit="trial", disable=None, leave=False):
            trial = tasks.make_trial(key, prompts)
            if stray := set(trial.conditions) - set(columns):
                raise VptError(
                    f"Only some {key.set} trials have the condition {min(stray)!r}. Give it to all."
                )
            table.writerow(trial.row())
            if images and trial.file_name not in drawn and (picture := tasks.picture(trial)):
                (out / trial.file_name).write_bytes(picture)
                drawn.add(trial.file_name)
    unfinished.replace(out / METADATA)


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
    """Checks the whole folder before any of it is asked. The other arguments choose among its trials."""
    sets, questions, choices = tasks.as_list(sets), tasks.as_list(questions), variants.read(variant)
    found: Iterator[Trial]
    if leonard.is_leonard_folder(folder):
        name, found = leonard.STIMULI, map(_fingerprinted, leonard.read_leonard(folder, prompts, sets))
    elif (folder / METADATA).is_file():
        name = folder.resolve().name
        found = _read_rows(folder, name)
    else:
        raise VptError(f"{folder} is not a stimulus folder: it has no {METADATA}. See `vpt stimuli`.")

    def is_wanted(trial: Trial) -> bool:
        named = ((task, trial.task), (sets, trial.set), (questions, trial.question))
        return (
            all(its in given for given, its in named if given)
            and choices in ((), variant_in(trial.trial_id))
            and version in (None, version_in(trial.trial_id))
        )

    kept = [_own_id(trial, prompts) or trial for trial in found if is_wanted(trial)]
    if not kept and (choices or version is not None):
        raise VptError(
            f"{folder} has no such trials, and a folder's trials are asked as they were written. "
            "Give --variant or --task-version to `vpt stimuli`, and run the folder that it writes."
        )
    if not kept:
        chosen = " of that task, set or question" if task or sets or questions else ""
        raise VptError(f"{folder} has no trials{chosen}.")
    if name != leonard.STIMULI and changed(prompts, *tasks.TASKS) and any(isinstance(t, Trial) for t in kept):
        raise VptError(
            f"{folder} holds its own prompts, which --prompts cannot replace. Edit its {METADATA}, or write "
            "it again with `vpt stimuli --prompts`."
        )
    by_condition = defaultdict(list)
    for trial in kept:
        by_condition[trial.task, trial.set, trial.question].append(trial)
    return Stimuli(name, list(islice(tasks.take_turns(by_condition.values()), limit)))


def _read_rows(folder: Path, name: str) -> Iterator[Trial]:
    seen: Counter[str] = Counter()
    for line, row in read_table(folder / METADATA, REQUIRED, verbatim=("prompt", "system")):
        try:
            trial = _fingerprinted(_trial(folder, name, row))
            # Without an id, a trial is known by its content: an edited row is a new trial, a copy a repeat.
            trial_id = trial.trial_id or f"{Path(trial.file_name).stem or 'text'}-{trial.digest()[:10]}"
            seen[trial_id] += 1
            if seen[trial_id] > 1 and trial.trial_id:
                raise VptError(f"trial_id {trial_id!r} is used twice. Give each row its own.")
        except VptError as error:
            raise line_error(folder / METADATA, line, error) from None
        yield replace(trial, trial_id=f"{trial_id}-{seen[trial_id]}" if seen[trial_id] > 1 else trial_id)


def _trial(folder: Path, name: str, row: dict[str, str]) -> Trial:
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
    conditions: dict[str, Any] = {k: v for k, v in row.items() if v and k not in _OWN_COLUMNS | _RESERVED}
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
    except ValueError:
        pass
    raise VptError("scene must be a JSON object, or empty.")


def _fingerprinted(trial: Trial) -> Trial:
    """With a hash of its picture, so that a reply is never reused for a picture that has changed."""
    if not (file := trial.picture_file):
        return trial
    if not file.is_file():
        raise VptError(f"the picture {trial.file_name} is missing. Add it, or correct file_name.")
    if file.stat().st_size > _MAX_PICTURE_BYTES:
        raise VptError(f"{trial.file_name} is over the limit of 20 MB. Shrink it.")
    content = file.read_bytes()
    try:
        Image.open(io.BytesIO(content), formats=_FORMATS).verify()
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise VptError(f"{trial.file_name} is not a whole PNG, JPEG, WebP or GIF. Save it again.") from None
    return replace(
        trial, conditions=trial.conditions | {"picture_hash": hashlib.sha256(content).hexdigest()[:16]}
    )


def _own_id(trial: Trial, prompts: Prompts) -> TrialId | None:
    """The id, if this is one of our trials unchanged, whose replies a preset's run can share."""
    try:
        ours = tasks.make_trial(key := TrialId.parse(trial.trial_id), prompts)
    except VptError:
        return None
    if replace(trial, conditions={}).digest() != replace(ours, conditions={}).digest():
        return None
    theirs, drawn = tasks.picture(trial), tasks.picture(ours)
    same = theirs == drawn or (theirs and drawn and pixels_hash(theirs) == pixels_hash(drawn))
    return key if same else None


def _is_ours(metadata: Path) -> bool:
    try:
        return all(TrialId.parse(row["trial_id"]) for _, row in read_table(metadata, ["trial_id", *REQUIRED]))
    except VptError:
        return False
