"""One model's replies to one question, and their likelihood under any settings of the staged model."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vpt.tasks.trial import Trial

_CHUNK = 64  # trials at a time, to stay in the processor's cache
_FLOOR = 1e-6
PLACES = {"the first option listed": 0, "the last option listed": -1}


class Habit(NamedTuple):
    """The favourite answer that best suits the replies: a place, or a word among each set of options."""

    place: int | None
    words: dict[frozenset[str], str]
    log_prior: float  # it was picked from many after seeing the replies, and pays for that
    names: list[str]

    def choice(self, trial: Trial) -> int:
        if self.place is not None:
            return self.place % len(trial.options)
        return trial.options.index(self.words.get(frozenset(trial.options), trial.options[0]))


@dataclass(frozen=True, eq=False)
class Evidence:
    """The valid replies that the error model covers. Arrays run over trials first."""

    rows: np.ndarray  # among all of this model's replies to the task
    weights: np.ndarray
    habit: Habit
    # For the answer given, and for the right one: its chance by the way that each stage goes, and by lapse.
    given: np.ndarray
    given_in_lapse: np.ndarray
    right: np.ndarray
    right_in_lapse: np.ndarray

    def log_likelihood(self, shares: Sequence[np.ndarray]) -> np.ndarray:
        """Over the grid of these settings, which are given for each axis."""
        *stages, lapses = shares
        rows, weights = self._distinct
        total = np.zeros((len(lapses), int(np.prod([len(one) for one in stages]))))
        for start in range(0, len(rows), _CHUNK):
            some, counts = rows[start : start + _CHUNK], weights[start : start + _CHUNK]
            chances = mixed(self.given[some], stages).reshape(len(some), -1)
            floors = self.given_in_lapse[some] @ lapses[:, 1:].T + _FLOOR
            # log(kept * chance + floor) is split in two, which saves a pass over the large array.
            kept, logs = np.maximum(lapses[:, 0], _FLOOR), np.empty_like(chances)
            for setting, floor in enumerate((floors / kept).T.astype(np.float32)):
                np.log(np.add(chances, floor[:, None], out=logs), out=logs)
                total[setting] += counts @ logs
            total += counts.sum() * np.log(kept)[:, None]
        total += (lapses[:, 2, None] > 0) * self.habit.log_prior
        return total.T.reshape([len(one) for one in shares])

    def expected(self, shares: Sequence[np.ndarray]) -> np.ndarray:
        """Each trial's chance of a right answer, for one setting of each axis."""
        return shares[-1][0] * self.unlapsed(shares) + self.right_in_lapse @ shares[-1][1:]

    def unlapsed(self, shares: Sequence[np.ndarray]) -> np.ndarray:
        """The same, were it never to lapse."""
        return mixed(self.right, [one[None] for one in shares[:-1]]).ravel()

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """Replies with the same chances count together. They are known by a checksum."""
        flat = np.hstack([self.given.reshape(len(self.rows), -1), self.given_in_lapse])
        checksum = (flat * np.sqrt(np.arange(2, flat.shape[1] + 2))).sum(axis=1)
        _, first, which = np.unique(checksum, return_index=True, return_inverse=True)
        return first, np.bincount(which, self.weights).astype(np.float32)


def mixed(chances: np.ndarray, shares: Sequence[np.ndarray]) -> np.ndarray:
    """From chances by trial and by the way that each stage goes, those for each axis's settings."""
    for one in shares:
        chances = np.tensordot(chances, one.astype(np.float32), axes=(1, 1))
    return chances


def is_covered(trials: Sequence[Trial], chances: np.ndarray) -> np.ndarray:
    """Whether the error model gives each trial's key when every stage goes rightly."""
    targets = [trial.options.index(trial.target) for trial in trials]
    return chances.reshape(len(trials), -1, chances.shape[-1])[np.arange(len(trials)), 0, targets] > 0.99


def is_telling(right: np.ndarray, place: int) -> np.ndarray:
    """From the right answers' chances: whether this stage's plain failure, alone, gives a wrong one."""
    for stage in range(right.ndim - 1):
        right = right[:, int(stage == place)]
    return right < 0.5


def evidence_of(
    trials: Sequence[Trial], chances: np.ndarray, answers: np.ndarray, weights: np.ndarray, rows: np.ndarray
) -> Evidence | None:
    """`answers` are places among the options, or -1."""
    targets = np.array([trial.options.index(trial.target) for trial in trials])
    used = np.flatnonzero((answers >= 0) & is_covered(trials, chances))
    if not len(used):
        return None
    trials = [trials[place] for place in used.tolist()]
    habit = _habit(trials, answers[used], weights[used])
    favourites = np.array([habit.choice(trial) for trial in trials])
    guess = np.array([1 / len(trial.options) for trial in trials])

    def of(options: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        wrong = (options != targets[used]) * guess / np.maximum(1 - guess, _FLOOR)
        return chances[used, ..., options], np.column_stack([guess, options == favourites, wrong])

    return Evidence(rows[used], weights[used], habit, *of(answers[used]), *of(targets[used]))


def _habit(trials: Sequence[Trial], answers: np.ndarray, weights: np.ndarray) -> Habit:
    """Whatever is given most beyond the times that it is right."""
    excess: dict[frozenset[str], Counter[str]] = defaultdict(Counter)
    by_place: Counter[str] = Counter()
    for trial, answer, weight in zip(trials, answers.tolist(), weights.tolist(), strict=True):
        given, of_options = trial.options[answer], excess[frozenset(trial.options)]
        of_options[given] += weight
        of_options[trial.target] -= weight
        for name, place in PLACES.items():
            by_place[name] += weight * (
                (given == trial.options[place]) - (trial.target == trial.options[place])
            )
    words = {options: counts.most_common(1)[0][0] for options, counts in excess.items()}
    ((name, by_best_place),) = by_place.most_common(1)
    shuffled = len({trial.options for trial in trials}) > len(words)
    if shuffled and by_best_place > 0.8 * sum(excess[options][word] for options, word in words.items()):
        return Habit(PLACES[name], {}, -np.log(len(PLACES)), [name])
    log_prior = -sum(np.log(len(options)) for options in words)
    return Habit(None, words, log_prior, list(dict.fromkeys(words.values())))
