"""xtune, beside R's xtune, on the simulation of Jingxuan He's dissertation.

The two choose their penalties differently, so they are compared by their fitted values.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

import rstyle as rs
from benchmarks.harness import Case, RPeer, predictors

R_FAMILIES = {"gaussian": "linear", "binomial": "binary", "multinomial": "multiclass"}


def thesis_effects(rng, p, count=1, zeros=0.9, continuous=False):
    """Return five meta-features, and Laplace effects whose scale follows them."""
    Z = rng.normal(size=(p, 5)) * 0.3 if continuous else 1.0 * (rng.random((p, 5)) < 0.1)
    effects = rng.laplace(size=(count, p)) * np.exp(Z @ [-2, -1, 0, 1, 2]) * (rng.random(p) > zeros)
    return pd.DataFrame(Z, [f"x{j + 1}" for j in range(p)]).add_prefix("z"), effects


def study(rng, n, effects, family):
    X = predictors(rng, n, effects.shape[1])[0]
    eta = effects @ X.to_numpy().T
    if family == "gaussian":
        return X.assign(y=eta[0] + rng.normal(scale=eta.std() / 2, size=n))
    if family == "binomial":
        return X.assign(y=rng.binomial(1, expit(eta[0])))
    return X.assign(y=rng.multinomial(1, softmax(eta, axis=0).T).argmax(axis=1))


def r_setup(Z, family):
    """R code that builds the inputs."""
    values = ", ".join(f"{value:.3g}" for value in Z.to_numpy().T.ravel())
    y = "factor(d$y)" if family == "multinomial" else "d$y"
    return f"x <- as.matrix(d[grep('^x', names(d))]); y <- {y}; z <- matrix(c({values}), ncol(x))"


def r_call(family, rows="TRUE"):
    return f"xtune(x[{rows}, ], y[{rows}], z, family = '{R_FAMILIES[family]}', message = FALSE)"


def r_answer(family):
    """R code for every row's mean, or for its probability of each class."""
    return "as.matrix(predict_xtune(fit, x))" + "[, 2]" * (family == "binomial")


def lack_of_correlation(answer, expected):
    return 1 - np.corrcoef(answer, expected)[0, 1]


def case(family, n, p, target, continuous=False):
    count = 3 if family == "multinomial" else 1
    Z, effects = thesis_effects(np.random.default_rng(p), p, count, continuous=continuous)

    def run(d):
        fit = rs.xtune("y ~ .", d, external=Z, family=family)
        return fit, fit.tidy()

    peer = RPeer("xtune", "xtune", r_call(family), r_answer(family), target, r_setup(Z, family))
    name = f"xtune {family}{', continuous meta-features' * continuous}, {n} x {p:,}"
    return Case(
        name,
        lambda rng: study(rng, n, effects, family),
        run,
        lambda result: result[0].fitted().to_numpy().T,
        0.15,
        [peer],
        lack_of_correlation,
    )


CASES = [
    case("gaussian", 100, 300, 400),
    case("gaussian", 200, 1000, 100, continuous=True),
    case("binomial", 300, 5000, 100),
    case("multinomial", 400, 800, 15),
]
