"""Arguments with one value per row (weights, offset, subset), and which rows a model keeps."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.arrays import Floats, Mask, Positions
from rstyle.errors import ArgumentError, DataError, DataWarning, listed, warn
from rstyle.formula.columns import read_value
from rstyle.formula.evaluate import Evaluator
from rstyle.formula.parser import parse_expression
from rstyle.formula.table import Table
from rstyle.formula.tree import Node
from rstyle.formula.values import Numbers, Value


def as_node(argument: Any, table: Table) -> Node | None:
    """Read an argument given as a column's name or an expression; give None for an array."""
    if not isinstance(argument, str):
        return None
    return argument if argument in table else parse_expression(argument)


def in_row_order(argument: Any, index: "pd.Index[Any]") -> Any:
    """Match a Series or frame by label if it has the rows' labels in another order."""
    if not isinstance(argument, pd.Series | pd.DataFrame) or len(argument) != len(index):
        return argument
    if argument.index.equals(index) or not (index.is_unique and argument.index.is_unique):
        return argument
    positions = argument.index.get_indexer(index)
    return argument.iloc[positions] if (positions >= 0).all() else argument


def per_row(name: str, argument: Any, table: Table, evaluator: Evaluator) -> Value:
    """Evaluate a column's name, an expression or an array."""
    if (node := as_node(argument, table)) is not None:
        return evaluator.variable(node, name)
    return evaluator.check_length(read_value(in_row_order(argument, table.index), name), name)


def as_vector(name: str, value: Value) -> Floats:
    """Return one number per row."""
    if not isinstance(value, Numbers) or value.shape[1:] not in ((), (1,)):
        raise ArgumentError(f"{name} must be one number for each row, not text or a matrix.")
    return value.values.ravel()


def check_weights(weights: Floats) -> Floats:
    """Refuse weights that are negative, or all zero."""
    if (weights < 0).any():
        raise ArgumentError(
            f"weights cannot be negative, but the smallest is {np.nanmin(weights):g}."
        )
    if not weights.any():
        raise ArgumentError("weights are zero in all rows, so there is nothing to fit.")
    return weights


def given_weights(weights: Any, n_rows: int) -> Floats:
    """Read the weights of a function that has no formula. None means equal weights."""
    if weights is None:
        return np.ones(n_rows)
    values = as_vector("weights", read_value(weights, "weights"))
    if len(values) != n_rows or not np.isfinite(values).all():
        raise ArgumentError(f"weights must be finite, and have length {n_rows}.")
    return check_weights(values)


def as_condition(value: Value) -> Mask:
    """Read `subset`, where a missing value means no."""
    if not isinstance(value, Numbers) or value.kind != "logical" or len(value.shape) != 1:
        raise ArgumentError("subset must be true or false for each row, as in subset='age > 40'.")
    return np.asarray(value.values == 1)


class RowFilter:
    """Collects the reasons to drop rows. The first is `subset`; the others are missing values."""

    def __init__(self, n_rows: int, subset: Mask | None) -> None:
        self.n_rows = n_rows
        self.subset = subset
        self.missing: Mask | None = None
        self.missing_in_removed: Mask | None = None
        self.culprits: list[str] = []
        self.removed_culprits: list[str] = []

    def add(self, names: list[str], missing: Mask) -> None:
        """Drop rows for missing values in the named variables."""
        if np.count_nonzero(missing):
            self.missing = missing if self.missing is None else self.missing | missing
            self.culprits += names

    def add_removed(self, name: str, missing: Mask) -> None:
        """Drop rows for a variable that is in no term, as R does."""
        if missing.any():
            earlier = self.missing_in_removed
            self.missing_in_removed = missing if earlier is None else earlier | missing
            self.removed_culprits.append(name)

    def rows(self) -> Positions | None:
        """Return the rows that are left, or None for all."""
        keep = self._without(self.missing, self.missing_in_removed)
        if self.n_rows and keep is None:
            return None
        if keep is not None and keep.any():
            return np.flatnonzero(keep)
        if not self.n_rows:
            raise DataError("The data have no rows.")
        if self.subset is not None and not self.subset.any():
            raise DataError("No rows are left: subset is true for none.")
        raise DataError(
            "No rows are left after dropping those with missing values in "
            f"{listed(self.culprits + self.removed_culprits)}. Remove or impute those columns."
        )

    def count_dropped(self, n_kept: int) -> int:
        """Count the rows lost to missing values, and warn of any lost to removed variables."""
        if self.missing_in_removed is not None:
            usable = self._without(self.missing)
            if lost := (self.n_rows if usable is None else usable.sum()) - n_kept:
                warn(
                    f"{lost} rows were dropped for missing values in "
                    f"{listed(self.removed_culprits)}, which the formula removes with '-'. "
                    "To keep them, drop the column from the data instead.",
                    DataWarning,
                )
        return (self.n_rows if self.subset is None else int(self.subset.sum())) - n_kept

    def _without(self, *masks: Mask | None) -> Mask | None:
        keep = self.subset
        for mask in masks:
            if mask is not None:
                keep = ~mask if keep is None else keep & ~mask
        return keep
