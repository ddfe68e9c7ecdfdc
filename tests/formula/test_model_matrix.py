import contextlib
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.interpolate import BSpline

import rstyle as rs
from rstyle.formula.parser import parse_expression
from rstyle.formula.tree import label
from rstyle.formula.update import updated_formula
from tests.simulate import study

SMALL = study(n=12, p=3)
TOKENS = [
    *("x1", "x2", "site", "w", ".", "0", "1", "2", "0.5", "-1", "NA", "TRUE", "Inf", "'west'", "`"),
    *("+", "-", "*", "/", ":", "^", "%in%", "%%", ">", "==", "&", "|", "!", "~", ",", "="),
]
FUNCTIONS = [*rs.formula.functions.FUNCTIONS, "np.add", ""]
EXPRESSIONS = st.recursive(
    st.sampled_from(TOKENS[:14]),
    lambda inner: (
        st.tuples(inner, st.sampled_from(TOKENS[15:27]), inner).map(" ".join)
        | st.builds(
            lambda name, args: f"{name}({', '.join(args)})",
            st.sampled_from(FUNCTIONS),
            st.lists(inner, min_size=1, max_size=3),
        )
    ),
    max_leaves=6,
)


@pytest.mark.filterwarnings("ignore::rstyle.DataWarning")
@settings(max_examples=1500)
@given(EXPRESSIONS | st.lists(st.sampled_from(TOKENS), max_size=8).map(" ".join) | st.text())
def test_any_text_gives_a_matrix_or_our_error(text):
    with contextlib.suppress(rs.RstyleError):
        assert (rs.model_matrix(f"y ~ {text}", SMALL).dtypes == np.float64).all()


@given(st.text(min_size=1).filter(lambda name: name not in ("y", ".", "True", "False")))
def test_any_column_name_is_printed_so_that_it_reads_back(name):
    matrix = rs.model_matrix("y ~ .", {"y": [1, 2], name: [3, 4]})
    assert matrix.iloc[:, 1].tolist() == [3, 4]
    assert parse_expression(matrix.columns[1]) == name


@given(EXPRESSIONS)
def test_printing_a_tree_keeps_its_meaning(text):
    printed = label(parse_expression(text))
    assert label(parse_expression(printed)) == printed


@pytest.mark.parametrize(
    "right",
    [
        "ns(x1, 4) * site",
        "poly(x1, 3):bs(x2, 4)",
        "cut(x1, 3) + as.numeric(factor(site))",
        "I(x1 - sd(x2))",
    ],
)
def test_new_rows_are_encoded_as_they_were_in_training(right, data):
    whole = rs.model_matrix(f"~ {right}", data)
    assert_frame_equal(rs.model_matrix(f"~ {right}", data, newdata=data[5:7]), whole[5:7])


@pytest.mark.parametrize("degree", [1, 2, 3, 7])
def test_bs_agrees_with_scipy(degree, data):
    inner, x = [-0.5, 0.1, 0.1, 0.9], np.linspace(-3.5, 3.5, 50)
    knots = np.pad([data.x1.min(), *inner, data.x1.max()], degree, mode="edge")
    formula = "~ bs(x1, knots = inner, degree = degree, intercept = TRUE) - 1"
    expected = BSpline.design_matrix(x, knots, degree, extrapolate=True).toarray()
    assert_allclose(
        rs.model_matrix(formula, data, newdata={"x1": x}), expected, atol=1e-10, rtol=1e-10
    )


def test_many_cells_and_few_are_crossed_alike():
    frame = pd.DataFrame({"a": np.arange(900) % 15, "b": np.arange(900) % 14})
    formula = "~ C(a, sum) * C(b, helmert)"
    few_rows = rs.model_matrix(formula, frame, newdata=frame[:20])
    assert_frame_equal(few_rows, rs.model_matrix(formula, frame)[:20])


def test_a_polars_enum_keeps_its_order_and_a_categorical_is_text():
    frame = pl.DataFrame({"g": ["lo", "hi", "mid"]})
    as_enum, as_text = frame.cast(pl.Enum(["lo", "mid", "hi"])), frame.cast(pl.Categorical)
    assert list(rs.model_matrix("~ g", as_enum))[1:] == ["gmid", "ghi"]
    assert list(rs.model_matrix("~ g", as_text))[1:] == ["glo", "gmid"]


