"""Measures of predicted probabilities for an ordinal response."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle.arrays import Floats, Fold, Positions
from rstyle.assess.classes import ClassOutcome
from rstyle.assess.events import auc
from rstyle.errors import ArgumentError, DataError
from rstyle.formula.columns import read_value
from rstyle.formula.rows import given_weights, in_row_order
from rstyle.formula.values import as_factor
from rstyle.likelihoods.ordinal import CumulativeLink


def measure_polr(y: Any, y_fitted: pd.DataFrame, *, weights: Any = None) -> "pd.Series[float]":
    """Score probabilities, with a column for each level, against the observed levels.

    Returns deviance; auc, the mean over levels of each against the rest; mse and misclassification,
    over rows and levels, as in BhGLM; and error_rate, the share of wrong likeliest levels.

    >>> fitted = pd.DataFrame({"low": [0.7, 0.2], "mid": [0.2, 0.3], "high": [0.1, 0.5]})
    >>> measure_polr(["low", "mid"], fitted).round(3).to_dict()
    {'deviance': 3.121, 'auc': 1.0, 'mse': 0.153, 'misclassification': 0.167, 'error_rate': 0.5}
    """
    if not isinstance(y_fitted, pd.DataFrame) or not y_fitted.columns.is_unique:
        raise ArgumentError("y_fitted must be a DataFrame with one column for each level.")
    observed = as_factor(read_value(in_row_order(y, y_fitted.index), "y"))
    if observed.shape != (len(y_fitted),) or not len(y_fitted):
        raise DataError(f"y has shape {observed.shape}, but y_fitted has length {len(y_fitted)}.")
    probabilities = y_fitted.to_numpy(dtype=float)
    if observed.missing().any() or not ((probabilities >= 0) & (probabilities <= 1 + 1e-9)).all():
        raise DataError("y cannot have missing values, and y_fitted must hold probabilities.")
    columns = as_factor(read_value(y_fitted.columns, "y_fitted's columns"))
    codes = observed.conform(columns.select_levels(columns.codes), "y").codes
    weights = given_weights(in_row_order(weights, y_fitted.index), len(codes))
    return pd.Series(ordinal_measures(codes, probabilities, weights))


def ordinal_measures(codes: Positions, probabilities: Floats, weights: Floats) -> dict[str, float]:
    """Return the measures of `measure_polr`."""
    used = np.flatnonzero(weights)
    codes, probabilities, share = codes[used], probabilities[used], weights[used] / weights.sum()
    observed = codes[:, None] == np.arange(probabilities.shape[1])
    areas = [
        auc(predicted, share * is_level, share * ~is_level)
        for predicted, is_level in zip(probabilities.T, observed.T, strict=True)
        if is_level.any() and not is_level.all()
    ]
    error = abs(observed - probabilities)
    with np.errstate(divide="ignore"):
        deviance = -2 * np.sum(weights[used] * np.log(probabilities[observed]))
    return {
        "deviance": deviance,
        "auc": float(np.mean(areas)) if areas else np.nan,
        "mse": (share @ error**2).mean(),
        "misclassification": (share @ (error > 0.5)).mean(),
        "error_rate": share[probabilities.argmax(axis=1) != codes].sum(),
    }


@dataclass(frozen=True, slots=True)
class OrdinalOutcome(ClassOutcome):
    """An ordinal response, with the means to score predictions of it."""

    link: CumulativeLink

    def score_fold(self, solution: Any, fold: Fold) -> tuple[Floats, float]:
        """Return the held-out probabilities. No measure adds over folds."""
        eta, cuts = fold.held_eta(solution.coef), solution.coef[-self.link.n_own :]
        return self.link.probabilities(eta, cuts), 0.0

    def measures(self, probabilities: Floats, total: float) -> dict[str, float]:
        """Return the measures of probabilities for all rows."""
        return ordinal_measures(self.codes, probabilities, self.weights)
