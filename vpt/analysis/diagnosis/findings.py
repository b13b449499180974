"""Which error types the fit supports, on which questions, and how large they are."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from vpt.analysis.diagnosis.likelihood import AskedQuestion, Fitted, Grid, marginal
from vpt.analysis.diagnosis.priors import FAVOURITE, Axis, smallest
from vpt.tasks.error_model import ErrorType

SURE, LIKELY = 0.95, 0.75
OWN_EVIDENCE = 3  # the least Bayes factor by which a question's own replies must favour a finding
RATES = np.linspace(0, 1, 51)
KEPT = 0.002  # settings less likely than this are left out when a size is worked out


@dataclass(frozen=True, eq=False)
class Finding:
    name: str
    does: str
    questions: list[AskedQuestion]
    size: float  # the share of the trials that call for the step, on these questions
    lower: float
    upper: float
    shown_by: Mapping[str, str] = field(default_factory=dict)

    def scaled(self, share: float) -> "Finding":
        return replace(self, size=self.size * share, lower=self.lower * share, upper=self.upper * share)


class Size(NamedTuple):
    size: float
    lower: float
    upper: float


def findings_of(grid: Grid, fits: Sequence[Fitted]) -> list[Finding]:
    """A control gets a finding only if nothing else can show it. Some sets only interpret the others."""
    asides = {one.set for one in grid.error_model.follow_ups if one.passed}
    fits = [fit for fit in fits if fit.question.set not in asides]
    found: list[Finding] = []
    for place, axis in enumerate(grid.axes):
        for which, name in enumerate(axis.findings):
            needs = next(one.needs for one in axis.stage.error_types if one.finding == name)
            eligible = [fit for fit in fits if not fit.question.is_control or fit.question.set in needs]
            showing = [fit for fit in eligible if _shows(fit, axis, place, which)]
            if needs and not any(fit.question.set in needs for fit in showing):
                continue
            if axis.steady[axis.present[:, which]].all() and len(showing) < len(eligible):
                continue  # a trait of sight would show on every test
            if any(_is_sure(grid, fit, place, which) for fit in showing):
                found += _sized(grid, showing, place, which)
    return [finding for finding in found if finding.size >= smallest(finding.name)]


def withheld(grid: Grid, fits: Sequence[Fitted]) -> list[str]:
    """The error types that the fit favours, but that only some further set can show."""
    return [
        one.finding
        for place, axis in enumerate(grid.axes)
        for one in axis.stage.error_types
        if one.needs
        and any(chance_of(fit, axis, place)[axis.findings.index(one.finding)] > LIKELY for fit in fits)
    ]


def chance_of(fit: Fitted, axis: Axis, place: int) -> np.ndarray:
    """That each of this axis's findings is present."""
    return fit.marginals[place] @ axis.present


def _shows(fit: Fitted, axis: Axis, place: int, which: int) -> bool:
    """The finding is the likeliest thing there, and not merely because other questions have it."""
    present, after = axis.present[:, which], fit.marginals[place]
    if after[present].sum() < 0.5:
        return False
    if axis.steady[present].all() and not fit.question.is_control:
        return True
    before = marginal(fit.borrowed, place)
    gain = after[present].sum() / before[present].sum()
    return gain > OWN_EVIDENCE * after[axis.sound].sum() / before[axis.sound].sum()


def _is_sure(grid: Grid, fit: Fitted, place: int, which: int) -> bool:
    """Of this finding; or that something is amiss, in its stage or anywhere, and this is likely to be it."""
    axis = grid.axes[place]
    if fit.marginals[place][axis.sound].sum() < 1 - SURE:
        return True
    flawless = fit.posterior[np.ix_(*(one.sound for one in grid.axes))].sum()
    return flawless < 1 - SURE and chance_of(fit, axis, place)[which] > LIKELY


def _sized(grid: Grid, fits: Sequence[Fitted], place: int, which: int) -> Iterator[Finding]:
    """One finding for all these questions, or several where they differ in direction or clearly in size."""
    axis = grid.axes[place]
    alike: dict[str, list[Fitted]] = {}
    for fit in fits:
        alike.setdefault(_likeliest(axis, fit.marginals[place], which).does, []).append(fit)
    for together in alike.values():
        belief = np.mean([fit.marginals[place] for fit in together], axis=0)
        error, ladder = _likeliest(axis, belief, which), Ladder(axis, belief, which)
        logs = {fit: ladder.log_likelihood(grid, fit, place) for fit in together}
        for group in _of_one_size(ladder, logs):
            does = error.does
            if error is FAVOURITE:
                names = list(dict.fromkeys(name for fit in group for name in fit.evidence.favourite_names))
                does += f" ({', '.join(names[:5])}{', ...' * (len(names) > 5)})"
            shares = [_not_overridden(grid, fit, place) for fit in group]
            size, lower, upper = ladder.estimate(logs[fit] for fit in group) * np.mean(shares, axis=0)
            questions = [fit.question for fit in group]
            yield Finding(error.finding, does, questions, size, lower, upper, error.shown_by)


