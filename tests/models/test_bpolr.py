import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.tools.numdiff import approx_fprime, approx_hess

import rstyle as rs
from tests.plain_newton import logistic_terms, plain_newton
from tests.simulate import study, terms

FLAT = rs.Student(scale=np.inf)
LAWS = {
    "logistic": stats.logistic,
    "probit": stats.norm,
    "loglog": stats.gumbel_r,
    "cloglog": stats.gumbel_l,
    "cauchit": stats.cauchy,
}
WORDS = np.array(["none", "mild", "moderate", "severe"])


@given(
    st.integers(0, 10_000),
    st.sampled_from([(90, 6), (40, 90)]),
    st.sampled_from([rs.Student(0, 0.05), rs.mt(), rs.mde(), rs.De(0, 0.1)]),
)
def test_reaches_the_mode_of_the_plain_iteration(seed, shape, prior):
    data = study(*shape, seed)
    X = data.filter(regex="^x").to_numpy()
    X = X - X.mean(axis=0)
    likelihood, cuts = logistic_terms(X, data.grade.to_numpy())
    fit = rs.bpolr(f"grade ~ {terms(shape[1])}", data, prior=prior)
    assert_allclose(fit.coef(), plain_newton(likelihood, X, prior, cuts), atol=1e-6)


@pytest.mark.parametrize("method", LAWS)
def test_a_flat_prior_agrees_with_statsmodels(method, data):
    fit = rs.bpolr("grade ~ x1 + x3", data, method=method, prior=FLAT)
    model = OrderedModel(data.grade, data[["x1", "x3"]], distr=LAWS[method])
    peer = model.fit(method="bfgs", gtol=1e-9, maxiter=500, disp=False, warn_convergence=False)
    assert_allclose(fit.loglik(), peer.llf, rtol=1e-10)
    assert_allclose(
        fit.tidy()[["estimate", "std_error"]].T, [peer.params[:2], peer.bse[:2]], rtol=1e-4
    )
    assert_allclose(fit.fitted(), peer.predict(), atol=1e-5)


@pytest.mark.parametrize("method", LAWS)
@pytest.mark.parametrize("shape", [(100, 3), (12, 50)])
def test_the_covariance_inverts_the_log_posteriors_curvature(method, shape):
    data, prior = study(*shape, seed=3), rs.Student(0, 0.3, 3, autoscale=False)
    data = data.assign(x1=data.x1 + 2, grade=data.grade.clip(1))
    fit = rs.bpolr(f"grade ~ {terms(shape[1])}", data, method=method, prior=prior, weights="w")
    X, level = data.filter(regex="^x").to_numpy(), data.grade.to_numpy() - 1

    def log_posterior(v):
        ends = np.r_[-np.inf, v[-2:], np.inf][[level, level + 1]] - X @ v[:-2]
        likelihood = np.log(np.diff(LAWS[method].cdf(ends), axis=0)[0])
        return data.w.to_numpy() @ likelihood - 2 * np.log1p(v[:-2] ** 2 / 0.27).sum()

    mode = fit.tidy(cutpoints=True).estimate.to_numpy()
    assert_allclose(approx_fprime(mode, log_posterior, centered=True), 0, atol=1e-6)
    assert_allclose(np.linalg.inv(fit.vcov()), -approx_hess(mode, log_posterior, 1e-4), atol=1e-4)
    assert_allclose(fit.tidy(cutpoints=True).std_error ** 2, np.diag(fit.vcov()))


@pytest.mark.parametrize("method", ["logistic", "probit", "loglog", "cloglog"])
def test_an_offset_far_in_the_tails_is_undone_by_its_slope(method, data):
    size = {"logistic": 300, "probit": 20}.get(method, 4)
    fit = rs.bpolr("grade ~ x1", data, method=method, prior=FLAT)
    moved = fit.update(offset=size * data.x1)
    assert_allclose(moved.coef() + size, fit.coef())


