"""The covariance of a fit's coefficients, at dispersion 1, without a p by p matrix."""

from functools import cached_property

import numpy as np

from rstyle.arrays import Floats, Positions
from rstyle.checks import check_memory
from rstyle.solvers.coordinates import Coordinates

_PRODUCT_CELLS = 2**20


class Covariance:
    """Over `columns`, standardized coefficients have covariance diag(d) + U' diag(signs) U.

    Other coefficients have no variance. The intercept here is that of the centred columns.
    """

    def __init__(
        self, free: Positions, d: Floats, U: Floats, signs: Floats, coordinates: Coordinates
    ) -> None:
        """Take the factors over the `free` working coefficients."""
        self.columns, self.d, self.U, self.signs = coordinates.source[free], d, U, signs
        self.centre, self.spread = coordinates.centre, coordinates.spread
        self.intercept = coordinates.prior.intercept
        if coordinates.prior.has_copies or coordinates.basis is not None:
            self.U, self.d = (coordinates.add_up(part, self.columns) for part in (U, d))
            self.columns = np.arange(len(self.d))
        if (basis := coordinates.basis) is not None:
            self.U[:, basis.columns] = self.U[:, basis.replaced] @ basis.matrix.T

    def prediction_variances(self, X: Floats) -> Floats:
        """Return the variance of each row of X times the coefficients."""
        centre, spread = self.centre[self.columns], self.spread[self.columns]
        size = max(_PRODUCT_CELLS // max(len(self.columns), 1), 64)
        parts = [
            self._variances((X[start : start + size, self.columns] - centre) / spread)
            for start in range(0, len(X), size)
        ]
        return np.concatenate([np.empty(0), *parts])

    def matrix(self, wanted: Positions) -> Floats:
        """Return the covariance matrix of some coefficients."""
        cure = "Use tidy() for standard errors, or waldtest() for a few coefficients."
        check_memory("The covariance matrix", len(wanted), len(wanted), cure)
        if not len(self.columns):
            return np.zeros((len(wanted), len(wanted)))
        place = np.full(len(self.spread), -1)
        place[self.columns] = np.arange(len(self.columns))
        place = place[wanted]
        factor = (place >= 0) / self.spread[wanted]
        U = self.U[:, place] * factor
        matrix = U.T @ (self.signs[:, None] * U)
        matrix[np.diag_indices(len(wanted))] += self.d[place] * factor**2
        if self.intercept and 0 in wanted:
            loading, at = self._intercept_loading, int(np.argmax(wanted == 0))
            across = (self.signs * (self.U @ loading)) @ U + (self.d * loading)[place] * factor
            across[at] = self._variances(loading[None])[0]
            matrix[at] = matrix[:, at] = across
        return matrix

    @cached_property
    def _intercept_loading(self) -> Floats:
        """The combination of standardized coefficients that is the user's intercept."""
        loading = -self.centre / self.spread
        loading[0] = 1
        return loading[self.columns]

    def _variances(self, loadings: Floats) -> Floats:
        projected = loadings @ self.U.T
        return abs((projected * projected) @ self.signs + (loadings * loadings) @ self.d)
