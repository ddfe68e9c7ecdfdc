"""Standardized columns, described in place of being copied."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rstyle._ext.loss import View
from rstyle._ext.products import gram, product
from rstyle.arrays import Floats, Positions

_BLOCK_CELLS = 2**19


@dataclass(frozen=True, slots=True)
class Features:
    """Feature j is (column source[j] - centre[j]) * factor[j], in the given `rows`.

    The columns are those of X and then those of `derived`, both column-major.
    """

    X: Floats
    derived: Floats
    rows: Positions
    source: Positions
    centre: Floats
    factor: Floats

    @classmethod
    def of(cls, X: Floats, rows: Positions, centre: Floats, factor: Floats) -> "Features":
        """Describe every column of X."""
        return cls(X, np.empty((len(X), 0), order="F"), rows, np.arange(X.shape[1]), centre, factor)

    @classmethod
    def standardized(cls, X: Floats) -> "Features":
        """Describe a matrix that is to be used as it is."""
        return cls.of(X, np.arange(len(X)), np.zeros(X.shape[1]), np.ones(X.shape[1]))

    @property
    def width(self) -> int:
        """The number of features."""
        return len(self.source)

    def select(self, wanted: Positions | slice) -> "Features":
        """Return some features, which may repeat."""
        parts = self.source[wanted], self.centre[wanted], self.factor[wanted]
        return Features(self.X, self.derived, self.rows, *parts)

    def with_derived(self, derived: Floats, share: Floats) -> tuple["Features", Floats]:
        """Append columns that need no centring. Also returns their spreads, with 1 for 0."""
        spread = np.sqrt(product(share[None], derived[self.rows] ** 2)[0])
        spread[spread == 0] = 1
        extended = replace(
            self,
            derived=np.asfortranarray(derived),
            source=np.append(self.source, self.X.shape[1] + np.arange(len(spread))),
            centre=np.append(self.centre, np.zeros(len(spread))),
            factor=np.append(self.factor, 1 / spread),
        )
        return extended, spread

    def dense(self) -> Floats:
        """Return the features as a matrix."""
        return View(self).dense()

    def blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Yield the matrix a few columns at a time, each with their places."""
        step = max(_BLOCK_CELLS // len(self.rows), 256)
        for first in range(0, self.width, step):
            part = slice(first, first + step)
            yield part, self.select(part).dense()

    def row_kernel(self) -> Floats:
        """Return the products of the rows with each other."""
        total = np.zeros((len(self.rows),) * 2, order="F")
        for _, block in self.blocks():
            total += gram(np.asfortranarray(block.T))
        return total

    def combine(self, weights: Floats) -> Floats:
        """Return the features times a matrix, in all rows. They must be just X's columns."""
        weights = weights * self.factor[:, None]
        return product(self.X, weights) - product(self.centre[None], weights)

    def gradients(self, residuals: Floats) -> Floats:
        """Return each residual's product with each feature. It must be 0 in the rows not in use."""
        products = product(self.X.T, residuals.T).T
        if self.derived.shape[1]:
            products = np.hstack([products, product(self.derived.T, residuals.T).T])
        products = products.take(self.source, axis=1)
        products -= residuals.sum(axis=1)[:, None] * self.centre
        products *= self.factor
        return products
