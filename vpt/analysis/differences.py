"""The difference between two accuracies on paired trials whose pictures repeat. See docs/statistics.md."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Self

import numpy as np
import pandas as pd

from vpt.results.intervals import Z, design_effect

POWER = 0.8
_Z_POWER = NormalDist().inv_cdf(POWER)


@dataclass(frozen=True)
class Difference:
    """The second accuracy less the first."""

    gained: int  # pairs in which only the second was right
    lost: int
    net: np.ndarray  # of each picture: gained less lost
    sizes: np.ndarray  # of each picture: pairs

    @classmethod
    def of(cls, first: pd.Series, second: pd.Series, pictures: pd.Series) -> Self:
        """From whether each was right, and the picture, pair by pair."""
        change = second.to_numpy(int) - first.to_numpy(int)
        numbers, _ = pd.factorize(pictures, use_na_sentinel=False)
        net = np.bincount(numbers, change).astype(int)
        return cls(int((change > 0).sum()), int((change < 0).sum()), net, np.bincount(numbers))

    @property
    def pairs(self) -> int:
        return int(self.sizes.sum())

    @property
    def estimate(self) -> float:
        return (self.gained - self.lost) / self.pairs

    @cached_property
    def effect(self) -> float:
        """How many pairs are worth one independent pair."""
        variance = (self.gained + self.lost) / self.pairs - self.estimate**2
        return design_effect(self.net, self.sizes, variance)

    def interval(self, z: float = Z) -> tuple[float, float]:
        """Bonett and Price's (2012), with the counts divided by the design effect."""
        size = self.pairs / self.effect + 2
        gained, lost = ((count / self.effect + 1) / size for count in (self.gained, self.lost))
        reach = z * math.sqrt((gained + lost - (gained - lost) ** 2) / size)
        return max(-1.0, gained - lost - reach), min(1.0, gained - lost + reach)

    @cached_property
    def p(self) -> float:
        """Exact and two-sided: how often swapping the two on whole pictures gives as large a difference.

        With one pair a picture, this is McNemar's exact test.
        """
        from scipy.special import gammaln

        chances = np.ones(1)  # of each total of the pictures that go the second's way
        for size, count in Counter(np.abs(self.net[self.net != 0]).tolist()).items():
            heads = np.arange(count + 1)
            ways = gammaln(count + 1) - gammaln(heads + 1) - gammaln(count - heads + 1)
            totals = np.zeros(size * count + 1)
            totals[::size] = np.exp(ways - count * math.log(2))
            chances = np.convolve(chances, totals)
        smaller_side = min(self.net[self.net > 0].sum(), -self.net[self.net < 0].sum())
        return min(1.0, float(2 * chances[: smaller_side + 1].sum() / chances.sum()))

    def pairs_needed(self, difference: float) -> int:
        """To find a true difference of this size with 80% power, if pictures repeat as they do here.

        Connor's (1987) formula, with a continuity correction because the test is exact.
        """
        # Models that differ by this much must disagree at least this often.
        disagreement = max((self.gained + self.lost) / self.pairs, difference)
        reach = Z * math.sqrt(disagreement) + _Z_POWER * math.sqrt(disagreement - difference**2)
        root = (reach + math.sqrt(reach**2 + 4 * difference)) / (2 * difference)
        return math.ceil(root**2 * self.effect)

    def detectable(self) -> float | None:
        """The smallest true difference that these pairs would find with 80% power, if any."""
        if self.pairs_needed(1) > self.pairs:
            return None
        too_small, enough = 0.0, 1.0
        while enough - too_small > 1e-6:
            middle = (too_small + enough) / 2
            if self.pairs_needed(middle) > self.pairs:
                too_small = middle
            else:
                enough = middle
        return enough
