"""Held-out loss of xtune, cv_glmnet and R's xtune: python -m benchmarks.prediction.

The loss is the squared error over that of the mean, or the log loss. R's xtune takes seconds for
each fit, and is left out with --no-r.
"""

import argparse

import numpy as np
import pandas as pd

import rstyle as rs
from benchmarks.harness import PeerMissing, RPeer
from benchmarks.xtune import loss, r_answer, r_call, r_setup, study, thesis_effects

TEST_ROWS = 1000


def thesis(p, count=1, zeros=0.9, shuffled=False):
    def make(rng):
        Z, effects = thesis_effects(rng, p, count, zeros)
        return (Z.sample(frac=1, random_state=rng).set_axis(Z.index) if shuffled else Z), effects

    return make


def flagged(rng):
    """Twelve effects among 2,000 features, six of them among the 30 that are flagged."""
    effects = np.zeros((1, 2000))
    effects[0, [*range(0, 30, 5), *range(100, 700, 100)]] = rng.choice([-1, 1], 12)
    return pd.DataFrame(
        {"flag": 1.0 * (np.arange(2000) < 30)}, [f"x{j + 1}" for j in range(2000)]
    ), effects


DESIGNS = {
    "Thesis, gaussian, 200 x 400": ("gaussian", 200, thesis(400)),
    "The same, meta-features shuffled": ("gaussian", 200, thesis(400, shuffled=True)),
    "The same, 10% zeros": ("gaussian", 200, thesis(400, zeros=0.1)),
    "Thesis, binary, 200 x 400": ("binomial", 200, thesis(400)),
    "Thesis, 3 classes, 200 x 400": ("multinomial", 200, thesis(400, 3)),
    "Wide, gaussian, 120 x 2,000": ("gaussian", 120, flagged),
    "Wide, binary, 120 x 2,000": ("binomial", 120, flagged),
}


def replicate(rng, family, n, make, with_r):
    Z, effects = make(rng)
    data = study(rng, n + TEST_ROWS, effects, family)
    train, test = data[:n], data[n:]
    tuned = rs.xtune("y ~ .", train, external=Z, family=family)
    plain = rs.cv_glmnet("y ~ .", train, family=family, alpha=0.5, seed=rng)
    predicted = {
        "xtune": tuned.predict(test, type="response").to_numpy(),
        "cv_glmnet": plain.predict(test, "lambda_min", "response").to_numpy(),
    }
    if with_r:
        peer = RPeer("xtune", "xtune", r_call(family), r_answer(family), 0, r_setup(Z, family, n))
        try:
            predicted["R's xtune"] = peer.time(data, 1)[1].reshape(-1, len(data)).T[n:]
        except (PeerMissing, RuntimeError):  # It stops with an error on some data sets.
            predicted["R's xtune"] = np.full_like(predicted["xtune"], np.nan)
    return {name: loss(family, test.y.to_numpy(), values) for name, values in predicted.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replicates", type=int, nargs="?", default=10)
    parser.add_argument("--no-r", action="store_true")
    parser.add_argument("--only", default="", help="run only the designs whose name has this")
    arguments = parser.parse_args()
    for number, (name, design) in enumerate(DESIGNS.items()):
        if arguments.only in name:
            streams = np.random.default_rng([2027, number]).spawn(arguments.replicates)
            losses = pd.DataFrame([replicate(rng, *design, not arguments.no_r) for rng in streams])
            losses = losses.dropna(axis=1, how="all").dropna()
            wins = losses.iloc[:, 1:].gt(losses.xtune, axis=0).sum().to_dict()
            means = losses.mean().round(3).to_dict()
            print(f"{name}: {len(losses)} replicates, {means}, xtune beats {wins}", flush=True)


if __name__ == "__main__":
    main()
