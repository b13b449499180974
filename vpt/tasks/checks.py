"""The mistakes that a user's task could make, each of which would spoil its results."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from typing import Any

from vpt.errors import VptError, require_choice
from vpt.tasks.task import Answers, Breakdown, People, Set, Strategy, Task, Variant
from vpt.tasks.trial import Trial, angle_columns

_TYPES: dict[str, Any] = {  # of the fields of a Task, a Set, a Strategy and a Variant
    **dict.fromkeys(["title", "meaning"], str),
    **dict.fromkeys(["sets", "strategies", "variants", "scenes", "sampling", "checks"], dict),
    **dict.fromkeys(["questions", "probes", "earlier"], tuple | list),
    "level": str | None,
    "is_control": bool,
    "values": tuple | range,
    "people": People,
    "breakdown": Breakdown,
}


class TaskFileError(VptError):
    """A mistake in what a task file gives. Nothing should pass over it."""


def check_task(task: Task, taken: Sequence[str]) -> None:
    """Raises an error at the first mistake in a declaration. `taken` are names that it may not have."""
    _require_name("task", task.name, taken, "[a-z][a-z0-9_]*")
    _require_type(task.name, task, Task)
    if not task.sets:
        raise TaskFileError("A task needs at least one set.")
    if type(task.version) is not int or not 1 <= task.version <= 9999:
        raise TaskFileError(f"A task's version must be a whole number from 1 to 9,999, not {task.version!r}.")
    for name, one in task.sets.items():
        _require_name("set", name)
        _require_type(name, one, Set)
        for question in one.questions or [""]:
            _require_name("question", question)
        for question in one.checks:
            require_choice(f"question in the checks of {name}", question, one.questions)
    for name, strategy in task.strategies.items():
        _require_name("strategy", name, ("perspective", "guess", "fixed_answer"))
        _require_type(name, strategy, Strategy)
    for key, variant in task.variants.items():
        _require_name("variant", key, ("steps", "probe"))
        _require_type(key, variant, Variant)
        values = variant.values or ("",)
        for value in (str(values[0]), str(values[-1])) if isinstance(values, range) else values:
            _require_name(f"{key} value", value)
    for old in task.earlier:
        if not isinstance(old, Task) or old.name != task.name or not old.version < task.version:
            raise TaskFileError("Each earlier task must be a Task of the same name, with a lower version.")
        check_task(old, taken)
    for preset, count in task.scenes.items():
        require_choice("preset in scenes", preset, ("smoke", "quick", "paper"))
        if type(count) is not int or not 1 <= count <= 10**6:
            raise TaskFileError(f"The {preset} preset must have from 1 to 1,000,000 scenes, not {count!r}.")
    for name in task.people.sets:
        require_choice("set for people", name, task.sets)
    for name in task.breakdown.axis:
        require_choice("condition on the axis", name, task.breakdown.conditions)
    require_choice("protocol", task.protocol, ("direct", "tools"))


def checked_answers(task: Task, trial: Trial, strategy: str) -> Answers:
    """A strategy's answers, which must be among the trial's options."""
    given = task.strategies[strategy].predict(trial)
    answers = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not answers or not all(answer in trial.options for answer in answers):
        raise TaskFileError(
            f"The {strategy} strategy answers {trial.trial_id} with {given!r:.80}. "
            f"Return one or more of its options: {', '.join(trial.options)}."
        )
    return answers


def checked_trial(trial: Trial, trial_id: str) -> Trial:
    """The trial as it will be once it has been stored, which makes a list of a tuple in its scene."""
    if not isinstance(trial, Trial) or trial.trial_id != trial_id:
        raise TaskFileError(
            f"The task gave {trial!r:.40} for {trial_id}. Its make must return Trial.of(key, ...), and a "
            "variant or probe must return its trial, changed with dataclasses.replace."
        )
    options = trial.options
    if not isinstance(options, tuple | list) or not all(_is_text(one) and "|" not in one for one in options):
        raise TaskFileError(
            f"The options of {trial_id} are {options!r:.80}. Give a tuple of words, with no |."
        )
    if len({option.casefold() for option in options}) < max(2, len(options)):
        raise TaskFileError(
            f"The options of {trial.trial_id} are {options!r:.80}. Give two or more that differ."
        )
    if trial.target not in options:
        raise TaskFileError(
            f"The target of {trial.trial_id}, {trial.target!r:.40}, is not among its options: "
            f"{', '.join(options)}. Correct one or the other."
        )
    if not isinstance(trial.prompt, str) or not trial.prompt.strip() or not isinstance(trial.system, str):
        raise TaskFileError(
            f"{trial.trial_id} has no prompt. Give its prompt, and any system prompt, as text."
        )
    if not isinstance(trial.scene, dict) or not trial.scene:
        raise TaskFileError(
            f"{trial.trial_id} has no scene. Give a dict of all that its picture is drawn from."
        )
    reserved = {"picture_hash", *(field.name for field in fields(Trial))}
    for name, value in trial.conditions.items():
        if name in reserved or not isinstance(value, str | int | float | None):
            raise TaskFileError(
                f"The condition {name!r} must be text or a number, and not named as a trial's field."
            )
    angle = trial.conditions.get("angle")
    conditions = trial.conditions | ({} if angle is None else angle_columns(float(angle)))
    try:
        scene = json.loads(json.dumps(trial.scene, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise TaskFileError(f"The scene of {trial_id} must be plain JSON data: {error}.") from None
    return replace(trial, options=tuple(options), scene=scene, conditions=conditions)


def _require_type(name: str, part: Any, expected: type) -> None:
    if not isinstance(part, expected):
        raise TaskFileError(f"{name} must be a {expected.__name__}, not {part!r:.40}. See docs/tasks.md.")
    for field, value in vars(part).items():
        if not isinstance(value, kind := _TYPES.get(field, object)):
            wanted = getattr(kind, "__name__", kind)
            raise TaskFileError(f"In {name}, {field} must be a {wanted}, not {value!r:.40}. Correct it.")


def _require_name(kind: str, name: Any, taken: Sequence[str] = (), pattern: str = "[a-z0-9_]+") -> None:
    if not isinstance(name, str) or not re.fullmatch(pattern, name):
        raise TaskFileError(
            f"The {kind} name {name!r} cannot be part of an id. Use lower-case letters, digits and "
            "underscores, beginning with a letter."
        )
    if name in taken:
        raise TaskFileError(f"The {kind} name {name!r} is one of vpt's own. Choose another.")


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and value != "" and value == value.strip()