def test_a_removed_column_may_be_of_any_type(data):
    data = data[["y", "x1"]].assign(day=pd.Timestamp("2020-01-01"), note=[[1]] * len(data))
    assert list(rs.model_matrix("y ~ . - day - note", data)) == ["(Intercept)", "x1"]


def test_warns_of_rows_lost_to_a_removed_column(data):
    data.loc["id0", "x2"] = np.nan
    with pytest.warns(rs.DataWarning, match="1 rows .* 'x2'"):
        assert len(rs.model_matrix("y ~ x1 - x2", data)) == len(data) - 1


def test_a_fit_makes_clashing_names_unique(data):
    with pytest.warns(rs.DataWarning, match="sitewest"):
        fit = rs.bglm("y ~ site + sitewest", data.assign(sitewest=data.x1))
    assert list(fit.coef().index[-2:]) == ["sitewest", "sitewest.1"]


def test_finds_the_callers_locals_from_a_comprehension(data):
    degree = 2  # noqa: F841
    assert [rs.model_matrix("~ poly(x1, degree)", data).shape[1] for _ in [0]] == [3]


def test_a_function_gets_copies(data):
    def vandal(values):
        values[:] = 0
        return values + 1

    assert_allclose(rs.model_matrix("~ vandal(x1) + I(x1)", data)["I(x1)"], data.x1)


def test_a_series_of_weights_is_matched_by_label(data):
    by_name, shuffled = (rs.bglm("y ~ x1", data, weights=w) for w in ("w", data.w.sort_values()))
    assert by_name.coef().equals(shuffled.coef())


@pytest.mark.parametrize(
    ("old", "change", "expected"),
    [
        ("y ~ a * b", ". ~ . - a:b + log(c)", "y ~ a + b + log(c)"),
        ("y ~ .", "log(.) ~ . - 1", "log(y) ~ a + `b c` - 1"),
        ("y ~ .", "a ~ . - a", "a ~ `b c`"),
        ("y ~ (a > 1) + offset(t)", "~ .:g + .", "y ~ (a > 1) + (a > 1):g + offset(t)"),
    ],
)
def test_update(old, change, expected):
    assert updated_formula(old, ["y", "a", "b c"], change) == expected


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ X1", "Did you mean 'x1'"),
        ("y ~ x1 +", "formula"),
        ("y ~ x1 + 2", "not a term"),
        ("y ~ (x1 + x2)^w", "power"),
        ("y ~ x1 + (x1 | site)", "random effects"),
        ("y ~ alias(x1)", "alias"),
        ("y ~ np.add(x1, x2, x3)", "exactly 2"),
        ("y ~ np.exp(x1, out = x2)", "unnamed"),
        ("y ~ broken(x1)", "ZeroDivisionError"),
        ("y ~ tt(x1)", "start-stop"),
        ("y ~ poly(w, 3)", "distinct"),
        ("y ~ poly(x1, dgree = 3)", "dgree"),
        ("y ~ scale(x1 * 0 + 0.1)", "constant"),
        ("y ~ I(site > 1)", "site"),
        ("y ~ I(x1 + c(1, 2))", "length"),
        ("Surv(cost, w) ~ x1", "status"),
        ("y ~ " + "(" * 300 + "x1" + ")" * 300, "200 deep"),
        ("y ~ x1" + ":x2" * 300, "200 deep"),
    ],
)
def test_bad_formulas(formula, message, data):
    alias = print  # noqa: F841

    def broken(values):
        return 1 / 0

    with pytest.raises(rs.RstyleError, match=message):
        rs.model_matrix(formula, data)


def test_nesting_just_under_the_limit_works(data):
    deep = rs.bglm("y ~ " + "abs(" * 199 + "x1" + ")" * 199, data)
    assert_allclose(deep.predict(data), rs.bglm("y ~ abs(x1)", data).fitted())


def test_a_design_too_large_is_refused_before_it_is_allocated():
    frame = pd.DataFrame(np.zeros((2, 10_000)))
    tracemalloc.start()
    with pytest.raises(rs.LimitError, match=r"166,666,675,000 columns"):
        rs.model_matrix("~ .^3", frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
