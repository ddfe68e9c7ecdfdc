"""Networks, overlaps and hierarchies under the Cox and ordinal likelihoods."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import rstyle as rs
from tests.simulate import terms

NAMES = [f"x{j}" for j in range(1, 7)]


@pytest.fixture(
    params=[(rs.bcoxph, "Surv(time, status)"), (rs.bpolr, "grade")], ids=["cox", "polr"]
)
def fit(request):
    function, response = request.param
    return lambda right, data, **options: function(f"{response} ~ {right}", data, **options)


def test_a_network_is_at_its_fixed_point(fit, data):
    chain = pd.DataFrame(np.eye(6, k=1) + np.eye(6, k=-1), NAMES, NAMES)
    result = fit(terms(6), data, prior=rs.mde(s0=0.08), group=chain)
    neighbours = chain.div(chain.sum(axis=1), axis=0) @ result.ptheta
    assert_allclose(result.ptheta, (result.pip + 2 * neighbours) / 3, atol=1e-7)
    assert result.pip.x1 > 0.9 > result.pip.x6


def test_an_overlap_equals_a_copied_column(fit, data):
    result = fit(terms(6), data, prior=rs.mt(), group=[NAMES[:3], NAMES[2:]])
    groups = [NAMES[:3], ["copy", *NAMES[3:]]]
    copied = fit(f"{terms(6)} + copy", data.assign(copy=data.x3), prior=rs.mt(), group=groups)
    both = ["x3", "copy"]
    assert_allclose(result.coef().x3, copied.coef()[both].sum())
    assert_allclose(result.tidy().std_error.x3 ** 2, copied.vcov().loc[both, both].sum().sum())
    assert_allclose(result.pip.x3, 1 - (1 - copied.pip[both]).prod())


@pytest.mark.parametrize(("kind", "combine"), [("strong", np.prod), ("weak", np.mean)])
def test_a_hierarchy_is_at_its_fixed_point(kind, combine, fit, data):
    result = fit("(x1 + x3 + x5)^2", data, prior=rs.mde(s0=0.08), eff_hierarchy=kind)
    pip = result.pip
    omega = np.array([combine(pip[name.split(":")]) if ":" in name else 1 for name in pip.index])
    shared = optimize.brentq(
        lambda t: pip.sum() / t - np.sum((1 - pip) * omega / (1 - omega * t)), 0.01, 0.99
    )
    assert_allclose(result.ptheta, omega * shared, atol=1e-7)
