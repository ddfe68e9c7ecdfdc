"""Standardizes continuous covariates, and codes categorical ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rstyle.arrays import Floats
from rstyle.errors import ArgumentError, listed
from rstyle.formula.evaluate import missing_columns_error
from rstyle.formula.table import Table, duplicate_error, repeated
from rstyle.formula.values import Factor, as_factor
from rstyle.prepare.inputs import read_numbers, read_table
from rstyle.prepare.recipe import Prepared, often_missing, prepared

_OFTEN_MISSING = 0.2


@dataclass(frozen=True, slots=True)
class _CovariateCoder:
    continuous: list[str]
    factors: dict[str, Factor]
    names: list[str]
    centre: Floats
    scale: Floats
    prefix: str = "x"

    def code(self, table: Table) -> Floats:
        if absent := [name for name in self.factors if name not in table]:
            raise missing_columns_error(absent, table.labels)
        factors = [
            as_factor(table[name]).conform(known, name) for name, known in self.factors.items()
        ]
        columns = _join(read_numbers(table, self.continuous, "newdata"), factors)
        return (columns - self.centre) / self.scale


def covariates(
    x_con: Any = None,
    x_cat: Any = None,
    *,
    con_rescale: bool = True,
    cat_center: bool = False,
    fill_missing: bool = True,
    ind_group: Any = None,
) -> Prepared:
    """Return standardized continuous columns, then indicators of all levels but each first.

    Constant columns are dropped, and gaps filled with the coded column's mean, within `ind_group`
    if it is given. Never use the outcome for that. The result's `predict` codes new rows alike.

    >>> x = covariates({"age": [40, 50, 60]}, {"sex": ["F", "M", "M"]})
    >>> x.predict({"sex": ["F"], "age": [70]})
       age  sex_M
    0  2.0    0.0
    """
    if x_con is None and x_cat is None:
        raise ArgumentError("Give x_con, x_cat or both.")
    numeric = None if x_con is None else read_table(x_con, "x_con")
    categorical = None if x_cat is None else read_table(x_cat, "x_cat", "z", like=numeric)
    table = numeric or categorical
    assert table is not None
    continuous = [] if numeric is None else list(numeric.labels)
    factors = {}
    if categorical is not None:
        factors = {name: as_factor(categorical[name]).drop_unused() for name in categorical.labels}
    if duplicates := repeated([*continuous, *factors]):
        raise duplicate_error(duplicates)

    numbers = read_numbers(table, continuous, "x_con")
    shares = [*np.isnan(numbers).mean(axis=0), *(f.missing().mean() for f in factors.values())]
    notes = often_missing([*continuous, *factors], np.array(shares), _OFTEN_MISSING)
    if single := [name for name, factor in factors.items() if len(factor.levels) < 2]:
        notes.append(f"Dropped {listed(single)}, with under two levels.")
    factors = {name: factor for name, factor in factors.items() if name not in single}
    names = continuous + [
        f"{n}_{level}" for n, factor in factors.items() for level in factor.levels[1:]
    ]

    columns = _join(numbers, list(factors.values()))
    is_continuous = np.arange(len(names)) < len(continuous)
    mean, sd = _moments(columns)
    centre = np.where(np.where(is_continuous, con_rescale, cat_center), mean, 0)
    scale = np.where(is_continuous & bool(con_rescale) & (sd > 0), sd, 1)
    known = {name: factor.without_rows() for name, factor in factors.items()}
    coder = _CovariateCoder(continuous, known, names, centre, scale, "x" if continuous else "z")
    return prepared(coder, (columns - centre) / scale, table, fill_missing, ind_group, notes)


def _join(numbers: Floats, factors: list[Factor]) -> Floats:
    indicators = [
        np.where(f.missing()[:, None], np.nan, f.codes[:, None] == np.arange(1, len(f.levels)))
        for f in factors
    ]
    return np.hstack([numbers, *indicators])


def _moments(columns: Floats) -> tuple[Floats, Floats]:
    """Return the observed means and sds, which are 0 where too little is observed."""
    count = np.count_nonzero(~np.isnan(columns), axis=0)
    mean = np.nansum(columns, axis=0) / np.maximum(count, 1)
    return mean, np.sqrt(np.nansum((columns - mean) ** 2, axis=0) / np.maximum(count - 1, 1))
