"""Times one adelie path for harness.py, and saves its objective. Arguments: folder, method."""

import sys
import time
from pathlib import Path

import adelie
import numpy as np

folder, method = Path(sys.argv[1]), sys.argv[2]
X, y, lambdas = (np.load(folder / "input.npz")[name] for name in ("X", "y", "lambdas"))
X, options = (
    np.asfortranarray(X),
    {"lmda_path": lambdas, "early_exit": False, "progress_bar": False},
)
if method == "cox":
    glm = adelie.glm.cox(np.zeros(len(y)), *np.ascontiguousarray(y.T), tie_method="breslow")
else:
    glm = adelie.glm.binomial(y) if method == "binomial" else adelie.glm.gaussian(y)


def solve(threads):
    if method == "gram":
        gram = np.asfortranarray(X.T @ X / len(y))
        return adelie.gaussian_cov(gram, X.T @ y / len(y), n_threads=threads, **options)
    return adelie.grpnet(X, glm, intercept=method != "cox", n_threads=threads, **options)


times = []
for threads in (1, 2, 1, 2, 1):
    start = time.perf_counter()
    state = solve(threads)
    times.append(time.perf_counter() - start)

betas = state.betas.toarray()
etas = betas @ X.T + (y.mean() if method == "gram" else state.intercepts[:, None])
losses = np.array([glm.loss(eta) for eta in etas]) - glm.loss_full()
np.save(folder / "result.npy", [min(times), *(losses + lambdas[: len(betas)] * abs(betas).sum(1))])
