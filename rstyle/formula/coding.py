"""R's rules for coding variables: their levels, their contrasts and their columns' names."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from rstyle.arrays import Floats
from rstyle.errors import DataError, listed
from rstyle.formula.products import base_level, fill_product
from rstyle.formula.terms import Term, Terms
from rstyle.formula.values import LOGICAL_LEVELS, Contrast, Factor, Numbers, Value, kind_of

_MAX_ORDERED_LEVELS = 95  # R's limit: higher polynomials are lost to rounding.


@dataclass(frozen=True, slots=True)
class Coding:
    """How one variable becomes columns. `factor` holds its levels, if it has any."""

    name: str
    kind: str
    factor: Factor | None
    matrix_suffixes: tuple[str, ...]

    @classmethod
    def learn(cls, name: str, value: Value, drop_unused: bool) -> "Coding":
        """Fix a variable's levels or width from its values in the model rows."""
        factor = None
        suffixes: tuple[str, ...] = ("",)
        if isinstance(value, Factor):
            factor = (value.drop_unused() if drop_unused or value.is_text else value).without_rows()
            default = Contrast("poly" if factor.ordered else "treatment")
            factor = replace(factor, contrast=factor.contrast or default)
        elif len(value.shape) == 2 and value.shape[1] != 1:
            suffixes = value.suffixes or tuple(map(str, range(1, value.shape[1] + 1)))
        elif value.kind == "logical":
            factor = Factor(np.empty(0, np.intp), LOGICAL_LEVELS, contrast=Contrast("treatment"))
        return cls(name, kind_of(value), factor, suffixes)

    def check(self) -> None:
        """Refuse a factor that no contrasts can code."""
        if self.factor is None or self.factor.contrast is None:
            return
        levels, contrast = self.factor.levels, self.factor.contrast
        if len(levels) < 2:
            raise DataError(
                f"{self.name} has only one level, {listed(levels)}, in the rows used. "
                "Remove it from the formula."
            )
        if contrast.base is not None and contrast.base not in levels:
            raise DataError(f"The base level {contrast.base!r} of {self.name} is in no row used.")
        if contrast.kind == "poly" and len(levels) > _MAX_ORDERED_LEVELS:
            raise DataError(
                f"{self.name} has {len(levels)} ordered levels, but polynomial contrasts allow "
                f"{_MAX_ORDERED_LEVELS}. Use it as a number, or in ns()."
            )

    def conform(self, value: Value) -> Value:
        """Check a value's kind, and give a factor the levels that were learnt."""
        if kind_of(value) != self.kind:
            if not value.missing().all():
                raise changed_kind_error(self.name, self.kind, value)
            shape = (value.shape[0], len(self.matrix_suffixes))
            value = Numbers(np.full(shape, np.nan))
        if self.factor is None:
            return value
        if isinstance(value, Factor):
            return value.conform(self.factor, self.name)
        truth = value.values.ravel()
        return replace(self.factor, codes=np.where(np.isnan(truth), -1, truth != 0))

    def suffixes(self, contrasts: bool) -> Sequence[str]:
        """Return what follows the variable's label in each of its columns' names."""
        if self.factor is None or self.factor.contrast is None:
            return self.matrix_suffixes
        levels, contrast = self.factor.levels, self.factor.contrast
        if not contrasts:
            return levels
        numbers = [str(j) for j in range(1, len(levels) + 1)]
        if contrast.kind == "poly":
            return [".L", ".Q", ".C", *(f"^{j}" for j in numbers[3:])][: len(levels) - 1]
        if contrast.kind in ("sum", "helmert"):
            return numbers[:-1]
        names, base = numbers if contrast.numbered else list(levels), base_level(self.factor)
        return names[:base] + names[base + 1 :]


def changed_kind_error(name: str, kind: str, value: Value) -> DataError:
    """Word the error for a variable whose kind differs in new data."""
    return DataError(
        f"{name} was {kind} in the fit, but is {kind_of(value)} in newdata. Convert it to match."
    )


@dataclass(frozen=True, slots=True)
class CodedTerm:
    """A term's place among the terms, its variables, and which of them use contrasts."""

    position: int
    variables: Term
    contrasts: tuple[bool, ...]

    def parts(self, codings: Mapping[int, Coding]) -> list[list[str]]:
        """Return the names of each variable's columns."""
        return [
            [codings[variable].name + suffix for suffix in codings[variable].suffixes(contrasts)]
            for variable, contrasts in zip(self.variables, self.contrasts, strict=True)
        ]

    def fill(self, out: Floats, values: Mapping[int, Value]) -> None:
        """Write the term's columns, from values that conform to their codings."""
        fill_product(out, [values[variable] for variable in self.variables], self.contrasts)


def crossed(parts: Sequence[Sequence[str]]) -> Iterator[tuple[str, ...]]:
    """Yield the parts of each column of a product, the first varying fastest."""
    return (cell[::-1] for cell in product(*reversed(parts)))


def width(parts: Sequence[Sequence[str]]) -> int:
    """Count the columns of a product."""
    return math.prod(map(len, parts))


def choose_contrasts(
    terms: Terms, coded: Sequence[int], factors: set[int], intercept: bool
) -> list[CodedTerm]:
    """Apply R's rule: a factor uses contrasts if an earlier term covers the rest of its term."""
    earlier = _EarlierTerms(terms.terms)
    needs_indicators = not intercept
    chosen = []
    for position in coded:
        term, contrasts = terms.terms[position], []
        for variable in term:
            if variable in factors and needs_indicators:
                needs_indicators = False
                contrasts.append(False)
            else:
                rest = {other for other in term if other != variable}
                contrasts.append(variable in factors and earlier.cover(rest, position))
        chosen.append(CodedTerm(position, term, tuple(contrasts)))
    return chosen


class _EarlierTerms:
    """An index from a variable to the terms that hold it, extended only as far as is asked."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms = terms
        self.indexed = 0
        self.holding: dict[int, list[Term]] = defaultdict(list)

    def cover(self, variables: set[int], position: int) -> bool:
        if not variables:
            return True
        for term in self.terms[self.indexed : position]:
            for variable in term:
                self.holding[variable].append(term)
        self.indexed = position
        candidates = min((self.holding[variable] for variable in variables), key=len)
        return any(variables.issubset(term) for term in candidates)
