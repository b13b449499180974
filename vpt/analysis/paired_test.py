"""The difference between two accuracies on paired trials whose pictures repeat. See docs/statistics.md."""

import math
from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Self

import numpy as np
import pandas as pd

from vpt.analysis.accuracy import Z

POWER = 0.8
_Z_POWER = NormalDist().inv_cdf(POWER)
UNSEEN = 3  # as in the rule of three, for an event that has not been seen
_STEPS = 100_000  # in which a detectable difference is looked for


@dataclass(frozen=True)
class Difference:
    """The second accuracy less the first."""

    gained: int  # pairs in which only the second was right
    lost: int
    net: np.ndarray  # of each picture: gained less lost
    sizes: np.ndarray  # of each picture: pairs
    # Two models may be equally good though one fails whole pictures and the other scattered trials. By luck,
    # the first may fail too few. So the test and the interval allow for UNSEEN pictures of this net size.
    unseen: int

    @classmethod
    def of(cls, first: pd.Series, second: pd.Series, pictures: pd.Series) -> Self:
        """Counts it from whether each was right, and the picture, pair by pair."""
        both = first.to_numpy(int), second.to_numpy(int)
        change = both[1] - both[0]
        numbers, _ = pd.factorize(pictures, use_na_sentinel=False)
        sizes = np.bincount(numbers)
        gap = abs(_icc(np.bincount(numbers, both[0]), sizes) - _icc(np.bincount(numbers, both[1]), sizes))
        typical = (sizes**2).sum() / sizes.sum()  # the size of the average pair's picture
        return cls(
            gained=int((change > 0).sum()),
            lost=int((change < 0).sum()),
            net=np.bincount(numbers, change).astype(int),
            sizes=sizes,
            unseen=int(gap * (typical - 1)),
        )

    @cached_property
    def pairs(self) -> int:
        return int(self.sizes.sum())

    @property
    def estimate(self) -> float:
        return (self.gained - self.lost) / self.pairs

    @cached_property
    def design_effect(self) -> float:
        """Gives how many pairs are worth one independent pair: the cluster-robust variance over the plain."""
        variance = (self.gained + self.lost) / self.pairs - self.estimate**2
        if variance < 1e-12:  # pairs that are all alike say nothing of dependence, so a picture counts once
            return float((self.sizes**2).sum() / self.pairs)
        return max(1.0, float(((self.net - self.sizes * self.estimate) ** 2).sum() / (self.pairs * variance)))

    def interval(self, z: float = Z) -> tuple[float, float]:
        """Gives Bonett and Price's (2012) interval, with the counts divided by the design effect."""
        size = self.pairs / self.design_effect + 2
        gained, lost = ((count / self.design_effect + 1) / size for count in (self.gained, self.lost))
        variance = (gained + lost - (gained - lost) ** 2) / size
        reach = z * math.sqrt(variance + UNSEEN * (self.unseen / self.pairs) ** 2)
        return max(-1.0, gained - lost - reach), min(1.0, gained - lost + reach)

    @cached_property
    def p(self) -> float:
        """Gives how often swapping the two on whole pictures makes as large a difference, either way.

        With one pair a picture, this is McNemar's exact test.
        """
        nets, observed = np.abs(self.net).tolist(), abs(int(self.net.sum()))
        p = _chance_of_reaching(observed, nets)
        return max(p, _chance_of_reaching(observed, nets + UNSEEN * [self.unseen])) if self.unseen else p

    def pairs_needed(self, difference: float) -> int:
        """Gives the pairs that would find this true difference, if they were like these."""
        return bisect_left(range(2**62), True, lo=1, key=lambda pairs: self._finds(difference, pairs))

    def detectable(self) -> float | None:
        """Gives the smallest true difference that these pairs would find, if any."""
        step = bisect_left(range(_STEPS + 1), True, key=lambda step: self._finds(step / _STEPS, self.pairs))
        return step / _STEPS if step <= _STEPS else None

    def _finds(self, difference: float, pairs: int) -> bool:
        """Says whether the power is 80%, by Connor's (1987) formula with one pair more for an exact test."""
        # Models that differ by this much must disagree at least this often.
        disagreement = max((self.gained + self.lost) / self.pairs, difference)
        if_equal = math.sqrt(pairs * self.design_effect * disagreement + UNSEEN * self.unseen**2)
        if_different = math.sqrt(pairs * self.design_effect * (disagreement - difference**2))
        return pairs * difference - self.design_effect >= Z * if_equal + _Z_POWER * if_different


def _icc(right: np.ndarray, sizes: np.ndarray) -> float:
    """Gives the intraclass correlation of a model's answers within pictures, drawn towards 1 as if by UNSEEN
    more errors, since a handful cannot show that they are scattered."""
    within = (right * (sizes - right) / sizes).sum()
    if not within:
        return 1.0
    accuracy = right.sum() / sizes.sum()
    correlation = max(0.0, 1 - within / (sizes - 1).sum() / (accuracy * (1 - accuracy)))
    rarer = min(right.sum(), sizes.sum() - right.sum())
    return (rarer * correlation + UNSEEN) / (rarer + UNSEEN)


def _chance_of_reaching(observed: int, nets: list[int]) -> float:
    """Gives the chance that the nets, each given a sign by a coin, add up to at least so far from 0."""
    from scipy.special import gammaln  # slow to import

    chances = np.ones(1)  # of each total of the nets that come up positive
    for net, count in Counter(filter(None, nets)).items():
        heads = np.arange(count + 1)
        ways = gammaln(count + 1) - gammaln(heads + 1) - gammaln(count - heads + 1)
        totals = np.zeros(net * count + 1)
        totals[::net] = np.exp(ways - count * math.log(2))
        chances = np.convolve(chances, totals)
    reaches = np.abs(2 * np.arange(len(chances)) - sum(nets)) >= observed
    return min(1.0, float(chances[reaches].sum() / chances.sum()))
