"""jam's posterior from its definition: dense matrices, and every model worked out from scratch."""

import itertools
import math

import numpy as np
import pandas as pd
from scipy.special import betaln, comb, logsumexp


def dosages(rng, n, p, corr=0.8):
    latent = rng.normal(size=(p, 2, n))
    for j in range(1, p):
        latent[j] = corr * latent[j - 1] + math.sqrt(1 - corr**2) * latent[j]
    counts = (latent < rng.uniform(-0.7, 0, (p, 1, 1))).sum(axis=1)
    counts[2::3] = 2 - counts[2::3]  # Real correlations have both signs.
    return pd.DataFrame(1.0 * counts.T, columns=[f"rs{j + 1}" for j in range(p)])


def marginals(X, y):
    """Regress y on each column by itself."""
    x, y, n = X - X.mean(), y - y.mean(), len(y)
    squares = (x**2).sum()
    beta = y @ x / squares
    se = np.sqrt((y @ y - beta**2 * squares) / (n - 2) / squares)
    return pd.DataFrame({"snp": X.columns, "beta": beta.array, "se": se.array, "n": n})


def study(seed=0, p=12, n=3000, panel=300, effects=(0.2, -0.15), corr=0.8):
    """Return a panel, the summary statistics of other people, and those people with their y."""
    rng = np.random.default_rng(seed)
    X = dosages(rng, n + panel, p, corr)
    causal = np.linspace(0, p - 1, len(effects) + 2).astype(int)[1:-1]
    people = X[:n]
    y = people.iloc[:, causal] @ np.array(effects) + rng.normal(size=n)
    return X[n:], marginals(people, y), people.assign(y=y)


def statistics(panel, sumstats):
    """Return one population's A, c and T, predicting any SNP that has no row."""
    rows = sumstats.set_index("snp").reindex(panel.columns)
    known = rows.beta.notna().to_numpy()
    beta, se, n = (rows[name].to_numpy()[known] for name in ("beta", "se", "n"))
    w, R, sd = np.sqrt((n - 1) / ((n - 2) * se**2 + beta**2)), panel.corr().to_numpy(), panel.std()
    starred = R[known][:, known] * np.minimum.outer(n, n) / np.sqrt(np.outer(n, n))
    H = np.linalg.solve(starred + 0.01 * np.eye(len(w)), R[known])
    H *= sd.to_numpy() * np.median(w / sd[known])
    H[:, known] = np.diag(w)
    return H.T @ starred @ H, H.T @ (w * beta), n.max() - 1


def posterior(A, c, T, N, most, *, m=np.inf, max_vif=100, weights=None, gaussian=True):
    """Return a frame of the models that are allowed, and each SNP's pip, mean and sd."""
    p, s = len(c), N / (1 + N)
    v, rows = np.ones(p) if weights is None else weights, []
    for k in range(most + 1):
        models = [list(g) for g in itertools.combinations(range(p), k)]
        log_size = np.log(comb(p, k)) + betaln(k + 1, 2 * p - k)
        log_size -= np.log(sum(v[g].prod() for g in models))
        for g in models:
            block = A[np.ix_(g, g)]
            if k and np.linalg.matrix_rank(block, hermitian=True) < k:
                continue
            inverse = np.linalg.inv(block)
            if (block.diagonal() * inverse.diagonal() > max_vif).any():
                continue
            Q = c[g] @ inverse @ c[g]
            Q = Q if m == np.inf else m * np.log1p(Q / m)
            fit = -T / 2 * np.log1p(-s * Q / T) if gaussian else s * Q / 2
            log_bf, moments = fit - k / 2 * np.log1p(N), np.zeros((3, p))
            mean, spread = s * inverse @ c[g], (T - s * Q) / (T - 2) if gaussian else 1
            moments[:, g] = np.ones(k), mean, mean**2 + s * spread * inverse.diagonal()
            rows.append((g, log_bf, log_bf + log_size + np.log(v[g]).sum(), moments))
    frame = pd.DataFrame(rows, columns=["snps", "log_bf", "score", "moments"])
    frame["prob"] = np.exp(frame.score - logsumexp(frame.score))
    pip, mean, square = np.tensordot(frame.prob, np.stack(frame.moments), 1)
    return frame, pip, mean, np.sqrt(np.maximum(square - mean**2, 0))
