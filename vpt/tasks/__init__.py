"""The tasks. A scene is plain data; its picture, prompt and answer key are pure functions of it."""

from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from itertools import islice, zip_longest
from typing import TypeVar, cast

from vpt.errors import VptError, require_choice
from vpt.tasks.prompts import Prompts, default_prompts
from vpt.tasks.trial import Task, Trial, TrialId

TASKS = ("rotating", "director", "avatar")
PRESETS = ("smoke", "quick", "screen", "paper")

T = TypeVar("T")


def task_module(name: str) -> Task:
    require_choice("task", name, TASKS)
    return cast(Task, import_module(f"vpt.tasks.{name}"))


def strategies(task: str) -> tuple[str, ...]:
    return (*(task_module(task).STRATEGIES if task in TASKS else ("perspective",)), "guess")


def sampling(task: str) -> dict[str, float]:
    """The paper's sampling settings. Other people's tasks have none."""
    return task_module(task).SAMPLING if task in TASKS else {}


def protocol(task: str) -> str:
    return task_module(task).PROTOCOL if task in TASKS else "direct"


def select(
    task: str | Sequence[str] | None = None,
    preset: str = "quick",
    seed: int = 0,
    limit: int | None = None,
    sets: str | Sequence[str] | None = None,
) -> list[TrialId]:
    """The ids of a preset's trials. Tasks and conditions take turns, so any first N are balanced."""
    require_choice("preset", preset, PRESETS)
    if not isinstance(seed, int) or not 0 <= seed < 2**64:
        raise VptError(f"The seed must be a whole number, 0 or more, not {seed!r}.")
    if limit is not None and (not isinstance(limit, int) or limit < 1):
        raise VptError(f"The limit must be a whole number, 1 or more, not {limit!r}.")
    modules = {name: task_module(name) for name in as_list(task) or TASKS}
    wanted = as_list(sets)
    for name in wanted:
        require_choice("set", name, [known for module in modules.values() for known in module.SETS])
    streams: list[Iterable[TrialId]] = []
    for name, module in modules.items():
        chosen = [known for known in module.SETS if known in (wanted or module.DEFAULT_SETS)]
        if chosen and preset == "screen":
            from vpt.tasks.screen import screen_ids

            streams.append(screen_ids(name, seed, chosen))
        elif chosen:
            streams.append(module.trial_ids(preset, seed, chosen))
    keys = list(islice(take_turns(streams), limit))
    if not keys:
        raise VptError(f"The {preset} preset has no trials of that task or set. Choose another preset.")
    return keys


def make_trial(key: TrialId | str, prompts: Prompts | None = None) -> Trial:
    key = TrialId.parse(key) if isinstance(key, str) else key
    module = task_module(key.task)
    if key.version != module.VERSION:
        raise VptError(
            f"{key} comes from version {key.version} of the task, and this release makes version "
            f"{module.VERSION}. Use the release that made it."
        )
    require_choice(f"{key.task} set", key.set, module.SETS)
    return module.make(key, prompts or default_prompts())


def picture(trial: Trial) -> bytes | None:
    """The PNG or JPEG that a model is shown, or None for a trial that is all text."""
    if trial.picture_file:
        return trial.picture_file.read_bytes()
    return task_module(trial.task).picture(trial.scene) if trial.file_name else None


def predict(trial: Trial, strategy: str) -> tuple[str, ...]:
    """The answers that a strategy gives, all equally likely."""
    require_choice(f"{trial.task} strategy", strategy, strategies(trial.task))
    if strategy == "guess":
        return trial.options
    if strategy == "perspective":
        return (trial.target,)
    if not trial.scene:
        raise VptError(f"{trial.trial_id} has no scene, so only perspective and guess can answer it.")
    return task_module(trial.task).predict(trial, strategy)


def take_turns(streams: Iterable[Iterable[T]]) -> Iterator[T]:
    return (item for turn in zip_longest(*streams) for item in turn if item is not None)


def as_list(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())
