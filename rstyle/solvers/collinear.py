"""Deals with flat columns that are collinear, or nearly so, as the QR in R's glm does."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from rstyle.arrays import Floats, Mask, Positions, any_in_row
from rstyle.priors.resolve import ColumnPrior

_ALIASED = 1e-11  # The tolerance of R's glm.


@dataclass(frozen=True, slots=True)
class FlatBasis:
    """Orthogonal working columns, which are the standardized `columns` times `matrix`.

    Flat slopes outside `columns` are aliased. `meets` marks the prior's sums that the basis meets
    by itself: those over flat coefficients alone, which may be all that identifies them.
    """

    columns: Positions
    matrix: Floats
    meets: Mask

    @property
    def replaced(self) -> Positions:
        """The columns whose places the working ones take."""
        return self.columns[: self.matrix.shape[1]]


def find_basis(
    X: Floats, prior: ColumnPrior, centre: Floats, spread: Floats, factor: Floats
) -> FlatBasis:
    """Drop each flat slope whose column depends on earlier ones, and orthogonalize the rest."""
    slopes = prior.flat[prior.intercept :]
    standardized = X[:, slopes] - centre[slopes]
    standardized *= factor[slopes] / np.sqrt(len(X))
    if prior.intercept:  # Removes what rounding left of the means.
        standardized -= standardized.mean(axis=0)
    R = linalg.qr(standardized, mode="raw", overwrite_a=True, check_finite=False)[1]
    sums, meets = np.empty((0, len(slopes))), np.empty(0, dtype=bool)
    if prior.sums is not None:
        meets = ~any_in_row(prior.sums[:, len(prior.flat) :] != 0) & (prior.totals == 0)
        sums = prior.sums[meets, prior.intercept : len(prior.flat)] / spread[slopes]
        sums /= np.linalg.norm(sums, axis=1, keepdims=True)
    uncentred_length = np.hypot(1, centre[slopes] * factor[slopes])
    kept = _independent_columns(np.vstack([R, sums]), _ALIASED * uncentred_length)
    allowed = linalg.null_space(sums[:, kept]) if sums.size else np.eye(len(kept))
    if allowed.size:
        triangle = np.linalg.qr(R[:, kept] @ allowed, mode="r")
        allowed = linalg.solve_triangular(triangle, allowed.T, trans="T").T
    return FlatBasis(slopes[kept], allowed, meets)


def _independent_columns(matrix: Floats, tolerance: Floats) -> Positions:
    """Keep, from left to right, the columns that stand out from the span of those kept."""
    kept = np.arange(matrix.shape[1])
    R = np.asarray(np.linalg.qr(matrix, mode="r"))
    while (short := np.flatnonzero(abs(R.diagonal()) <= tolerance[kept[: len(R)]])).size:
        kept = np.delete(kept, short[0])
        if not kept.size:
            break
        R = linalg.qr_delete(np.eye(len(R)), R, short[0], which="col", check_finite=False)[1]
    return kept[: len(R)]
