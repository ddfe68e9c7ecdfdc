"""Survival times as one matrix, which can be sliced by rows like any other response."""

import numpy as np

from rstyle._ext.risksets import RiskSets
from rstyle.arrays import Floats, Positions
from rstyle.errors import DataError

STOP, STATUS, STRATUM, RANK, START = range(5)
"""The matrix's columns. RANK orders rows for the kernels; only start-stop data have START."""

_SAME_TIME = 1.49e-8  # The tolerance of R's survival package.


def survival_matrix(times: Floats, strata: Positions | None, name: str) -> Floats:
    """Check columns (time, status) or (start, stop, event), with a status of 0 or 1."""
    if not np.isfinite(times).all():
        raise DataError(f"{name} has missing or infinite times. Drop those rows.")
    merged = _merge_close(times[:, :-1])
    y = np.empty((len(times), times.shape[1] + 2), order="F")
    y[:, STOP], y[:, STATUS] = merged[:, -1], times[:, -1]
    y[:, STRATUM] = 0 if strata is None else strata
    if times.shape[1] == 3:
        y[:, START] = merged[:, 0]
        check_intervals(merged[:, 0], merged[:, 1], name)
    y[:, RANK][_kernel_order(y[:, STOP], y[:, STATUS], strata)] = np.arange(len(y))
    return y


def check_intervals(start: Floats, stop: Floats, name: str) -> None:
    """Refuse a row that does not start before it stops."""
    if (bad := np.flatnonzero(start >= stop)).size:
        raise DataError(
            f"In {name}, start must come before stop, but {bad.size} rows do not, such as "
            f"({start[bad[0]]:g}, {stop[bad[0]]:g}]. Correct or drop those rows."
        )


def time_tolerance(distinct: Floats) -> float:
    """Return the distance within which two times count as equal."""
    return _SAME_TIME * max(1.0, float(abs(distinct).sum()) / max(len(distinct), 1))


def _merge_close(times: Floats) -> Floats:
    """Give times that are equal but for rounding the earliest value of their run."""
    ordered = np.sort(times, axis=None)
    distinct = np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])
    apart = distinct[1:] - distinct[:-1] > time_tolerance(distinct)
    if np.count_nonzero(apart) == len(apart):
        return times
    merged = times.copy()
    # Only the few times within runs are searched for, as a search of all would double the cost.
    within = np.isin(times, distinct[1:][~apart])
    earliest = np.concatenate([distinct[:1], distinct[1:][apart]])
    merged[within] = earliest[earliest.searchsorted(times[within]) - 1]
    return merged


def _kernel_order(stop: Floats, status: Floats, strata: Positions | None) -> Positions:
    """Sort by stratum, falling time and status, in a quarter of the time that lexsort takes."""
    order = (-stop).argsort()
    ordered = stop[order]
    is_new = ordered[1:] != ordered[:-1]
    if np.count_nonzero(is_new) < len(is_new):
        order = order[(2 * np.append(0, is_new.cumsum()) + status[order]).argsort(kind="stable")]
    if strata is not None:  # numpy sorts short integers by radix.
        keys = strata.astype(np.min_scalar_type(strata.max(initial=0)))
        order = order[keys[order].argsort(kind="stable")]
    return order


def sort_order(y: Floats) -> Positions:
    """Return the order of any subset of a survival matrix's rows, in linear time."""
    ranks = y[:, RANK].astype(np.intp)
    places = np.full(ranks.max(initial=0) + 1, -1)
    places[ranks] = np.arange(len(y))
    return places if len(places) == len(y) else places[places >= 0]


def risk_sets(y: Floats, weights: Floats) -> RiskSets:
    """Return the risk sets of rows that are sorted."""
    start = leaving = None
    if y.shape[1] > START:
        start = y[:, START]
        leaving = _kernel_order(start, np.zeros(len(y)), y[:, STRATUM].astype(np.intp))
    return RiskSets(y[:, STOP], y[:, STATUS], y[:, STRATUM], weights, start, leaving)
