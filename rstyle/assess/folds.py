"""Assigns the model rows to folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rstyle.arrays import Positions
from rstyle.checks import whole_number
from rstyle.errors import ArgumentError
from rstyle.formula.rows import in_row_order
from rstyle.parallel import generators


@dataclass(frozen=True, slots=True)
class Folds:
    """Each row's fold, with a column for each repeat: as the user's labels, and numbered from 0."""

    labels: NDArray[Any]
    numbers: Positions

    def held_out(self) -> list[tuple[int, Positions]]:
        """List every fold's repeat and rows."""
        return [
            (repeat, rows)
            for repeat, numbers in enumerate(self.numbers.T)
            for rows in np.split(numbers.argsort(kind="stable"), np.bincount(numbers).cumsum()[:-1])
        ]


def make_folds(
    index: "pd.Index[Any]",
    classes: NDArray[Any] | None,
    nfolds: int,
    ncv: int,
    foldid: Any,
    seed: Any,
) -> Folds:
    """Read `foldid`, or else draw folds of equal size that spread each class evenly."""
    if foldid is not None:
        return _given_folds(foldid, index)
    n_rows = len(index)
    if whole_number("nfolds", nfolds, 2) > n_rows:
        raise ArgumentError(f"nfolds = {nfolds} exceeds the model's {n_rows} rows.")
    numbers = np.empty((n_rows, whole_number("ncv", ncv, 1)), dtype=np.intp)
    for repeat, generator in enumerate(generators(seed, int(ncv))):
        order = generator.permutation(n_rows)
        if classes is not None:
            order = order[classes[order].argsort(kind="stable")]
        numbers[order, repeat] = np.arange(n_rows) % int(nfolds)
    return Folds(numbers + 1, numbers)


def _given_folds(foldid: Any, index: "pd.Index[Any]") -> Folds:
    labels = np.array(in_row_order(foldid, index))
    if labels.ndim not in (1, 2) or len(labels) != len(index) or not labels.size:
        raise ArgumentError(
            f"foldid has shape {labels.shape}, but needs one entry for each of the {len(index)} "
            "model rows, which leave out rows dropped by subset or for missing values."
        )
    labels = labels.reshape(len(index), -1)
    numbers = np.column_stack([pd.factorize(column, sort=True)[0] for column in labels.T])
    if (numbers < 0).any():
        raise ArgumentError("foldid has missing values. Give every model row a fold.")
    if (numbers.max(axis=0) < 1).any():
        raise ArgumentError("foldid must have at least 2 folds in each column.")
    return Folds(labels, numbers)
