"""Seeded data for the tests."""

import numpy as np
import pandas as pd
from scipy.special import expit


def predictors(rng, n, p, correlation=0.5):
    X = rng.normal(size=(n, p))
    for j in range(1, p):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    return pd.DataFrame(X, columns=[f"x{j + 1}" for j in range(p)])


def study(n=150, p=6, seed=0):
    """Return predictors, a factor, weights, and a response of each kind."""
    rng = np.random.default_rng(seed)
    frame = predictors(rng, n, p)
    eta = 0.8 * frame.x1 - 0.6 * frame.x3
    frame = frame.assign(
        site=rng.choice(["north", "south", "west"], n),
        w=rng.integers(1, 4, n),
        y=eta + rng.normal(size=n),
        case=rng.binomial(1, expit(eta)),
        count=rng.negative_binomial(2, 2 / (2 + np.exp(1 + eta / 2))),
        cost=rng.gamma(8, np.exp(1 + eta / 6) / 8),
    )
    event, censoring = rng.exponential(np.exp(-eta)), rng.exponential(2, n)
    time = np.ceil(30 * np.minimum(event, censoring))
    frame = frame.assign(
        start=np.floor(time * rng.random(n) * rng.integers(0, 2, n)),
        time=time,
        status=1 * (event < censoring),
        grade=np.searchsorted([-1.2, 0, 1.2], eta + rng.logistic(size=n)),
    )
    return frame.set_axis([f"id{i}" for i in range(n)])


def terms(p):
    return " + ".join(f"x{j + 1}" for j in range(p))
