"""What a fit leaves in doubt, and which trials would do most to settle it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from vpt.analysis.diagnosis.findings import chance_of
from vpt.analysis.diagnosis.grid import GUESS
from vpt.analysis.diagnosis.staged import Fitted, Staged
from vpt.tasks.trial import Trial

# A finding is settled once it is surely there, or surely not large. Between the two, either call will do.
LARGE, LARGE_GUESS = 0.33, 0.45
SURELY_THERE, SURELY_NOT_LARGE = 0.985, 0.012
# Once it is surely there on one question, the others matter less.
THERE_TOO, NOT_LARGE_TOO = 0.7, 0.3
CONTENDERS = 3  # settings on each side of a doubt
ALIKE = 0.985  # two settings whose answers overlap this much on every trial cannot be told apart

Setting = tuple[int, ...]


class Candidates(NamedTuple):
    """Trials of one question that could be asked, with `Account.chances` for them."""

    trials: list[Trial]
    chances: np.ndarray


class Doubt(NamedTuple):
    """Pairs of settings that disagree about a finding."""

    finding: str
    weights: np.ndarray  # by pair: the root of the product of their chances, which bounds the risk of error
    overlap: np.ndarray  # by candidate and pair: what asking it would multiply that by (Bhattacharyya)


def doubts_of(model: Staged, fits: Sequence[Fitted], fit: Fitted, candidates: Candidates) -> Iterator[Doubt]:
    for place, axis in enumerate(model.axes):
        belief = fit.marginals[place]
        for which, name in enumerate(axis.findings):
            large = axis.sizes[:, which] >= (LARGE_GUESS if name == GUESS.finding else LARGE)
            absent = ~axis.present[:, which]
            there, not_large = SURELY_THERE, SURELY_NOT_LARGE
            if any(chance_of(other, axis, place)[which] > SURELY_THERE for other in fits):
                there, not_large = THERE_TOO, NOT_LARGE_TOO
            if belief[absent].sum() < 1 - there or belief[large].sum() < not_large:
                continue
            sides = [_contenders(belief * side) for side in (large, absent)]
            # It is passed over if this stage alone makes no difference here.
            alone = [[(*fit.best[:place], int(ways[0]), *fit.best[place + 1 :])] for ways in sides]
            if _overlap(model, fit, candidates, *alone).min() < ALIKE:
                settings = [[_best_with(fit, place, way) for way in ways] for ways in sides]
                weights = np.sqrt(np.outer(*(belief[ways] for ways in sides))).ravel()
                yield Doubt(name, weights, _overlap(model, fit, candidates, *settings))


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


def _overlap(
    model: Staged, fit: Fitted, candidates: Candidates, first: Sequence[Setting], second: Sequence[Setting]
) -> np.ndarray:
    roots = [np.sqrt([_answers(model, fit, candidates, one) for one in side]) for side in (first, second)]
    return np.einsum("ato,bto->tab", *roots).reshape(len(candidates.trials), -1)


def _answers(model: Staged, fit: Fitted, candidates: Candidates, setting: Setting) -> np.ndarray:
    """By candidate, each option's chance."""
    *stages, (kept, guess, favourite, wrong) = model.shares(setting)
    chances = candidates.chances
    for shares in stages:
        ways = np.flatnonzero(shares)
        chances = np.tensordot(chances[:, ways], shares[ways], axes=(1, 0))
    options = np.arange(chances.shape[1])
    counts = np.array([[len(trial.options)] for trial in candidates.trials])
    answers = kept * chances.clip(0) + guess * (options < counts) / counts
    if wrong:
        targets = [[one.options.index(one.target)] for one in candidates.trials]
        answers += wrong * ((options < counts) & (options != targets)) / (counts - 1)
    if favourite:
        answers += favourite * (options == [[fit.evidence.habit.choice(one)] for one in candidates.trials])
    return answers
