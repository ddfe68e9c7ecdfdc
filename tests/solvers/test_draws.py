"""Polya-Gamma draws against their moments and their distribution function."""

import numpy as np
import pytest
from scipy import special, stats

from rstyle._ext.draws import polya_gamma

SIZE = 200_000


def draw(tilt, count=1, size=SIZE, seed=1):
    out = np.empty(size)
    counts, tilts = np.full(size, count, dtype=np.intp), np.full(size, tilt, dtype=float)
    polya_gamma(np.random.default_rng(seed), counts, tilts, out)
    return out


def moments(z):
    if z < 1e-3:
        return 1 / 4, 1 / 24
    t = np.tanh(z / 2)
    return t / (2 * z), (2 * t - z * (1 - t**2)) / (4 * z**3)


# The proposal changes at 3.125, and loses its right piece at 80.
@pytest.mark.parametrize("tilt", [0, 1e-8, 0.5, -2, 3.12, 3.13, 6, 20, 79, 81, 180, -1000])
@pytest.mark.parametrize("count", [1, 3])
def test_mean_and_variance(tilt, count):
    x = draw(tilt, count)
    mean, variance = count * np.array(moments(abs(tilt)))
    for values, expected in [(x, mean), ((x - mean) ** 2, variance)]:
        assert abs(values.mean() - expected) < 4 * values.std() / SIZE**0.5


@pytest.mark.parametrize("tilt", [0, 1, 3, 3.2, 10])
def test_whole_distribution(tilt):
    def cdf(x):
        """An alternating sum of inverse Gaussian distribution functions."""
        n, z, root = np.arange(12)[:, None], tilt / 2, np.sqrt(4 * x)
        a = 2 * n + 1
        below, above = special.ndtr(z * root - a / root), special.ndtr(-z * root - a / root)
        terms = np.exp(-a * z) * below + np.exp(a * z) * above
        return 2 * np.cosh(z) * np.sum((-1) ** n * terms, axis=0)

    assert stats.kstest(draw(tilt), cdf).pvalue > 0.001


def test_edge_cases_end():
    assert draw(1, count=0, size=1) == 0
    assert np.isnan([draw(np.nan, size=1), draw(np.inf, size=1)]).all()
    assert draw(1e300, size=1) == pytest.approx(5e-301, abs=0)
