"""Rival accounts of Prunty et al.'s M-shaped curves, fitted to recovered counts. See docs/papers.md."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import Bounds, brentq, minimize
from scipy.special import chdtrc, comb, xlogy

from vpt.analysis.accuracy import wilson
from vpt.analysis.papers import published
from vpt.tasks.rotating import JITTER

BINS = ("0-45", "45-90", "90-135", "135-180")
# `wrong` never scores: the counts can't tell an invalid reply from a wrong answer.
COMPONENTS = ("perspective", "egocentric", "mirror", "guess", "wrong")
SCENES_PER_BIN = 25_000
NEAREST, FARTHEST, ROOM = 40, 240, 175  # pixels from the figure; ROOM is to the edge of the floor
ALPHA = 0.05
DROP = 3.841458820694124 / 2  # in log likelihood, at the ends of a 95% interval
_FLOOR = 1e-9  # the chance given to an answer that no component predicts, to keep its logarithm finite


class _Account(NamedTuple):
    """A way to answer that could make an M. Angles are degrees, and headings run from 0 to 180."""

    believed: Callable[[np.ndarray], np.ndarray]  # the heading that it reasons from, given the true one
    legible_tilt: float = 90  # it guesses between the two readings of a symbol that leans further
    guesses_side_on: bool = False


def _up_or_down(heading: np.ndarray) -> np.ndarray:
    return 180.0 * (heading > 90)


MIRRORS = "Mirrors"
ACCOUNTS = {
    MIRRORS: _Account(_up_or_down),
    "Mirrors, guesses tilted symbols": _Account(_up_or_down, legible_tilt=45),
    "Flips when faced": _Account(lambda heading: 180.0 * (heading > 135)),
    "Guesses side-on": _Account(lambda heading: heading, guesses_side_on=True),
}
_OWN_VIEW = _Account(np.zeros_like)


def fit_published(
    counts: pd.DataFrame | None = None, *, rivals: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each model and question, and the counts with their fitted accuracy (`expected`).

    `gap` is the root mean square of observed less fitted accuracy. `p` tests it, on `df` degrees of freedom,
    and `explained` says that p is 0.05 or more. The weights of the other three components are not given,
    since guessing scores just as a blend of right and wrong does. `dip` is the depth of the model's M.
    `pure_mirror` is mirroring's accuracy, and `pure_mirror_dip` its dip.

    With `rivals`, Test 2 is also fitted with each other `account` of the M in mirroring's place. The columns
    named after mirroring then describe that account.
    """
    counts = published.read("prunty_rotating_counts") if counts is None else counts
    fits, curves = [], []
    for (test, question, model), cells in counts.groupby(["test", "question", "model"], observed=True):
        cells = cells.sort_values("bin", key=lambda names: names.astype(str).map(BINS.index))
        right, total = cells["correct"].to_numpy(), cells["total"].to_numpy()
        lower, upper = wilson(right, total)
        observed = cells.assign(accuracy=right / total, lower=lower, upper=upper)
        for account in ACCOUNTS if rivals and test == 2 else [MIRRORS]:
            accuracies = strategy_accuracies(test, question, account).loc[cells["bin"]]
            fit, expected = _fit(accuracies.to_numpy(), right, total)
            pure = accuracies["mirror"].to_numpy()
            dips = {"dip": dip(right / total), "pure_mirror_dip": dip(pure)}
            fits.append(
                {"test": test, "question": question, "model": model, **fit, **dips, "account": account}
            )
            curves.append(observed.assign(expected=expected, pure_mirror=pure, account=account))
    return pd.DataFrame(fits), pd.concat(curves, ignore_index=True)


def dip(accuracies: pd.Series | np.ndarray) -> float:
    """The depth of the M: accuracy in the two outer disparity bins, less that in the two inner ones."""
    return float(np.dot(accuracies, [0.5, -0.5, -0.5, 0.5])) if len(accuracies) == len(BINS) else math.nan


