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

from rstyle.arrays import Mask, Positions, any_in_row
from rstyle.errors import DataError, listed
from rstyle.formula.columns import from_narwhals, read_value
from rstyle.formula.tree import label
from rstyle.formula.values import Factor, Value

NUMERIC_KINDS = "fiu"
_SMALL_FRAME_CELLS = 20_000


class Table(ABC):
    """Columns by label. `kinds` has one letter for each, as in numpy's `dtype.kind`."""

    labels: tuple[str, ...]
    kinds: str
    n_rows: int
    index: "pd.Index[Any]"

    @abstractmethod
    def raw(self, position: int) -> Any:
        """Return a column as something that `read_value` takes."""

    def numbers(self, positions: Positions) -> NDArray[Any]:
        """Return numeric columns as one matrix, which may be a view and of any numeric dtype."""
        matrix = np.empty((len(positions), self.n_rows))
        for j, position in enumerate(positions.tolist()):
            column = self.raw(position)
            is_plain = isinstance(column, np.ndarray)
            matrix[j] = column if is_plain else column.to_numpy(dtype=float, na_value=np.nan)
        return matrix.T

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
        column = self.raw(self.position(name))
        if isinstance(column, Factor):
            return column.missing()
        return any_in_row(np.asarray(pd.isna(column)))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.labels)}

    @cached_property
    def _duplicates(self) -> set[str]:
        return set() if len(self._positions) == len(self.labels) else set(repeated(self.labels))


class _PandasTable(Table):
    """Reads the frame's blocks, which pandas keeps private and this class alone touches.

    The public way, `dtypes` and `iloc`, costs half as much as a small fit, and copies.
    """

    def __init__(self, frame: pd.DataFrame) -> None:
        # Later changes to the frame must not reach a fit's `update`. A small one is copied, and a
        # large one held as a shallow copy, which pandas 3 shields by copying on write.
        is_small = len(frame.index) * len(frame.columns) <= _SMALL_FRAME_CELLS
        self.shield = None if is_small else (frame := frame.copy(deep=False))
        manager = frame._mgr
        self.blocks = [
            block.values.copy() if is_small else block.values for block in manager.blocks
        ]
        self.block_of, self.place = manager.blknos.copy(), manager.blklocs.copy()
        self.labels = tuple(map(str, frame.columns.tolist()))
        self.index, self.n_rows = frame.index, len(frame.index)
        kinds = [values.dtype.kind for values in self.blocks]
        self.kinds = "".join([kinds[block] for block in self.block_of.tolist()])

    def raw(self, position: int) -> Any:
        values = self.blocks[self.block_of[position]]
        return values[self.place[position]] if values.ndim == 2 else values

    def numbers(self, positions: Positions) -> NDArray[Any]:
        blocks = self.block_of[positions]
        values = self.blocks[blocks[0]]
        if isinstance(values, np.ndarray) and not np.count_nonzero(blocks != blocks[0]):
            return values[_as_slice(self.place[positions])].T
        return super().numbers(positions)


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
        self.n_rows, self.index = len(frame), pd.RangeIndex(len(frame))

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
        indexes = (column.index for column in self.columns if isinstance(column, pd.Series))
        self.index = next(indexes, pd.RangeIndex(self.n_rows))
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

    def raw(self, position: int) -> Any:
        return self.columns[position]


def as_table(data: Any, argument: str = "data") -> Table:
    """Wrap the user's data."""
    if isinstance(data, Table):
        return data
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


def _as_slice(positions: Positions) -> slice | Positions:
    """Return consecutive positions as a slice, which selects without copying."""
    first, last = int(positions[0]), int(positions[-1])
    if last - first == len(positions) - 1 and not np.count_nonzero(positions[1:] <= positions[:-1]):
        return slice(first, last + 1)
    return positions


def repeated(names: Sequence[str]) -> list[str]:
    """Return the names that occur more than once."""
    return [name for name, count in Counter(names).items() if count > 1]


def duplicate_error(names: Sequence[str]) -> DataError:
    """Word the error for labels that several columns share."""
    return DataError(f"The data have duplicate columns named {listed(names)}. Rename or drop them.")
