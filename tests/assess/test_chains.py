"""Chain diagnostics against ArviZ."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from rstyle.assess.chains import Draws


def chains(seed, n_chains, length, correlation):
    """Autoregressions: plain, with a point mass, rounded, shifted by chain, and scaled by chain."""
    noise = np.random.default_rng(seed).normal(size=(n_chains, length))
    x, number = lfilter([1], [1, -correlation], noise), np.arange(n_chains)[:, None]
    return np.stack([x, x.clip(min=np.median(x)), (2 * x).round(), x + number, x * 3**number], -1)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(2, 5), st.integers(4, 400), st.floats(-0.9, 0.999))
def test_rhat_and_ess_are_those_of_arviz(seed, n_chains, length, correlation):
    arviz = pytest.importorskip("arviz")
    values = chains(seed, n_chains, length, correlation)
    rhat, ess = Draws(values).mixing
    for j in range(values.shape[2]):
        assert ess[j] == pytest.approx(arviz.ess(values[..., j]), rel=1e-9)
        assert rhat[j] == pytest.approx(arviz.rhat(values[..., j]), rel=1e-9)


def test_constant_and_stuck_chains():
    values = np.zeros((2, 10, 2))
    values[1, :, 1] = 1
    (constant, stuck), ess = Draws(values).mixing
    assert (constant, ess[0]) == (1, 20)
    assert stuck > 100


def test_quantiles_are_numpys_in_every_block():
    draws = Draws(np.random.default_rng(1).normal(size=(3, 501, 200)))
    levels = [0, 0.025, 0.5, 1]
    np.testing.assert_allclose(draws.quantiles(levels), np.quantile(draws.stacked, levels, axis=0))
    np.testing.assert_array_equal(draws.mixing[:, -1:], Draws(draws.values[..., -1:]).mixing)


def test_problems_name_the_worst_first():
    draws = Draws(chains(1, 4, 500, 0.0))
    names = ["plain", "mass", "round", "shift", "scale"]
    (problem,) = draws.problems(names, 1.05)
    assert "'plain'" not in problem
    assert "for 'scale', 'shift'" in problem or "for 'shift', 'scale'" in problem
    assert "effective draws of 'shift'" in draws.problems(names, 1.05, 400)[1]
    assert not Draws(draws.values, independent=True).problems(names, 1.05, 400)
