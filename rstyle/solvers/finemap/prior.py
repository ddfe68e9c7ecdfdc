"""The prior over models: P(g) = P(k) prod(v_j, j in g) / e_k(v), for k SNPs with weights v.

e_k is the elementary symmetric polynomial, so weights change which SNPs are chosen, not how many.
"""

import numpy as np
from scipy import special

from rstyle.arrays import Floats


def log_size_prior(n_snps: int, most: int, a: float, b: float | None) -> Floats:
    """Return log P(k) for a beta-binomial that is cut off at `most`. b is by default `n_snps`."""
    k = np.arange(most)
    ratios = (n_snps - k) / (k + 1) * (k + a) / (n_snps - k - 1 + (n_snps if b is None else b))
    logs = np.append(0, np.log(ratios).cumsum())
    return logs - np.logaddexp.reduce(logs)


def log_symmetric(log_weights: Floats | None, n_snps: int, most: int) -> Floats:
    """Return log e_k for k up to `most`. With equal weights it counts the models of each size."""
    if log_weights is None:
        k = np.arange(most + 1)
        return -np.log(n_snps + 1) - special.betaln(n_snps - k + 1, k + 1)
    return symmetric_with_gradient(log_weights, np.empty((n_snps, 0)), most)[0]


def symmetric_with_gradient(
    log_weights: Floats, features: Floats, most: int
) -> tuple[Floats, Floats]:
    """Return log e_k, and its gradient in alpha if the log weights include `features` alpha."""
    # Largest first, and at step k in units of the k-th, so that nothing that matters can underflow.
    order = np.argsort(-log_weights)
    log_weights, features = log_weights[order], features[order]
    # Row j has e_k of the first j weights and then its gradient, divided by e_k of them all.
    prefix = np.zeros((len(order) + 1, 1 + features.shape[1]))
    prefix[:, 0] = 1
    logs, gradients = np.zeros(most + 1), np.zeros((most + 1, features.shape[1]))
    for k in range(1, most + 1):
        unit = log_weights[k - 1]
        added = np.exp(np.minimum(log_weights - unit, 0))[:, None] * prefix[:-1]
        added[:, 1:] += added[:, :1] * features
        prefix[0], prefix[1:] = 0, added.cumsum(axis=0)
        logs[k] = logs[k - 1] + unit + np.log(prefix[-1, 0])
        prefix /= prefix[-1, 0]
        gradients[k] = prefix[-1, 1:]
    return logs, gradients
