"""Finds the lines of a delimited file that may have too few or too many fields.

pandas pads a short row and cuts a long one, so its values would land in the wrong columns.
"""

from collections.abc import Iterator
from typing import IO

import numpy as np

WHITE_SPACE = r"\s+"
_BLOCK_BYTES = 1 << 20


def uneven_lines(file: IO[bytes], separator: str, width: int) -> Iterator[tuple[int, str]]:
    """Yield the number and text of each line without `width` fields, taking no heed of quotes."""
    lines_before = 0
    while block := file.read(_BLOCK_BYTES) + file.readline():
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        text = np.frombuffer(b"\n" + block.removesuffix(b"\n") + b"\n", dtype=np.uint8)
        is_break = text == ord("\n")
        if separator == WHITE_SPACE:
            is_gap = text <= ord(" ")
            precedes_field = is_gap[:-1] > is_gap[1:]
        else:
            precedes_field = (is_break | (text == ord(separator)))[:-1]
        breaks = np.flatnonzero(is_break)
        counts = np.add.reduceat(precedes_field, breaks[:-1], dtype=np.uint32)
        for line in np.flatnonzero(counts != width).tolist():
            yield lines_before + line + 1, block[breaks[line] : breaks[line + 1] - 1].decode()
        lines_before += len(counts)
