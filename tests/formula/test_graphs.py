from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rstyle as rs
from rstyle.formula.build import build_design
from rstyle.formula.graphs import read_graph

NAMES = ["TP53", "HLA-A", "7157", "MYC"]
PAIRS = [("HLA-A", "TP53"), ("7157", "MYC"), ("TP53", "ABSENT")]
EDGES = pd.DataFrame(PAIRS, columns=["edges", "to"])
LABELS = [*NAMES, "ABSENT"]
MATRIX = pd.DataFrame([[1.0 * ((a, b) in PAIRS) for b in LABELS] for a in LABELS], LABELS, LABELS)


def read(graph):
    encoder = build_design("~ .", dict.fromkeys(NAMES, (1, 2)), has_response=False).encoder
    return read_graph(graph, encoder, np.arange(1, 5), "graph")


FORMS = {
    "pairs": PAIRS,
    "a set, with repeats and loops": {
        *PAIRS,
        ("TP53", "HLA-A"),
        ("MYC", "MYC"),
        ("ABSENT", "TP53"),
    },
    "backticks, spaces and numbers": [("`HLA-A`", " TP53"), (7157.0, "MYC"), ("TP53", "ABSENT")],
    "array": np.array(PAIRS),
    "frame with scores and an empty row": EDGES.assign(score=0.9).reindex([2, 9, 0, 1]),
    "categories": EDGES.astype("category"),
    "polars": pl.from_pandas(EDGES),
    "multigraph": SimpleNamespace(edges=[(*pair, 0) for pair in PAIRS]),
    "shuffled matrix": (MATRIX - MATRIX.T).iloc[::-1],
    "boolean triangle": MATRIX > 0,
    "blanks for zeros": MATRIX.where(MATRIX > 0).convert_dtypes(),
    "empty text for zeros": MATRIX.astype(object).where(MATRIX > 0, ""),
    "matrix read without its index": MATRIX.reset_index(),
}


@pytest.mark.parametrize("graph", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_graph(graph):
    found = read(graph)
    assert found.edges.tolist() == [[0, 1], [2, 3]]
    assert found.n_unknown == 1


@pytest.mark.parametrize("graph", [None, [], EDGES[:0], pd.DataFrame(), 0 * MATRIX])
def test_empty_graphs(graph):
    assert read(graph).edges.shape == (0, 2)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ([("tp53", "myc")], "Did you mean 'TP53'"),
        (MATRIX.to_numpy(), "names on both axes"),
        (MATRIX.reset_index(drop=True), "names on both axes"),
        (EDGES[["to"]], "only the column"),
        (["TP53", "MYC"], "edge list"),
        ([(["TP53"], ["MYC"])], "edge list"),
        (MATRIX.astype(object).where(MATRIX > 0, "no"), "matrix with text.*'no'"),
        ("edges.csv", "edge list"),
    ],
)
def test_what_is_no_graph_is_refused(graph, message):
    with pytest.raises(rs.ArgumentError, match=message):
        read(graph)


def test_warns_if_the_second_column_is_not_a_name():
    with pytest.warns(rs.DataWarning, match="first two columns"):
        read([("TP53", "binds", "MYC")])
