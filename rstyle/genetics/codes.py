"""Spots the numbers that other programs write for a missing genotype."""

from collections.abc import Sequence

import numpy as np

from rstyle.arrays import Floats
from rstyle.errors import DataError


def refuse_missing_codes(X: Floats, snps: Sequence[str], argument: str) -> None:
    """Refuse a column of dosages from 0 to 2 that also has a code such as -9 or -127.

    Centred or scaled dosages pass, and so does a coding of -1, 0 and 1.
    """
    if np.fmin.reduce(X, axis=None, initial=0) > -1:
        return
    least = np.fmin.reduce(X, axis=0)
    for j in np.flatnonzero((least <= -1) & (least == np.floor(least))).tolist():
        others = X[X[:, j] > least[j], j]
        if others.size and others.min() >= 0 and least[j] + 2 < others.max() <= 2:
            raise DataError(
                f"{argument} has the dosage {least[j]:g} for {snps[j]!r}, which looks like a code "
                f"for missing. Make it NaN, as with {argument}.replace({least[j]:g}, np.nan)."
            )
