"""K = X diag(v) X', for features in groups that share a variance."""

from collections.abc import Iterator

import numpy as np

from rstyle._ext.products import gram, product
from rstyle.arrays import Floats, Positions
from rstyle.solvers.penalized.features import Features

_STORED_CELLS = 2**26  # Half a gigabyte of Gram matrices.
_KEPT_CELLS = 2**22


class RowKernel:
    """A large group is stored as its X X', so that no evaluation reads its columns again.

    The others are `loose`. They are kept as a matrix if it is small, and otherwise read from X.
    """

    def __init__(self, features: Features, group: Positions) -> None:
        n_rows, self.sizes = len(features.rows), np.bincount(group)
        largest = np.argsort(-self.sizes, kind="stable")[: _STORED_CELLS // n_rows**2 + 1]
        # A stored group costs 2 n^2 numbers of memory traffic, and a loose column 3 n^2 flops.
        self.stored = largest[self.sizes[largest] >= max(n_rows / 16, 8)]
        self.grams = np.empty((len(self.stored), n_rows, n_rows))
        for out, own in zip(self.grams, self.stored, strict=True):
            out[:] = features.select(np.flatnonzero(group == own)).row_kernel().T
        self._stacked = self.grams.reshape(len(self.grams), n_rows**2).T
        loose = np.flatnonzero(~np.isin(group, self.stored))
        self.loose, self.loose_group = features.select(loose), group[loose]
        self.kept = list(self.loose.blocks()) if len(loose) * n_rows <= _KEPT_CELLS else None

    def matrix(self, variances: Floats) -> Floats:
        """Return K."""
        K = product(self._stacked, variances[self.stored, None]).reshape(self.grams.shape[1:])
        roots = variances[self.loose_group] ** 0.5
        for part, block in self._blocks():
            K += gram(np.multiply(block.T, roots[part, None], order="F")).T
        return K

    def traces(self, weights: Floats) -> Floats:
        """Return each group's sum of x' weights x."""
        by_column = np.empty(len(self.loose_group))
        weights = (
            weights if weights.flags.f_contiguous else weights.T
        )  # Either gives the same sums.
        for part, block in self._blocks():
            by_column[part] = np.einsum("ji,ij->j", product(block.T, weights), block)
        totals = np.bincount(self.loose_group, by_column, len(self.sizes)).astype(float)
        totals[self.stored] = product(self._stacked.T, weights.reshape(-1, 1, order="F"))[:, 0]
        return totals

    def derivatives(self, changes: Floats, vectors: Floats) -> Floats:
        """Return dK times some row vectors, for each column of changes in the groups' variances."""
        by_group = product(self.grams.reshape(-1, vectors.shape[1]), vectors.T)
        total = np.einsum(
            "gk,agi->kai",
            changes[self.stored],
            by_group.T.reshape(len(vectors), *self.grams.shape[:2]),
        )
        for part, block in self._blocks():
            total += (changes[self.loose_group[part]].T[:, None] * (vectors @ block)) @ block.T
        return total

    def _blocks(self) -> Iterator[tuple[slice, Floats]]:
        return self.loose.blocks() if self.kept is None else iter(self.kept)
