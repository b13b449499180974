"""What a task states about itself. Nothing outside its folder knows more of it. See docs/own_trials.md."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from vpt.errors import VptError, require_choice
from vpt.tasks.error_model import ErrorModel
from vpt.tasks.prompts import Prompts
from vpt.tasks.trial import Scene, Trial, TrialId

if TYPE_CHECKING:
    import pandas as pd
    from PIL import Image

Answers = tuple[str, ...]
SCREEN_CONTROLS = 24  # scenes of each control in the `screen` preset


@dataclass(frozen=True)
class Set:
    """Trials of one kind. Each of its scenes is asked every one of its `questions`."""

    title: str
    questions: tuple[str, ...]
    level: str | None = None  # such as "Level 1"
    is_control: bool = False  # it needs no perspective taking, so no strategy is fitted to it
    checks: Mapping[str, str] = field(default_factory=dict)  # by question: what ends "It can ..."
    by_default: bool = True  # otherwise it is asked only when it is named


@dataclass(frozen=True)
class Strategy:
    """A way of answering. `predict` gives its answer, or those among which it can only toss a coin."""

    meaning: str  # such as "it answers from its own point of view"
    predict: Callable[[Trial], str | Answers]


class NoPrediction(VptError):
    """A trial does not hold what a strategy needs, as other people's may not. No task is at fault."""


def built_in_strategy(meaning: str, predict: Callable[[Trial], Answers]) -> Strategy:
    """A strategy that is also tried on other people's scenes, which can hold anything."""

    def guarded(trial: Trial) -> Answers:
        try:
            if answers := predict(trial):
                return answers
            cause = "nothing in it answers the question"
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            cause = repr(error)
        raise NoPrediction(
            f"This strategy cannot read the scene of {trial.trial_id} ({cause:.200}). Write it as "
            "`vpt stimuli` does, or use the strategy perspective or guess."
        )

    return Strategy(meaning, guarded)


PERSPECTIVE = Strategy("it takes the other's point of view", lambda trial: trial.target)
GUESS = Strategy("its answers follow no strategy", lambda trial: trial.options)


@dataclass(frozen=True)
class Variant:
    """Another way to show the same trials: `--variant KEY=VALUE`. See docs/tasks.md."""

    meaning: str  # such as "the figure has no arrow"
    # From a trial and the value, the trial as it is then shown: `dataclasses.replace(trial, ...)`, with its
    # target and conditions true of the new scene. Build a new scene, and do not edit the old one. The id is
    # still the plain twin's: vpt changes it afterwards, and renames the picture if the scene has changed.
    # Return a trial that the variant does not touch as it is, or raise VptError to refuse its whole set.
    apply: Callable[[Trial, str, Prompts], Trial]
    values: tuple[str, ...] | range = ("on",)  # `apply` is given a number as text too


def _in_steps(trial: Trial, value: str, prompts: Prompts) -> Trial:
    """Asks for steps. "Answer with one word" would forbid them, so it becomes an order about the end."""
    order = r"\b(?:Answer|Reply|Respond) (?:with |(?=['\"]))"
    prompt = re.sub(order, lambda _: prompts["steps.final"] + " ", trial.prompt)
    return replace(trial, prompt=f"{prompt}\n\n{prompts['steps.request']}")


def rewording(ask: Callable[[Trial, Prompts], Trial]) -> Variant:
    """Makes the variant `wording`. `ask` writes a trial's prompt, from the prompts that it is given."""

    def apply(trial: Trial, value: str, prompts: Prompts) -> Trial:
        section = f"{trial.task}.wording_{value}."
        other = {
            name.replace(section, f"{trial.task}."): prompts[name] for name in prompts if section in name
        }
        return ask(trial, {**prompts, **other})

    return Variant("the question is in other words", apply, ("2", "3", "4"))


STEPS = Variant("the prompt asks for step-by-step reasoning", _in_steps)


class View(NamedTuple):
    """A picture for readers, never for models."""

    picture: "Image.Image | None"
    caption: str  # without a picture, why there is none


@dataclass(frozen=True)
class Probe:
    """One thing that the explorer can change in a trial before it asks again."""

    title: str
    # A range is a slider, on which 0 changes nothing. A mapping is a menu of values, by their labels.
    choices: Callable[[Trial], range | Mapping[str, Any]]
    # The trial with that choice made and keyed again, and the change in words. It may raise VptError.
    apply: Callable[[Trial, Any, Prompts], tuple[Trial, str]]


class Practice(NamedTuple):
    """A trial with feedback. The page holds its answer, so it must not be one that is scored."""

    prompt: str
    options: Answers
    answer: str
    picture: bytes


@dataclass(frozen=True)
class People:
    """The version for people. docs/experiment.md explains the timing."""

    sets: tuple[str, ...] = ()  # those that a person can take; all, if none is named
    one_set_each: bool = False  # the sets share their scenes
    limit: int = 96  # scored trials: ten to fifteen minutes at most
    practice: int = 4  # trials before each block
    fixation_ms: int = 1000
    picture_ms: int = 0  # 0: until the answer
    deadline_ms: int = 10_000  # 0: none
    # From a model's prompt: what is said once before the block, and the question above each picture.
    wording: Callable[[str], tuple[str, str]] = lambda prompt: ("", prompt)
    instructions: Callable[[Trial], str] = lambda trial: trial.system  # the first screen
    # Practice for the question that this scored trial asks. By default, trials past the end of every preset.
    practice_trials: Callable[[Trial, Prompts], Iterator[Practice]] | None = None
    practice_note: str = ""  # said before the practice, such as how its pictures differ
    # To answer by clicking and not by key: each option's left, top, right and bottom, in pixels.
    regions: Mapping[str, tuple[int, int, int, int]] = field(default_factory=dict)
    how_to_answer: Callable[[Trial], str] | None = None  # in place of the sentence about keys or clicks


