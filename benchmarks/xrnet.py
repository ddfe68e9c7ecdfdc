"""xrnet and tune_xrnet, beside R's xrnet, on its default grid of 20 by 20 penalties."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

import rstyle as rs
from benchmarks.harness import Case, RPeer, predictors


@cache
def external(p, q):
    """Meta-feature k marks the features whose number has a remainder under 2 modulo k + 9."""
    marks = np.arange(1, p + 1)[:, None] % (np.arange(1, q + 1) + 9) < 2
    return pd.DataFrame(1.0 * marks, [f"x{j + 1}" for j in range(p)]).add_prefix("z")


def informed_data(n, p, family):
    def make(rng):
        frame, eta = predictors(rng, n, p)
        eta += frame.to_numpy() @ external(p, 1).z0.to_numpy() * np.sqrt(2 / p)
        noisy = eta + rng.normal(size=n) if family == "gaussian" else rng.binomial(1, expit(eta))
        return frame.assign(y=noisy)

    return make


def methylation(rng):
    """The simulation of epigenetic age in vignettes/external.py."""
    X = np.hstack([rng.beta(2.5, 30, (670, 2500)), rng.beta(30, 2.5, (670, 2500))])
    y = 10 + X[:, :40] @ np.repeat([10, 20], 20) + rng.normal(size=670)
    return pd.DataFrame(X, columns=external(5000, 1).index).assign(y=y)


def case(tuned, kind, n, p, q, target, family="gaussian", blocks=False):
    Z, z, data = external(p, q), f"outer(1:{p}, 1:{q} + 9, '%%') < 2", informed_data(n, p, family)
    if blocks:
        Z = pd.DataFrame(1.0 * (np.arange(p)[:, None] // 20 == [0, 1]), Z.index)
        z, data = f"outer((1:{p} - 1) %/% 20, 0:1, '==')", methylation
    arguments = {"external": Z, "family": family}
    arguments["penalty_main"] = getattr(rs, f"define_{kind}")()
    setup = (
        "x <- as.matrix(d[grep('^x', names(d))]); folds <- (seq_len(nrow(d)) - 1) %% 5 + 1; "
        f"z <- 1 * ({z})"
    )
    call = f"xrnet(x, d$y, z, family = '{family}', penalty_main = define_{kind}()"
    if tuned:
        call, expected = f"tune_{call}, foldid = folds)", "fit$opt_loss"

        def run(d):
            fit = rs.tune_xrnet("y ~ .", d, foldid=np.arange(n) % 5, **arguments)
            return fit.opt_loss, fit.measures
    else:
        call, expected = f"{call})", "fit$betas[, 10, 10]"

        def run(d):
            fit = rs.xrnet("y ~ .", d, **arguments)
            return fit.tidy(fit.penalty[9], fit.penalty_ext[9]).estimate[1:], fit

    name = f"{'tune_' * tuned}xrnet {family} {kind}, {n} x {p:,}, {q} meta-features"
    peers = [RPeer("xrnet", "xrnet", call, expected, target, setup)]
    return Case(name + ", methylation" * blocks, data, run, lambda result: result[0], 0.01, peers)


CASES = [
    case(True, "lasso", 200, 50, 5, 30),
    case(False, "lasso", 670, 5000, 2, 4, blocks=True),
    case(False, "lasso", 670, 5000, 2, 4),
    case(True, "ridge", 300, 2000, 20, 70),
    case(False, "ridge", 300, 2000, 20, 15, "binomial"),
]
