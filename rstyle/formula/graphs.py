"""Matches a graph, in any of the forms that users have, to a design's columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from rstyle.arrays import Mask, Positions
from rstyle.errors import ArgumentError, DataWarning, did_you_mean, listed, warn
from rstyle.formula.encoder import Encoder

_FORMS = "an edge list, an adjacency DataFrame with names on both axes, or a networkx graph"


@dataclass(frozen=True, slots=True)
class Graph:
    """A row j < k for each edge between two nodes, and how many edges led to unknown names."""

    edges: Positions
    n_unknown: int = 0

    def __str__(self) -> str:
        dropped = f" ({self.n_unknown:,} more dropped, as they name no penalized coefficient)"
        return (
            f"{len(self.edges):,} edge"
            + "s" * (len(self.edges) != 1)
            + dropped * bool(self.n_unknown)
        )


def reusable(given: Any) -> Any:
    """List an iterator of edges, such as a zip, which `update()` would otherwise find empty."""
    return list(given) if isinstance(given, Iterator) else given


def read_graph(given: Any, encoder: Encoder, columns: Positions, argument: str) -> Graph:
    """Match by name to the `columns`, which become nodes 0, 1, .... None has no edges."""
    ends, names = _numbered_edges([] if given is None else given, argument)
    node_of = np.full(encoder.size + 1, -1)
    node_of[columns] = np.arange(len(columns))
    nodes = node_of[[encoder.finder.columns.get(name, -1) for name in names]]
    if len(ends) and not (nodes >= 0).any():
        known = [encoder.names.list[j] for j in columns]
        raise ArgumentError(
            f"No name in {argument} is that of a penalized coefficient. It has {listed(names)}, "
            f"and the model has {listed(known)}.{did_you_mean(names[0], known)} "
            f"It must be {_FORMS}."
        )
    is_known = (nodes[ends] >= 0).all(axis=1)
    graph = Graph(_distinct(nodes[ends[is_known]]), len(_distinct(ends[~is_known])))
    if graph.n_unknown and not len(graph.edges):
        warn(
            f"No edge of {argument} joins two penalized coefficients. An edge list must have the "
            "two names in its first two columns.",
            DataWarning,
        )
    return graph


def _distinct(ends: Positions) -> Positions:
    """Drop loops, direction and repeats."""
    one, other = ends[ends[:, 0] != ends[:, 1]].T
    size = ends.max(initial=0) + 1
    keys = np.sort(pd.unique(np.minimum(one, other) * size + np.maximum(one, other)))
    return np.column_stack(np.divmod(keys, size))


def _numbered_edges(given: Any, argument: str) -> tuple[Positions, list[str]]:
    """Return a row for each edge, with the places of its two ends among the names."""
    frame = _as_frame(given, argument)
    if frame.shape[1] > 2 and _same_names(frame.iloc[:, 0], frame.columns[1:]):
        frame = frame.set_index(frame.columns[0])  # A matrix that was read without its index.
    if _is_matrix(frame):
        codes, names = _number(pd.Series([*frame.index, *frame.columns]))
        rows, columns = _as_links(frame, argument).nonzero()
        return np.column_stack([codes[rows], codes[len(frame) + columns]]), names
    if frame.shape[1] < 2:
        raise ArgumentError(
            f"{argument} has only the column {listed(frame.columns)}. It must be {_FORMS}."
        )
    codes, names = _number(pd.concat([frame.iloc[:, 0], frame.iloc[:, 1]], ignore_index=True))
    ends = codes.reshape(2, -1).T
    return ends[(ends >= 0).all(axis=1)], names


def _as_frame(given: Any, argument: str) -> pd.DataFrame:
    if isinstance(given, pd.DataFrame):
        return given if given.shape[1] else pd.DataFrame(columns=["from", "to"])
    if isinstance(other := nw.from_native(given, pass_through=True), nw.DataFrame | nw.LazyFrame):
        columns = other.lazy().collect().to_dict()
        return pd.DataFrame({name: column.to_numpy() for name, column in columns.items()})
    edges = getattr(given, "edges", given)
    if pd.api.types.is_list_like(edges) and not isinstance(given, dict):
        rows = list(edges)
        # A third entry is a weight, or a multigraph's key.
        if all(pd.api.types.is_list_like(row) and len(row) in (2, 3) for row in rows):
            pairs = [tuple(row)[:2] for row in rows]
            if all(pd.api.types.is_hashable(pair) for pair in pairs):
                return pd.DataFrame(pairs, columns=["from", "to"])
    raise ArgumentError(f"{argument} must be {_FORMS}, but this {type(given).__name__} is none.")


def _is_matrix(frame: pd.DataFrame) -> bool:
    """A square edge list without labels also has 0, 1, ... on both axes, but holds text."""
    is_labelled = frame.columns.tolist() != list(range(frame.shape[1]))
    return _same_names(frame.index, frame.columns) and (is_labelled or _is_numeric(frame))


def _is_numeric(frame: pd.DataFrame) -> bool:
    return all(map(pd.api.types.is_numeric_dtype, frame.dtypes))


def _as_links(frame: pd.DataFrame, argument: str) -> Mask:
    """Mark the cells that are neither 0 nor blank."""
    if not _is_numeric(frame):
        frame = frame.astype(object).map(lambda cell: cell if str(cell).strip() else np.nan)
    try:
        return abs(frame.to_numpy(dtype=float, na_value=np.nan)) > 0
    except (TypeError, ValueError) as error:
        raise ArgumentError(
            f"{argument} is an adjacency matrix with text in it ({error}). Its cells must be "
            "numbers, booleans or blank."
        ) from error


def _same_names(one: Any, other: Any) -> bool:
    return len(one) == len(other) and set(map(_name, one)) == set(map(_name, other))


def _number(ends: "pd.Series[Any]") -> tuple[Positions, list[str]]:
    """Number the distinct names, with -1 for a blank."""
    codes, labels = pd.factorize(ends)
    merged, names = pd.factorize(
        np.array([_name(x) or None for x in labels.tolist()], dtype=object)
    )
    return np.append(merged, -1)[codes], names.tolist()


def _name(label: object) -> str:
    """Spell a label as a column's name. A gap among numeric gene ids makes floats of them."""
    return str(int(label) if isinstance(label, float) and label.is_integer() else label).strip()
