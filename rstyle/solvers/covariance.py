"""The covariance of a fit's coefficients, at dispersion 1, without a p by p matrix."""

from copy import copy

import numpy as np

from rstyle.arrays import Floats, Positions
from rstyle.checks import check_memory
from rstyle.solvers.coordinates import Coordinates

_PRODUCT_CELLS = 2**20


class Covariance:
    """Over `columns`, standardized coefficients have covariance diag(d) + U' diag(signs) U.

    Other coefficients have no variance. An intercept or cut-point is here that of the centred
    columns; the user's adds its entry in `anchors` times the centres times the coefficients.
    """

    def __init__(
        self, free: Positions, d: Floats, U: Floats, signs: Floats, coordinates: Coordinates
    ) -> None:
        """Take the factors over the `free` working coefficients."""
        self.columns, self.d, self.U, self.signs = coordinates.source[free], d, U, signs
        self.coordinates = coordinates
        if coordinates.prior.has_copies or coordinates.basis is not None:
            self.U, self.d = (coordinates.add_up(part, self.columns) for part in (U, d))
            self.columns = np.arange(len(self.d))
        if (basis := coordinates.basis) is not None:
            self.U[:, basis.columns] = self.U[:, basis.replaced] @ basis.matrix.T

    def with_root(self, root: Floats) -> "Covariance":
        """Return the covariance root'root instead, for a model without intercept or cut-points."""
        other = copy(self)
        other.U = root[:, self.columns] * self.coordinates.spread[self.columns]
        if len(other.U) > len(self.columns):
            other.U = np.asarray(np.linalg.qr(other.U, mode="r"))
        other.d, other.signs = np.zeros(len(self.d)), np.ones(len(other.U))
        return other

    def times(self, X: Floats) -> Floats:
        """Return X times the covariance, for a model without intercept or cut-points."""
        loadings, product = self._loadings(X), np.zeros_like(X)
        standardized = (loadings @ self.U.T * self.signs) @ self.U + loadings * self.d
        product[:, self.columns] = standardized / self.coordinates.spread[self.columns]
        return product

    def prediction_variances(self, X: Floats) -> Floats:
        """Return the variance of each row of X times the coefficients."""
        size = max(_PRODUCT_CELLS // max(len(self.columns), 1), 64)
        parts = [
            self._variances(self._loadings(X[start : start + size]))
            for start in range(0, len(X), size)
        ]
        return np.concatenate([np.empty(0), *parts])

    def matrix(self, wanted: Positions) -> Floats:
        """Return the covariance matrix of some coefficients."""
        cure = "Use tidy() for standard errors, or waldtest() for a few coefficients."
        check_memory("The covariance matrix", len(wanted), len(wanted), cure)
        if not len(self.columns):
            return np.zeros((len(wanted), len(wanted)))
        spread, anchors = self.coordinates.spread, self.coordinates.anchors()[wanted]
        place = np.full(len(spread), -1)
        place[self.columns] = np.arange(len(self.columns))
        place = place[wanted]
        factor = (place >= 0) / spread[wanted]
        U = self.U[:, place] * factor
        matrix = U.T @ (self.signs[:, None] * U)
        matrix[np.diag_indices(len(wanted))] += self.d[place] * factor**2
        if (rows := np.flatnonzero(anchors)).size:
            shift = (self.coordinates.centre / spread)[self.columns]
            across = (self.signs * (self.U @ shift)) @ U + (self.d * shift)[place] * factor
            change = np.outer(anchors[rows], across + anchors * self._variances(shift[None]) / 2)
            matrix[rows] += change
            matrix[:, rows] += change.T
        return matrix

    def _loadings(self, X: Floats) -> Floats:
        """Turn rows into combinations of standardized coefficients. An intercept's entry is 1."""
        centre = self.coordinates.centre[self.columns] if self.coordinates.prior.intercept else 0
        return (X[:, self.columns] - centre) / self.coordinates.spread[self.columns]

    def _variances(self, loadings: Floats) -> Floats:
        projected = loadings @ self.U.T
        return abs((projected * projected) @ self.signs + (loadings * loadings) @ self.d)
