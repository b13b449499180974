"""Training data for TRL: pictures and metadata.jsonl, of scenes that no default test shows."""

import json
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from vpt import tasks
from vpt.errors import VptError
from vpt.results.stimulus_folder import METADATA_AS_JSON, write_picture
from vpt.tasks.trial import Trial, TrialId, twin_of, variant_in

TEST_SEED = 0


def for_training(trials: Iterable[Trial]) -> Iterator[Trial]:
    """Keeps the trials that have a picture, and whose scene, varied or plain, the test seed lacks."""
    for trial in trials:
        if not trial.file_name:
            continue
        key = TrialId.parse(trial.trial_id)
        forms = [trial, tasks.make_trial(twin_of(trial.trial_id))] if key.variant else [trial]
        tested = _tested(key.task, key.version, key.set)
        if tested.isdisjoint(map(_fingerprint, forms)):
            yield trial


@cache
def _tested(task: str, version: int, set_name: str) -> frozenset[int]:
    question = tasks.get(task, version).sets[set_name].questions[0]
    largest = max(tasks.get(task, version).scenes.values())
    keys = (TrialId(task, version, set_name, TEST_SEED, number, question) for number in range(largest))
    return frozenset(_fingerprint(tasks.make_trial(key)) for key in keys)


def _fingerprint(trial: Trial) -> int:
    return hash(json.dumps(trial.scene, sort_keys=True))


def write_training(trials: Iterable[Trial], out: Path) -> int:
    """Writes a row for each trial, in a folder that appears only when it is whole. Gives their number."""
    if out.exists() and any(out.iterdir()):
        raise VptError(
            f"{out} is not empty, and `datasets` would load all that it holds. Choose a new folder."
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".vpt-", dir=out.parent) as scratch:
        folder, count = Path(scratch, "rows"), 0
        folder.mkdir()
        with (folder / METADATA_AS_JSON).open("w", encoding="utf-8") as file:
            for trial in trials:
                print(json.dumps(_row(trial) | {"file_name": write_picture(trial, folder)}), file=file)
                count += 1
        if not count:
            raise VptError("No trial is left to train on: each is text alone, or a scene of the test seed.")
        out.mkdir(exist_ok=True)
        for made in sorted(folder.iterdir(), key=lambda made: made.name == METADATA_AS_JSON):
            made.replace(out / made.name)
    return count


def _row(trial: Trial) -> dict[str, Any]:
    prompt = [{"role": "system", "content": trial.system}] if trial.system else []
    prompt.append({"role": "user", "content": trial.prompt})
    return trial.row() | {
        "prompt": prompt,
        "completion": [{"role": "assistant", "content": completion(trial)}],
    }


def completion(trial: Trial) -> str:
    """The right option, after a worked answer if the trial asks for steps."""
    if "steps" not in dict(variant_in(trial.trial_id)):
        return trial.target
    if not (work_out := tasks.maker_of(trial).worked_answer):
        raise VptError(f"The {trial.task} task declares no `worked_answer`. Leave out --variant steps=on.")
    return f"{work_out(trial)}\nAnswer: {trial.target}"
