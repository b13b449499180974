"""The tasks. A scene is plain data; its picture, prompt and answer key are pure functions of it."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib import import_module
from itertools import islice, zip_longest
from pathlib import Path
from random import Random
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

import lazy_loader

from vpt.errors import VptError, require_choice
from vpt.tasks import png, stored, variants
from vpt.tasks.custom import load_file
from vpt.tasks.prompts import Prompts, default_prompts
from vpt.tasks.task import (
    Breakdown,
    NoPrediction,
    People,
    Practice,
    Probe,
    Set,
    Strategy,
    Task,
    Variant,
    View,
)
from vpt.tasks.trial import DECLARATION, DRAWING_HASH, Trial, TrialId, twin_of, version_in

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Breakdown", "People", "Practice", "Probe", "Set", "Strategy", "Task", "Trial", "TrialId", "View"]
__all__ += ["NoPrediction", "Variant", "default_prompts", "director", "rotating", "sample"]
__all__ += ["TASKS", "declared", "get", "load", "make_trial", "picture", "predict", "select", "strategies"]
__getattr__, *_ = lazy_loader.attach(__name__, ["director", "rotating"])

TASKS = ("rotating", "director", "avatar")  # those that are built in
BASELINE = "egocentric"  # a score is set beside the strategy of this name, where a task has one
PRESETS = ("smoke", "quick", "screen", "paper")

T = TypeVar("T")
TaskOrFile = str | Path

_loaded: dict[str, Task] = {}


def load(file: str | Path) -> Task:
    """Runs a Python file, and makes its TASK known by name. Loading it again takes up any edit."""
    task = load_file(file, taken=(*TASKS, "custom"))
    _loaded[task.name] = task
    return task


def load_named(given: TaskOrFile | Sequence[TaskOrFile] | None) -> list[str]:
    """Loads those that are files, and gives all their names. Never give it a name that was stored."""
    names: dict[str, Path] = {}
    for one in [given] if isinstance(given, str | Path) else given or ():
        name = load(one).name if isinstance(one, Path) or one.lower().endswith(".py") else one
        if names.setdefault(name, Path(one).resolve()) != Path(one).resolve():
            raise VptError(f"Two of those tasks are named {name!r}. Give one, or rename one.")
    return list(names)


def get(name: str, version: int | None = None) -> Task:
    """A task that is built in or has been loaded: its newest version, unless another is named."""
    if name not in TASKS and name not in _loaded:
        raise VptError(
            f"Unknown task {name!r:.80}. Choose one of: {', '.join([*TASKS, *_loaded])}. For a task of your "
            "own, give its file: --task FILE.py, or in Python vpt.tasks.load(file)."
        )
    task = task_module(name).TASK if name in TASKS else _loaded[name]
    if version is not None and version not in task.versions:
        raise VptError(
            f"The {name} task has no version {version!r:.20}. Choose one of: "
            f"{', '.join(map(str, task.versions))}; or use the release or task file that made it."
        )
    return task if version is None else task.versions[version]


def maker_of(trial: Trial) -> Task:
    """The version of its task that made a trial. Failing that, the newest, or what the trial tells of it."""
    if trial.task not in TASKS and trial.task not in _loaded:
        return stored.rebuilt(trial.task, [trial.conditions.get(DECLARATION)])
    task = get(trial.task)
    return task.versions.get(version_in(trial.trial_id) or task.version, task)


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


@cache
def task_module(name: str) -> ModuleType:
    require_choice("task", name, TASKS)
    return import_module(f"vpt.tasks.{name}")


def strategies(task: str, table: "pd.DataFrame | None" = None) -> tuple[str, ...]:
    """`perspective`, the task's own, and `guess`. `table` is as for `declared`."""
    return tuple(declared(task, table).all_strategies)


