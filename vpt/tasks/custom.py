"""A task from a user's file. Its trials are checked, and record what must outlast the file."""

import io
import json
import re
import runpy
import threading
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import fields, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from PIL import Image

from vpt.errors import VptError, require_choice
from vpt.tasks import png, stored
from vpt.tasks.prompts import Prompts, default_prompts
from vpt.tasks.task import Answers, Breakdown, People, Probe, Set, Strategy, Task, Variant
from vpt.tasks.trial import DECLARATION, DRAWING_HASH, Scene, Trial, TrialId, angle_columns
from vpt.tasks.variants import offers, varied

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


def load_file(file: str | Path, taken: Sequence[str]) -> Task:
    """Runs the file, and gives its TASK. An error in its code comes with its own traceback."""
    if not Path(file).is_file():
        raise VptError(f"Cannot read {file}: there is no such file. Check the path.")
    try:
        task = runpy.run_path(str(Path(file).resolve())).get("TASK")
    except SystemExit as error:  # which would pass for a finished command
        raise RuntimeError(f"{file} exits before it declares a task.") from error
    if not isinstance(task, Task):
        raise VptError(f"{file} declares no task. End it with TASK = Task(...). See docs/own_trials.md.")
    _check_task(task, taken)
    return _Custom(task).task


class _Custom:
    """`task` is the user's own, with these methods in place of the functions that give trials or answers."""

    def __init__(self, own: Task) -> None:
        self._own, self._drawing = own, threading.Lock()
        self._png = lru_cache(maxsize=64)(self._draw)
        self.task: Task = replace(
            own,
            earlier=tuple(_Custom(old).task for old in own.earlier),
            make=self.make,
            picture=self.picture,
            strategies={
                name: replace(strategy, predict=partial(self.predict, name))
                for name, strategy in own.strategies.items()
            },
            variants={key: replace(one, apply=partial(self.vary, one)) for key, one in own.variants.items()},
            probes=tuple(replace(probe, apply=partial(self.probe, probe)) for probe in own.probes),
        )
        for name, one in own.sets.items():
            for question in one.questions:
                self._require_repeatable(TrialId(own.name, own.version, name, 0, 0, question))

    def make(self, key: TrialId, prompts: Prompts) -> Trial:
        return self._recorded(self._own.make(key, prompts), str(key))

    def vary(self, variant: Variant, trial: Trial, value: str, prompts: Prompts) -> Trial:
        return self._recorded(variant.apply(deepcopy(trial), value, prompts), trial.trial_id)

    def probe(self, probe: Probe, trial: Trial, choice: Any, prompts: Prompts) -> tuple[Trial, str]:
        changed, words = probe.apply(trial, choice, prompts)
        return self._recorded(changed, trial.trial_id), words

    def picture(self, scene: Scene) -> bytes:
        return self._png(json.dumps(scene))

    def predict(self, strategy: str, trial: Trial) -> Answers:
        """The strategy's answers, or the stored ones for a trial that the file does not make.

        A trial that is read from a table lacks its conditions, so they come from making it again.
        """
        made = self._remade(trial.trial_id)
        if made is None or made.options != trial.options:
            return stored.stored_answers(trial, strategy)
        conditions = trial.conditions | made.conditions  # a table may have made floats of whole numbers
        return _checked_answers(self._own, replace(trial, conditions=conditions), strategy)

    def _remade(self, trial_id: str) -> Trial | None:
        own, prompts = self._own, default_prompts()
        try:
            key = TrialId.parse(trial_id)
        except VptError:  # such as a probe's
            return None
        questions = own.sets[key.set].questions if key.set in own.sets else ()
        if key.version != own.version or key.question not in questions or not offers(own, key.variant):
            return None
        plain = key._replace(variant=())
        trial = _checked_trial(own.make(plain, prompts), str(plain))
        return _checked_trial(varied(own, trial, key.variant, prompts)[0], str(plain))

    def _draw(self, scene: str) -> bytes:
        with self._drawing:  # a run has threads, which pyplot can't bear
            drawn = self._own.picture(json.loads(scene))
        if not isinstance(drawn, Image.Image | bytes):
            raise TaskFileError(f"The task's picture returned {drawn!r:.40}. Return a Pillow image.")
        image = (Image.open(io.BytesIO(drawn)) if isinstance(drawn, bytes) else drawn).convert("RGBA")
        return png.encode(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB"))

    def _recorded(self, trial: Trial, trial_id: str) -> Trial:
        """Checks a trial and adds its declaration. Naming a picture by its pixels makes repeats share it."""
        trial = _checked_trial(trial, trial_id)
        answers = {name: _checked_answers(self._own, trial, name) for name in self._own.strategies}
        conditions = trial.conditions | {DECLARATION: stored.declaration_of(self._own, trial.set, answers)}
        if not trial.file_name:
            return replace(trial, conditions=conditions)
        drawn = png.pixels_hash(self.picture(trial.scene))
        return replace(
            trial, file_name=f"{trial.task}-{drawn}.png", conditions=conditions | {DRAWING_HASH: drawn}
        )

    def _require_repeatable(self, key: TrialId) -> None:
        first = self.make(key, default_prompts())
        self._png.cache_clear()
        if self.make(key, default_prompts()) != first:
            raise VptError(
                f"{key} came out differently when it was made again. In make, take every random choice "
                "from Random(key.stimulus), and in picture make none."
            )


# The mistakes that a task could make, each of which would spoil its results.


def _check_task(task: Task, taken: Sequence[str]) -> None:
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
        _check_task(old, taken)
    for preset, count in task.scenes.items():
        require_choice("preset in scenes", preset, ("smoke", "quick", "paper"))
        if type(count) is not int or not 1 <= count <= 10**6:  # practice trials are numbered beyond that
            raise TaskFileError(f"The {preset} preset must have from 1 to 1,000,000 scenes, not {count!r}.")
    for name in task.people.sets:
        require_choice("set for people", name, task.sets)
    for name in task.breakdown.axis:
        require_choice("condition on the axis", name, task.breakdown.conditions)
    require_choice("protocol", task.protocol, ("direct", "tools"))


def _checked_answers(task: Task, trial: Trial, strategy: str) -> Answers:
    """A strategy's answers, which must be among the trial's options."""
    given = task.strategies[strategy].predict(trial)
    answers = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
    if not answers or not all(answer in trial.options for answer in answers):
        raise TaskFileError(
            f"The {strategy} strategy answers {trial.trial_id} with {given!r:.80}. "
            f"Return one or more of its options: {', '.join(trial.options)}."
        )
    return answers


def _checked_trial(trial: Trial, trial_id: str) -> Trial:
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
        raise TaskFileError(f"The options of {trial_id} are {options!r:.80}. Give two or more that differ.")
    if trial.target not in options:
        raise TaskFileError(
            f"The target of {trial_id}, {trial.target!r:.40}, is not among its options: "
            f"{', '.join(options)}. Correct one or the other."
        )
    if not isinstance(trial.prompt, str) or not trial.prompt.strip() or not isinstance(trial.system, str):
        raise TaskFileError(f"{trial_id} has no prompt. Give its prompt, and any system prompt, as text.")
    if not isinstance(trial.scene, dict) or not trial.scene:
        raise TaskFileError(f"{trial_id} has no scene. Give a dict of all that its picture shows.")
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
        raise TaskFileError(
            f"{name} must be a {expected.__name__}, not {part!r:.40}. See docs/own_trials.md."
        )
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
