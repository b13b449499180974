"""Maximum-likelihood weights of a mixture of known components, with profile-likelihood intervals."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.optimize import minimize

DROP = 3.841458820694124 / 2  # in log likelihood, at the ends of a 95% interval
_FLOOR = 1e-9  # the chance given to an answer that no component predicts, to keep its logarithm finite
_SEARCH = {"maxiter": 300, "ftol": 1e-9}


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

    @cached_property
    def weights(self) -> np.ndarray:
        return self._best([])

    @cached_property
    def loglik(self) -> float:
        return self._evaluate(self.weights)[0]

    @property
    def posterior(self) -> np.ndarray:
        """The chance of each group's unknown, given its answers."""
        return self._evaluate(self.weights)[2]

    def loglik_without(self, components: Sequence[int]) -> float:
        return self._evaluate(self._best(components))[0]

    def needs(self, components: Sequence[int]) -> bool:
        """Whether the interval for these components' joint weight excludes 0."""
        if self.weights[list(components)].sum() < 1e-7:
            return False
        return len(components) == self.size or self.loglik - self.loglik_without(components) > DROP

    def interval(self, components: Sequence[int]) -> tuple[float, float]:
        """The 95% interval of the joint weight of these components."""
        others = [k for k in range(self.size) if k not in components]
        return self._least(components), 1 - self._least(others)

    def _evaluate(self, weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The log likelihood, its gradient and the posterior."""
        fitted = self.chances @ np.maximum(weights, 0) + _FLOOR
        joint = self.counts @ np.log(fitted) + self.log_prior
        groups = np.logaddexp.reduce(joint, axis=1)
        posterior = np.exp(joint - groups[:, None])
        seen = posterior.ravel() @ self.counts.reshape(posterior.size, -1)
        return float(groups.sum()), seen / fitted @ self.chances, posterior

    def _best(self, without: Sequence[int]) -> np.ndarray:
        free = np.ones(self.size)
        free[list(without)] = 0
        weights = free / free.sum()
        for _ in range(10):  # EM steps, which are slow to finish but cannot go astray
            weights = _normalised(weights * self._evaluate(weights)[1] + _FLOOR * free)

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient, _ = self._evaluate(weights)
            return -value / self.total, -gradient / self.total

        found = minimize(
            loss,
            weights,
            jac=True,
            method="SLSQP",
            bounds=[(0, top) for top in free],
            constraints=[_WHOLE],
            options=_SEARCH | {"ftol": 1e-5 / self.total},
        )
        return min(_normalised(found.x), weights, key=lambda weights: loss(weights)[0])

    def _least(self, components: Sequence[int]) -> float:
        """The least joint weight of these components whose likelihood is within DROP of the best."""
        inside = np.isin(range(self.size), components).astype(float)
        estimate = float(inside @ self.weights)
        if estimate < 1e-7:
            return 0.0
        scale = np.sqrt(self.total)
        allowed = {
            "type": "ineq",
            "fun": lambda weights: (self._evaluate(weights)[0] - self.loglik + DROP) / scale,
            "jac": lambda weights: self._evaluate(weights)[1] / scale,
        }
        # The search starts off the boundary, where a weight of 0 can be a flat point that is not the best.
        for nudge in (1 / scale, 0.2, 1 / self.total):
            found = minimize(
                lambda weights: (inside @ weights, inside),
                _normalised(self.weights + nudge / self.size),
                jac=True,
                method="SLSQP",
                bounds=[(0, 1)] * self.size,
                constraints=[_WHOLE, allowed],
                options=_SEARCH | {"ftol": 1e-7},
            )
            if found.success:
                return min(estimate, float(found.fun)) if found.fun > 1e-6 else 0.0
        return 0.0  # too wide, rather than too narrow


_WHOLE = {"type": "eq", "fun": lambda weights: weights.sum() - 1, "jac": np.ones_like}


def _normalised(weights: np.ndarray) -> np.ndarray:
    weights = np.maximum(weights, 0)
    return weights / weights.sum()
