"""Finds the header of a delimited text file, and parses some of its columns."""

import csv
import lzma
import os
import re
import tarfile
import warnings
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.io.common import get_handle

from rstyle.errors import ArgumentError, DataError, RstyleError, listed
from rstyle.genetics.fields import WHITE_SPACE, uneven_lines
from rstyle.genetics.frames import as_text

_MISSING = ("NA", "#NA", "#N/A", "nan", "-nan", "NaN", ".", "")
_FIRST_LINES = 100
_WIDTH = 24
_UNREADABLE = (
    *(UnicodeError, OSError, EOFError),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError),
)


class MissingFileError(ArgumentError, FileNotFoundError):
    """There is no file at a path."""


def local_path(path: Any) -> Path:
    """Return an absolute path, which pandas cannot take for an address on the web."""
    if not isinstance(path, str | os.PathLike):
        raise ArgumentError(f"path must be the name of a local file, not {type(path).__name__}.")
    return Path(path).expanduser().absolute()


def require_file(path: Path) -> Path:
    """Return the path if a file is there."""
    if not path.is_file():
        raise MissingFileError(f"There is no file {str(path)!r}. Give the path of a local file.")
    return path


def read_text(path: Path, **options: Any) -> pd.DataFrame:
    """Call pandas' reader, and word its failures."""
    options |= {"encoding": "utf-8-sig", "keep_default_na": False}
    with _worded_failures(path):
        return pd.read_csv(require_file(path), compression=_compression(path), **options)


def _compression(path: Path) -> Any:
    return "gzip" if path.suffix.lower() == ".bgz" else "infer"


@contextmanager
def _worded_failures(path: Path) -> Iterator[None]:
    try:
        yield
    except (MissingFileError, PermissionError):
        raise
    except _UNREADABLE as error:
        raise DataError(
            f"{path.name} cannot be read ({error}). It must be whole, it must be UTF-8 text, and "
            "its extension must match its compression."
        ) from error
    except (pd.errors.ParserError, pd.errors.EmptyDataError) as error:
        raise DataError(f"{path.name} is not a table. {str(error).strip()}") from error


def folded(name: str) -> str:
    """Return the form in which the names of columns are compared."""
    return name.strip().lstrip("#").strip().casefold()


