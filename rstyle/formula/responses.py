"""Reads a formula's response as a likelihood needs it."""

from collections.abc import Sequence

import numpy as np

from rstyle.arrays import Floats, Sample
from rstyle.errors import DataError
from rstyle.formula.coding import Coding
from rstyle.formula.design import Rows
from rstyle.formula.values import Factor, Value
from rstyle.likelihoods.families import Family


def glm_sample(rows: Rows, coding: Coding, family: Family) -> tuple[Sample, Floats]:
    """Return the rows with a numeric response, and the number of binomial trials in each.

    A binomial response becomes a proportion, and its weights include the trials.
    """
    assert rows.response is not None
    response, weights, trials = rows.response, rows.weights, rows.weights
    if family.parent == "binomial" and response.shape[1:] == (2,) and not _is_surv(response):
        assert not isinstance(response, Factor)
        if (response.values < 0).any():
            raise DataError(f"The response {coding.name} has negative counts.")
        trials = response.values.sum(axis=1)
        y, weights = response.values[:, 0] / np.where(trials == 0, 1, trials), weights * trials
    else:
        y = _one_column(response, coding, family)
        if np.count_nonzero(family.outside_range(y)[0]):
            raise DataError(range_problems(y[:, None], [coding.name], family)[coding.name])
    return Sample(rows.X, y, weights, rows.offset), trials


def range_problems(Y: Floats, names: Sequence[str], family: Family) -> dict[str, str]:
    """Say, for each column that has one, which of its values the family cannot have."""
    outside, needed = family.outside_range(Y)
    outside |= np.isinf(Y)
    problems = {}
    for j in np.flatnonzero(outside.any(axis=0)).tolist():
        cure = "Check the column, or choose another family."
        if family.parent == "binomial":
            cure = f"Code it as 0 and 1, or write factor({names[j]}) or cbind(successes, failures)."
        problems[names[j]] = (
            f"The response {names[j]} must be {needed} for family {family.name}, "
            f"but it has the value {Y[outside[:, j], j][0]:g}. {cure}"
        )
    return problems


def _is_surv(response: Value) -> bool:
    return not isinstance(response, Factor) and response.kind == "Surv"


def _one_column(response: Value, coding: Coding, family: Family) -> Floats:
    if coding.kind == "text or a factor" or isinstance(response, Factor):
        if family.parent != "binomial":
            raise DataError(
                f"The response {coding.name} is text or a factor, but family {family.name} needs "
                "numbers. Convert it, or use family='binomial' for two classes."
            )
        factor = coding.conform(response)
        assert isinstance(factor, Factor)
        return np.where(factor.missing(), np.nan, factor.codes > 0)
    if response.shape[1:] not in ((), (1,)):
        raise DataError(
            f"The response {coding.name} has {response.shape[1]} columns, which family "
            f"{family.name} cannot use. Only a binomial takes cbind(successes, failures)."
        )
    return np.ascontiguousarray(response.values.ravel())
