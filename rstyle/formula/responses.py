"""Reads a formula's response as a likelihood needs it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rstyle.arrays import Floats, Sample
from rstyle.errors import ArgumentError, DataError, DataWarning, listed, warn
from rstyle.formula.coding import Coding
from rstyle.formula.columns import read_value
from rstyle.formula.design import Rows
from rstyle.formula.values import Factor, Value, as_factor
from rstyle.likelihoods.families import Family
from rstyle.likelihoods.survival import survival_matrix

_MANY_LEVELS = 50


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


def surv_times(rows: Rows, name: str) -> Floats:
    """Return the columns of a Surv() response."""
    if rows.response is None or isinstance(rows.response, Factor) or not _is_surv(rows.response):
        raise DataError(
            f"The response of a Cox model must be Surv(time, status) or Surv(start, stop, event), "
            f"not {name}."
        )
    return rows.response.values


def cox_response(rows: Rows, name: str) -> Floats:
    """Return the survival matrix of a Surv() response and any strata."""
    strata = None if rows.strata is None else rows.strata.codes
    return survival_matrix(surv_times(rows, name), strata, name)


def class_response(rows: Rows, name: str) -> Factor:
    """Return a response of any type as the classes that occur."""
    if rows.response is None or rows.response.shape[1:]:
        raise DataError(f"The response {name} must be a single column of classes.")
    factor = as_factor(rows.response).drop_unused()
    if len(factor.levels) > max(len(factor.codes) / 2, _MANY_LEVELS):
        raise DataError(
            f"The response {name} has {len(factor.levels):,} classes in {len(factor.codes):,} "
            "rows. Group its values, or choose another family."
        )
    return factor


def ordinal_response(rows: Rows, name: str, levels: Any, keep_empty: bool) -> Factor:
    """Return the response with its levels in order, which is never guessed from their spelling."""
    if rows.response is None or rows.response.shape[1:]:
        raise DataError(f"The response {name} must be a single column of ordered levels.")
    factor = as_factor(rows.response)
    if levels is not None:
        factor = _in_order_of(factor, levels, name)
    elif factor.numbers is not None and not factor.stated:
        factor = factor.select_levels(np.argsort(factor.numbers))
        if len(factor.levels) > _MANY_LEVELS:
            warn(f"{name} has {len(factor.levels)} levels. Is it really ordinal?", DataWarning)
    elif not factor.stated and len(factor.levels) > 2:
        raise DataError(
            f"The response {name} has no stated order; its values are "
            f"{listed(factor.levels, most=12)}. List them from lowest to highest, as in "
            "levels=['low', 'medium', 'high'], or make the column an ordered Categorical."
        )
    present = np.bincount(factor.codes, rows.weights, len(factor.levels)) > 0
    kept = factor if keep_empty or present.all() else factor.select_levels(np.flatnonzero(present))
    if len(kept.levels) < 3:
        raise DataError(
            f"The response {name} needs at least 3 levels, but has {listed(kept.levels)}. "
            "For two, use bglm with family='binomial'."
        )
    if empty := [level for level in factor.levels if level not in kept.levels]:
        warn(f"Dropped the level {listed(empty)} of {name}, which no row has.", DataWarning)
    return kept


def _in_order_of(factor: Factor, levels: Any, name: str) -> Factor:
    given = as_factor(read_value(levels, "levels"))
    if len(given.shape) != 1 or len(given.drop_unused().levels) < len(given.codes):
        raise ArgumentError("levels must be a list with no repeated or missing level.")
    wanted = given.select_levels(given.codes)
    codes = factor.positions_in(wanted)
    if absent := sorted(set(factor.labels()[codes < 0])):
        raise ArgumentError(
            f"levels lacks {listed(absent)}, which {name} has. Add it in its place."
        )
    return replace(wanted, codes=codes)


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
    if _is_surv(response):
        raise DataError(
            f"The response {coding.name} needs a Cox model: bcoxph, or family='cox' where offered."
        )
    if response.shape[1:] not in ((), (1,)):
        raise DataError(
            f"The response {coding.name} has {response.shape[1]} columns, which family "
            f"{family.name} cannot use. Only a binomial takes cbind(successes, failures)."
        )
    return np.ascontiguousarray(response.values.ravel())
