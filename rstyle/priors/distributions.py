"""The four priors that users give. Each applies to (beta - mean) / sqrt(dispersion).

`mean`, `scale` and `df` each take a number; a list in the order of the coefficients without the
intercept, whose last value fills the rest; or a dict or Series keyed by coefficient or term, where
the key "." covers the rest.
"""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

from rstyle.checks import NOT_NEGATIVE, Rule, checked, number_between
from rstyle.errors import ArgumentError

_RULES = {
    "mean": Rule(lambda value: abs(value) < math.inf, "finite"),
    "scale": NOT_NEGATIVE,
    "df": Rule(lambda value: value > 0, "positive"),
    "b": Rule(lambda value: (value >= 1) & (value < math.inf), "at least 1"),
}


@dataclass(frozen=True, repr=False)
class Prior:
    """What the priors share."""

    is_mixture: ClassVar[bool] = False
    mean: Any = 0

    def __post_init__(self) -> None:
        for name in _RULES.keys() & vars(self).keys():
            object.__setattr__(self, name, checked(name, getattr(self, name), _RULES[name]))

    @cached_property
    def is_uniform(self) -> bool:
        """Whether every parameter is a single number."""
        return not any(isinstance(getattr(self, field.name), list | dict) for field in fields(self))

    def __repr__(self) -> str:
        parts = (f"{field.name}={_brief(getattr(self, field.name))}" for field in fields(self))
        return f"{type(self).__name__}({', '.join(parts)})"


def _brief(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, list):
        return f"[{', '.join(map(_brief, value[:5]))}{', ...' * (len(value) > 5)}]"
    if isinstance(value, dict):
        items = [f"{key!r}: {_brief(value[key])}" for key in list(value)[:5]]
        return f"{{{', '.join(items)}{', ...' * (len(value) > 5)}}}"
    return repr(value)


@dataclass(frozen=True, repr=False)
class Student(Prior):
    """Student's t prior: Cauchy for `df=1`, and normal for `df=inf`.

    An infinite scale is flat, and a scale of 0 fixes a coefficient at its mean. `autoscale` divides
    the scale by the column's sd, or by its range if it has two values.

    >>> Student(0, 2.5)
    Student(mean=0, scale=2.5, df=1, autoscale=True)
    """

    scale: Any = 0.5
    df: Any = 1
    autoscale: bool = True


@dataclass(frozen=True, repr=False)
class De(Prior):
    """The double-exponential (lasso) prior, which sets small coefficients exactly to its mean.

    >>> De(scale={"age": 1, ".": 0.1})
    De(mean=0, scale={'age': 1, '.': 0.1}, autoscale=True)
    """

    scale: Any = 0.5
    autoscale: bool = True


@dataclass(frozen=True, repr=False)
class Mixture(Prior):
    """A spike of scale `s0` mixed with a slab of scale `s1`."""

    is_mixture: ClassVar[bool] = True
    s0: float = 0.04
    s1: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if number_between("s0", self.s0) > number_between("s1", self.s1):
            raise ArgumentError(
                f"The spike's s0 = {self.s0} cannot exceed the slab's s1 = {self.s1}."
            )


@dataclass(frozen=True, repr=False)
class mde(Mixture):
    """A spike-and-slab mixture of double exponentials. It is never autoscaled.

    A group's share in the slab has a Beta(1, b) prior. `b` is a number, a list, or a dict by group.

    >>> mde(s0=0.02)
    mde(mean=0, s0=0.02, s1=0.5, b=1)
    """

    b: Any = 1


@dataclass(frozen=True, repr=False)
class mt(Mixture):
    """Like `mde`, with Student's t for both components.

    >>> mt(df=4)
    mt(mean=0, s0=0.04, s1=0.5, df=4, b=1)
    """

    df: Any = 1
    b: Any = 1


def default_prior(n_rows: int, n_penalized: int) -> Student:
    """Return BhGLM's default, narrowed on wide data to expect as much signal as noise in all."""
    if n_penalized <= n_rows / 4:
        return _BHGLM_DEFAULT
    return Student(0, min(0.5, math.sqrt(2 / n_penalized)))


_BHGLM_DEFAULT = Student()
