"""The scorecard: one number for a model and a task, and what to read it against."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from vpt import tasks
from vpt.results.intervals import clustered, picture_name
from vpt.tasks import BASELINE
from vpt.tasks.trial import Trial, version_in

_HEADINGS = {"measured": "Measured", "simulated": "Simulated", "human": "People's"}
_MOST_NAMED = 3  # models in a note


class Facts(NamedTuple):
    """What the card needs to know of a trial, whoever answered it."""

    set: str
    is_control: bool
    picture: str
    chance: float
    baseline: float | None  # how likely the baseline strategy is to be right


class Score(NamedTuple):
    """A row of the card. docs/study.md describes each column."""

    model: str
    task: str
    accuracy: float | None
    lower: float | None
    upper: float | None
    n: int
    chance: float | None
    egocentric: float | None
    controls: float | None
    invalid: float | None
    screen: bool  # the trials were chosen to diagnose, since it has no others
    source: str
    sets: str
    pictures: int
    controls_n: int
    failed: int
    left_out: int  # test trials that were chosen to diagnose


def facts_of(trial: Trial) -> Facts:
    task = _built_in(trial.task, version_in(trial.trial_id)) or tasks.maker_of(trial)
    is_control = trial.set in task.sets and task.sets[trial.set].is_control
    baseline = None
    if not is_control and trial.scene and BASELINE in task.strategies:
        try:
            given = task.strategies[BASELINE].predict(trial)
            answers = (given,) if isinstance(given, str) else tuple(given)
            baseline = answers.count(trial.target) / len(answers)
        except (LookupError, TypeError, ValueError, AttributeError, ZeroDivisionError):
            pass  # other people's stimuli may have scenes of another form
    picture = picture_name(trial.trial_id, trial.file_name)
    return Facts(trial.set, is_control, picture, 1 / len(trial.options), baseline)


@cache
def _built_in(name: str, version: int | None) -> tasks.Task | None:
    """Looking a task up takes as long as predicting an answer. One from a file may be loaded again."""
    return tasks.get(name).versions.get(version or 0) if name in tasks.TASKS else None


@dataclass
class _Trials:
    """Running totals of test trials, so that a long run keeps no trial in memory."""

    asked: dict[str, int] = field(default_factory=lambda: defaultdict(int))  # by cluster
    right: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    sets: set[str] = field(default_factory=set)
    pictures: set[str] = field(default_factory=set)
    invalid: int = 0
    chance: float = 0
    baseline: float | None = 0
    controls: int = 0
    controls_right: int = 0


class Tally:
    """One model's replies to one task."""

    def __init__(self) -> None:
        self._balanced, self._screen = _Trials(), _Trials()
        self._failed = 0

    def add(self, facts: Facts, status: str, correct: bool, screen: bool, person: str = "") -> None:
        """Trials cluster by `person` if one is given, and otherwise by picture."""
        trials = self._screen if screen else self._balanced
        if status == "failed":
            self._failed += 1
        elif facts.is_control:
            trials.controls += 1
            trials.controls_right += correct
        else:
            cluster = person or facts.picture
            trials.asked[cluster] += 1
            trials.right[cluster] += correct
            trials.sets.add(facts.set)
            trials.pictures.add(facts.picture)
            trials.invalid += status == "invalid"
            trials.chance += facts.chance
            if trials.baseline is not None:
                trials.baseline = None if facts.baseline is None else trials.baseline + facts.baseline

    def score(self, model: str, task: str, source: str) -> Score:
        screen = not self._balanced.asked and bool(self._screen.asked)
        tests = self._screen if screen else self._balanced
        controls = self._balanced if self._balanced.controls else self._screen
        n = sum(tests.asked.values())
        right, asked = np.array(list(tests.right.values())), np.array(list(tests.asked.values()))
        lower, upper = clustered(right, asked) if n else (None, None)
        return Score(
            model=model,
            task=task,
            accuracy=_share(sum(tests.right.values()), n),
            lower=lower,
            upper=upper,
            n=n,
            chance=_share(tests.chance, n),
            egocentric=_share(tests.baseline, n),
            controls=_share(controls.controls_right, controls.controls),
            invalid=_share(tests.invalid, n),
            screen=screen,
            source=source,
            sets=", ".join(sorted(tests.sets)),
            pictures=len(tests.pictures),
            controls_n=controls.controls,
            failed=self._failed,
            left_out=0 if screen else sum(self._screen.asked.values()),
        )