def _not_overridden(grid: Grid, fit: Fitted, place: int) -> np.ndarray:
    """The share of trials on which no later stage replaces this one's answer, with its likely range."""
    shares = np.ones(3)
    for later, axis in list(enumerate(grid.axes))[place + 1 :]:
        if axis is grid.axes[-1] or (axis.stage.overrides and fit.evidence.bears_on(later)):
            kept, belief = 1 - axis.sizes.sum(axis=1), fit.marginals[later]
            spread = np.sqrt(belief @ (kept - belief @ kept) ** 2)
            shares *= np.clip(belief @ kept + spread * np.array([0, -1, 1]), 0, 1)
    return shares


def _likeliest(axis: Axis, belief: np.ndarray, which: int) -> ErrorType:
    own = [one.finding == axis.findings[which] for one in axis.stage.error_types]
    return axis.stage.error_types[int(np.argmax((belief @ axis.shares[:, 1:] + 1e-300) * own))]


class Ladder:
    """One finding's sizes in fine steps, in each of its likely shapes."""

    def __init__(self, axis: Axis, belief: np.ndarray, which: int) -> None:
        error_types = axis.stage.error_types
        own = np.array([False, *(one.finding == axis.findings[which] for one in error_types)])
        ways = np.eye(len(own))
        if graded := {one.reach: n for n, one in enumerate(error_types, start=1) if own[n] and one.is_graded}:
            self.sizes = np.array(sorted(graded))
            self.shares = ways[None, [graded[size] for size in self.sizes]]
            self.log_prior, self.reach = np.zeros(1), 1.0
            return
        self.reach = _likeliest(axis, belief, which).reach
        # A shape is an error type, with whatever happens on the other trials.
        shapes: dict[tuple, float] = {}
        weights = belief * (axis.sizes[:, which] > 0) + 1e-300 * axis.present[:, which]
        for setting in np.flatnonzero(weights > 0.02 * weights.max()):
            shares = axis.shares[setting]
            rest = shares * ~own if (shares * ~own).sum() > 0.05 else ways[0]
            key = (int(np.argmax(shares * own)), *np.round(rest / rest.sum(), 2))
            shapes[key] = shapes.get(key, 0) + axis.prior[setting]
        rates = RATES[:, None]
        self.sizes = RATES
        self.shares = np.array([rates * ways[way] + (1 - rates) * np.array(rest) for way, *rest in shapes])
        self.log_prior = np.log(list(shapes.values()))

    def log_likelihood(self, grid: Grid, fit: Fitted, place: int) -> np.ndarray:
        """By shape and size, averaged over what the other stages may be."""
        likely = [np.flatnonzero(one >= KEPT) for one in fit.marginals]
        shares = [axis.shares[kept] for axis, kept in zip(grid.axes, likely, strict=True)]
        shares[place] = self.shares.reshape(-1, self.shares.shape[-1])
        logs = np.moveaxis(fit.evidence.log_likelihood(shares), place, 0)
        others = fit.borrowed.sum(axis=place)[np.ix_(*likely[:place], *likely[place + 1 :])]
        return logsumexp((logs + np.log(others)).reshape(*self.shares.shape[:2], -1), axis=2)

    def estimate(self, logs: Iterable[np.ndarray]) -> Size:
        """From some questions: the likeliest size, and the narrowest 95% interval."""
        by_size = logsumexp(sum(logs, self.log_prior[:, None]), axis=0)
        chances = np.exp(by_size - logsumexp(by_size))
        order = np.argsort(-chances, kind="stable")
        inside = order[: np.searchsorted(chances[order].cumsum(), 0.95) + 1]
        edges = np.array([0, *(self.sizes[1:] + self.sizes[:-1]) / 2, 1])
        likeliest, lower, upper = self.sizes[order[0]], edges[inside.min()], edges[inside.max() + 1]
        return Size(self.reach * likeliest, self.reach * lower, self.reach * upper)


def _of_one_size(ladder: Ladder, logs: Mapping[Fitted, np.ndarray]) -> list[list[Fitted]]:
    """Questions go together unless their intervals are apart and their sizes differ by 15 points."""
    groups: list[list[Fitted]] = []
    for fit, own in logs.items():
        size = ladder.estimate([own])
        for group in groups:
            other = ladder.estimate(logs[member] for member in group)
            overlap = size.lower <= other.upper and other.lower <= size.upper
            if overlap or abs(size.size - other.size) < 0.15:
                group.append(fit)
                break
        else:
            groups.append([fit])
    return groups


def skill_rate(grid: Grid, fit: Fitted, place: int) -> Size:
    """How often a stage avoids its plain failure on this question."""
    ladder = Ladder(grid.axes[place], fit.marginals[place], 0)
    size, lower, upper = ladder.estimate([ladder.log_likelihood(grid, fit, place)])
    return Size(1 - size, 1 - upper, 1 - lower)
