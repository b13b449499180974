import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import binom

from vpt.analysis.papers.m_shape import DROP, Mixture, boundary_drop


@pytest.mark.parametrize("right, total", [(17, 20), (340, 400), (13_000, 15_000)])
def test_a_strategy_and_guessing_give_the_binomial_likelihood_interval(right, total):
    mixture = Mixture(np.array([[1, 0.5], [0, 0.5]]), np.array([right, total - right]))
    share = right / total

    def excess(p):
        return binom.logpmf(right, total, share) - binom.logpmf(right, total, p) - DROP

    ends = [2 * brentq(excess, *between) - 1 for between in ((0.5, share), (share, 1 - 1e-9))]
    assert mixture.weights[0] == pytest.approx(2 * share - 1, abs=1e-3)
    assert mixture.interval(0) == pytest.approx(ends, abs=2e-3)


@pytest.mark.parametrize("seed", range(6))
def test_intervals_match_a_search_of_the_whole_simplex(seed):
    """A strategy, guessing and a favourite answer."""
    random = np.random.default_rng(seed)
    chances = np.array([[1, 0.5, 1], [1, 0.5, 0], [0, 0.5, 1], [0, 0.5, 0]])
    counts = random.multinomial(180, chances @ random.dirichlet([0.5] * 3) / 2)
    mixture = Mixture(chances, counts)

    grid = np.array([(a, b, 300 - a - b) for a in range(301) for b in range(301 - a)]) / 300
    loglik = counts @ np.log(chances @ grid.T + 1e-12)
    drop = loglik.max() - loglik
    assert mixture.loglik == pytest.approx(loglik.max(), abs=0.02)
    lowers = grid[drop <= DROP].min(axis=0)
    for k in range(3):
        upper = grid[drop <= boundary_drop(int((np.delete(lowers, k) == 0).sum())), k].max()
        assert mixture.interval(k) == pytest.approx((lowers[k], upper), abs=0.01)


def test_either_of_two_twins_may_have_all_their_weight():
    mixture = Mixture(np.array([[1, 1, 0.5], [0, 0, 0.5]]), np.array([90, 10]))
    assert all(lower == 0 and upper > 0.8 for lower, upper in map(mixture.interval, (0, 1)))
    assert mixture.weights == pytest.approx([0.4, 0.4, 0.2], abs=1e-3)


def test_the_boundary_cutoff_is_the_95_percent_point_of_its_distribution():
    squares = (np.maximum(np.random.default_rng(0).normal(size=(200_000, 4)), 0) ** 2).sum(axis=1)
    assert 2 * boundary_drop(4) == pytest.approx(np.quantile(squares, 0.95), abs=0.08)
    assert boundary_drop(0) == boundary_drop(1) == DROP
