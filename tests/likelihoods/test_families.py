import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import rstyle as rs
from rstyle.likelihoods.families import as_family

FLAT = rs.Student(scale=np.inf)
F, L = sm.families, sm.families.links
PAIRS = [
    *(("cost", F.Gaussian, link) for link in (L.Identity, L.Log, L.InversePower)),
    *(("case", F.Binomial, link) for link in (L.Logit, L.Probit, L.CLogLog, L.Cauchy)),
    ("rare", F.Binomial, L.Log),
    *(("many", F.Poisson, link) for link in (L.Log, L.Identity, L.Sqrt)),
    *(("cost", F.Gamma, link) for link in (L.InversePower, L.Log, L.Identity)),
    *(
        ("cost", F.InverseGaussian, k)
        for k in (L.InverseSquared, L.InversePower, L.Log, L.Identity)
    ),
    *(("many", F.NegativeBinomial, link) for link in (L.Log, L.Sqrt, L.Identity)),
]


@pytest.mark.filterwarnings("ignore:.*(domain|alpha)")
@pytest.mark.parametrize(("response", "kind", "link"), PAIRS)
def test_a_flat_prior_agrees_with_statsmodels(response, kind, link, data):
    data = data.assign(many=data["count"] + 5, rare=data.w == 3, shift=data.x4 / 1000)
    family = kind(link(), check_link=False)
    fit = rs.bglm(
        f"{response} ~ x1 + x2", data, family=family, prior=FLAT, weights="w", offset="shift"
    )
    X = sm.add_constant(data[["x1", "x2"]])
    model = sm.GLM(data[response] * 1.0, X, family, var_weights=data.w, offset=data["shift"])
    peer = model.fit(tol=1e-14, tol_criterion="params", maxiter=500)
    assert_allclose(fit.coef(), peer.params, rtol=1e-6, atol=1e-9)
    assert_allclose(fit.tidy().std_error, peer.bse, rtol=1e-6)
    assert_allclose(fit.deviance(), peer.deviance, rtol=1e-9)
    assert_allclose(fit.residuals("pearson"), peer.resid_pearson, rtol=1e-5, atol=1e-7)
    null = sm.GLM(model.endog, X.const, family, var_weights=data.w, offset=data["shift"])
    assert_allclose(fit.null_deviance, null.fit(tol=1e-12).deviance, rtol=1e-8)


def test_links_keep_their_tails():
    eta = np.linspace(-600, 600, 20_001)
    assert_allclose(rs.poisson().means(eta)[0], np.exp(eta), rtol=1e-15)
    assert_allclose(rs.binomial().means(eta)[0], special.expit(eta), rtol=1e-15)
    deviance = rs.binomial("probit").misfits(np.zeros(1), np.array([30.0]), np.nan)[2]
    assert_allclose(deviance, -2 * special.log_ndtr(-30), rtol=1e-12)


@pytest.mark.parametrize("multiple", [1, 40, 0.37])
def test_theta_maximizes_the_likelihood_for_small_large_and_fractional_counts(multiple, data):
    y = data["count"] * multiple + (data.w == 3) * 9
    fit = rs.bglm("counts ~ x1", data.assign(counts=y), family="NegBin", weights="w")
    mu = fit.fitted()

    def score(theta):
        gain = special.digamma(y + theta) - special.digamma(theta)
        return data.w @ (gain - np.log1p(mu / theta) + (mu - y) / (mu + theta))

    assert_allclose(fit.theta, optimize.brentq(score, 0.01, 1000, xtol=1e-13), rtol=1e-8)
    information = (score(fit.theta - 1e-5) - score(fit.theta + 1e-5)) / 2e-5
    assert_allclose(fit.se_theta, information**-0.5, rtol=1e-5)


def test_theta_is_capped_for_underdispersed_counts(data):
    with pytest.warns(rs.ConvergenceWarning, match="theta"):
        fit = rs.bglm("w ~ x1", data, family="NegBin")
    assert fit.theta == 1e6
    assert fit.converged


def test_loglik_counts_weights_and_trials(data):
    fit = rs.bglm("cbind(count, w) ~ x1", data, family="binomial", weights="w")
    each = stats.binom.logpmf(data["count"], data["count"] + data.w, fit.fitted())
    assert_allclose(fit.loglik(), data.w @ each)


def test_reads_names_functions_and_statsmodels_classes():
    assert as_family("inverse.gaussian") == as_family(rs.inverse_gaussian) == rs.inverse_gaussian()
    assert as_family(F.Poisson) == rs.poisson()
    assert as_family(F.NegativeBinomial(alpha=0.25)) == rs.NegBin(4)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rs.poisson("logit"), "logit"),
        (lambda: rs.NegBin(-1), "theta"),
        (lambda: as_family(F.Tweedie()), "Tweedie"),
        (lambda: as_family(F.Binomial(L.LogLog())), "LogLog"),
    ],
)
def test_refuses_by_name(make, message):
    with pytest.raises(rs.ArgumentError, match=message):
        make()