def _fit(chances: np.ndarray, right: np.ndarray, total: np.ndarray) -> tuple[dict[str, Any], np.ndarray]:
    """The best mixture's weights and check of fit, and its accuracy in each bin."""
    seen = np.concatenate([right, total - right])
    mixture = Mixture(np.vstack([chances, 1 - chances]), seen)
    expected = chances @ mixture.weights
    fit: dict[str, Any] = {}
    for name in ("mirror", "egocentric"):
        place = COMPONENTS.index(name)
        weight = min(1.0, float(mixture.weights[place]))
        lower, upper = mixture.interval(place)
        fit |= {name: weight, f"{name}_lower": min(lower, weight), f"{name}_upper": max(upper, weight)}
    deviance = max(0, 2 * (xlogy(seen, seen / np.tile(total, 2)).sum() - mixture.loglik))
    # Any weight that is not 0 could have been fitted, up to the three that shape a curve of four points.
    shapes = np.linalg.matrix_rank(chances[:, mixture.weights > 1e-4].T - expected, tol=1e-3)
    freedom = len(right) - min(int(shapes), 3)
    p = float(chdtrc(freedom, deviance))
    gap = float(np.sqrt(np.average((right / total - expected) ** 2, weights=total)))
    return fit | {"gap": gap, "p": p, "explained": p >= ALPHA, "df": freedom}, expected


@cache
def strategy_accuracies(test: int, question: str, account: str = MIRRORS) -> pd.DataFrame:
    """Each component's accuracy in the paper's disparity bins, on scenes laid out as the authors' are."""
    columns = {
        "perspective": 1.0,
        "egocentric": _accuracy(test, question, _OWN_VIEW),
        "mirror": _accuracy(test, question, ACCOUNTS[account]),
        "guess": _chance(test),
        "wrong": 0.0,
    }
    return pd.DataFrame(columns, index=pd.Index(BINS, name="bin"))


def _chance(test: int) -> float:
    return 0.25 if test == 3 else 0.5


def _accuracy(test: int, question: str, account: _Account) -> np.ndarray:
    heading, lean, first, second = _scenes(test)
    believed = account.believed(heading)
    turn_back = np.exp(-1j * np.radians(believed))
    tilt = abs(heading + lean - believed)
    reads = np.where(abs(tilt - 90) < 90 - account.legible_tilt, 0.5, tilt < 90)
    if test == 1:
        right = (first * turn_back).real > 0
    elif test == 3:  # a wrong choice of symbol is wrong however it is read
        right = reads * (((first - second) * turn_back).imag > 0)
    elif question == "visual":
        right = reads
    else:
        right = np.mean([(first * turn_back).imag > 0, (second * turn_back).imag < 0], axis=0)
    if account.guesses_side_on:
        right = np.where(abs(heading - 90) < 45, _chance(test), right)
    return right.reshape(len(BINS), -1).mean(axis=1)


@cache
def _scenes(test: int) -> tuple[np.ndarray, ...]:
    """Headings, the asked symbol's lean, and two places. Headings beyond 180 are the mirror image of these.

    The authors' code puts symbols in 60-degree wedges: ahead or behind in Test 1, else 35 degrees aside.
    """
    random, count = np.random.default_rng(test), len(BINS) * SCENES_PER_BIN
    heading = (np.arange(count) + 0.5) * 180 / count
    aside = 0 if test == 1 else 35  # a symbol behind is misjudged just when one ahead would be
    lean = random.uniform(-JITTER, JITTER, count)
    return heading, lean, _places(heading + aside, random), _places(heading - aside, random)


