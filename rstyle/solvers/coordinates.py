"""The working coordinates of a fit: centred, scaled, and with flat columns first."""

import numpy as np

from rstyle._ext.columns import Columns, describe_columns
from rstyle.arrays import Floats, Positions
from rstyle.priors.resolve import ColumnPrior
from rstyle.solvers.collinear import FlatBasis, find_basis

_FAR_FROM_ZERO = 1e4  # Past this ratio of mean to sd, correcting for the mean loses too much.


class Coordinates:
    """Working coefficient j belongs to column source[j], and is its coefficient times `spread`.

    The first `n_flat` are flat. `factor` is 1 / spread, or 0 for a column that does not vary, and
    `autoscaled` turns a prior's scale into working units. A `basis` replaces the flat slopes.
    """

    def __init__(self, X: Floats, prior: ColumnPrior, orthogonalize: bool = False) -> None:
        scaling, self._distance = describe_columns(X, prior.intercept)
        self.centre, self.spread, self.factor, self.autoscaled = scaling
        self.prior = prior
        self.basis: FlatBasis | None = None
        flat = prior.flat
        if orthogonalize:
            self.basis = find_basis(X, prior, self.centre, self.spread, self.factor)
            flat = np.concatenate([flat[: prior.intercept], self.basis.replaced])
        self.n_flat = len(flat)
        self.source = np.concatenate([flat, prior.penalized])

    def columns(self, X: Floats) -> Columns:
        """Return the working columns. X is copied only if it is awkward as it stands."""
        centre, factor = self.centre, self.factor
        if self.basis is not None or self._distance > _FAR_FROM_ZERO:
            X, centre = np.asfortranarray(X - centre), np.zeros(len(centre))
        if (basis := self.basis) is not None:
            X[:, basis.replaced] = X[:, basis.columns] @ (
                factor[basis.columns, None] * basis.matrix
            )
            factor = factor.copy()
            factor[basis.replaced] = 1
        return Columns(X, self.source, centre, factor)

    def add_up(self, working: Floats, source: Positions) -> Floats:
        """Sum the last axis, whose entries belong to the columns `source`, by column."""
        total = np.zeros((*working.shape[:-1], len(self.spread)))
        np.add.at(total.T, source, working.T)
        return total

    def working(self, coef: Floats) -> Floats:
        """Map the user's coefficients to working ones."""
        standardized = coef * self.spread
        standardized[0] += np.delete(coef * self.centre, self.prior.fixed).sum()
        if (basis := self.basis) is not None and basis.matrix.size:
            standardized[basis.replaced] = np.linalg.lstsq(
                basis.matrix, standardized[basis.columns]
            )[0]
        return standardized[self.source] / np.bincount(self.source)[self.source]

    def readout_centre(self) -> Floats:
        """Return the centres that the intercept takes back, apart from those in `undo_basis`."""
        if self.basis is None:
            return self.centre
        centre = self.centre.copy()
        centre[self.basis.replaced] = 0
        return centre

    def undo_basis(self, coef: Floats) -> None:
        """Correct, in place, coefficients that were read out as if there were no basis."""
        assert self.basis is not None
        columns, replaced = self.basis.columns, self.basis.replaced
        working = coef[replaced] * self.spread[replaced]
        coef[columns] = self.basis.matrix @ working / self.spread[columns]
        coef[0] -= coef[columns] @ self.centre[columns]

    def constraints(self) -> tuple[Floats, Floats]:
        """Return the prior's sums as rows of unit length on working coefficients, and totals."""
        prior = self.prior
        assert prior.sums is not None
        assert prior.totals is not None
        rows = prior.sums / self.spread[np.concatenate([prior.flat, prior.penalized])]
        totals = prior.totals
        if (basis := self.basis) is not None:
            slopes = rows[:, prior.flat.searchsorted(basis.columns)] @ basis.matrix
            rows = np.hstack([rows[:, : prior.intercept], slopes, rows[:, len(prior.flat) :]])
            rows, totals = rows[~basis.meets], totals[~basis.meets]
        lengths = np.linalg.norm(rows, axis=1)
        return np.ascontiguousarray(rows / lengths[:, None]), totals / lengths