@dataclass(frozen=True, slots=True)
class TextTable:
    """A file whose header has been found. `names` are its `header`'s, folded."""

    path: Path
    separator: str
    is_padded: bool
    lines_above: int
    header: list[str]
    names: list[str]

    @classmethod
    def open(cls, path: Any, is_known: Callable[[str], bool]) -> "TextTable":
        """Take as the header the first line that has the most known names."""
        path = local_path(path)
        options = {"sep": "\x1f", "quoting": csv.QUOTE_NONE, "skip_blank_lines": False}
        try:
            first = read_text(path, names=["line"], dtype=str, nrows=_FIRST_LINES, **options)
        except RstyleError:
            raise
        except ValueError as error:  # An archive with several files, or none.
            raise DataError(f"{path.name} cannot be read. {error}. Unpack it first.") from error
        lines = first["line"].tolist()
        if not any(map(str.strip, lines)):
            raise DataError(f"{path.name} is empty.")
        rows = [_split(line, _separator_of(line)) for line in lines]
        scores = [sum(is_known(folded(cell)) for cell in row) if any(row) else -1 for row in rows]
        place = scores.index(max(scores))
        header, separator = rows[place], _separator_of(lines[place])
        is_padded = any(f"{separator} " in line for line in lines[place:])
        table = cls(path, separator, is_padded, place, header, list(map(folded, header)))
        if max(scores) > 0:  # If not, the caller's list of the header says more.
            table._check_lines(lines)
        return table

    @property
    def decimal(self) -> str:
        """The decimal mark."""
        return "," if self.separator == ";" else "."

    def spelling(self, name: str) -> str:
        """Return a folded name as the file has it."""
        return self.header[self.names.index(name)]

    def describe(self) -> str:
        """List the header in a sentence."""
        return f"Its header is {listed([name[:40] for name in self.header], most=60)}."

    def _check_lines(self, lines: list[str]) -> None:
        """Refuse what pandas would misread without a word."""
        for number, line in enumerate(lines[: self.lines_above + 1], start=1):
            if line.count('"') % 2:
                raise DataError(
                    f"Line {number} of {self.path.name} has an unclosed quote, as from a cell with "
                    "a line break. Remove the break, or the lines above the header."
                )
        for number, line in enumerate(lines[self.lines_above + 1 :], start=self.lines_above + 2):
            self._check_row(number, line)

    def _check_row(self, number: int, line: str) -> None:
        cells = _split(line, self.separator)
        is_note = sum(map(bool, cells)) < 2 and line.count('"') % 2 == 0
        if not is_note and len(cells) != len(self.header):
            raise DataError(
                f"Line {number} of {self.path.name} has {len(cells)} fields, but the header on "
                f"line {self.lines_above + 1} has {len(self.header)}. Give each column a name, "
                "and each row a field for every column."
            )

    def _check_later_rows(self) -> None:
        with (
            _worded_failures(self.path),
            get_handle(self.path, "rb", compression=_compression(self.path), is_text=False) as file,
        ):
            for number, line in uneven_lines(file.handle, self.separator, len(self.header)):
                if number > _FIRST_LINES:
                    self._check_row(number, line)

    def read(
        self, numeric: Collection[str], text: Collection[str], codes: Collection[str]
    ) -> pd.DataFrame:
        """Parse columns by folded name, without blank rows and footnotes. Rows keep their numbers.

        `codes` are text that may look like numbers, with few distinct values. Text is as the file
        has it, so it must still pass through `stripped`.
        """
        if twice := [name for name in (*numeric, *text, *codes) if self.names.count(name) > 1]:
            raise DataError(
                f"{self.path.name} has more than one column named {self.spelling(twice[0])!r}, "
                "letter case aside. Rename or remove all but one."
            )
        # pandas 3 is twice as quick if it is left to find that a column is text.
        words: dict[str, str | None] = {**dict.fromkeys(text), **dict.fromkeys(codes, "category")}
        with ThreadPoolExecutor(1) as beside_parsing:
            check = beside_parsing.submit(self._check_later_rows)
            try:
                frame = self._parse(words | dict.fromkeys(numeric, "float64"))
            except DataError:
                raise
            except ValueError:  # Text among numbers may yet be a footnote, or "NA" with spaces.
                frame = self._parse(words | dict.fromkeys(numeric, "str"))
            check.result()
        if misread := [name for name in text if not _is_text(frame[name])]:
            frame[misread] = self._parse(dict.fromkeys(misread, "str"))[misread]
        frame = _without_blank_rows(frame)
        if frame.empty:
            raise DataError(f"{self.path.name} has a header, but no rows under it.")
        for name in numeric:
            if frame[name].dtype != float:
                frame = frame.assign(**{name: self._numbers(stripped(frame[name]))})
        return frame

    def cells(self, name: str, rows: "pd.Index[int]") -> list[str]:
        """Read some rows of a numeric column again, as text with a decimal point."""
        # Bytes of a fixed width spare making a Python string of every row.
        cells = self._parse({name: f"S{_WIDTH}"}, rows.max() + 1)[name].to_numpy()[rows].tolist()
        if max(map(len, cells)) < _WIDTH:
            return [cell.decode().replace(self.decimal, ".") for cell in cells]
        return [cell.replace(self.decimal, ".") for cell in self._parse({name: "str"})[name][rows]]

    def _parse(self, types: Mapping[str, str | None], nrows: int | None = None) -> pd.DataFrame:
        places = {str(self.names.index(name)): kind for name, kind in types.items()}
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = read_text(
                self.path,
                sep=self.separator,
                decimal=self.decimal,
                skipinitialspace=self.is_padded,
                header=self.lines_above,  # skiprows loses a row after a blank line that ends in CR.
                skip_blank_lines=False,
                names=list(map(str, range(len(self.names)))),
                usecols=list(places),
                index_col=False,
                dtype={place: kind for place, kind in places.items() if kind},
                na_values=_MISSING,
                nrows=nrows,
            )
        frame.columns = [self.names[int(place)] for place in frame.columns]
        return frame

    def _numbers(self, text: "pd.Series[str]") -> "pd.Series[float]":
        swapped = text.str.translate(str.maketrans(".,", ",.")) if self.decimal == "," else text
        values = pd.to_numeric(swapped, errors="coerce").astype(float)
        if len(bad := text[values.isna() & text.notna()]):
            mark = (
                "comma, as the fields are split at semicolons" if self.decimal == "," else "point"
            )
            raise DataError(
                f"Column {self.spelling(str(text.name))!r} of {self.path.name} has the text "
                f"{bad.iloc[0]!r}, which is no number. The decimal mark must be a {mark}, and a "
                "missing value NA or empty."
            )
        return values


def _separator_of(line: str) -> str:
    unquoted = re.sub(r'"[^"]*"', "", line)
    return next((mark for mark in "\t;," if mark in unquoted), WHITE_SPACE)


def _split(line: str, separator: str) -> list[str]:
    if separator == WHITE_SPACE:
        line, separator = " ".join(line.split()), " "
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # A field is longer than any name or number.
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def stripped(text: "pd.Series[Any]") -> "pd.Series[str]":
    """Remove the spaces around text, which may then turn out to be missing."""
    bare = as_text(text)
    return text if bare.equals(text) else bare.mask(bare.isin(_MISSING))


def _is_text(column: "pd.Series[Any]") -> bool:
    """Say whether pandas kept a column's spelling, which it does not for 007 or TRUE."""
    return pd.api.types.infer_dtype(column) == "string" or bool(column.isna().all())


def _without_blank_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows with fewer than two values. Only those short of two numbers need a look."""
    needed, numbers = min(2, frame.shape[1]), [n for n in frame if frame[n].dtype == float]
    suspects = frame
    if len(numbers) >= needed:
        is_short = frame[numbers[0]].isna() | frame[numbers[needed - 1]].isna()
        if not is_short.any():  # Even taking no rows copies Arrow's text.
            return frame
        suspects = frame[is_short]
    counts = sum((c if name in numbers else stripped(c)).notna() for name, c in suspects.items())
    blank = suspects.index[counts < needed]
    return frame.drop(blank) if len(blank) else frame
