"""What a fit leaves in doubt, and which trials would do most to settle it."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from vpt.analysis.diagnosis.findings import chance_of
from vpt.analysis.diagnosis.grid import GUESS
from vpt.analysis.diagnosis.staged import Fitted, Staged
from vpt.tasks.trial import Trial

# A finding is settled once it is surely there, or surely not large. Between the two, either call will do.
LARGE, LARGE_GUESS = 0.33, 0.45
SURELY_THERE, SURELY_NOT_LARGE = 0.98, 0.02
NOT_LARGE_FOR_YES = 0.0015  # while there is no finding at all, since `yes` is the strongest claim
# Once it is surely there on one question, the others matter less.
THERE_TOO, NOT_LARGE_TOO = 0.6, 0.4
CONTENDERS = 3  # settings on each side of a doubt
ALIKE = 0.985  # two settings whose answers overlap this much on every trial cannot be told apart

Setting = tuple[int, ...]


class Candidates(NamedTuple):
    """Trials of one question that could be asked, with `ErrorModel.chances` for them."""

    trials: list[Trial]
    chances: np.ndarray


class Unsettled(NamedTuple):
    finding: str
    place: int  # of its axis
    sides: tuple[np.ndarray, np.ndarray]  # that axis's likeliest settings in which it is large, and absent


class Doubt(NamedTuple):
    """Pairs of settings that disagree about a finding."""

    finding: str
    weights: np.ndarray  # by pair: the root of the product of their chances, which bounds the risk of error
    overlap: np.ndarray  # by candidate and pair: what asking it would multiply that by (Bhattacharyya)

    @property
    def gain(self) -> float:
        """The share of the risk that the best candidate would remove."""
        return float(((1 - self.overlap) @ self.weights).max() / self.weights.sum())


def unsettled_in(
    model: Staged, fits: Sequence[Fitted], fit: Fitted, is_faultless: bool
) -> Iterator[Unsettled]:
    strict = (SURELY_THERE, NOT_LARGE_FOR_YES if is_faultless else SURELY_NOT_LARGE)
    for place, axis in enumerate(model.axes):
        belief = fit.marginals[place]
        anywhere = np.max([chance_of(other, axis, place) for other in fits], axis=0) > SURELY_THERE
        for which, name in enumerate(axis.findings):
            large = belief * (axis.sizes[:, which] >= (LARGE_GUESS if name == GUESS.finding else LARGE))
            absent = belief * ~axis.present[:, which]
            there, not_large = (THERE_TOO, NOT_LARGE_TOO) if anywhere[which] else strict
            if absent.sum() > 1 - there and large.sum() > not_large:
                yield Unsettled(name, place, (_contenders(large), _contenders(absent)))


def doubts_of(
    model: Staged, fit: Fitted, unsettled: Sequence[Unsettled], candidates: Candidates
) -> Iterator[Doubt]:
    """Leaving out those whose stage makes no difference to any candidate."""
    lapses = _lapses(fit, candidates)

    @cache
    def roots(setting: Setting) -> np.ndarray:
        return np.sqrt(_answers(model, candidates, lapses, setting))

    for name, place, sides in unsettled:
        first, second = (roots((*fit.best[:place], int(ways[0]), *fit.best[place + 1 :])) for ways in sides)
        if (first * second).sum(axis=1).min() < ALIKE:
            both = [[roots(_best_with(fit, place, way)) for way in ways] for ways in sides]
            overlap = np.einsum("ato,bto->tab", *both).reshape(len(candidates.trials), -1)
            weights = np.sqrt(np.outer(*(fit.marginals[place][ways] for ways in sides))).ravel()
            yield Doubt(name, weights, overlap)


def most_telling(doubts: Mapping[int, Sequence[Doubt]], count: int) -> list[tuple[int, int, str]]:
    """Takes trials one by one, each time the one that most lowers the risk that those before it leave.

    `doubts` are by question. It returns each trial's question, its place among the candidates, and the
    finding that it bears on most.
    """
    weights = {key: np.concatenate([one.weights for one in own]) for key, own in doubts.items()}
    gains = {key: 1 - np.hstack([one.overlap for one in own]) for key, own in doubts.items()}
    names = {key: [one.finding for one in own for _ in one.weights] for key, own in doubts.items()}
    chosen = []
    for _ in range(count if doubts else 0):
        # Rounded, so that the last digits of a machine's arithmetic do not choose between equals.
        scores = {key: np.round(gains[key] @ weights[key], 6) for key in doubts}
        key = max(scores, key=lambda key: scores[key].max())
        place = int(scores[key].argmax())
        if scores[key][place] <= 0:
            break
        chosen.append((key, place, names[key][int(np.argmax(gains[key][place] * weights[key]))]))
        weights[key] = weights[key] * (1 - gains[key][place])
        gains[key][place] = 0
    return chosen


def _contenders(belief: np.ndarray) -> np.ndarray:
    ways = np.argsort(-belief, kind="stable")[:CONTENDERS]
    return ways[belief[ways] > 0]


def _best_with(fit: Fitted, place: int, way: int) -> Setting:
    rest = np.take(fit.posterior, way, axis=place)
    others = [int(n) for n in np.unravel_index(rest.argmax(), rest.shape)]
    return (*others[:place], int(way), *others[place:])


def _lapses(fit: Fitted, candidates: Candidates) -> np.ndarray:
    """By candidate and option, its chance in each kind of lapse: a guess, the favourite, a wrong answer."""
    options = np.arange(candidates.chances.shape[-1])
    counts = np.array([[len(trial.options)] for trial in candidates.trials])
    targets = [[trial.options.index(trial.target)] for trial in candidates.trials]
    favourites = [[fit.evidence.habit.choice(trial)] for trial in candidates.trials]
    wrong = (options < counts) & (options != targets)
    return np.dstack([(options < counts) / counts, options == favourites, wrong / np.maximum(counts - 1, 1)])


def _answers(model: Staged, candidates: Candidates, lapses: np.ndarray, setting: Setting) -> np.ndarray:
    """By candidate, each option's chance."""
    *stages, lapsing = model.shares(setting)
    shares = reduce(np.multiply.outer, stages).ravel()
    ways = np.flatnonzero(shares)
    chances = shares[ways] @ candidates.chances.reshape(len(candidates.trials), len(shares), -1)[:, ways]
    return lapsing[0] * chances.clip(0) + lapses @ lapsing[1:]
