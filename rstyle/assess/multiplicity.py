"""Adjusts p-values for multiple comparisons."""

from typing import Any

import numpy as np
import pandas as pd

from rstyle.arrays import Floats
from rstyle.errors import ArgumentError

_METHODS = {
    "bonferroni": "bonferroni",
    "holm": "holm",
    "hochberg": "simes-hochberg",
    "hommel": "hommel",
    "BH": "fdr_bh",
    "BY": "fdr_by",
}


def mc_adj(p: Any, df_adj: float | None = None) -> pd.DataFrame:
    """Adjust p-values by each method of R's `p.adjust`, and by an effective number of tests.

    `bonferroni_adj` multiplies by `df_adj`, such as `fit.df_adj()`, clipped between 1 and the
    number of p-values. Missing p-values stay missing, and are not counted.

    >>> mc_adj([0.01, 0.02, 0.3], df_adj=2)[["none", "holm", "BH", "bonferroni_adj"]]
       none  holm    BH  bonferroni_adj
    0  0.01  0.03  0.03            0.02
    1  0.02  0.04  0.03            0.04
    2  0.30  0.30  0.30            0.60
    """
    try:
        series = pd.Series(p).astype(float)
    except (TypeError, ValueError) as error:
        raise ArgumentError("p must be a list or Series of p-values.") from error
    values = series.to_numpy()
    if ((values < 0) | (values > 1)).any():
        raise ArgumentError("p must hold p-values, between 0 and 1.")
    count = max(series.count(), 1)
    if df_adj is not None and not df_adj >= 0:
        raise ArgumentError(f"df_adj must be zero or more, not {df_adj!r}.")
    effective = count if df_adj is None else np.clip(df_adj, 1, count)
    columns = {"none": values} | {name: adjust(values, name) for name in _METHODS}
    columns["bonferroni_adj"] = np.minimum(values * effective, 1)
    return pd.DataFrame(columns, index=series.index)


def adjust(p: Floats, method: str) -> Floats:
    """Adjust the p-values that are not missing, by a method under R's name for it."""
    from statsmodels.stats.multitest import fdrcorrection, multipletests

    adjusted, present = p.copy(), ~np.isnan(p)
    if method == "BH":  # The same, without the other methods' set-up.
        adjusted[present] = fdrcorrection(p[present])[1]
    elif present.any():
        adjusted[present] = multipletests(p[present], method=_METHODS[method])[1]
    return adjusted
