"""The optimality conditions of a penalized fit, from the definitions and without the kernels."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from tests.simulate import predictors

RESPONSES = {"cox": "Surv(start, time, status)"}


def awkward_study(seed, n, p, family):
    """Return duplicated, constant, rare and badly scaled columns, and some zero weights."""
    rng = np.random.default_rng(seed)
    X = predictors(rng, n, p, rng.choice([0, 0.5, 0.95]))
    eta = (X.x1 - 0.7 * X.x2).to_numpy()
    X["x3"], X["x4"], X["x5"] = X.x1, 7.0, 1.0 * (rng.random(n) < 0.1)
    X["x2"], X["x6"] = 1e6 * X.x2 + 1e9, 1e-6 * X.x6
    extras = {"w": rng.choice([0, 0.5, 1, 3], n, p=[0.05, 0.3, 0.45, 0.2]), "off": rng.random(n)}
    extras["y"] = {
        "gaussian": 1e3 + 20 * (eta + rng.normal(size=n)),
        "binomial": rng.binomial(1, expit(eta)),
        "poisson": rng.poisson(np.exp(eta / 2)),
        "multinomial": np.searchsorted([-0.7, 0.7], eta + rng.normal(size=n)),
        "cox": 0,
    }[family]
    time = np.ceil(10 * rng.exponential(np.exp(-eta / 2)))
    extras |= {"time": time, "status": rng.binomial(1, 0.7, n), "g": rng.integers(0, 2, n)}
    extras["start"] = np.floor(time * rng.random(n)) * (seed % 2)
    return X, pd.concat([X, pd.DataFrame(extras)], axis=1)


def residual(family, data, eta, ties="breslow"):
    """Minus the derivative of D / (2 W) in eta."""
    w = data.w.to_numpy()
    if family == "cox":
        return cox_residual(data, eta, ties) / w.sum()
    if family == "multinomial":
        return w[:, None] * (pd.get_dummies(data.y).to_numpy() - softmax(eta, axis=1)) / w.sum()
    mean = {"gaussian": lambda x: x, "binomial": expit, "poisson": np.exp}[family](eta)
    return w * (data.y.to_numpy() - mean) / w.sum()


def cox_residual(data, eta, ties):
    w, start, time, g = (data[name].to_numpy() for name in ("w", "start", "time", "g"))
    is_event = (data.status.to_numpy() == 1) & (w > 0)
    total = w * is_event
    for stratum, t in set(zip(g[is_event], time[is_event], strict=True)):
        at_risk, tied = (
            (g == stratum) & (start < t) & (t <= time) & (w > 0),
            is_event & (g == stratum) & (time == t),
        )
        rho = w * np.exp(np.where(at_risk, eta - eta[at_risk].max(), -np.inf))
        for share in np.arange(tied.sum()) / tied.sum() * (ties == "efron"):
            part = rho * (1 - share * tied)
            total = total - w[tied].mean() * part / part.sum()
    return total


def moments(X, w):
    mean = np.average(X, axis=0, weights=w)
    varies = np.ptp(X[w > 0], axis=0) > 0
    return mean, np.sqrt(np.average((X - mean) ** 2, axis=0, weights=w)) * varies


def violations(gradient, beta, positive, negative, ridge, lower=-np.inf, upper=np.inf):
    """The distance from each gradient to the subdifferential of its penalty."""
    pull = gradient - ridge * beta
    highest = np.where(
        np.isclose(beta, upper, 1e-12, 0), np.inf, np.where(beta >= 0, positive, -negative)
    )
    lowest = np.where(
        np.isclose(beta, lower, 1e-12, 0), -np.inf, np.where(beta > 0, positive, -negative)
    )
    assert np.all((beta >= lower * (1 + 1e-12)) & (beta <= upper * (1 + 1e-12)))
    return np.maximum(np.maximum(pull - highest, lowest - pull), 0)
