"""Summaries laid out like R's, as text and as HTML."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from rstyle.arrays import Floats, Positions

MAX_ROWS = 50
LEADING_ROWS = 25
POSTERIOR_HEADERS = {
    "estimate": "Mean",
    "std_error": "SD",
    "conf_low": "2.5 %",
    "conf_high": "97.5 %",
}
_DIGITS = 4
_WIDTH = 100
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
_STAR_LEGEND = "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"


@dataclass(frozen=True, slots=True)
class Table:
    """A frame within a summary, which exposes it as the attribute `name`.

    `headers` renames columns for display, and if given also selects them. A column named in
    `starred` is followed by R's significance stars. A long table shows only its leading rows:
    those lowest and finite in `rank`, if that is given. `rank_meaning` describes the rest.
    """

    name: str
    title: str
    frame: pd.DataFrame
    headers: dict[str, str] = field(default_factory=dict)
    starred: str | None = None
    rank: Floats | None = None
    rank_meaning: str = ""

    def cells(self) -> tuple[list[list[str]], list[str]]:
        """Return the header and rows as text, and the lines that go under them."""
        frame = self.frame.iloc[self._shown()]
        labels = [" ".join(map(str, k)) if isinstance(k, tuple) else str(k) for k in frame.index]
        columns, notes = [["", *(shorten(label, 60) for label in labels)]], []
        if len(frame) < len(self.frame):
            more = f"{len(self.frame) - len(frame):,} more rows{self.rank_meaning}"
            notes.append(f"... and {more}; .{self.name} has them all.")
        for name, header in (self.headers or {name: str(name) for name in frame}).items():
            values = frame[name].tolist()
            columns.append([header, *_format_column(str(name), values)])
            if name == self.starred:
                stars = [next((mark for cut, mark in _STARS if p < cut), "") for p in values]
                if any(stars):
                    columns.append([f"{mark:3}" for mark in ["", *stars]])
                    notes += ["---", _STAR_LEGEND]
        return [list(row) for row in zip(*columns, strict=True)], notes

    def _shown(self) -> Positions | slice:
        if len(self.frame) <= MAX_ROWS:
            return slice(None)
        if self.rank is None:
            return slice(LEADING_ROWS)
        leading = np.argsort(self.rank, kind="stable")[:LEADING_ROWS]
        return np.sort(leading[self.rank[leading] < np.inf])

    def text(self) -> str:
        """Lay the table out in fixed-width columns."""
        rows, notes = self.cells()
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = [
            " ".join([label.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
            for label, *cells in rows
        ]
        return "\n".join([f"{self.title}:", *lines, *notes])

    def html(self) -> str:
        """Lay the table out in HTML."""
        (header, *rows), notes = self.cells()
        head = "".join(f"<th>{escape(cell)}</th>" for cell in header)
        body = "".join(
            f'<tr><th style="text-align:left">{escape(label)}</th>'
            + "".join(f'<td style="text-align:right">{escape(cell)}</td>' for cell in cells)
            + "</tr>"
            for label, *cells in rows
        )
        caption = f'<caption style="text-align:left">{escape(self.title)}</caption>'
        under = _paragraph("\n".join(note for note in notes if note != "---")) if notes else ""
        return f"<table>{caption}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{under}"


class Summary:
    """Paragraphs and tables. Each table is an attribute, and `tables` has them all by name."""

    def __init__(self, blocks: Sequence[str | Table]) -> None:
        self.blocks = blocks
        self.tables = {block.name: block.frame for block in blocks if isinstance(block, Table)}
        vars(self).update(self.tables)

    def __repr__(self) -> str:
        return "\n\n".join(_wrap(b) if isinstance(b, str) else b.text() for b in self.blocks)

    def _repr_html_(self) -> str:
        parts = (_paragraph(b) if isinstance(b, str) else b.html() for b in self.blocks)
        return f"<div>{''.join(parts)}</div>"


def _wrap(paragraph: str) -> str:
    return "\n".join(
        textwrap.fill(line, _WIDTH, subsequent_indent="    ", break_on_hyphens=False)
        if len(line) > _WIDTH
        else line
        for line in paragraph.split("\n")
    )


def _paragraph(text: str) -> str:
    return f'<pre style="white-space:pre-wrap">{escape(text)}</pre>'


def shorten(text: str, most: int) -> str:
    """Put text on one line, and cut the middle out of it if it is long."""
    if len(text) > most:
        text = f"{text[: most - most // 4 - 5]} ... {text[-(most // 4) :]}"
    return " ".join(text.split())


def number(value: float, digits: int = 5) -> str:
    """Print one number to some significant digits, keeping all of its whole part."""
    if math.isnan(value):
        return "NA"
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:.{digits}g}"


def format_p(p: float) -> str:
    """Print a p-value as R does."""
    if math.isnan(p):
        return "NA"
    return "<2e-16" if p < 2e-16 else f"{p:.2e}" if p < 1e-4 else f"{p:.5f}"


def _format_column(name: str, values: list[Any]) -> list[str]:
    """Print numbers with shared decimals, unless their sizes are too far apart for that."""
    if not all(isinstance(value, float) for value in values):
        return [str(value) for value in values]
    if name.startswith("p_"):
        return [format_p(value) for value in values]
    if "_ratio" in name:  # Each by itself, as one far from 1 would pad all the others.
        return [f"{value:.3f}" if 0.01 <= value < 1000 else number(value, 3) for value in values]
    sizes = [abs(value) for value in values if value and math.isfinite(value)] or [1.0]
    lowest, highest = (math.floor(math.log10(size)) for size in (min(sizes), max(sizes)))
    decimals = max(min(_DIGITS - 1 - lowest, max(_DIGITS - 1 - highest, 2 - lowest)), 0)
    style = f".{decimals}f" if decimals + max(highest, 0) <= 7 else f".{_DIGITS - 1}e"
    return ["NA" if math.isnan(v) else "0" if v == 0 else format(v, style) for v in values]
