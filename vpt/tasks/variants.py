"""The same trials, shown in another way. See docs/tasks.md."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from vpt.errors import VptError
from vpt.tasks.prompts import Prompts
from vpt.tasks.task import Probe, Task
from vpt.tasks.trial import Choices, Trial, TrialId, id_suffix, variant_in

# "size=256", "size=256, steps=on", a list of such, or {"size": 256}.
Given = str | Sequence[str] | Mapping[str, str | int] | None


def read(given: Given) -> Choices:
    """The keys and values that a user gave, in one order whatever theirs."""
    if isinstance(given, Mapping):
        given = [f"{key}={value}" for key, value in given.items()]
    text = given if isinstance(given, str) else ",".join(map(str, given or ()))
    chosen: dict[str, str] = {}
    for part in filter(str.strip, text.split(",")):
        key, _, value = map(str.strip, part.partition("="))
        if chosen.setdefault(key, value) != value:
            raise VptError(f"The variant {key} is given two values. Give one, and run again for the other.")
    return tuple(sorted(chosen.items()))


def offers(task: Task, chosen: Choices) -> bool:
    known = task.all_variants
    return all(key in known and _is_among(value, known[key].values) for key, value in chosen)


def require_offered(tasks: Sequence[Task], chosen: Choices) -> None:
    for key, value in chosen:
        if lacking := [task.name for task in tasks if not offers(task, ((key, value),))]:
            valid = "".join(f" The {task.name} task has: {_listed(task)}." for task in tasks)
            fix = "Leave out that task" if len(lacking) < len(tasks) else "Choose another"
            raise VptError(f"{f'{key}={value}'!r:.60} is no variant of {' or '.join(lacking)}. {fix}.{valid}")


def _is_among(value: str, values: range | tuple[str, ...]) -> bool:
    if isinstance(values, range):
        return bool(re.fullmatch(r"0|[1-9][0-9]{0,8}", value)) and int(value) in values
    return value in values


def _listed(task: Task) -> str:
    def shown(values: range | tuple[str, ...]) -> str:
        if not isinstance(values, range):
            return "|".join(values)
        steps = f" in steps of {values.step}" if values.step > 1 else ""
        return f"N ({values[0]} to {values[-1]}{steps})"

    return ", ".join(f"{key}={shown(one.values)}" for key, one in task.all_variants.items())


def varied(task: Task, trial: Trial, chosen: Choices, prompts: Prompts) -> tuple[Trial, Choices]:
    """The trial with the variants applied in the task's order, and those of them that changed its scene."""
    values, plain, redrawn = dict(chosen), trial, []
    for key, variant in task.all_variants.items():
        if key in values:
            before, trial = trial, variant.apply(trial, values[key], prompts)
            if trial.scene != before.scene:
                redrawn.append((key, values[key]))
    drawn = tuple(sorted(redrawn))
    if drawn and trial.file_name and trial.file_name == plain.file_name:
        name = PurePath(trial.file_name)
        trial = replace(trial, file_name=name.stem + id_suffix(drawn) + name.suffix)
    return trial, drawn


def probed(task: Task, trial: Trial, probe: Probe, choice: Any, prompts: Prompts) -> tuple[Trial, str]:
    """Applies a probe to the scene as it was drawn, and then the variants that only reword the trial."""
    if not variant_in(trial.trial_id):
        return probe.apply(trial, choice, prompts)
    key = TrialId.parse(trial.trial_id)
    plain = task.make(key._replace(variant=()), prompts)
    asked, drawn = varied(task, plain, key.variant, prompts)
    if (asked.system, asked.prompt) != (trial.system, trial.prompt):
        raise VptError("This trial's wording is not in its settings, so a probe would change that as well.")
    changed, words = probe.apply(varied(task, plain, drawn, prompts)[0], choice, prompts)
    changed, _ = varied(task, changed, tuple(one for one in key.variant if one not in drawn), prompts)
    return replace(changed, trial_id=trial.trial_id), words
