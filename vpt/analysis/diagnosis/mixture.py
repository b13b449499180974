"""Maximum-likelihood weights of a mixture of known components, with profile-likelihood intervals."""

from functools import cache

import numpy as np
from scipy.optimize import Bounds, brentq, minimize
from scipy.special import chdtrc, comb

DROP = 3.841458820694124 / 2  # in log likelihood, at the ends of a 95% interval
_FLOOR = 1e-9  # the chance given to an answer that no component predicts, to keep its logarithm finite


class Mixture:
    """`chances[i, k]` is the chance that component k gives outcome i, which was seen `counts[i]` times."""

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
