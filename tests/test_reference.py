"""Runs the cases in reference/, whose expected values come from R or from an exact method.

A case runs `setup`, and names the value of `call` `fit`. Then either each expression in `expect`
has its value, or lies within its bounds; or the call `raises` a message that matches a pattern.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rstyle as rs

FOLDER = Path(__file__).with_name("reference")
CASES = [
    pytest.param(case, id=f"{path.stem}: {case['name']}")
    for path in sorted(FOLDER.glob("*.json"))
    for case in json.loads(path.read_text(encoding="utf-8"))
]


def read(name, **options):
    return pd.read_csv(FOLDER / "data" / name, **options)


def assert_meets(actual, check):
    if "value" not in check:
        assert np.size(actual) > 0
        assert np.min(np.asarray(actual)) >= check.get("at_least", -np.inf), check["expr"]
        assert np.max(np.asarray(actual)) <= check.get("at_most", np.inf), check["expr"]
        return
    expected = check["value"]
    if isinstance(expected, dict):
        actual, expected = [actual[key] for key in expected], list(expected.values())
    if np.asarray(expected).dtype.kind in "Ub":
        assert np.asarray(actual).tolist() == expected, check["expr"]
    else:
        np.testing.assert_allclose(
            np.asarray(actual, dtype=float),
            np.asarray(expected, dtype=float),
            rtol=check.get("rtol", 0),
            atol=check.get("atol", 0),
            err_msg=check["expr"],
            strict=True,
        )


@pytest.mark.filterwarnings("ignore::rstyle.RstyleWarning")
@pytest.mark.parametrize("case", CASES)
def test_case(case):
    names = {"rs": rs, "np": np, "pd": pd, "read": read, "folder": FOLDER}
    exec(case.get("setup", ""), names)
    if "raises" in case:
        with pytest.raises(rs.RstyleError, match=f"(?is){case['raises']}"):
            eval(case["call"], names)
        return
    names["fit"] = eval(case["call"], names)
    for check in case["expect"]:
        assert_meets(eval(check["expr"], names), check)
