"""The settings that a fit tries, and what is believed of them before a question's own replies are seen.

The task has a setting of each stage. Each level inherits that, and each question inherits its level's, but
any of them may change a stage's sizes or draw the stage afresh. That is a tree, so passing messages up it and
down again gives the exact posterior.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce

import numpy as np

from vpt.tasks.error_model import ErrorType, Stage

SOUND = 0.6  # the prior chance that a stage never goes wrong
ALWAYS = 0.35  # the prior chance that an error type, if it is taken at all, is taken on every trial
SHARED = 0.15  # the prior, as a share of its own, that an error type shares the trials with another
SMALLEST = 0.15  # a smaller error type is no finding
SMALLEST_GUESS = 0.22  # everyone slips

GUESS = ErrorType("guess", "answers at random")
FAVOURITE = ErrorType("fixed_answer", "gives a favourite answer whatever the scene")
# The chances that a stage is resized, and that it is drawn afresh.
# The chances that a level, and a question, change an inherited stage's sizes, and that they draw it afresh.
FOR_LEVEL, FOR_QUESTION = (0.05, 0.15), (0.05, 0.1)
_DEEPEST = -60  # in log likelihood. Lower would change nothing, and numbers near underflow are slow.
_UNSTEADY = 1e-6  # how much less likely a steady error is to change


def smallest(finding: str) -> float:
    return SMALLEST_GUESS if finding == GUESS.finding else SMALLEST


@dataclass(frozen=True, eq=False)
class Axis:
    stage: Stage
    shares: np.ndarray  # by setting: the share of trials that go rightly, then that of each error type
    prior: np.ndarray

    @cached_property
    def findings(self) -> list[str]:
        return list(dict.fromkeys(error_type.finding for error_type in self.stage.error_types))

    @cached_property
    def sizes(self) -> np.ndarray:
        """By setting and finding."""
        each = [
            [one.reach * (one.finding == name) for name in self.findings] for one in self.stage.error_types
        ]
        return self.shares[:, 1:] @ np.reshape(each, (len(each), len(self.findings)))

    @cached_property
    def present(self) -> np.ndarray:
        """By setting and finding: whether it is large enough to be one."""
        return self.sizes >= [smallest(name) for name in self.findings]

    @cached_property
    def sound(self) -> np.ndarray:
        return self.present.sum(axis=1) == 0

    @cached_property
    def steady(self) -> np.ndarray:
        return self.shares @ [False, *(error_type.steady for error_type in self.stage.error_types)] > 0

    @cached_property
    def resizing(self) -> np.ndarray:
        """From each setting, the chance of each that has the same findings."""
        alike = (self.present[:, None] == self.present).all(axis=2) * self.prior
        return alike / alike.sum(axis=1, keepdims=True)


def axis_of(stage: Stage) -> Axis:
    ways = np.eye(1 + len(stage.error_types))
    rightly, names = ways[0], [error_type.finding for error_type in stage.error_types]
    shares, weights = [], []
    for error_type, way in zip(stage.error_types, ways[1:], strict=True):
        for rate in error_type.rates:
            shares.append(rate * way + (1 - rate) * rightly)
            weights.append(error_type.weight * ((1 - ALWAYS) / len(error_type.rates) + ALWAYS * (rate == 1)))
        if error_type.beside:
            other = ways[1 + names.index(error_type.beside)]
            for rate, others in ((0.35, 0.35), (0.4, 0.6), (0.7, 0.3)):
                shares.append(rate * way + others * other + max(0, 1 - rate - others) * rightly)
                weights.append(error_type.weight * SHARED / 3)
    prior = np.array([SOUND, *((1 - SOUND) * weight / sum(weights) for weight in weights)])
    return Axis(stage, np.array([rightly, *shares]), prior / prior.sum())


@cache
def lapses() -> Axis:
    """Nobody is taken to be flawless, so that one slip cannot rule out a setting."""
    slips = {0.01: 0.28, 0.05: 0.2, 0.1: 0.16, 0.17: 0.12}
    guessing = {0.27: 0.03, 0.38: 0.025, 0.5: 0.02, 0.65: 0.02, 0.82: 0.02, 1: 0.035}
    settings = [(rate, 0.0, prior) for rate, prior in (slips | guessing).items()]
    settings += [(0.07, rate, 0.014) for rate in (0.25, 0.42, 0.6, 0.78)]
    settings += [(0.02, 0.98, 0.02), (0.6, 0.4, 0.007), (0.3, 0.7, 0.007)]
    *lapsed, prior = np.transpose(settings)
    shares = np.column_stack([np.maximum(0, 1 - sum(lapsed)), *lapsed])
    return Axis(Stage((GUESS, FAVOURITE)), shares, prior / prior.sum())


def borrowed(
    axes: Sequence[Axis], likelihoods: Sequence[np.ndarray], levels: Sequence[tuple[str, bool]]
) -> list[np.ndarray]:
    """For each question, the chance of each setting given the replies to all the other questions.

    `levels` has the name of each question's level, and whether it is a control.
    """
    to_question = [_inheriting(axis, *FOR_QUESTION) for axis in axes]
    from_question = [_along(one, to_question) for one in likelihoods]
    members = {level: [n for n, one in enumerate(levels) if one == level] for level in levels}
    to_level = {level: [_inheriting(axis, *FOR_LEVEL, level[1]) for axis in axes] for level in members}
    from_level = {
        level: _along(_product([from_question[n] for n in own]), to_level[level])
        for level, own in members.items()
    }
    prior = reduce(np.multiply.outer, [axis.prior for axis in axes])
    found = {}
    for level, own in members.items():
        task = _product([prior, *(message for other, message in from_level.items() if other != level)])
        inherited = _along(task, [kernel.T for kernel in to_level[level]])
        for question in own:
            rest = _product([inherited, *(from_question[n] for n in own if n != question)])
            found[question] = _along(rest, [kernel.T for kernel in to_question])
    return [found[n] / found[n].sum() for n in range(len(levels))]


def likelihood(logs: np.ndarray) -> np.ndarray:
    return np.exp(np.maximum(logs - logs.max(), _DEEPEST))


def _inheriting(axis: Axis, resized: float, afresh: float, is_control: bool = False) -> np.ndarray:
    """The chance of a child's setting, by its parent's and then its own."""
    changes = resized * axis.resizing + afresh * axis.prior
    changes[:, axis.steady] *= _UNSTEADY
    if not is_control:  # which asks directly, and may be seen rightly all the same
        changes[axis.steady] *= _UNSTEADY
    return changes + np.diag(1 - changes.sum(axis=1))


def _along(values: np.ndarray, kernels: Sequence[np.ndarray]) -> np.ndarray:
    shape = values.shape
    for kernel in kernels:  # each takes the first axis and leaves it last
        values = values.reshape(len(kernel), -1).T @ kernel.T
    return values.reshape(shape)


def _product(factors: Sequence[np.ndarray]) -> np.ndarray:
    product = factors[0]
    for factor in factors[1:]:
        product = product * factor
        product /= product.max()
    return product
