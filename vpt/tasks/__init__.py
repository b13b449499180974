"""The tasks. A scene is plain data; its picture, prompt and answer key are pure functions of it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from itertools import islice, zip_longest
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, TypeVar

from vpt.errors import VptError, require_choice
from vpt.lazy import on_first_use
from vpt.tasks import png, stored
from vpt.tasks.declaration import Breakdown, People, Practice, Probe, Set, Strategy, Task, View
from vpt.tasks.loading import TaskFile
from vpt.tasks.prompts import Prompts, default_prompts
from vpt.tasks.trial import DECLARATION, DRAWING_HASH, Trial, TrialId

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Breakdown", "People", "Practice", "Probe", "Set", "Strategy", "Task", "Trial", "TrialId", "View"]
__all__ += ["default_prompts", "director", "rotating"]
__all__ += ["TASKS", "declared", "get", "load", "make_trial", "picture", "predict", "select", "strategies"]
__getattr__ = on_first_use(__name__, {})

TASKS = ("rotating", "director", "avatar")  # those that are built in
PRESETS = ("smoke", "quick", "screen", "paper")

T = TypeVar("T")
TaskOrFile = str | Path

_loaded: dict[str, Task] = {}


def load(file: str | Path) -> Task:
    """Runs a Python file, and makes its TASK known by name. Loading it again takes up any edit."""
    task = TaskFile(file, taken=(*TASKS, "custom")).task
    _loaded[task.name] = task
    return task


def load_named(given: TaskOrFile | Sequence[TaskOrFile] | None) -> list[str]:
    """The tasks' names, once those that are files have been loaded. Never give it a name that was stored."""
    names: dict[str, Path] = {}
    for one in [given] if isinstance(given, str | Path) else given or ():
        name = load(one).name if isinstance(one, Path) or one.lower().endswith(".py") else one
        if names.setdefault(name, Path(one).resolve()) != Path(one).resolve():
            raise VptError(f"Two of those tasks are named {name!r}. Give one, or rename one.")
    return list(names)


def get(name: str) -> Task:
    """A task that is built in or has been loaded."""
    if name in TASKS:
        return task_module(name).TASK
    if name not in _loaded:
        raise VptError(
            f"Unknown task {name!r:.80}. Choose one of: {', '.join([*TASKS, *_loaded])}. For a task of your "
            "own, give its file: --task FILE.py, or in Python vpt.tasks.load(file)."
        )
    return _loaded[name]


def declared(name: str, table: "pd.DataFrame | None" = None) -> Task:
    """Any task that results name. If it is not loaded, it has only the sets and strategies that its rows
    in `table` tell of: none, for a folder of outside stimuli."""
    if name in TASKS:
        return get(name)
    rows = () if table is None or DECLARATION not in table else table.loc[table["task"] == name, DECLARATION]
    told = stored.rebuilt(name, dict.fromkeys(rows))
    if loaded := _loaded.get(name):  # an earlier version may have had other sets
        dropped = {key: one for key, one in told.sets.items() if key not in loaded.sets}
        return replace(loaded, sets={**loaded.sets, **dropped})
    return told


def task_module(name: str) -> ModuleType:
    require_choice("task", name, TASKS)
    return import_module(f"vpt.tasks.{name}")


def strategies(task: str, table: "pd.DataFrame | None" = None) -> tuple[str, ...]:
    """`perspective`, the task's own, and `guess`. `table` is as for `declared`."""
    return tuple(declared(task, table).all_strategies)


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
    chosen = {one.name: one for one in map(get, as_list(task) or TASKS)}.values()
    wanted = as_list(sets)
    for name in wanted:
        require_choice("set", name, [known for one in chosen for known in one.sets])
    streams = []
    for one in chosen:
        asked = wanted or [name for name in one.sets if one.sets[name].by_default]
        if names := [name for name in one.sets if name in asked]:
            streams.append(one.trial_ids(preset, seed, names))
    keys = list(islice(take_turns(streams), limit))
    if not keys:
        raise VptError(f"The {preset} preset has no trials of that task or set. Choose another preset.")
    return keys


def make_trial(key: TrialId | str, prompts: Prompts | None = None) -> Trial:
    key = TrialId.parse(key) if isinstance(key, str) else key
    task = get(key.task)
    if key.version != task.version:
        raise VptError(
            f"{key} comes from version {key.version} of the task, and this release makes version "
            f"{task.version}. Use the release that made it."
        )
    require_choice(f"{key.task} set", key.set, task.sets)
    require_choice(f"{key.set} question", key.question, task.sets[key.set].questions)
    return task.make(key, prompts or default_prompts())


def picture(trial: Trial) -> bytes | None:
    """The PNG or JPEG that a model is shown, or None for a trial that is all text."""
    if trial.picture_file:
        return trial.picture_file.read_bytes()
    if not trial.file_name:
        return None
    drawn = declared(trial.task).picture(trial.scene)
    file = drawn if isinstance(drawn, bytes) else png.encode(drawn.convert("RGB"))
    if DRAWING_HASH in trial.conditions and png.pixels_hash(file) != trial.conditions[DRAWING_HASH]:
        raise VptError(
            f"The task no longer draws {trial.trial_id} as it was shown. Load the file that made it."
        )
    return file


def predict(trial: Trial, strategy: str) -> tuple[str, ...]:
    """The answers that a strategy gives, all equally likely. A trial from a task file needs no file."""
    if trial.task in TASKS or trial.task in _loaded:
        return get(trial.task).predict(trial, strategy)
    return stored.rebuilt(trial.task, [trial.conditions.get(DECLARATION)]).predict(trial, strategy)


def take_turns(streams: Iterable[Iterable[T]]) -> Iterator[T]:
    return (item for turn in zip_longest(*streams) for item in turn if item is not None)


def as_list(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())
