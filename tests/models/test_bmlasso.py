import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import rstyle as rs
from tests.optimality import RESPONSES, awkward_study, moments, residual, violations
from tests.simulate import study, terms


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10_000),
    shape=st.sampled_from([(120, 8), (60, 100)]),
    family=st.sampled_from(["gaussian", "binomial", "poisson", "cox"]),
    alpha=st.sampled_from([0, 1]),
)
def test_the_answer_is_a_fixed_point(seed, shape, family, alpha):
    X, data = awkward_study(seed, *shape, family)
    formula = f"{RESPONSES.get(family, 'y')} ~ {terms(shape[1])}" + " + strata(g)" * (
        family == "cox"
    )
    fit = rs.bmlasso(formula, data, family=family, alpha=alpha, weights="w", offset="off")
    beta, sigma, total = fit.coef()[X.columns].to_numpy(), fit.dispersion**0.5, data.w.sum()
    density, power = (stats.laplace, 1) if alpha else (stats.norm, 2)
    odds = density.logpdf(beta / sigma, scale=0.5) - density.logpdf(beta / sigma, scale=0.04)
    theta = fit.ptheta.to_numpy()
    assert_allclose(fit.pip, theta / (theta + (1 - theta) * np.exp(-odds)), atol=1e-4)
    assert_allclose(theta, np.clip(fit.pip.mean(), 0.01, 0.99))
    q = ((1 - fit.pip) / 0.04**power + fit.pip / 0.5**power).to_numpy()
    mean, sd = moments(X.to_numpy(), data.w.to_numpy())
    gradient = residual(family, data, fit.predict().to_numpy()) @ (X.to_numpy() - mean)
    lasso = alpha * sigma * q / total
    missed = violations(gradient, beta, lasso, lasso, (1 - alpha) * q / total)
    assert (missed[sd > 0] / sd[sd > 0]).max() < 1e-6 * sigma
    if family == "gaussian":
        penalty = sigma * q @ abs(beta) if alpha else q @ beta**2
        assert_allclose(fit.nobs * sigma**2, fit.deviance() + penalty, rtol=1e-6)


def test_it_agrees_with_bglm_on_overlapping_groups(data):
    arguments = {"family": "binomial", "group": [["x1", "x2", "x3"], ["x3", "x4", "x5"]]}
    fit = rs.bmlasso(f"case ~ {terms(6)}", data, ss=(0.1, 0.5), **arguments)
    other = rs.bglm(f"case ~ {terms(6)}", data, prior=rs.mde(s0=0.1), **arguments)
    assert_allclose(fit.coef(), other.coef(), atol=1e-5)
    assert_allclose(fit.pip, other.pip, atol=1e-4)
    assert_allclose(fit.residuals(), other.residuals(), atol=1e-4)
    assert_allclose(fit.aic(), -2 * other.loglik() + 2 * (fit.df + 1), rtol=1e-6)


def test_a_huge_effect_is_in_the_slab(data):
    fit = rs.bmlasso("I(y + 1e6 * x2) ~ x1 + x2 + x4", data, dispersion=1)
    assert fit.pip.x2 == 1
    assert_allclose(fit.coef().x2, 1e6, atol=1)


def test_folds_ignore_init(data):
    fit = rs.bmlasso(f"case ~ {terms(6)}", data, family="binomial")
    started = fit.update(init=[3] * 6)
    assert not np.allclose(started.coef(), fit.coef())
    assert started.cv(seed=1).measures.equals(fit.cv(seed=1).measures)


def test_the_automatic_grid_and_its_fit():
    data = study(80, 300)
    cv = rs.cv_bmlasso(f"y ~ {terms(300)}", data, seed=1, nfolds=4)
    X, y = data.filter(regex="^x"), data.y - data.y.mean()
    assert_allclose(cv.s0[0], min(y.std(ddof=0) / abs(y @ X).max(), 0.5 / 20))
    assert len(cv.s0) < 20
    assert cv.nzero.max() <= 40
    assert_allclose(cv.fit.update().coef(), cv.coef(), atol=1e-5)
    assert_allclose(cv.measures.mse, cv.cvm.min())


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (rs.bmlasso, {"ss": (0.5, 0.1)}, "ss"),
        (rs.bmlasso, {"ss": 0.1}, "ss"),
        (rs.bmlasso, {"dispersion": 0}, "dispersion"),
        (rs.bmlasso, {"dispersion": 2, "family": "binomial"}, "dispersion"),
        (rs.bmlasso, {"family": "multinomial"}, "family"),
        (rs.bmlasso, {"init": [1] * 5}, "init"),
        (rs.cv_bmlasso, {"s0": [0.1, 0.9]}, "s0"),
        (rs.cv_bmlasso, {"ss": (0.1, 0.9)}, "s0 and s1"),
        (rs.cv_bmlasso, {"famly": "binomial"}, "Did you mean 'family'"),
    ],
)
def test_bad_input(data, function, arguments, message):
    with pytest.raises(rs.RstyleError, match=message):
        function("case ~ x1 + x2", data, **arguments)
