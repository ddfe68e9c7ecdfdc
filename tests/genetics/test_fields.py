import gzip

import numpy as np
import pytest

import rstyle as rs

ROWS = 50_000  # More than one block of bytes.


def write(path, separator, end, changed=None):
    rows = [["SNP", "A1", "A2", "freq", "b", "se", "p", "N"]]
    rows += [[f"rs{i}", "A", "G", "0.3", "0.1", "0.02", "0.5", "900"] for i in range(ROWS)]
    for number, cells in (changed or {}).items():
        rows[number - 1] = cells
    text = end.join(map(separator.join, rows)).encode()
    path.write_bytes(gzip.compress(text, 1) if path.suffix == ".gz" else text)
    return path


LAYOUTS = [
    ("a.ma", " ", "\n"),
    ("a.ma", "   ", "\r\n"),
    ("a.tsv.gz", "\t", "\n"),
    ("a.csv", ",", "\r"),
]


@pytest.mark.parametrize(("name", "separator", "end"), LAYOUTS)
@pytest.mark.parametrize(("number", "width"), [(101, 7), (49_000, 9), (ROWS + 1, 5)])
def test_an_uneven_row_is_refused_anywhere(tmp_path, name, separator, end, number, width):
    cells = ["rs", "A", "G"] + ["0.1"] * (width - 3)
    path = write(tmp_path / name, separator, end, {number: cells})
    with pytest.raises(ValueError, match=f"Line {number} of {name} has {width} fields"):
        rs.read_sumstats(path)


@pytest.mark.parametrize(("name", "separator", "end"), LAYOUTS)
def test_blank_lines_notes_and_quotes_are_not_uneven(tmp_path, name, separator, end):
    quoted = [f'"a{separator}b"', "A", "G", "0.3", "0.1", "0.02", "0.5", "900"]
    changed = {200: [], 300: quoted, ROWS + 1: ["End"]}
    found = rs.read_sumstats(write(tmp_path / name, separator, end, changed))
    assert len(found) == ROWS - 2
    assert found["snp"][297] == f"a{separator}b"
    np.testing.assert_array_equal(found["beta"], 0.1)
