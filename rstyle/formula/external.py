"""Reads a table of meta-features, and matches its rows to a design's columns by label."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from rstyle.arrays import Floats, Positions
from rstyle.errors import ArgumentError, DataError, did_you_mean, listed
from rstyle.formula.columns import from_narwhals
from rstyle.formula.encoder import Encoder
from rstyle.formula.names import unquoted
from rstyle.formula.table import repeated


@dataclass(frozen=True, slots=True)
class External:
    """Meta-features, with a row for each of some design columns."""

    names: list[str]
    values: Floats


def read_external(external: Any, encoder: Encoder, columns: Positions) -> External:
    """Return the rows for these columns. A row named for a term serves all its columns."""
    frame = _labelled(external)
    frame = frame[frame.index.notna()]
    labels, names = frame.index.astype(str), [str(name) for name in frame.columns]
    if not labels.is_unique:
        raise DataError(f"external has duplicate row labels: {listed(repeated(list(labels)))}.")
    if not names or len(set(names)) < len(names):
        raise DataError("external needs at least one meta-feature, and a different name for each.")
    frame = frame.iloc[_find_rows(labels, encoder, columns)]
    try:
        values = frame.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        values = np.column_stack([_as_numbers(column) for _, column in frame.items()])
    if not (finite := np.isfinite(values)).all():
        row, column = np.argwhere(~finite)[0]
        raise DataError(
            f"external has a missing or infinite value of {names[column]!r}, in the row "
            f"{str(frame.index[row])!r}. Fill it in, or drop that meta-feature."
        )
    return External(names, values)


def _labelled(external: Any) -> pd.DataFrame:
    """Return a frame whose index holds the labels, which may come as its only column of text."""
    if isinstance(external, pd.Series):
        return external.to_frame("external" if external.name is None else external.name)
    if isinstance(external, Mapping):
        external = pd.DataFrame(external)
    elif not isinstance(external, pd.DataFrame):
        other = nw.from_native(external, eager_only=True, pass_through=True)
        if not isinstance(other, nw.DataFrame):
            raise ArgumentError(
                "external must be a DataFrame with a row for each feature, labelled by its name."
            )
        external = pd.DataFrame({name: from_narwhals(other[name]) for name in other.columns})
    is_text = [not pd.api.types.is_numeric_dtype(dtype) for dtype in external.dtypes]
    if pd.api.types.is_integer_dtype(external.index) and sum(is_text) == 1:
        labels = external.columns[is_text.index(True)]
        return external.set_index(labels)
    return external


def _find_rows(labels: "pd.Index[str]", encoder: Encoder, columns: Positions) -> Positions:
    names, terms = encoder.names.list, encoder.plan.term_labels
    rows = labels.get_indexer(encoder.names.index()[columns])
    if (rows >= 0).all():
        return rows
    bare = {unquoted(label): row for row, label in enumerate(labels)}
    for place in np.flatnonzero(rows < 0):
        term = terms[encoder.bounds.searchsorted(columns[place], side="right") - 1]
        name = unquoted(names[columns[place]])
        rows[place] = bare.get(name, bare.get(unquoted(term), -1))
    if absent := [names[column] for column in columns[rows < 0]]:
        raise DataError(
            f"external has no row for {len(absent):,} of {len(columns):,} coefficients: "
            f"{listed(absent)}.{did_you_mean(absent[0], bare.keys() - set(names))} "
            "Add those rows, or list the terms in unpenalized=."
        )
    return rows


def _as_numbers(column: "pd.Series[Any]") -> Floats:
    try:
        return column.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise DataError(
            f"The meta-feature {str(column.name)!r} in external is not numeric. Code it as "
            "numbers, as with pd.get_dummies."
        ) from None
