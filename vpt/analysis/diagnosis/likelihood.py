"""A task's error model, fitted to one model's replies. docs/diagnosis.md has the method."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from vpt.analysis.diagnosis import priors
from vpt.analysis.diagnosis.priors import Axis
from vpt.tasks.error_model import ErrorModel, ErrorType, Stage
from vpt.tasks.task import NoPrediction, Task
from vpt.tasks.trial import Trial

# No account is exact, and given enough trials the fit would name its own small misfits as findings. So in
# choosing findings, a question's replies together count for no more than this many.
MOST_WEIGHT = 300
MOST_FITTED = 600  # replies to a question. Of more, a sample is fitted: the grid allows no finer sizes.
_CHUNK = 16  # trials at a time, to stay in the processor's cache
_FLOOR = 1e-6
_PLACES = {"the first option listed": 0, "the last option listed": -1}


@dataclass(frozen=True, eq=False)
class AskedQuestion:
    """One set's question, or format, and which replies answer it."""

    set: str
    question: str
    name: str  # as in the results table, such as "test_2 spatial"
    label: str  # in plain words
    level: str  # such as "Level 2", or empty
    is_control: bool
    rows: np.ndarray


@dataclass(frozen=True, eq=False)
class Evidence:
    """A question's valid replies that the error model covers. Arrays run over those trials first."""

    rows: np.ndarray  # among all of this model's replies to the task
    trials: list[Trial]
    weights: np.ndarray
    answers: np.ndarray  # places among the options
    chances: np.ndarray  # of each option, by the way that each stage goes
    favourites: np.ndarray  # the places of the favourite answer
    favourite_names: list[str]
    favourite_log_prior: float  # it was picked from many after seeing the replies, and pays for that

    def log_likelihood(self, shares: Sequence[np.ndarray]) -> np.ndarray:
        """Over the grid of these settings, which are given for each axis."""
        *stages, lapses = shares
        given = self.chances[np.arange(len(self.rows)), ..., self.answers]
        in_lapse = self._in_lapse[np.arange(len(self.rows)), :, self.answers]
        # Replies with the same chances count together.
        flat = np.hstack([given.reshape(len(given), -1), in_lapse])
        checksum = flat @ np.sqrt(np.arange(2, flat.shape[1] + 2))
        _, first, which = np.unique(checksum, return_index=True, return_inverse=True)
        counts, kept = np.bincount(which, self.weights).astype(np.float32), np.maximum(lapses[:, 0], _FLOOR)
        total = np.zeros(1)
        for start in range(0, len(first), _CHUNK):
            some = first[start : start + _CHUNK]
            chances = _mixed(given[some], stages)
            # log(kept * chance + floor) is split in two, which saves a pass over the large array.
            floors = ((in_lapse[some] @ lapses[:, 1:].T + _FLOOR) / kept).T.astype(np.float32)
            flat, weights = chances.reshape(len(some), -1), counts[start : start + _CHUNK]
            logs = np.array([weights @ np.log(flat + floor[:, None]) for floor in floors])
            total = total + logs.T.reshape(*chances.shape[1:], -1)
        total += counts.sum() * np.log(kept) + (lapses[:, 2] > 0) * self.favourite_log_prior
        return np.broadcast_to(total, [len(axis) for axis in shares])

    def expected(self, shares: Sequence[np.ndarray]) -> np.ndarray:
        """Each option's chance on each trial, for one setting of each axis."""
        *stages, lapses = shares
        unlapsed = _mixed(self.chances, [stage[None] for stage in stages]).reshape(len(self.rows), -1)
        return lapses[0] * unlapsed + lapses[1:] @ self._in_lapse

    def bears_on(self, stage: int) -> bool:
        return self.chances.shape[1 + stage] > 1

    @cached_property
    def _in_lapse(self) -> np.ndarray:
        """Each option's chance, when it guesses and when it gives its favourite answer."""
        options = np.arange(self.chances.shape[-1])
        offered = np.array([len(trial.options) for trial in self.trials])[:, None]
        return np.stack([(options < offered) / offered, options == self.favourites[:, None]], axis=1)


@dataclass(frozen=True, eq=False)
class Fitted:
    """What is believed of the settings by which one question is answered. Arrays run over the grid."""

    question: AskedQuestion
    evidence: Evidence
    borrowed: np.ndarray  # from the other questions alone
    posterior: np.ndarray

    @cached_property
    def marginals(self) -> list[np.ndarray]:
        return [marginal(self.posterior, place) for place in range(self.posterior.ndim)]


def marginal(chances: np.ndarray, place: int) -> np.ndarray:
    return chances.sum(axis=tuple(other for other in range(chances.ndim) if other != place))


