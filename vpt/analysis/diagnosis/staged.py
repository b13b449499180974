"""The staged model, fitted to one model's replies to one task. docs/diagnosis.md has the method."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from vpt.analysis.diagnosis import sharing
from vpt.analysis.diagnosis.evidence import Evidence, evidence_of
from vpt.analysis.diagnosis.grid import Axis, axis_of, lapses
from vpt.tasks.error_model import ErrorModel, ErrorType, Stage
from vpt.tasks.task import NoPrediction, Task
from vpt.tasks.trial import Trial

# No error model is exact, and given enough trials the fit would name its own small misfits as findings. So in
# choosing findings, a question's replies together count for no more than this many.
MOST_WEIGHT = 300
MOST_FITTED = 1200  # replies to a question. Of more, a sample is fitted: the grid allows no finer sizes.


@dataclass(frozen=True, eq=False)
class Question:
    """One set's question, or format, and which replies answer it."""

    set: str
    question: str
    name: str  # as in the results table, such as "test_2 spatial"
    label: str  # in plain words
    level: str  # such as "Level 2", or empty
    is_control: bool
    rows: np.ndarray


@dataclass(frozen=True, eq=False)
class Fitted:
    """What is believed of the settings by which one question is answered. Arrays run over the grid."""

    question: Question
    evidence: Evidence
    borrowed: np.ndarray  # from the other questions alone
    posterior: np.ndarray

    @cached_property
    def marginals(self) -> list[np.ndarray]:
        return [marginal(self.posterior, place) for place in range(self.posterior.ndim)]

    @cached_property
    def best(self) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(self.posterior.argmax(), self.posterior.shape)))


def marginal(chances: np.ndarray, place: int) -> np.ndarray:
    return np.moveaxis(chances, place, 0).reshape(chances.shape[place], -1).sum(axis=1)


class Staged:
    """A task's error model, with its grid."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.error_model = task.error_model or _of_strategies(task)
        self.axes: list[Axis] = [*map(axis_of, self.error_model.stages), lapses()]

    def questions(self, trials: Sequence[Trial]) -> list[Question]:
        """Those that these trials ask, in the task's order."""
        rows: dict[tuple[str, str], list[int]] = defaultdict(list)
        for row, trial in enumerate(trials):
            rows[trial.set, trial.question].append(row)
        declared = [(name, question) for name, one in self.task.sets.items() for question in one.questions]
        order = [key for key in dict.fromkeys([*declared, *sorted(rows)]) if key in rows]
        return [self._question(*key, np.array(rows[key])) for key in order]

    def fit(
        self, questions: Sequence[Question], trials: Sequence[Trial], answers: np.ndarray, weights: np.ndarray
    ) -> list[Fitted]:
        """Fits each question that has a valid reply which the error model covers. Invalid answers are -1."""
        found = {}
        for question in questions:
            rows = question.rows
            if len(rows) > MOST_FITTED:
                rows = np.sort(np.random.default_rng(0).choice(rows, MOST_FITTED, replace=False))
            own = [trials[row] for row in rows]
            if evidence := evidence_of(
                own, self.error_model.chances(own), answers[rows], weights[rows], rows
            ):
                found[question] = evidence
        grid = [axis.shares for axis in self.axes]
        logs = [one.log_likelihood(grid) * min(1, MOST_WEIGHT / one.weights.sum()) for one in found.values()]
        levels = [sharing.Level(one.set if one.is_control else one.level, one.is_control) for one in found]
        fits = []
        for question, own_logs, rest in zip(
            found, logs, sharing.borrowed(self.axes, logs, levels), strict=True
        ):
            posterior = sharing.likelihood(own_logs) * rest
            fits.append(Fitted(question, found[question], rest, posterior / posterior.sum()))
        return fits

    def shares(self, setting: Sequence[int]) -> list[np.ndarray]:
        return [axis.shares[place] for axis, place in zip(self.axes, setting, strict=True)]

    def _question(self, set_name: str, question: str, rows: np.ndarray) -> Question:
        one = self.task.sets.get(set_name)
        alone = one is not None and all(len(other.questions) == 1 for other in self.task.sets.values())
        name = set_name if alone else f"{set_name} {question}".strip()
        label = name if one is None else one.title if alone else f"{one.title} ({question})"
        level = (one.level or "").partition(",")[0] if one else ""
        label = self.error_model.names.get((set_name, question), label)
        return Question(set_name, question, name, label, level, bool(one and one.is_control), rows)


def _of_strategies(task: Task) -> ErrorModel:
    """One stage, in which each of the task's strategies is an error type."""
    error_types = [
        ErrorType(name, one.meaning.removeprefix("it "), shown_by={"error": name})
        if one.meaning.startswith("it ")
        else ErrorType(name, f"follows this strategy: {one.meaning}", shown_by={"error": name})
        for name, one in task.strategies.items()
    ]
    error_types[1:] = [replace(one, beside=error_types[0].finding) for one in error_types[1:]]
    stage = Stage(tuple(error_types), skill="takes the other's view")
    return ErrorModel((stage,), partial(_strategies_chances, task))


def _strategies_chances(task: Task, trials: Sequence[Trial]) -> np.ndarray:
    names = ["perspective", *task.strategies]
    chances = np.zeros((len(trials), len(names), max(len(trial.options) for trial in trials)), np.float32)
    for place, trial in enumerate(trials):
        with suppress(NoPrediction):
            given = [task.predict(trial, name) for name in names]
            shares = [[(option in one) / len(one) for option in trial.options] for one in given]
            chances[place, :, : len(trial.options)] = shares
    return chances
