"""The working coordinates of a fit: centred, scaled, and with flat columns first."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from rstyle._ext.columns import Columns, describe_columns
from rstyle.arrays import Floats, Positions
from rstyle.priors.resolve import ColumnPrior

_ALIASED = 1e-11  # The tolerance of R's glm.
_FAR_FROM_ZERO = 1e4  # Past this ratio of mean to sd, correcting for the mean loses too much.


@dataclass(frozen=True, slots=True)
class FlatBasis:
    """Well-conditioned working columns, which are the standardized `columns` times `matrix`."""

    columns: Positions
    matrix: Floats
    aliased: Positions


class Coordinates:
    """Working coefficient j belongs to column source[j], and is its coefficient times `spread`.

    The first `n_flat` are flat. With a `basis`, the flat slopes mix their columns instead.
    """

    def __init__(self, X: Floats, prior: ColumnPrior, orthogonalize: bool = False) -> None:
        mean, sd, self.autoscale_divisor = describe_columns(X)
        self.prior = prior
        if prior.intercept:
            mean[0], sd[0] = 0, 1
            mean[prior.fixed] = 0
            self.centre, spread = mean, sd
        else:
            self.centre, spread = np.zeros(len(mean)), np.hypot(mean, sd)
        self.varies = spread > 0
        self.spread = np.where(self.varies, spread, 1)
        self.basis = self._find_basis(X) if orthogonalize else None
        flat = prior.flat
        if self.basis is not None:
            slopes = self.basis.columns[: self.basis.matrix.shape[1]]
            flat = np.concatenate([flat[: prior.intercept], slopes])
        self.n_flat = len(flat)
        self.source = np.concatenate([flat, prior.penalized])
        self.flat_slopes = slice(int(prior.intercept), self.n_flat)

    def columns(self, X: Floats) -> Columns:
        """Return the working columns. X is copied only if it is awkward as it stands."""
        centre, factor = self.centre, self.varies / self.spread
        if self.basis is not None or abs(centre * factor).max() > _FAR_FROM_ZERO:
            X, centre = X - centre, np.zeros(len(centre))
        if self.basis is not None:
            columns, replaced = self.basis.columns, self.source[self.flat_slopes]
            X[:, replaced] = X[:, columns] @ (factor[columns, None] * self.basis.matrix)
            factor[replaced] = 1
        return Columns(np.asfortranarray(X), self.source, centre, factor)

    def copies(self) -> Floats | int:
        """Count the working coefficients that share each one's column."""
        return np.bincount(self.source)[self.source] if self.prior.has_copies else 1  # type: ignore[return-value]

    def add_up(self, working: Floats, source: Positions | None = None) -> Floats:
        """Sum the last axis by column. `source` is for a subset of the working coefficients."""
        source = self.source if source is None else source
        total = np.zeros((*working.shape[:-1], len(self.spread)))
        if self.prior.has_copies:
            np.add.at(total.T, source, working.T)
        else:
            total.T[source] = working.T
        return total

    def standardized(self, working: Floats, source: Positions | None = None) -> Floats:
        """Map the last axis from working coefficients to those of the standardized columns."""
        total = self.add_up(working, source)
        if self.basis is not None:
            mixed = total[..., self.source[self.flat_slopes]]
            total[..., self.basis.columns] = mixed @ self.basis.matrix.T
        return total

    def coefficients(self, working: Floats) -> Floats:
        """Map the last axis from working coefficients to the user's."""
        coef = self.standardized(working) / self.spread
        if self.prior.intercept:
            coef[..., 0] -= (coef * self.centre).sum(axis=-1)
        if len(self.prior.fixed):
            coef[..., self.prior.fixed] = self.prior.mean[self.prior.fixed]
        if self.basis is not None:
            coef[..., self.basis.aliased] = np.nan
        return coef

    def working(self, coef: Floats) -> Floats:
        """Map the user's coefficients to working ones."""
        standardized = coef * self.spread
        standardized[0] += coef @ self.centre
        working = standardized[self.source] / self.copies()
        if self.basis is not None and self.basis.matrix.size:
            given = standardized[self.basis.columns]
            working[self.flat_slopes] = linalg.lstsq(self.basis.matrix, given)[0]
        return working

    def constraints(self) -> tuple[Floats, Floats]:
        """Return the prior's sums as rows of unit length on working coefficients, and totals."""
        prior = self.prior
        assert prior.sums is not None
        assert prior.totals is not None
        rows = prior.sums / self.spread[np.concatenate([prior.flat, prior.penalized])]
        totals, n_flat = prior.totals, len(prior.flat)
        if self.basis is not None:
            slopes = rows[:, prior.flat.searchsorted(self.basis.columns)] @ self.basis.matrix
            needed = ~self._met_by_basis()
            rows = np.hstack([rows[:, : prior.intercept], slopes, rows[:, n_flat:]])[needed]
            totals = totals[needed]
        lengths = np.linalg.norm(rows, axis=1)
        return np.ascontiguousarray(rows / lengths[:, None]), totals / lengths

    def _met_by_basis(self) -> np.typing.NDArray[np.bool_]:
        """Mark the sums that hold only flat coefficients, and may be what identifies them."""
        assert self.prior.sums is not None
        return ~self.prior.sums[:, len(self.prior.flat) :].any(axis=1) & (self.prior.totals == 0)  # type: ignore[no-any-return]

    def _find_basis(self, X: Floats) -> FlatBasis:
        """Drop each flat column that depends on earlier ones, and orthogonalize the rest by QR."""
        prior, n_rows = self.prior, len(X)
        slopes = prior.flat[prior.intercept :]
        standardized = X[:, slopes] - self.centre[slopes]
        standardized *= self.varies[slopes] / self.spread[slopes] / np.sqrt(n_rows)
        if prior.intercept:  # Removes what rounding left of the means.
            standardized -= standardized.mean(axis=0)
        R = linalg.qr(standardized, mode="raw", overwrite_a=True, check_finite=False)[1]
        sums = np.empty((0, len(slopes)))
        if prior.sums is not None:
            sums = prior.sums[self._met_by_basis(), prior.intercept : len(prior.flat)]
            sums = sums / self.spread[slopes]
            sums /= np.linalg.norm(sums, axis=1, keepdims=True)
        uncentred_length = np.hypot(1, self.centre[slopes] / self.spread[slopes])
        kept = _independent_columns(np.vstack([R, sums]), _ALIASED * uncentred_length)
        allowed = linalg.null_space(sums[:, kept]) if sums.size else np.eye(len(kept))
        triangle = np.linalg.qr(R[:, kept] @ allowed, mode="r")
        matrix = linalg.solve_triangular(triangle, allowed.T, trans="T").T if kept.size else allowed
        return FlatBasis(slopes[kept], matrix, np.delete(slopes, kept))


def _independent_columns(matrix: Floats, tolerance: Floats) -> Positions:
    """Keep, from left to right, the columns that stand out from the span of those kept."""
    kept = np.arange(matrix.shape[1])
    R = np.linalg.qr(matrix, mode="r")
    while (short := np.flatnonzero(abs(R.diagonal()) <= tolerance[kept[: len(R)]])).size:
        kept = np.delete(kept, short[0])
        if not kept.size:
            break
        R = linalg.qr_delete(np.eye(len(R)), R, short[0], which="col", check_finite=False)[1]
    return kept[: len(R)]