def test_every_way_of_stating_the_order_agrees(data):
    expected = rs.bpolr("grade ~ x1", data).coef()
    words, order = data.assign(grade=WORDS[data.grade]), list(WORDS)
    fits = [
        rs.bpolr("grade ~ x1", words, levels=order),
        rs.bpolr("ordered(grade, levels = order) ~ x1", words),
        rs.bpolr("grade ~ x1", words.astype({"grade": pd.CategoricalDtype(order, ordered=True)})),
        rs.bpolr("grade ~ x1", pl.from_pandas(words).cast({"grade": pl.Enum(order)})),
        rs.bpolr("grade ~ x1", data.astype({"grade": pd.CategoricalDtype([2, 0, 3, 1])})),
        rs.bpolr("cut(grade, -1:3) ~ x1", data),
    ]
    assert_allclose([fit.coef() for fit in fits], [expected] * len(fits))
    assert f"none ({(data.grade == 0).sum()}) < mild" in str(fits[0].summary())
    with pytest.raises(rs.DataError, match="levels="):
        rs.bpolr("ordered(grade) ~ x1", words)


def test_an_empty_level_is_dropped_unless_it_has_prior_counts(data):
    options = {"weights": "grade != 1", "prior": FLAT}
    with pytest.warns(rs.DataWarning, match="'1'"):
        fit = rs.bpolr("grade ~ x1", data, **options)
    assert_frame_equal(
        fit.tidy(True), rs.bpolr("grade ~ x1", data[data.grade != 1], prior=FLAT).tidy(True)
    )
    assert_allclose(fit.measure().deviance, fit.deviance())
    assert rs.bpolr("grade ~ x1", data, prior_counts=0.25, **options).lev == list("0123")


def test_without_covariates_the_cut_points_are_quantiles(data):
    fit = rs.bpolr("grade ~ 1", data, method="probit")
    shares = data.grade.value_counts(normalize=True).sort_index().cumsum()
    assert_allclose(fit.zeta, stats.norm.ppf(shares[:-1]))
    assert abs(fit.residuals().mean()) < 1e-10


def test_aliased_and_constant_flat_columns_are_nan(data):
    fit = rs.bpolr("grade ~ x1 + one + I(2 * x1 + 5) + x2", data.assign(one=1), prior=FLAT)
    expected = rs.bpolr("grade ~ x1 + x2", data, prior=FLAT)
    assert_frame_equal(fit.tidy(True).dropna(how="all"), expected.tidy(True))


@pytest.mark.parametrize("column", ["grade", "grade == 3 & w == 1"])
def test_separation_warns_and_a_prior_cures_it(column, data):
    with pytest.warns(rs.ConvergenceWarning, match="separation"):
        fit = rs.bpolr(f"grade ~ x1 + I({column})", data, prior=FLAT)
    assert not fit.converged
    assert fit.update(prior=rs.Student(0, 2.5)).converged


def test_repeated_cv_has_columns_by_repeat_and_level(data):
    cv = rs.bpolr("grade ~ x1 + x3", data).cv(nfolds=5, ncv=2, seed=1)
    assert list(cv.predictions.columns) == [(r, level) for r in (1, 2) for level in "0123"]
    repeats = [rs.measure_polr(data.grade, cv.predictions[r]) for r in (1, 2)]
    assert_allclose(cv.measures, np.mean(repeats, axis=0))
    assert (np.ptp(pd.crosstab(data.grade, cv.foldid[1]).to_numpy(), axis=1) <= 1).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: rs.bpolr("grade ~ x1", d, levels=[0, 1, 1, 2, 3]), "repeated"),
        (lambda d: rs.bpolr("grade ~ x1", d, prior_counts=-1), "prior_counts"),
        (lambda d: rs.bpolr("grade ~ x1", d, start=[0, 1]), "start"),
        (lambda d: rs.bpolr("grade ~ x1", d).predict(type="response"), "type"),
        (lambda d: rs.bpolr("grade ~ x1", d).measure(d.assign(grade=7)), "'7'"),
        (lambda d: rs.bpolr("grade ~ x1", d).cv(foldid=d.grade == 0), "prior_counts"),
        (lambda d: rs.measure_polr(d.grade[:5], rs.bpolr("grade ~ x1", d).fitted()), "length"),
    ],
)
def test_bad_input(call, message, data):
    with pytest.raises(rs.RstyleError, match=message):
        call(data)
