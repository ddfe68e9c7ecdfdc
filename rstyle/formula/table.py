"""One view of a pandas frame, a frame that narwhals reads, or a dict of columns."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rstyle.arrays import Mask, Positions
from rstyle.errors import DataError, listed
from rstyle.formula.columns import from_narwhals, read_value
from rstyle.formula.tree import label
from rstyle.formula.values import Numbers, Value

NUMERIC_KINDS = "fiu"
# Below this, converting a whole frame is quicker than asking pandas for a part of it.
_SMALL_FRAME_CELLS = 100_000


class Table(ABC):
    """Columns by label. `kinds` has one letter for each, as in numpy's `dtype.kind`."""

    labels: tuple[str, ...]
    kinds: str
    n_rows: int

    @abstractmethod
    def raw(self, position: int) -> Any:
        """Return a column as something that `read_value` takes."""

    @abstractmethod
    def numbers(self, positions: Positions) -> NDArray[Any]:
        """Return numeric columns as one matrix, which may be a view and of any numeric dtype."""

    @property
    def index(self) -> "pd.Index[Any]":
        """The rows' labels."""
        return pd.RangeIndex(self.n_rows)

    def __contains__(self, name: str) -> bool:
        return name in self._positions

    def __getitem__(self, name: str) -> Value:
        return read_value(self.raw(self.position(name)), label(name))

    def position(self, name: str) -> int:
        """Find a column that is present, and refuse a label that several columns share."""
        if name in self._duplicates:
            raise duplicate_error([name])
        return self._positions[name]

    def are_numeric(self, positions: Positions) -> bool:
        """Say whether the columns all have integer or float dtypes."""
        if not self.kinds.strip(NUMERIC_KINDS):
            return True
        return all(self.kinds[position] in NUMERIC_KINDS for position in positions.tolist())

    def missing(self, name: str) -> Mask:
        """Say which cells are missing, even in a column that no model could use."""
        missing = np.asarray(pd.isna(self.raw(self.position(name))))
        return missing.any(axis=1) if missing.ndim == 2 else missing

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.labels)}

    @cached_property
    def _duplicates(self) -> set[str]:
        return set() if len(self._positions) == len(self.labels) else set(repeated(self.labels))


class _PandasTable(Table):
    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.labels = tuple(map(str, frame.columns.tolist()))
        dtypes = frame.dtypes.tolist()
        self.kinds = "".join([dtype.kind for dtype in dtypes])
        self.n_rows = len(frame)
        self.all_numpy = all(isinstance(dtype, np.dtype) for dtype in set(dtypes))
        small = self.n_rows * len(dtypes) <= _SMALL_FRAME_CELLS
        whole = small and self.all_numpy and not self.kinds.strip(NUMERIC_KINDS)
        self.matrix = frame.to_numpy(dtype=float) if whole else None

    @property
    def index(self) -> "pd.Index[Any]":
        return self.frame.index

    def __getitem__(self, name: str) -> Value:
        if self.matrix is None:
            return super().__getitem__(name)
        position = self.position(name)
        kind: Any = "double" if self.kinds[position] == "f" else "integer"
        return Numbers(self.matrix[:, position], kind)

    def raw(self, position: int) -> Any:
        return self.frame.iloc[:, position]

    def numbers(self, positions: Positions) -> NDArray[Any]:
        if self.matrix is not None:
            return self.matrix.T[positions].T
        part = self.frame.iloc[:, as_slice(positions)]
        if self.all_numpy or all(isinstance(dtype, np.dtype) for dtype in set(part.dtypes)):
            return part.to_numpy()
        return part.to_numpy(dtype=float, na_value=np.nan)


class _NarwhalsTable(Table):
    def __init__(self, frame: "nw.DataFrame[Any]") -> None:
        self.frame = frame
        schema = frame.schema
        self.labels = tuple(map(str, frame.columns))
        kinds = {
            name: "f" if dtype.is_float() or dtype.is_integer() else "O"
            for name, dtype in schema.items()
        }
        self.kinds = "".join([kinds[name] for name in frame.columns])
        self.n_rows = len(frame)

    def raw(self, position: int) -> Any:
        return from_narwhals(self.frame.get_column(self.labels[position]))

    def numbers(self, positions: Positions) -> NDArray[Any]:
        return self.frame[:, positions.tolist()].to_numpy()


class _DictTable(Table):
    def __init__(self, columns: Mapping[Any, Any]) -> None:
        self.labels = tuple(map(str, columns))
        self.columns = [
            [cell] if pd.api.types.is_scalar(cell) else cell for cell in columns.values()
        ]
        self.kinds = "".join(
            column.dtype.kind if type(column) is np.ndarray and column.ndim == 1 else "O"
            for column in self.columns
        )
        self.n_rows = len(self.columns[0]) if self.columns else 0
        self.series = [column for column in self.columns if isinstance(column, pd.Series)]
        for name, column in zip(self.labels, self.columns, strict=True):
            if len(column) != self.n_rows:
                raise DataError(
                    f"Column {name!r} has length {len(column)}, but {self.labels[0]!r} has "
                    f"{self.n_rows}. Give every column the same length."
                )
            if isinstance(column, pd.Series) and not column.index.equals(self.index):
                raise DataError(
                    f"Column {name!r} has another index than the Series before it. "
                    "Align them with pd.DataFrame(data)."
                )

    @property
    def index(self) -> "pd.Index[Any]":
        return self.series[0].index if self.series else super().index

    def raw(self, position: int) -> Any:
        return self.columns[position]

    def numbers(self, positions: Positions) -> NDArray[Any]:
        return np.array([self.columns[position] for position in positions], dtype=float).T


def as_table(data: Any, argument: str = "data") -> Table:
    """Wrap the user's data without copying it."""
    if isinstance(data, pd.DataFrame):
        return _PandasTable(data)
    if isinstance(data, Mapping):
        return _DictTable(data)
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.DataFrame):
        return _NarwhalsTable(frame)
    raise DataError(
        f"{argument} must be a data frame or a dict of columns, not {type(data).__name__}. "
        "Wrap it with pd.DataFrame()."
    )


def as_slice(positions: Positions) -> slice | Positions:
    """Return consecutive positions as a slice, which selects without copying."""
    first, last = int(positions[0]), int(positions[-1])
    if last - first == len(positions) - 1 and (positions[1:] > positions[:-1]).all():
        return slice(first, last + 1)
    return positions


def repeated(names: Sequence[str]) -> list[str]:
    """Return the names that occur more than once."""
    return [name for name, count in Counter(names).items() if count > 1]


def duplicate_error(names: Sequence[str]) -> DataError:
    """Word the error for labels that several columns share."""
    return DataError(f"The data have duplicate columns named {listed(names)}. Rename or drop them.")
