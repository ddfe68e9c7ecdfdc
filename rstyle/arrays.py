"""Names for the array types that pass between layers, and the rows that a solver is handed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rstyle._ext.blocks import take_rows
from rstyle._ext.columns import linear_predictor, weighted_moments

Floats = NDArray[np.float64]
Positions = NDArray[np.intp]
Mask = NDArray[np.bool_]


def any_in_row(marks: Mask) -> Mask:
    """Say which rows of a matrix have a mark. A vector is returned as it is."""
    return np.asarray(marks.any(axis=1)) if marks.ndim == 2 else marks


def column_moments(X: Floats) -> Floats:
    """Return two rows: each column's mean, and its sd with divisor n, which is 0 for a constant."""
    return weighted_moments(np.asfortranarray(X), np.full(len(X), 1 / len(X)))


@dataclass(frozen=True, slots=True)
class Sample:
    """The rows of a regression, without labels. X, and y if it is a matrix, are column-major."""

    X: Floats
    y: Floats
    weights: Floats
    offset: Floats

    def take(self, rows: Positions) -> "Sample":
        """Return the given rows."""
        y = self.y[rows] if self.y.ndim == 1 else take_rows(self.y, rows)
        return Sample(take_rows(self.X, rows), y, self.weights.take(rows), self.offset.take(rows))

    def eta(self, coef: Floats) -> Floats:
        """Return the linear predictor. NaN counts as 0, and any cut-points are ignored."""
        return linear_predictor(self.X, coef, self.offset)

    def with_positive_weight(self) -> "Sample":
        """Return the rows that take part in fitting."""
        if np.count_nonzero(self.weights) == len(self.weights):
            return self
        return self.take(np.flatnonzero(self.weights))


@dataclass(frozen=True)
class Fold:
    """All rows of a sample, and which of them one fit may see."""

    sample: Sample
    training: Positions
    held_out: Positions

    @cached_property
    def held(self) -> Sample:
        """The held-out rows."""
        return self.sample.take(self.held_out)

    def held_eta(self, coef: Floats) -> Floats:
        """Return their linear predictor. Sparse coefficients read only their own columns."""
        sample, used = self.sample, np.flatnonzero(coef[: self.sample.X.shape[1]])
        if 2 * len(used) > sample.X.shape[1]:
            return self.held.eta(coef)
        X = sample.X.T[np.ix_(used, self.held_out)].T
        return linear_predictor(X, coef[used], sample.offset[self.held_out])

    def training_weights(self) -> Floats:
        """Return the weights of all rows, with 0 for the held-out ones."""
        weights = self.sample.weights.copy()
        weights[self.held_out] = 0
        return weights
