"""The settings that the staged model tries. Each stage is an axis of a grid, and lapses are the last."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from vpt.tasks.error_model import ErrorType, Stage

SOUND = 0.6  # the prior chance that a stage never goes wrong
ALWAYS = 0.35  # the prior chance that an error type, if it is taken at all, is taken on every trial
SHARED = 0.15  # the prior, as a share of its own, that an error type shares the trials with another
SMALLEST = 0.15  # a smaller error type is no finding
SMALLEST_GUESS = 0.22  # everyone slips

GUESS = ErrorType("guess", "answers at random")
FAVOURITE = ErrorType("fixed_answer", "gives a favourite answer whatever the scene")
# Never a finding. Without it, a score below chance for an unknown reason would be put down to a known one.
WRONG = ErrorType("wrong", "is wrong more often than a guess would be")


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
            [(one.size or 1) * (one.finding == name) for name in self.findings]
            for one in self.stage.error_types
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
    settings = [(rate, 0.0, 0.0, prior) for rate, prior in (slips | guessing).items()]
    settings += [(0.07, rate, 0, 0.014) for rate in (0.25, 0.42, 0.6, 0.78)]
    settings += [(0.02, 0.98, 0, 0.02), (0.6, 0.4, 0, 0.007), (0.3, 0.7, 0, 0.007)]
    settings += [(0.03, 0, 0.1, 0.03), (0.04, 0, 0.25, 0.002), (0.7, 0, 0.3, 0.008), (0.2, 0, 0.8, 0.003)]
    *lapsed, prior = np.transpose(settings)
    shares = np.column_stack([np.maximum(0, 1 - sum(lapsed)), *lapsed])
    return Axis(Stage((GUESS, FAVOURITE, WRONG)), shares, prior / prior.sum())
