"""Maximum-likelihood weights of a mixture of known components, with profile-likelihood intervals."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
from scipy.optimize import Bounds, brentq, minimize
from scipy.special import chdtrc, comb

DROP = 3.841458820694124 / 2  # in log likelihood, at the ends of a 95% interval
_FLOOR = 1e-9  # the chance given to an answer that no component predicts, to keep its logarithm finite


class Mixture:
    """`chances[i, k]` is the chance that component k gives outcome i, which was seen `counts[i]` times.

    Outcomes may instead depend on an unknown that differs between groups of trials, such as a favourite
    answer. Then `counts[g, h, i]` holds group g's counts if its unknown is h, which it is with chance
    `prior[g, h]`. The likelihood averages over h: taking the best h would find favourites in pure noise.
    """

    def __init__(self, chances: np.ndarray, counts: np.ndarray, prior: np.ndarray | None = None) -> None:
        self.chances = np.asarray(chances, float)
        self.counts = np.array(counts, float, ndmin=3)
        with np.errstate(divide="ignore"):
            self.log_prior = np.zeros((1, 1)) if prior is None else np.log(prior)
        self.total = self.counts[:, 0].sum()
        self.size = self.chances.shape[1]
        self._drops: dict[tuple[int, ...], float] = {}
        self._least = cache(self._find_least)

    @cached_property
    def weights(self) -> np.ndarray:
        return self._best([], 0)

    @cached_property
    def loglik(self) -> float:
        return self._evaluate(self.weights)[0]

    @property
    def posterior(self) -> np.ndarray:
        """The chance of each group's unknown, given its answers."""
        return self._evaluate(self.weights)[2]

    def drop_without(self, components: Sequence[int]) -> float:
        """How much lower the best log likelihood is if these components have no weight."""
        if (key := tuple(components)) not in self._drops:
            self._drops[key] = max(0.0, self.loglik - self._evaluate(self._best(components, 0))[0])
        return self._drops[key]

    def needs(self, components: Sequence[int], limit: float = DROP) -> bool:
        """Whether the interval for these components' joint weight excludes 0."""
        if len(components) == self.size:
            return True
        return self.weights[list(components)].sum() > 1e-6 and self.drop_without(components) > limit

    def interval(self, components: Sequence[int]) -> tuple[float, float]:
        """The 95% interval of the joint weight of these components."""
        return self.lower(components), self.upper(components)

    def lower(self, components: Sequence[int]) -> float:
        return 1.0 if len(components) == self.size else self._least(tuple(components), DROP)

    def upper(self, components: Sequence[int]) -> float:
        """A spare component, whose true weight may be 0, can only take weight from the others, never give it.

        So the upper end allows a larger drop: with the usual one it misses `guess` one time in ten.
        """
        others = tuple(k for k in range(self.size) if k not in components)
        spare = sum(not self.needs([k]) for k in others)
        return 1 - self._least(others, boundary_drop(spare)) if others else 1.0

    def _evaluate(self, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The log likelihood, its gradient and the posterior."""
        fitted = self.chances @ np.maximum(weights, 0) + _FLOOR
        joint = self.counts @ np.log(fitted) + self.log_prior
        groups = np.logaddexp.reduce(joint, axis=1)
        posterior = np.exp(joint - groups[:, None])
        seen = posterior.ravel() @ self.counts.reshape(posterior.size, -1)
        return float(groups.sum()), seen / fitted @ self.chances, posterior

    def _best(self, components: Sequence[int], share: float, near: np.ndarray | None = None) -> np.ndarray:
        """The likeliest weights among those in which these components make up `share`."""
        inside = np.zeros(self.size, bool)
        inside[list(components)] = True
        blocks = np.array([inside, ~inside], float)
        totals = np.array([share, 1 - share])
        most = totals @ blocks

        def rescaled(weights: np.ndarray) -> np.ndarray:
            weights = np.maximum(weights, _FLOOR)
            return most * weights / (blocks @ weights @ blocks)

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient, _ = self._evaluate(weights)
            return -value / self.total, -gradient / self.total

        # Start off the boundary: a favourite answer's weight of 0 is a flat point even when it is not best.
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

    def _find_least(self, components: Sequence[int], limit: float) -> float:
        """The least joint weight of these components whose likelihood is within `limit` of the best.

        Newton's method on the root of the drop, which is nearly straight, with bisection as a safeguard.
        """
        inside, weights = list(components), self.weights
        rejected, allowed = 0.0, float(weights[inside].sum())
        share = allowed - 1.2 / np.sqrt(self.total)
        for _ in range(40):
            if not rejected < share < allowed:
                if not rejected and not self.needs(components, limit):
                    return 0.0
                share = (rejected + allowed) / 2
            weights = self._best(components, share, near=weights)
            value, gradient, _ = self._evaluate(weights)
            drop = max(self.loglik - value, 0)
            if abs(drop - limit) < 0.01:
                break
            rejected, allowed = (share, allowed) if drop > limit else (rejected, share)
            earned = weights * gradient
            slope = earned[inside].sum() / share - np.delete(earned, inside).sum() / (1 - share)
            share += 2 * (drop - np.sqrt(drop * limit)) / max(slope, _FLOOR) if drop > 0.01 else -1
        return float(share)


@cache
def boundary_drop(spare: int) -> float:
    """Half the 95% point of the chi-bar-square for this many weights at 0 (Self and Liang 1987), or DROP."""
    freedom = np.arange(1, spare + 1)

    def excess(drop: float) -> float:
        return (comb(spare, freedom) * chdtrc(freedom, 2 * drop)).sum() / 2**spare - 0.05

    return brentq(excess, DROP, 50) if excess(DROP) > 0 else DROP
