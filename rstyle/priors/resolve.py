"""Joins a prior and its groups to the columns of a design."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle.arrays import Floats, Positions
from rstyle.checks import check_memory
from rstyle.errors import ArgumentError
from rstyle.priors.coefficients import Coefficients, per_coefficient
from rstyle.priors.distributions import Mixture, Prior, Student, checked, default_prior
from rstyle.priors.groups import Groups, Network, read_b, read_groups, read_hierarchy, read_network

_START_SD = 0.5
_NO_COLUMNS = np.empty(0, dtype=np.intp)


@dataclass(frozen=True, slots=True)
class Grouping:
    """The arguments, as users give them, that say how coefficients belong together."""

    group: Any = None
    theta_weights: Any = None
    eff_hierarchy: str | None = None
    eff_parents: Any = None
    sumtozero: bool = False


@dataclass(frozen=True, slots=True)
class SpikeSlab:
    """A mixture's two scales, and its members as places in `ColumnPrior.penalized`."""

    s0: float
    s1: float
    members: Positions
    pooling: Groups | Network


@dataclass(frozen=True, slots=True)
class ColumnPrior:
    """A prior as arrays. Each column is flat, fixed at its mean, or penalized.

    `penalized` ascends, and then lists a column again for each further group that it is in.
    `mean`, `scale` and `df` have an entry for every column; `df` is None for double exponentials.
    Each row of `sums` marks coefficients, among the flat and then the penalized, that must add up
    to its entry in `totals`.
    """

    given: Prior
    intercept: bool
    flat: Positions
    fixed: Positions
    penalized: Positions
    has_copies: bool
    mean: Floats
    scale: Floats
    df: Floats | None
    start_sd: float
    autoscale: bool
    mixture: SpikeSlab | None
    sums: Floats | None
    totals: Floats | None


def resolve_prior(
    prior: Any, grouping: Grouping, coefficients: Coefficients, n_rows: int
) -> ColumnPrior:
    """Check a prior against a design. None is the default for that many rows."""
    unpenalized = coefficients.unpenalized()
    if prior is None:
        prior = default_prior(n_rows, coefficients.size - coefficients.intercept - len(unpenalized))
    elif isinstance(prior, type) and issubclass(prior, Prior):
        prior = prior()
    elif not isinstance(prior, Prior):
        raise ArgumentError(f"prior must be rs.Student(), De(), mde() or mt(), not {prior!r}.")
    _check_combination(prior, grouping)

    mean = per_coefficient("mean", prior.mean, 0, coefficients)
    scale = per_coefficient(
        "scale", prior.s1 if prior.is_mixture else prior.scale, 0.5, coefficients
    )
    scale[: coefficients.intercept] = scale[unpenalized] = np.inf
    is_flat, is_fixed = scale == np.inf, scale == 0
    is_penalized = ~(is_flat | is_fixed)
    flat, penalized = is_flat.nonzero()[0], is_penalized.nonzero()[0]
    mixture, sums, totals, n_distinct = None, None, None, len(penalized)
    if isinstance(grouping.group, pd.DataFrame):
        nodes, network = read_network(grouping.group, coefficients, is_penalized)
        mixture = SpikeSlab(prior.s0, prior.s1, penalized.searchsorted(nodes), network)
    elif prior.is_mixture or grouping.sumtozero:
        groups = {0: (~is_flat).nonzero()[0]}
        if grouping.group is not None:
            groups = read_groups(grouping.group, coefficients)
        runs = [columns[is_penalized[columns]] for columns in groups.values()]
        penalized, members = _add_copies(penalized, np.concatenate([_NO_COLUMNS, *runs]))
        bounds = np.cumsum([0, *map(len, runs)], dtype=np.intp)
        if isinstance(prior, Mixture):
            pooling = _pool(prior, grouping, coefficients, list(groups), bounds, penalized[members])
            mixture = SpikeSlab(prior.s0, prior.s1, members, pooling)
        if grouping.sumtozero:
            sums = _sums(
                list(groups.values()), np.split(members, bounds[1:-1]), flat, len(penalized)
            )
            totals = np.array([-mean[cols[is_fixed[cols]]].sum() for cols in groups.values()])
            if not sums.any() or totals[~sums.any(axis=1)].any():
                raise ArgumentError(
                    "sumtozero has no free coefficient to constrain. Name the coefficients in group=."
                )
            sums, totals = sums[sums.any(axis=1)], totals[sums.any(axis=1)]
    return ColumnPrior(
        given=prior,
        intercept=coefficients.intercept,
        flat=flat,
        fixed=is_fixed.nonzero()[0],
        penalized=penalized,
        has_copies=len(penalized) > n_distinct,
        mean=mean,
        scale=scale,
        df=per_coefficient("df", prior.df, 1, coefficients) if hasattr(prior, "df") else None,
        start_sd=prior.s1 if prior.is_mixture else _START_SD,
        autoscale=not prior.is_mixture and prior.autoscale,
        mixture=mixture,
        sums=sums,
        totals=totals,
    )


def intercept_alone() -> ColumnPrior:
    """Return the prior of a model that has only an intercept."""
    return ColumnPrior(
        Student(), True, np.zeros(1, np.intp), _NO_COLUMNS, _NO_COLUMNS, False, np.zeros(1),
        np.full(1, np.inf), np.ones(1), _START_SD, False, None, None, None,
    )  # fmt: skip


def _check_combination(prior: Prior, grouping: Grouping) -> None:
    names = ("theta_weights", "eff_hierarchy", "eff_parents")
    used = [name for name in names if getattr(grouping, name) is not None]
    if isinstance(grouping.group, pd.DataFrame) and (used or grouping.sumtozero):
        raise ArgumentError(
            f"A network in group cannot be combined with {[*used, 'sumtozero'][0]}."
        )
    if grouping.group is not None and not grouping.sumtozero:
        used.insert(0, "group")
    if used and not prior.is_mixture:
        raise ArgumentError(
            f"{used[0]} has no effect under a {type(prior).__name__} prior. "
            f"Use prior=rs.mde() or rs.mt(){', or sumtozero=True' * (used[0] == 'group')}."
        )


def _add_copies(penalized: Positions, columns: Positions) -> tuple[Positions, Positions]:
    """Give each repeat in `columns` a copy after the penalized ones, and return all their places."""
    places = penalized.searchsorted(columns)
    is_repeat = np.ones(len(columns), dtype=bool)
    is_repeat[np.unique(columns, return_index=True)[1]] = False
    places[is_repeat] = len(penalized) + np.arange(np.count_nonzero(is_repeat))
    return np.concatenate([penalized, columns[is_repeat]]), places


def _pool(
    prior: Any,
    grouping: Grouping,
    coefficients: Coefficients,
    names: list[Any],
    bounds: Positions,
    columns: Positions,
) -> Groups:
    given = (
        1.0 if grouping.theta_weights is None else checked("theta_weights", grouping.theta_weights)
    )
    weights = per_coefficient("theta_weights", given, 1, coefficients)[columns]
    hierarchy = read_hierarchy(grouping.eff_hierarchy, grouping.eff_parents, coefficients, columns)
    return Groups(bounds, read_b(prior.b, names), weights, hierarchy)


def _sums(
    groups: list[Positions], members: list[Positions], flat: Positions, n_penalized: int
) -> Floats:
    check_memory("The constraints", 4 * len(groups), n_penalized, "Use fewer groups.")
    sums = np.zeros((len(groups), len(flat) + n_penalized))
    for row, columns, places in zip(sums, groups, members, strict=False):
        row[: len(flat)] = np.isin(flat, columns)
        row[len(flat) + places] = 1
    return sums
