"""Wald tests and intervals."""

from typing import Any

import numpy as np
from scipy import special

from rstyle.arrays import Floats
from rstyle.checks import number_between
from rstyle.errors import ArgumentError

WALD_COLUMNS = ("estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high")


def wald_columns(
    estimate: Floats, std_error: Floats, df: Floats | float | None, level: float
) -> list[Floats]:
    """Return the `WALD_COLUMNS`: by Student's t on `df`, or by the normal if that is None.

    An estimate that the prior holds at 0 has no error, and gets the statistic 0.
    """
    tail = (1 + number_between("level", level, 0, 1)) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.where(estimate == 0, 0.0, estimate / std_error)
    if df is None:
        p_value, quantile = special.ndtr(-abs(statistic)), special.ndtri(tail)
    else:
        p_value, quantile = special.stdtr(df, -abs(statistic)), special.stdtrit(df, tail)
        p_value[statistic == 0] = 0.5
    margin = quantile * std_error
    return [estimate, std_error, statistic, 2 * p_value, estimate - margin, estimate + margin]


def joint_test(estimate: Floats, covariance: Floats, weights: Any) -> dict[str, float]:
    """Test that several coefficients are all zero.

    With `weights` W, the statistic b'Wb is matched to a chi-square on three cumulants.
    """
    if np.isnan(covariance).any():
        return {"chisq": np.nan, "df": np.nan, "p_value": np.nan}
    if weights is None:
        # On the scale of correlations, so that units cannot decide the rank.
        sd = np.sqrt(covariance.diagonal())
        sd = np.where(sd > 0, sd, np.inf)
        values, vectors = np.linalg.eigh(covariance / sd / sd[:, None])
        kept = values > 1e-12 * values.max(initial=0)
        chisq = np.sum((estimate / sd @ vectors[:, kept]) ** 2 / values[kept])
        df = float(np.count_nonzero(kept))
    else:
        W = _weight_matrix(weights, len(estimate))
        product = covariance @ W
        square = product @ product
        first, second, third = product.trace(), square.trace(), np.sum(square * product.T)
        df = second**3 / third**2 if third > 0 else 0.0
        chisq = max(0.0, df + (estimate @ W @ estimate - first) * second / third) if df else 0.0
    return {"chisq": chisq, "df": df, "p_value": special.chdtrc(df, chisq) if df else 1.0}


def _weight_matrix(weights: Any, size: int) -> Floats:
    W = np.asarray(weights, dtype=float)
    if W.shape not in ((size,), (size, size)) or not np.isfinite(W).all():
        raise ArgumentError(
            f"weights must be {size} finite numbers, one for each coefficient tested, "
            f"or a {size} by {size} matrix."
        )
    W = np.diag(W) if W.ndim == 1 else W
    if (W.diagonal() < 0).any():
        raise ArgumentError("weights cannot be negative.")
    return W
