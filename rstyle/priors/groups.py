"""Groups, networks and hierarchies: how the coefficients of a mixture prior share evidence."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rstyle._ext import mixture
from rstyle.arrays import Floats, Mask, Positions
from rstyle.checks import one_of
from rstyle.errors import ArgumentError, did_you_mean
from rstyle.priors.coefficients import Coefficients, padded, slopes


@dataclass(frozen=True, slots=True)
class Hierarchy:
    """The parents of each member, as the kernel's `Groups` describes them."""

    strong: bool
    bounds: Positions
    parents: Positions
    next_copy: Positions


@dataclass(frozen=True, slots=True)
class Groups:
    """Consecutive runs of a mixture's members, each with its own share in the slab."""

    bounds: Positions
    b: Floats
    weights: Floats
    hierarchy: Hierarchy | None

    def kernel(self) -> mixture.Pooling:
        """Return a fresh kernel for one fit."""
        groups = mixture.Groups(self.bounds, self.b, self.weights)
        if (tree := self.hierarchy) is not None:
            groups.set_hierarchy(tree.strong, tree.bounds, tree.parents, tree.next_copy)
        return groups


@dataclass(frozen=True, slots=True)
class Network:
    """Each member's neighbours and their shares, as the rows of a sparse matrix."""

    bounds: Positions
    neighbours: Positions
    shares: Floats

    def kernel(self) -> mixture.Pooling:
        """Return a fresh kernel for one fit."""
        return mixture.Network(self.bounds, self.neighbours, self.shares)


def read_groups(group: Any, coefficients: Coefficients) -> dict[Any, Positions]:
    """Return each group's columns, from a dict or a list of lists. Lists are numbered from 0."""
    if isinstance(group, Mapping):
        named = dict(group)
    elif isinstance(group, list | tuple) and all(
        isinstance(members, Iterable) and not isinstance(members, str) for members in group
    ):
        named = dict(enumerate(group))
    else:
        raise ArgumentError(
            "group must be a dict of lists of names, a list of such lists, or a square DataFrame "
            "for a network. For one group write [['x1', 'x2']]."
        )
    return {name: slopes(members, "group", coefficients) for name, members in named.items()}


def read_b(b: Any, names: list[Any]) -> Floats:
    """Return each group's b, from a number, a padded list or a dict."""
    if not isinstance(b, dict):
        return np.array(padded("b", b if isinstance(b, list) else [b], len(names), "groups"))
    for key in b.keys() - {*names, "."}:
        hint = did_you_mean(str(key), map(str, names))
        raise ArgumentError(f"b names {key!r}, which is not a group.{hint}")
    return np.array([b.get(name, b.get(".", 1.0)) for name in names])


def read_network(
    frame: pd.DataFrame, coefficients: Coefficients, penalized: Mask
) -> tuple[Positions, Network]:
    """Return a network's penalized columns, in ascending order, and their neighbours."""
    if frame.shape[0] != frame.shape[1]:
        raise ArgumentError(f"A network in group must be square, but its shape is {frame.shape}.")
    across = slopes(frame.columns, "group", coefficients)
    unlabelled = frame.index.equals(pd.RangeIndex(len(frame))) and not frame.columns.isin([0]).any()
    down = across if unlabelled else slopes(frame.index, "group", coefficients)
    if len(across) != len(frame) or not np.array_equal(np.sort(across), np.sort(down)):
        raise ArgumentError(
            "A network in group must have the same coefficient names on its rows and its columns, "
            "each once."
        )
    if any(dtype.kind not in "fiub" for dtype in frame.dtypes) or frame.isna().any(axis=None):
        raise ArgumentError("A network in group must hold numbers, with 0 for no edge.")
    rows, columns = down.argsort(), across.argsort()
    rows, columns = rows[penalized[down[rows]]], columns[penalized[across[columns]]]
    strength = abs(frame.to_numpy()[np.ix_(rows, columns)].astype(float, copy=False))
    np.fill_diagonal(strength, 0)
    if np.isinf(strength).any():
        raise ArgumentError("A network in group cannot hold infinite values.")
    node, neighbour = np.nonzero(strength)
    shares = strength[node, neighbour] / strength.sum(axis=1)[node]
    bounds = node.searchsorted(np.arange(len(rows) + 1))
    return across[columns], Network(bounds, np.ascontiguousarray(neighbour), shares)


def read_hierarchy(
    kind: Any, eff_parents: Any, coefficients: Coefficients, members: Positions
) -> Hierarchy | None:
    """Find each member's parents among the members, which are columns and may repeat."""
    if kind is None:
        if eff_parents is not None:
            raise ArgumentError("eff_parents needs eff_hierarchy='strong' or 'weak'.")
        return None
    strong = one_of("eff_hierarchy", kind, ("strong", "weak")) == "strong"
    if eff_parents is None:
        parents = coefficients.parents()
    elif isinstance(eff_parents, Mapping):
        parents = {
            child: slopes(names, "eff_parents", coefficients).tolist()
            for key, names in eff_parents.items()
            for child in slopes(key, "eff_parents", coefficients).tolist()
        }
    else:
        raise ArgumentError("eff_parents must be a dict, such as {'x1:x2': ['x1', 'x2']}.")
    first_copy: dict[int, int] = {}
    next_copy = np.empty(len(members), dtype=np.intp)
    for member, column in reversed(list(enumerate(members.tolist()))):
        next_copy[member] = first_copy.get(column, -1)
        first_copy[column] = member
    lists = [parents.get(column, []) for column in members.tolist()]
    flat = [first_copy.get(parent, -1) for of_member in lists for parent in of_member]
    bounds = np.cumsum([0, *map(len, lists)], dtype=np.intp)
    return Hierarchy(strong, bounds, np.array(flat, dtype=np.intp), next_copy)