class Grid:
    """A task's error model, with the settings to try. Each stage is an axis, and lapses are the last."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.error_model = task.error_model or _of_strategies(task)
        self.axes: list[Axis] = [*map(priors.axis_of, self.error_model.stages), priors.lapses()]

    def questions(self, table: pd.DataFrame) -> list[AskedQuestion]:
        """Those that the table's rows answer, in the task's order."""
        groups = table.groupby(["set", "question"], observed=True).indices
        declared = [(name, question) for name, one in self.task.sets.items() for question in one.questions]
        is_alone = all(len(one.questions) == 1 for one in self.task.sets.values())
        questions = []
        for set_name, question in (key for key in dict.fromkeys([*declared, *groups]) if key in groups):
            rows, known = groups[set_name, question], self.task.sets.get(set_name)
            name = set_name if known and is_alone else f"{set_name} {question}".strip()
            label = name if known is None else known.title if is_alone else f"{known.title} ({question})"
            label = self.error_model.names.get((set_name, question), label)
            level = (known.level or "").partition(",")[0] if known else ""
            questions.append(
                AskedQuestion(set_name, question, name, label, level, bool(known and known.is_control), rows)
            )
        return questions

    def evidence(self, question: AskedQuestion, table: pd.DataFrame, weights: np.ndarray) -> Evidence | None:
        """None if the error model covers no valid reply, as when the rows have no scenes."""
        rows = question.rows[table["status"].to_numpy()[question.rows] == "answered"]
        if len(rows) > MOST_FITTED:
            rows = np.sort(np.random.default_rng(0).choice(rows, MOST_FITTED, replace=False))
        columns = list(table)
        records = [dict(zip(columns, values, strict=True)) for values in table.iloc[rows].to_numpy(object)]
        trials = [Trial.from_row(record, list(record)) for record in records]
        if not trials:
            return None
        chances = self.error_model.chances(trials)
        targets = [trial.options.index(trial.target) for trial in trials]
        when_sound = chances.reshape(len(trials), -1, chances.shape[-1])[np.arange(len(trials)), 0, targets]
        if not len(used := np.flatnonzero(when_sound > 0.99)):
            return None
        answers = np.array([trials[n].options.index(records[n]["answer"]) for n in used])
        trials, weights = [trials[n] for n in used], weights[rows[used]]
        return Evidence(
            rows[used], trials, weights, answers, chances[used], *_favourite(trials, answers, weights)
        )

    def fit(
        self, evidence: Mapping[AskedQuestion, Evidence], logs: Mapping[AskedQuestion, np.ndarray]
    ) -> list[Fitted]:
        """Fits these questions together. `logs` has each one's `log_likelihood`."""
        own = [priors.likelihood(logs[question]) for question in evidence]
        levels = [(one.set if one.is_control else one.level, one.is_control) for one in evidence]
        borrowed, fits = priors.borrowed(self.axes, own, levels), []
        for question, likelihood, rest in zip(evidence, own, borrowed, strict=True):
            posterior = likelihood * rest
            fits.append(Fitted(question, evidence[question], rest, posterior / posterior.sum()))
        return fits

    def log_likelihood(self, evidence: Evidence) -> np.ndarray:
        logs = evidence.log_likelihood([axis.shares for axis in self.axes])
        return logs * min(1, MOST_WEIGHT / evidence.weights.sum())

    def expected(self, fit: Fitted) -> np.ndarray:
        """Each option's chance on each trial, under the likeliest setting."""
        best = np.unravel_index(fit.posterior.argmax(), fit.posterior.shape)
        return fit.evidence.expected(
            [axis.shares[place] for axis, place in zip(self.axes, best, strict=True)]
        )


def _mixed(chances: np.ndarray, shares: Sequence[np.ndarray]) -> np.ndarray:
    """From chances by trial and by the way that each stage goes, those for each axis's settings."""
    for stage, settings in enumerate(shares, start=1):
        if chances.shape[stage] > 1:  # otherwise the stage has no part in this question
            chances = np.moveaxis(np.tensordot(chances, settings.astype(np.float32), (stage, 1)), -1, stage)
    return chances


def _favourite(
    trials: list[Trial], answers: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, list[str], float]:
    """The word, or the place among shuffled options, that is given most beyond the times that it is right."""
    excess: dict[frozenset[str], Counter[str]] = defaultdict(Counter)
    by_place: Counter[str] = Counter()
    for trial, answer, weight in zip(trials, answers.tolist(), weights.tolist(), strict=True):
        given = trial.options[answer]
        excess[frozenset(trial.options)][given] += weight
        excess[frozenset(trial.options)][trial.target] -= weight
        for name, place in _PLACES.items():
            listed = trial.options[place]
            by_place[name] += weight * ((given == listed) - (trial.target == listed))
    words = {options: counts.most_common(1)[0][0] for options, counts in excess.items()}
    ((name, by_best_place),) = by_place.most_common(1)
    is_shuffled = len({trial.options for trial in trials}) > len(words)
    if is_shuffled and by_best_place > 0.8 * sum(excess[options][word] for options, word in words.items()):
        places = [_PLACES[name] % len(trial.options) for trial in trials]
        return np.array(places), [name], -np.log(len(_PLACES))
    places = [trial.options.index(words[frozenset(trial.options)]) for trial in trials]
    return np.array(places), list(dict.fromkeys(words.values())), -sum(np.log(len(one)) for one in words)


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