def select(
    task: str | Sequence[str] | None = None,
    preset: str = "quick",
    seed: int | Sequence[int] = 0,
    limit: int | None = None,
    sets: str | Sequence[str] | None = None,
    *,
    questions: str | Sequence[str] | None = None,
    variant: variants.Given = None,
    version: int | Mapping[str, int] | None = None,
) -> list[TrialId]:
    """The ids of a preset's trials. Tasks, seeds and conditions take turns, so any first N are balanced.

    `variant` is such as "turned=on", a list of such, or {"size": 256}. `version` is one for all the tasks, or
    one for each by name; the newest by default. With no `task`, it takes those that have all that is named.
    """
    if preset == "adaptive":
        raise VptError(
            "The adaptive preset chooses its trials from a model's replies, so only `vpt run` and `vpt.run` "
            "can ask it. For a fixed set of that size, use the preset screen."
        )
    require_choice("preset", preset, PRESETS)
    seeds: list[Any] = list(dict.fromkeys(seed)) if isinstance(seed, list | tuple | range) else [seed]
    if not seeds or not all(isinstance(one, int) and 0 <= one < 2**64 for one in seeds):
        raise VptError(f"The seed must be a whole number, 0 or more, not {seed!r:.80}.")
    require_limit(limit)
    choices, wanted = variants.read(variant), as_list(questions)
    candidates = _versions(as_list(task), version, as_list(sets))
    chosen = _with_sets(candidates, as_list(sets), wanted, preset == "screen")
    if preset == "screen" and not task:
        chosen = [(one, names) for one, names in chosen if preset in one.scenes] or chosen
    able = [(one, names) for one, names in chosen if variants.offers(one, choices)]
    variants.require_offered([one for one, _ in (able if able and not task else chosen)], choices)
    streams = [
        (key for key in one.trial_ids(preset, seeds, names) if not wanted or key.question in wanted)
        for one, names in able
    ]
    keys = list(islice(take_turns(streams), limit and min(limit, sys.maxsize)))
    if not keys:
        raise VptError(f"The {preset} preset has no trials of that task or set. Choose another preset.")
    if choices:
        keys = [key._replace(variant=choices) for key in keys]
        for example in {(key.task, key.set, key.question): key for key in keys}.values():
            make_trial(example)  # so that a variant refuses a set before anything is asked
    return keys


def require_limit(limit: int | None) -> None:
    if limit is not None and (not isinstance(limit, int) or limit < 1):
        raise VptError(f"The limit must be a whole number, 1 or more, not {limit!r}.")


def _versions(names: Sequence[str], version: int | Mapping[str, int] | None, sets: list[str]) -> list[Task]:
    if version is None or isinstance(version, Mapping):
        return [get(name, (version or {}).get(name)) for name in dict.fromkeys(names or TASKS)]
    having = [name for name in TASKS if version in get(name).versions or set(sets) & set(get(name).sets)]
    return [get(name, version) for name in dict.fromkeys(names or having or TASKS)]


def _with_sets(
    chosen: list[Task], sets: list[str], questions: list[str], screen: bool
) -> list[tuple[Task, list[str]]]:
    """The tasks that have any of these sets and questions, each with the sets to ask."""
    for name in sets:
        require_choice("set", name, [known for one in chosen for known in one.sets])
    found, known = [], []
    for one in chosen:
        names = [name for name in one.sets if name in (sets or one.usual_sets(screen))]
        asked = [question for name in names for question in one.sets[name].questions]
        known += asked
        if set(asked) & set(questions or asked):
            found.append((one, names))
    for question in questions:
        require_choice("question", question, dict.fromkeys(known))
    return found


def make_trial(key: TrialId | str, prompts: Prompts | None = None) -> Trial:
    """Makes the trial that an id names, in our wording unless `prompts` is given."""
    key = TrialId.parse(key) if isinstance(key, str) else key
    task, prompts = get(key.task, key.version), prompts or default_prompts()
    require_choice(f"{key.task} set", key.set, task.sets)
    require_choice(f"{key.set} question", key.question, task.sets[key.set].questions)
    if not key.variant:
        return task.make(key, prompts)
    variants.require_offered([task], key.variant)
    trial, _ = variants.varied(task, task.make(key._replace(variant=()), prompts), key.variant, prompts)
    return replace(trial, trial_id=str(key))


def picture(trial: Trial) -> bytes | None:
    """The PNG or JPEG that a model is shown, or None for a trial that is all text."""
    if trial.picture_file:
        return trial.picture_file.read_bytes()
    if not trial.file_name:
        return None
    drawn = maker_of(trial).picture(trial.scene)
    file = drawn if isinstance(drawn, bytes) else png.encode(drawn.convert("RGB"))
    if DRAWING_HASH in trial.conditions and png.pixels_hash(file) != trial.conditions[DRAWING_HASH]:
        raise VptError(
            f"The task no longer draws {trial.trial_id} as it was shown. Load the file that made it."
        )
    return file


def predict(trial: Trial, strategy: str) -> tuple[str, ...]:
    """The answers that a strategy gives, all equally likely. A trial from a task file needs no file."""
    return maker_of(trial).predict(trial, strategy)


def sample(trial: Trial, strategy: str) -> str:
    """One of a strategy's answers, and always the same one."""
    answers = predict(trial, strategy)
    if len(answers) == 1:
        return answers[0]
    # Twins share a toss, so that a variant that changes nothing for a strategy shows no gain.
    return Random(f"{strategy}-{twin_of(trial.trial_id)}").choice(answers)


def take_turns(streams: Iterable[Iterable[T]]) -> Iterator[T]:
    return (item for turn in zip_longest(*streams) for item in turn if item is not None)


def as_list(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())
