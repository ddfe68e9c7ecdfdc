"""Reads the outcome of a case-control study."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rstyle.arrays import Sample
from rstyle.errors import DataError, listed
from rstyle.formula.design import Design
from rstyle.formula.responses import glm_sample
from rstyle.formula.values import Factor
from rstyle.likelihoods.families import Family

_CASE_NAMES = ("case", "cases", "affected")


def case_control_sample(design: Design, family: Family) -> Sample:
    """Return the model rows, whose response must be 1 for a case and 0 for a control."""
    response, coding = design.rows.response, design.response
    assert response is not None
    assert coding is not None
    cure = "Code cases as 1 and controls as 0."
    if isinstance(response, Factor):
        values = list(response.drop_unused().levels)
        is_binary = len(values) == 2
        if is_binary and values[0].casefold() in _CASE_NAMES:
            raise DataError(
                f"The first level of {coding.name}, {values[0]!r}, would count as the controls. "
                + cure
            )
    else:
        numbers = np.unique(response.values).tolist()
        values = [f"{number:g}" for number in numbers]
        is_binary = numbers == [0, 1] and response.shape[1:] in ((), (1,))
    if not is_binary:
        raise DataError(
            f"The outcome {coding.name} must be binary, with both cases and controls, but its "
            f"values are {listed(values)}. {cure}"
        )
    return glm_sample(design.rows, coding, family)[0]


def refuse_opposite_codings(designs: Mapping[Any, Design]) -> None:
    """Refuse studies in which one label means both cases and controls, so that effects cancel."""
    controls, cases = {}, {}
    for key, design in designs.items():
        if isinstance(response := design.rows.response, Factor):
            first, *_, last = response.drop_unused().levels
            controls[first], cases[last] = str(key), str(key)
    if level := next((level for level in controls if level in cases), None):
        raise DataError(
            f"The outcome {level!r} would count as the controls in study {controls[level]!r}, but "
            f"as the cases in study {cases[level]!r}. Code cases as 1 and controls as 0."
        )
