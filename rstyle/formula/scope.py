"""The values and functions that a formula may take from the code that calls rstyle."""

import builtins
import numbers
from collections import ChainMap
from collections.abc import Callable, Mapping
from functools import cached_property
from types import FrameType
from typing import Any

import numpy as np
import pandas as pd

from rstyle.errors import FormulaError, calling_frame, did_you_mean

_VALUE_TYPES = (
    *(numbers.Real, np.bool_, str, list, tuple, range, np.ndarray),
    *(pd.Series, pd.DataFrame, pd.Index, pd.Categorical),
)
# Before Python 3.12 these have frames of their own, which hide the enclosing function's locals.
_COMPREHENSIONS = ("<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")
_UNSUPPORTED = {
    "tt": "Split the follow-up into start-stop rows and compute the term for each.",
    "frailty": "Use cluster() for robust errors, or a factor with a prior.",
    "pspline": "Use ns() or bs() with a prior.",
}


class BoundFormula(str):
    """A formula's text, with what an earlier fit took from its caller."""

    bindings: Mapping[str, Any]

    @classmethod
    def of(cls, text: str, bindings: Mapping[str, Any]) -> "BoundFormula":
        """Attach bindings to a formula."""
        formula = cls(text)
        formula.bindings = bindings
        return formula


class Scope:
    """The caller's locals and globals. Use it only during the call, and on its thread."""

    def __init__(self, formula: str) -> None:
        self.bindings = formula.bindings if isinstance(formula, BoundFormula) else {}
        self.used: dict[str, Any] = {}

    @cached_property
    def namespaces(self) -> ChainMap[str, Any]:
        """Where names are looked for, in order."""
        frame: FrameType = calling_frame()[0]
        namespaces, module = [dict(self.bindings), frame.f_locals], frame.f_globals
        while frame.f_code.co_name in _COMPREHENSIONS and frame.f_back:
            frame = frame.f_back
            namespaces.append(frame.f_locals)
        return ChainMap(*namespaces, module)

    def value(self, name: str) -> Any:
        """Return the data bound to a name, or None."""
        return self._find(name, lambda found: isinstance(found, _VALUE_TYPES))

    def function(self, name: str, known: Mapping[str, object]) -> Callable[..., Any]:
        """Return a numpy ufunc or one of the caller's functions."""
        if name in _UNSUPPORTED:
            raise FormulaError(f"{name}() is not supported. {_UNSUPPORTED[name]}")
        if name.startswith("np."):
            ufunc = vars(np).get(name[3:])
            if isinstance(ufunc, np.ufunc) and ufunc.nout == 1 and ufunc.signature is None:
                return ufunc
            raise FormulaError(
                f"{name} is not an elementwise numpy function. Compute the column first."
            )
        function = None if "." in name else self._find(name, callable)
        if function is None or _is_builtin(function):
            raise FormulaError(
                f"The formula calls {name}(), which is not one of its functions."
                f"{did_you_mean(name, known)} Define a function of your own under a plain name, "
                "or compute the column first."
            )
        return function

    def _find(self, name: str, suits: Callable[[Any], bool]) -> Any:
        for namespace in self.namespaces.maps:
            if name in namespace and suits(namespace[name]):
                self.used[name] = namespace[name]
                return namespace[name]
        return None


def _is_builtin(function: object) -> bool:
    return any(function is builtin for builtin in vars(builtins).values())
