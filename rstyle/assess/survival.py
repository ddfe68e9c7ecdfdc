"""Measures of a prognostic index for survival times."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.arrays import Floats
from rstyle.errors import DataError
from rstyle.formula.columns import read_value
from rstyle.formula.functions.responses import event_indicator
from rstyle.formula.rows import as_vector, given_weights
from rstyle.formula.values import Numbers, as_factor
from rstyle.likelihoods.cox import ProportionalHazards, RiskTable
from rstyle.likelihoods.survival import survival_matrix


def measure_cox(
    y: Any, lp: Any, *, strata: Any = None, weights: Any = None, ties: str = "breslow"
) -> "pd.Series[float]":
    """Return the deviance and the concordance of a linear predictor, with nothing fitted.

    `y` has columns (time, status) or (start, stop, event). Everything is matched by position.

    >>> y = pd.DataFrame({"time": [1, 2, 3, 4], "status": [1, 1, 0, 1]})
    >>> measure_cox(y, [2.0, 0.0, 1.0, -1.0]).round(3).to_dict()
    {'deviance': 3.696, 'cindex': 0.8}
    """
    matrix, lp = read_survival(y, lp, strata)
    weights = given_weights(weights, len(lp))
    return pd.Series(cox_measures(RiskTable(matrix, weights, ProportionalHazards(ties).ties), lp))


def cox_measures(table: RiskTable, lp: Floats) -> dict[str, float]:
    """Return the measures of `measure_cox`."""
    return {"deviance": -2 * table.log_likelihood(lp), "cindex": concordance(table, lp)}


def concordance(table: RiskTable, lp: Floats) -> float:
    """Return the weighted share of pairs in which the earlier event has the higher index."""
    score, weight = table.pairs(lp).sum(axis=1)
    return score / weight if weight else np.nan


def read_survival(y: Any, lp: Any, strata: Any = None) -> tuple[Floats, Floats]:
    """Check the user's times and index, and return a survival matrix and a vector."""
    times, index = read_value(y, "y"), as_vector("lp", read_value(lp, "lp"))
    if not isinstance(times, Numbers) or times.shape[1:] not in ((2,), (3,)) or not times.shape[0]:
        raise DataError("y must have the columns (time, status) or (start, stop, event).")
    factor = None if strata is None else as_factor(read_value(strata, "strata"))
    for name, shape in (
        ("lp", index.shape),
        ("strata", index.shape if factor is None else factor.shape),
    ):
        if shape != times.shape[:1]:
            raise DataError(f"y has length {times.shape[0]}, but {name} has shape {shape}.")
    if times.missing().any() or not np.isfinite(index).all() or (factor and factor.missing().any()):
        raise DataError("y, lp and strata cannot have missing or infinite values. Drop those rows.")
    status = times.values[:, -1]
    columns = np.column_stack(
        [times.values[:, :-1], event_indicator(status, (status == 2).any(), "y")]
    )
    return survival_matrix(columns, None if factor is None else factor.codes, "y"), index