def _places(wedges: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A place in each wedge, as up + 1j * right: uniform by area, in the part that is on the floor."""
    places = np.full(len(wedges), FARTHEST, complex)
    while (off_floor := np.maximum(abs(places.real), abs(places.imag)) > ROOM).any():
        bearing = np.radians(wedges[off_floor] + random.uniform(-30, 30, off_floor.sum()))
        distance = np.sqrt(random.uniform(NEAREST**2, FARTHEST**2, off_floor.sum()))
        places[off_floor] = distance * np.exp(1j * bearing)
    return places


class Mixture:
    """Maximum-likelihood weights of known components, with profile-likelihood intervals.

    `chances[i, k]` is the chance that component k gives outcome i, which was seen `counts[i]` times.
    """

    def __init__(self, chances: np.ndarray, counts: np.ndarray) -> None:
        self.chances, self.counts = np.asarray(chances, float), np.asarray(counts, float)
        self.total = self.counts.sum()
        self.size = self.chances.shape[1]
        self.weights = self._best([], 0)
        self.loglik = self._evaluate(self.weights)[0]

    def interval(self, component: int) -> tuple[float, float]:
        """The 95% interval of a component's weight.

        A spare component, whose true weight may be 0, can only take weight from the others, never give it.
        So the upper end allows a larger drop in likelihood: with the usual one it misses one time in ten.
        """
        others = [k for k in range(self.size) if k != component]
        spare = sum(not self._needs([k], DROP) for k in others)
        return self._least([component], DROP), 1 - self._least(others, boundary_drop(spare))

    def _needs(self, components: list[int], limit: float) -> bool:
        """Whether the log likelihood drops by more than `limit` without these components."""
        if self.weights[components].sum() <= 1e-6:
            return False
        return self.loglik - self._evaluate(self._best(components, 0))[0] > limit

    def _evaluate(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The log likelihood and its gradient."""
        fitted = self.chances @ np.maximum(weights, 0) + _FLOOR
        return float(self.counts @ np.log(fitted)), self.counts / fitted @ self.chances

    def _best(self, components: list[int], share: float, near: np.ndarray | None = None) -> np.ndarray:
        """The likeliest weights among those in which these components make up `share`."""
        inside = np.zeros(self.size, bool)
        inside[components] = True
        blocks = np.array([inside, ~inside], float)
        totals = np.array([share, 1 - share])
        most = totals @ blocks

        def rescaled(weights: np.ndarray) -> np.ndarray:
            weights = np.maximum(weights, _FLOOR)
            return most * weights / (blocks @ weights @ blocks)

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self._evaluate(weights)
            return -value / self.total, -gradient / self.total

        # Start off the boundary, since EM never moves a weight of 0.
        start = rescaled(np.ones(self.size) if near is None else near + 0.5 / np.sqrt(self.total))
        for _ in range(10 if near is None else 3):  # EM steps, which are slow to finish but cannot go astray
            start = rescaled(start * self._evaluate(start)[1] / self.total)
        open_blocks, sums = (blocks, totals) if share else (blocks[1:], totals[1:])
        found = minimize(
            loss,
            start,
            jac=True,
            method="SLSQP",
            bounds=Bounds(0, (most > 0).astype(float)),
            constraints={"type": "eq", "fun": lambda w: open_blocks @ w - sums, "jac": lambda _: open_blocks},
            options={"maxiter": 300, "ftol": 1e-6 / self.total},
        )
        return min(rescaled(found.x), start, key=lambda weights: loss(weights)[0])

    def _least(self, components: list[int], limit: float) -> float:
        """The least joint weight of these components whose likelihood is within `limit` of the best.

        Newton's method on the root of the drop, which is nearly straight, with bisection as a safeguard.
        """
        weights = self.weights
        rejected, allowed = 0.0, float(weights[components].sum())
        share = allowed - 1.2 / np.sqrt(self.total)
        for _ in range(40):
            if not rejected < share < allowed:
                if not rejected and not self._needs(components, limit):
                    return 0.0
                share = (rejected + allowed) / 2
            weights = self._best(components, share, near=weights)
            value, gradient = self._evaluate(weights)
            drop = max(self.loglik - value, 0)
            if abs(drop - limit) < 0.01:
                break
            rejected, allowed = (share, allowed) if drop > limit else (rejected, share)
            earned = weights * gradient
            slope = earned[components].sum() / share - np.delete(earned, components).sum() / (1 - share)
            share += 2 * (drop - np.sqrt(drop * limit)) / max(slope, _FLOOR) if drop > 0.01 else -1
        return float(share)


@cache
def boundary_drop(spare: int) -> float:
    """Half the 95% point of the chi-bar-square for this many weights at 0 (Self and Liang 1987), or DROP."""
    freedom = np.arange(1, spare + 1)

    def excess(drop: float) -> float:
        return (comb(spare, freedom) * chdtrc(freedom, 2 * drop)).sum() / 2**spare - 0.05

    return brentq(excess, DROP, 50) if excess(DROP) > 0 else DROP
