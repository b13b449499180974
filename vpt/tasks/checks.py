"""The mistakes that a user's task could make, each of which would spoil its results."""

import json
import re
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from vpt.errors import VptError, require_choice
from vpt.tasks.declaration import Breakdown, People, Probe, Set, Strategy, Task, Variant
from vpt.tasks.trial import Trial, angle_columns

_KINDS: dict[str, Any] = {  # of the fields of a Task, a Set, a Strategy and a Variant
    **dict.fromkeys(["title", "meaning"], str),
    **dict.fromkeys(["sets", "strategies", "variants", "scenes", "sampling", "checks"], dict),
    "level": str | None,
    "is_control": bool,
    **dict.fromkeys(["probes", "earlier"], tuple),
    "values": tuple | range,
    "people": People,
    "breakdown": Breakdown,
}


def check_task(task: Task, taken: Sequence[str]) -> None:
    if task.name in taken:
        raise VptError(f"the name {task.name!r} is one of vpt's own. Choose another.")
    _require_kinds(task)
    if not task.sets or not all(isinstance(probe, Probe) for probe in task.probes):
        raise VptError("a task needs at least one set, and each of its probes must be a Probe.")
    if type(task.version) is not int or not 1 <= task.version <= 9999:
        raise VptError(f"the version must be a whole number from 1 to 9,999, not {task.version!r}.")
    _require_name("task", task.name, "[a-z][a-z0-9_]*")
    for name, one in task.sets.items():
        if not isinstance(one, Set) or not isinstance(one.questions, tuple | list) or not one.questions:
            raise VptError(f'the set {name!r} must be such as Set("Its title", ("a_question",)).')
        _require_kinds(one)
        _require_name("set", name)
        for question in one.questions:
            _require_name("question", question)
        for question in one.checks:
            require_choice(f"question in the checks of {name}", question, one.questions)
    for name, strategy in task.strategies.items():
        _require_name("strategy", name)
        if name in ("perspective", "guess", "fixed_answer"):
            raise VptError(f"every task has the strategy {name!r} already. Remove it, or rename it.")
        if not isinstance(strategy, Strategy) or not callable(strategy.predict):
            raise VptError(f'the strategy {name!r} must be such as Strategy("its meaning", a_function).')
        _require_kinds(strategy)
    for key, variant in task.variants.items():
        _check_variant(key, variant)
    for old in task.earlier:
        if not isinstance(old, Task) or old.name != task.name or not old.version < task.version:
            raise VptError("each earlier task must be a Task of the same name, with a lower version.")
        check_task(old, taken)
    for preset, count in task.scenes.items():
        require_choice("preset in scenes", preset, ("smoke", "quick", "paper"))
        if type(count) is not int or not 1 <= count <= 10**6:
            raise VptError(f"the {preset} preset must have from 1 to 1,000,000 scenes, not {count!r}.")
    for name in task.people.sets:
        require_choice("set for people", name, task.sets)
    for name in task.breakdown.axis:
        require_choice("condition on the axis", name, task.breakdown.conditions)
    require_choice("protocol", task.protocol, ("direct", "tools"))


def _check_variant(key: str, variant: Variant) -> None:
    _require_name("variant", key)
    if key in ("steps", "probe"):
        raise VptError(f"the variant name {key!r} is one of vpt's own. Choose another.")
    if not isinstance(variant, Variant) or not callable(variant.apply) or not variant.values:
        raise VptError(f'the variant {key!r} must be such as Variant("its meaning", a_function, ("on",)).')
    _require_kinds(variant)
    values = variant.values
    for value in (str(values[0]), str(values[-1])) if isinstance(values, range) else values:
        _require_name(f"{key} value", value)


def checked_trial(trial: Trial) -> Trial:
    """With its scene as it will be once it has been stored, which makes a list of a tuple."""
    options = trial.options
    if not isinstance(options, tuple | list) or not all(_is_text(one) and "|" not in one for one in options):
        raise VptError(
            f"the options of {trial.trial_id} are {options!r:.80}. Give a tuple of words, with no |."
        )
    if len({option.casefold() for option in options}) < max(2, len(options)):
        raise VptError(f"the options of {trial.trial_id} are {options!r:.80}. Give two or more that differ.")
    if trial.target not in options:
        raise VptError(
            f"the target of {trial.trial_id}, {trial.target!r:.40}, is not among its options: "
            f"{', '.join(options)}. Correct one or the other."
        )
    if not isinstance(trial.prompt, str) or not trial.prompt.strip() or not isinstance(trial.system, str):
        raise VptError(f"{trial.trial_id} has no prompt. Give its prompt, and any system prompt, as text.")
    if not isinstance(trial.scene, dict) or not trial.scene:
        raise VptError(f"{trial.trial_id} has no scene. Give a dict of all that its picture is drawn from.")
    reserved = {"picture_hash", *(field.name for field in fields(Trial))}
    for name, value in trial.conditions.items():
        if name in reserved or not isinstance(value, str | int | float | None):
            raise VptError(
                f"the condition {name!r} must be text or a number, and not named as a trial's field."
            )
    angle = trial.conditions.get("angle")
    conditions = trial.conditions | ({} if angle is None else angle_columns(float(angle)))
    scene = json.loads(json.dumps(trial.scene, allow_nan=False))
    return replace(trial, options=tuple(options), scene=scene, conditions=conditions)


def _require_kinds(part: Task | Set | Strategy | Variant) -> None:
    for name, value in vars(part).items():
        if not isinstance(value, kind := _KINDS.get(name, object)):
            raise VptError(
                f"{name} must be a {getattr(kind, '__name__', kind)}, not {value!r:.40}. Correct it."
            )


def _require_name(kind: str, name: Any, pattern: str = "[a-z0-9_]+") -> None:
    if not isinstance(name, str) or not re.fullmatch(pattern, name):
        raise VptError(
            f"the {kind} name {name!r} cannot be part of an id. Use lower-case letters, digits and "
            "underscores, beginning with a letter."
        )


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and value != "" and value == value.strip()
