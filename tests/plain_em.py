"""The EM-IWLS iteration in plain numpy, on statsmodels' families, with no shortcuts.

Posteriors can have several modes, and a fit must reach the one that this iteration reaches.
"""

import numpy as np
from scipy import special, stats

import rstyle as rs


def autoscale_divisors(X):
    distinct = [len(np.unique(column)) for column in X.T]
    return np.select(
        [np.equal(distinct, 1), np.equal(distinct, 2)], [1, np.ptp(X, 0)], X.std(0, ddof=1)
    )


def lasso(H, pull, slope, beta):
    beta, gradient = beta.copy(), pull - H @ beta
    for _ in range(20000):
        largest = 0
        for j in np.flatnonzero((beta != 0) | (abs(gradient) > slope)):
            u = gradient[j] + H[j, j] * beta[j]
            change = np.sign(u) * max(abs(u) - slope[j], 0) / H[j, j] - beta[j]
            beta[j] += change
            gradient -= change * H[j]
            largest = max(largest, abs(change))
        if largest < 1e-11:
            break
    return beta


def e_step(prior, u, divisors, theta):
    """Return each scale, the sd of the normal prior that stands in, and the new theta."""
    laplace = isinstance(prior, rs.De | rs.mde)
    if prior.is_mixture:
        density = stats.laplace.logpdf if laplace else lambda z: stats.t.logpdf(z, prior.df)
        slab, spike = (density(u / s) - np.log(s) for s in (prior.s1, prior.s0))
        pip = special.expit(special.logit(theta) + slab - spike)
        scale, theta = 1 / ((1 - pip) / prior.s0 + pip / prior.s1), np.clip(pip.mean(), 0.01, 0.99)
    else:
        scale = prior.scale / divisors
    variance = abs(u) * scale if laplace else (u**2 + prior.df * scale**2) / (1 + prior.df)
    return scale, np.sqrt(variance), theta


def plain_em(X, y, family, prior, has_dispersion, passes=5000):
    """Return the coefficients, or None if they do not settle. Column 0 of X is the intercept."""
    mixture, laplace = isinstance(prior, rs.mde | rs.mt), isinstance(prior, rs.De | rs.mde)
    divisors = autoscale_divisors(X[:, 1:])
    tau = np.full(len(divisors), prior.s1) if mixture else 0.5 / divisors
    name = type(family).__name__
    mu = (y + 0.5) / 2 if name == "Binomial" else y + 0.1 * (name == "Poisson")
    eta, beta, phi, theta, exact = family.link(mu), np.zeros(X.shape[1]), 1.0, 0.5, False
    for count in range(passes):
        u, before = beta[1:] / np.sqrt(phi), (beta, phi, theta)
        if count:
            scale, tau, theta = e_step(prior, u, divisors, theta)
        slope = family.link.inverse_deriv(eta)
        w, z = slope**2 / family.variance(mu), eta + (y - mu) / slope
        H, pull = X.T @ (w[:, None] * X), X.T @ (w * z)
        if exact:
            rates = np.append(0, np.sqrt(phi) / scale)
            beta = lasso(H, pull, rates, beta)
            penalty = rates @ abs(beta)
        else:
            sd = np.append(1, tau)
            ridge = np.diag(np.append(0, np.ones(len(tau))))
            scaled = np.linalg.solve(H * np.outer(sd, sd) + ridge, sd * pull)
            beta, penalty = sd * scaled, scaled[1:] @ scaled[1:]
        eta = X @ beta
        mu = family.link.inverse(eta)
        if has_dispersion:
            phi = (w @ (z - eta) ** 2 + penalty) / (len(y) - 1)
        centre = w @ X / w.sum()
        moves = abs(beta - before[0]) * np.sqrt(w @ (X - centre) ** 2 / phi)
        moves[0] = abs(centre @ (beta - before[0])) * np.sqrt(w.sum() / phi)
        delta = max(moves.max(), abs(np.log(phi / before[1])), abs(theta - before[2]))
        if delta < 1e-9 and exact == laplace:
            return beta
        exact = laplace and (exact or delta < 0.01)
    return None
