"""Estimates a graph of the predictors by the graphical lasso, with its penalty cross-validated."""

import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from rstyle._ext.glasso import GraphicalLasso
from rstyle._ext.products import product
from rstyle.arrays import Floats, Positions
from rstyle.checks import check_memory
from rstyle.parallel import Progress, on_threads

TOLERANCE = 1e-6
_FOLDS, _PATIENCE = 5, 2
_GRID = 10 ** (-np.arange(12) / 8)
_MATRICES = 20  # Three for each fold, and some to work in.
_LEAST_VARIANCE = 1e-8


@dataclass(frozen=True, slots=True)
class DataGraph:
    """A row j < k for each edge. The penalty is NaN for a graph that was given."""

    edges: Positions
    penalty: float = np.nan
    converged: bool = True


def estimate_graph(
    X: Floats, penalty: float | None, n_jobs: int | None, progress: bool | None = False
) -> DataGraph:
    """Return the non-zeros of the columns' precision matrix. A constant column has none."""
    size = X.shape[1]
    check_memory("The graphical lasso", _MATRICES * size, size, "Pass a graph as data_graph.")
    X = X - X.mean(axis=0)
    sd = np.sqrt(np.mean(X * X, axis=0))
    X /= np.where(sd > 0, sd, 1)
    correlations = _covariance(X)
    with closing(Progress(progress, None, "glasso")) as bar:
        if penalty is None:
            largest = abs(np.triu(correlations, 1)).max()
            penalty = _cross_validate(X, largest * _GRID, n_jobs, bar.advance) if largest else 0.0
        kernel = GraphicalLasso(correlations)
        converged = kernel.solve_at(penalty, TOLERANCE)
        bar.advance()
    linked = kernel.precision() != 0
    return DataGraph(np.argwhere(np.triu(linked | linked.T, 1)), penalty, converged)


def _covariance(X: Floats) -> Floats:
    covariance = product(X.T, X).T / len(X)
    np.fill_diagonal(covariance, covariance.diagonal().clip(_LEAST_VARIANCE))
    return covariance


def _cross_validate(
    X: Floats, grid: Floats, n_jobs: int | None, advance: Callable[[], None]
) -> float:
    """Go down the grid with all folds abreast, and stop soon after the best."""
    labels = np.arange(len(X)) % _FOLDS
    folds = [(GraphicalLasso(_covariance(X[labels != f])), X[labels == f]) for f in set(labels)]
    scores: list[float] = []
    one_at_a_time = threading.Lock()

    def score(penalty: float, fold: tuple[GraphicalLasso, Floats]) -> float:
        held_out = _held_out_score(penalty, *fold)
        with one_at_a_time:
            advance()
        return held_out

    for penalty in grid.tolist():
        scores.append(sum(on_threads(score, penalty, folds, n_jobs)))
        if len(scores) - 1 - np.argmax(scores) == _PATIENCE:
            break
    return float(grid[np.argmax(scores)])


def _held_out_score(penalty: float, kernel: GraphicalLasso, X: Floats) -> float:
    kernel.solve_at(penalty, TOLERANCE)
    return len(X) * kernel.log_determinant() - float(np.sum(product(X, kernel.precision()) * X))