@dataclass(frozen=True)
class Breakdown:
    """How the explorer and the diagnosis divide a task's trials. Functions take rows of the results table."""

    # Columns to filter by, besides set and question, each with its levels, the easiest first.
    conditions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    axis: tuple[str, ...] = ()  # the conditions to plot accuracy by; if none, the angle, or else the set
    exact_angles: bool = False  # there are only a few angles, so they are not binned
    # What each trial demands, as ordered categories. Only the first, nothing, tests a set's `checks`.
    demands: "Callable[[pd.DataFrame], pd.Series] | None" = None
    # Kinds of trial on which to look for errors and invalid replies, in place of each level of each
    # condition. The key is a phrase such as "when a rival is hidden", and the value its conditions.
    kinds: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # A column for each step of perspective taking: whether each trial needs it. They are a verdict's levels.
    steps: "Callable[[pd.DataFrame], pd.DataFrame] | None" = None


@dataclass(frozen=True, kw_only=True)
class Task:
    """Declares a task. A trial is a pure function of its id, and its picture of its scene."""

    name: str  # lower-case letters, digits and underscores: it begins each trial's id
    title: str
    version: int = 1  # raise it when a scene, picture, prompt or key changes: old results then stay apart
    # Older versions that can still be made, drawn and asked, such as `replace(task, version=1, make=old)`.
    earlier: tuple["Task", ...] = ()
    sets: Mapping[str, Set]
    make: Callable[[TrialId, Prompts], Trial]  # a plain trial: the key that it is given has no variant
    picture: "Callable[[Scene], bytes | Image.Image]"  # bytes are a PNG or a JPEG
    strategies: Mapping[str, Strategy] = field(default_factory=dict)  # besides `perspective` and `guess`
    # By key, besides `steps`. They are applied in this order: put those that change the scene before those
    # that only describe it. The explorer applies a probe between the two, so that the words stay true.
    variants: Mapping[str, Variant] = field(default_factory=dict)
    # Scenes in each set, by preset. Without `screen`, that preset asks the task only by name, and as `quick`.
    scenes: Mapping[str, int] = field(default_factory=lambda: {"smoke": 8, "quick": 96, "paper": 960})
    screen_sets: tuple[str, ...] = ()  # that `screen` and `adaptive` ask besides the default ones
    # The stages that the diagnosis fits. Without it there is one, whose error types are `strategies`.
    error_model: ErrorModel | None = None
    other_view: Callable[[Trial, str | None], View] | None = None  # given the answer, which it may mark
    # The steps to the right answer, for training data with `steps=on`. Its last line is added.
    worked_answer: Callable[[Trial], str] | None = None
    probes: tuple[Probe, ...] = ()
    people: People = People()
    breakdown: Breakdown = Breakdown()
    local_sample: int = 8  # trials that `vpt reproduce` asks a local model, which is slow
    protocol: str = "direct"  # or "tools", the think/submit loop
    sampling: Mapping[str, float] = field(default_factory=dict)  # where it differs from a service's default

    @property
    def all_strategies(self) -> dict[str, Strategy]:
        """`perspective`, the task's own, and `guess`."""
        return {"perspective": PERSPECTIVE, **self.strategies, "guess": GUESS}

    @property
    def all_variants(self) -> dict[str, Variant]:
        """The task's own, and then `steps`."""
        return {**self.variants, "steps": STEPS}

    @property
    def versions(self) -> dict[int, "Task"]:
        return {one.version: one for one in (*self.earlier, self)}

    def usual_sets(self, screen: bool = False) -> list[str]:
        """Those that are asked when none is named."""
        further = self.screen_sets if screen else ()
        return [name for name, one in self.sets.items() if one.by_default or name in further]

    def trial_ids(self, preset: str, seeds: Sequence[int], sets: Sequence[str]) -> Iterable[TrialId]:
        """A preset's trials, with seeds, sets and questions in turn. A larger preset extends a smaller."""
        scenes = self.scenes.get(preset, self.scenes.get("quick", 0) if preset == "screen" else 0)
        few = [
            name
            for name in sets
            if preset == "screen" and self.sets[name].checks and self.sets[name].is_control
        ]
        return (
            TrialId(self.name, self.version, name, seed, number, question)
            for number in range(scenes)
            for seed in seeds
            for name in sets
            if name not in few or number < SCREEN_CONTROLS
            for question in self.sets[name].questions
        )

    def predict(self, trial: Trial, strategy: str) -> Answers:
        """The answers that a strategy gives, all equally likely."""
        require_choice(f"{self.name} strategy", strategy, self.all_strategies)
        if strategy in self.strategies and not trial.scene:
            raise NoPrediction(f"{trial.trial_id} has no scene, so only perspective and guess can answer it.")
        given = self.all_strategies[strategy].predict(trial)
        return (given,) if isinstance(given, str) else tuple(given)

    def skills_tested(self, table: "pd.DataFrame") -> list[str]:
        """For each row, the skill among the sets' `checks` that it alone tests, or ""."""
        checks = {(name, q): skill for name, one in self.sets.items() for q, skill in one.checks.items()}
        sets = table["set"]
        if self.breakdown.demands:
            sets = sets.where(self.breakdown.demands(table).cat.codes == 0)
        return [
            checks.get(asked, "") for asked in zip(sets.tolist(), table["question"].tolist(), strict=True)
        ]
