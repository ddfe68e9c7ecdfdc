"""Functions that reduce a column to constants, which are learnt from the training rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rstyle.arrays import Floats
from rstyle.formula.functions.registry import FALSE, Site, register
from rstyle.formula.values import Numbers, Value

_QUARTILES = Numbers(np.linspace(0, 1, 5))


def _summarize(
    site: Site, statistic: Callable[[Floats], Any], args: tuple[Value, ...], na_rm: Value
) -> Numbers:
    values = np.concatenate([site.numbers(arg).ravel() for arg in args])
    missing = np.isnan(values)
    if missing.any() and not site.flag(na_rm, "na.rm"):
        raise site.error("it meets missing values, so no rows would be left. Add na.rm = TRUE.")
    if missing.all():
        raise site.error("it has no values to work on.")
    return Numbers(np.asarray(statistic(values[~missing]), dtype=float))


@register("mean", summary=True)
def _mean(site: Site, x: Value, *, na_rm: Value = FALSE) -> Value:
    return _summarize(site, np.mean, (x,), na_rm)


@register("sd", summary=True)
def _sd(site: Site, x: Value, *, na_rm: Value = FALSE) -> Value:
    return _summarize(site, lambda v: v.std(ddof=1) if len(v) > 1 else np.nan, (x,), na_rm)


@register("median", summary=True)
def _median(site: Site, x: Value, *, na_rm: Value = FALSE) -> Value:
    return _summarize(site, np.median, (x,), na_rm)


@register("min", summary=True)
def _min(site: Site, *args: Value, na_rm: Value = FALSE) -> Value:
    return _summarize(site, np.min, args, na_rm)


@register("max", summary=True)
def _max(site: Site, *args: Value, na_rm: Value = FALSE) -> Value:
    return _summarize(site, np.max, args, na_rm)


@register("range", summary=True)
def _range(site: Site, *args: Value, na_rm: Value = FALSE) -> Value:
    return _summarize(site, lambda values: [values.min(), values.max()], args, na_rm)


@register("quantile", summary=True)
def _quantile(site: Site, x: Value, *, probs: Value = _QUARTILES, na_rm: Value = FALSE) -> Value:
    shares = site.numbers(probs)
    if not ((shares >= 0) & (shares <= 1)).all():
        raise site.error("probs must lie between 0 and 1.")
    return _summarize(site, lambda values: quantiles(values, shares), (x,), na_rm)


def quantiles(values: Floats, shares: Floats) -> Floats:
    """Interpolate linearly, as R's default does. Sorting is quicker than numpy's partition."""
    ordered = np.sort(values)
    place = (len(ordered) - 1) * shares
    low, high = ordered[np.floor(place).astype(int)], ordered[np.ceil(place).astype(int)]
    return np.where(low == high, low, (1 - place % 1) * low + place % 1 * high)
