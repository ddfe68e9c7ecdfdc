"""bhrm's posterior straight from its definition, one model at a time, for a few terms."""

from itertools import combinations, product

import numpy as np
from scipy import linalg, special, stats


def log_prior(terms, included, is_open):
    """`terms` are sets of variables."""
    eligible = [
        all(i for other, i in zip(terms, included, strict=True) if other < t) for t in terms
    ]
    if np.any(included & ~np.array(eligible)):
        return -np.inf
    is_main = np.array([len(term) == 1 for term in terms])
    mains, others = is_open & is_main, is_open & ~is_main
    P, m = mains.sum(), included[mains].sum()
    Q, e, chosen = others.sum(), np.sum(others & eligible), included[others].sum()
    first = special.betaln(1 + m, 2 * P - m) if P else 0
    return first + (special.betaln(1 + chosen, Q + e - chosen) if Q else 0)


def models(terms, term_of_column, selection):
    """Yield each model's log prior, and which columns it holds."""
    is_open = np.array([selection is True or bool(selection and len(t) > 1) for t in terms])
    for choice in product(*[(False, True) if free else (True,) for free in is_open]):
        if (prior := log_prior(terms, np.array(choice), is_open)) > -np.inf:
            yield prior, np.array(choice)[term_of_column]


def prior_covariance(Z, X, weights, g, n, E):
    residuals = X - Z @ np.linalg.solve(Z.T * weights @ Z, Z.T * weights @ X)
    G = residuals.T * weights @ residuals
    V = g * np.linalg.inv(G)
    if E is not None and E.any():
        basis = linalg.orth(E)
        V += n * basis @ np.linalg.inv(basis.T @ G @ basis) @ basis.T
    return V


def average(logs, means, covariances, held):
    probability = special.softmax(logs)
    mean = probability @ means
    spread = np.array(means) - mean
    covariance = np.tensordot(probability, covariances, 1) + spread.T * probability @ spread
    return mean, covariance, probability @ held, np.sort(probability)[::-1]


def placed(q, held, mean, covariance):
    keep = np.append(np.ones(q, bool), held)
    full_mean, full = np.zeros(len(keep)), np.zeros((len(keep),) * 2)
    full_mean[keep], full[np.ix_(keep, keep)] = mean, covariance
    return full_mean, full


def gaussian(Z, X, y, weights, space, g, E=None):
    """Return the mean, covariance, pip and model probabilities, by ridge regression on [Z, X]."""
    (n, q), rows = Z.shape, []
    for prior, held in space:
        if held.sum() > n - q - 1:
            continue
        V = prior_covariance(Z, X[:, held], weights, g, n, None if E is None else E[held])
        D = np.hstack([Z, X[:, held]])
        penalty = linalg.block_diag(np.zeros((q, q)), np.linalg.inv(V))
        precision = D.T * weights @ D + penalty
        mean = np.linalg.solve(precision, D.T * weights @ y)
        S = weights @ (y - D @ mean) ** 2 + mean @ penalty @ mean
        size = np.linalg.slogdet(V)[1] + np.linalg.slogdet(precision)[1]
        moments = placed(q, held, mean, np.linalg.inv(precision) * S / (n - q - 2))
        rows.append((prior - size / 2 - (n - q) / 2 * np.log(S), *moments, held))
    return average(*zip(*rows, strict=True))


def _mode(D, y, counts, offset, penalty):
    coef = np.zeros(D.shape[1])
    for _ in range(30):
        risk = special.expit(offset + D @ coef)
        curvature = D.T * (counts * risk * (1 - risk)) @ D + penalty
        coef += np.linalg.solve(curvature, D.T @ (counts * (y - risk)) - penalty @ coef)
    return coef, curvature, risk


def binomial(Z, X, y, counts, offset, space, g, E=None, size=10_000):
    """The same for a logistic model, by importance sampling from a t about each model's mode."""
    q, rows = Z.shape[1], []
    risk = _mode(Z, y, counts, offset, np.zeros((q, q)))[2]
    for prior, held in space:
        features = None if E is None else E[held]
        V = prior_covariance(Z, X[:, held], counts * risk * (1 - risk), g, counts.sum(), features)
        D = np.hstack([Z, X[:, held]])
        penalty = linalg.block_diag(np.zeros((q, q)), np.linalg.inv(V))
        mode, curvature, _ = _mode(D, y, counts, offset, penalty)
        proposal = stats.multivariate_t(mode, np.linalg.inv(curvature), df=10, seed=1)
        coef = proposal.rvs(size).reshape(size, -1)
        eta = offset + coef @ D.T
        logs = (y * eta - np.logaddexp(0, eta)) @ counts - np.sum(coef @ penalty * coef, 1) / 2
        logs -= np.linalg.slogdet(2 * np.pi * V)[1] / 2 + proposal.logpdf(coef)
        share = special.softmax(logs)
        moments = placed(q, held, share @ coef, np.cov(coef.T, aweights=share))
        rows.append((prior + special.logsumexp(logs), *moments, held))
    return average(*zip(*rows, strict=True))


def all_products(names, order):
    return [set(term) for size in range(1, order + 1) for term in combinations(names, size)]