def _share(part: float | None, whole: int) -> float | None:
    return None if part is None or not whole else round(part / whole, 12)


def task_order(task: str) -> tuple[int, str]:
    return tasks.TASKS.index(task) if task in tasks.TASKS else len(tasks.TASKS), task


def card(scores: Sequence[Score], named: bool = True) -> str:
    """The scores as text, under a heading that says where they came from. `named` lists the models."""
    lines = []
    for source in dict.fromkeys(score.source for score in scores):
        head = ["model", "task", "accuracy", "95% interval", "n", "chance", BASELINE, "controls", "invalid"]
        rows = [head, *(_cells(score) for score in scores if score.source == source)]
        lines.append(f"{_HEADINGS.get(source, source)} accuracy on test trials, without the controls:")
        lines += aligned([row if named else row[1:] for row in rows], words=1 + named)
    return "\n".join([*lines, *cautions(scores, named, advise=True)])


def _cells(score: Score) -> list[str]:
    def shown(share: float | None) -> str:
        return "-" if share is None else f"{share:.3f}"

    accuracy = "*" * score.screen + shown(score.accuracy)
    interval = f"{shown(score.lower)} to {shown(score.upper)}" if score.n else "-"
    beside = map(shown, (score.chance, score.egocentric, score.controls, score.invalid))
    return [score.model, score.task, accuracy, interval, f"{score.n:,}", *beside]


def aligned(rows: Sequence[Sequence[str]], words: int) -> list[str]:
    """A table for a terminal. The first `words` columns are set left, and the others right."""
    rows = [["".join(c if c.isprintable() else "?" for c in cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        left = map(str.ljust, row[:words], widths)
        right = map(str.rjust, row[words:], widths[words:])
        lines.append("  " + "  ".join([*left, *right]).rstrip())
    return lines


def cautions(scores: Sequence[Score], named: bool = True, advise: bool = False) -> Iterator[str]:
    """Whatever would mislead someone who read the accuracy alone. `advise` adds the commands that help."""

    def whose(some: Iterable[Score]) -> str:
        names = [f"{score.model} on {score.task}" if named else score.task for score in some]
        further = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        return ", ".join(names[:_MOST_NAMED]) + further

    if any(score.screen for score in scores):
        advice = " For one, run --preset quick." if advise else ""
        yield f"* Not a score to quote: these trials were chosen to diagnose, and are no fair sample.{advice}"
    if left_out := sum(score.left_out for score in scores):
        yield f"{_are(left_out, 'test trial', ' chosen to diagnose')} left out."
    if untested := [score for score in scores if not score.n]:
        yield f"No test trial has a reply: {whose(untested)}."
    unusual = [score for score in scores if score.n and _usual_sets(score.task) not in ("", score.sets)]
    for sets in dict.fromkeys(score.sets for score in unusual):
        yield f"Not the task's usual sets, but {sets}: {whose(s for s in unusual if s.sets == sets)}."
    for is_human, noun in ((False, "failed call"), (True, "unanswered trial")):
        failed = [score for score in scores if score.failed and (score.source == "human") == is_human]
        if named and failed:
            yield f"{_are(sum(score.failed for score in failed), noun)} not scored: {whose(failed)}."
    sizes = {(score.task, score.n) for score in scores if score.n and score.source != "human"}
    if len(sizes) > len({task for task, _ in sizes}):
        advice = " `vpt compare A B` uses those that two share." if advise else ""
        yield f"The models have not all answered the same trials.{advice}"


def _are(count: int, noun: str, which: str = "") -> str:
    return f"1 {noun}{which} is" if count == 1 else f"{count:,} {noun}s{which} are"


def _usual_sets(task: str) -> str:
    sets = tasks.declared(task).sets
    return ", ".join(sorted(name for name, one in sets.items() if one.by_default and not one.is_control))
