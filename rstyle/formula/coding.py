"""Turns factors, matrices and their interactions into columns, as R does, through formulaic."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product

import numpy as np
import pandas as pd

from rstyle.arrays import Floats
from rstyle.errors import DataError, listed
from rstyle.formula.terms import Term, Terms
from rstyle.formula.values import LOGICAL_LEVELS, Contrast, Factor, Numbers, Value, kind_of

_MAX_ORDERED_LEVELS = 95  # R's limit: higher polynomials are lost to rounding.
_CACHED_LEVELS = 100
_MIN_PRODUCT_CELLS = 1_000_000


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
        factor, suffixes = None, ("",)
        if isinstance(value, Factor):
            factor = (value.drop_unused() if drop_unused or value.is_text else value).without_rows()
            default = Contrast("poly" if factor.ordered else "treatment")
            factor = replace(factor, contrast=factor.contrast or default)
        elif len(value.shape) == 2 and value.shape[1] != 1:
            suffixes = value.suffixes or tuple(map(str, range(1, value.shape[1] + 1)))  # type: ignore[assignment]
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
        names, base = numbers if contrast.numbered else list(levels), _base(self.factor, contrast)
        return names[:base] + names[base + 1 :]


def changed_kind_error(name: str, kind: str, value: Value) -> DataError:
    """Word the error for a variable whose kind differs in new data."""
    return DataError(
        f"{name} was {kind} in the fit, but is {kind_of(value)} in newdata. Convert it to match."
    )


def _base(factor: Factor, contrast: Contrast) -> int:
    if contrast.base is not None:
        return factor.levels.index(contrast.base)
    return len(factor.levels) - 1 if contrast.kind == "SAS" else 0


def _coding_rows(kind: str | None, n_levels: int, base: int) -> Floats:
    """Return the transposed coding matrix, with a last column of NaN for the code -1."""
    from formulaic.transforms.contrasts import ContrastsRegistry

    if kind in (None, "treatment", "SAS"):
        contrast = ContrastsRegistry.treatment(base=base)
    else:
        contrast = getattr(ContrastsRegistry, str(kind))()
    matrix = contrast.get_coding_matrix(range(n_levels), reduced_rank=kind is not None)
    rows = np.full((matrix.shape[1], n_levels + 1), np.nan)
    rows[:, :-1] = np.asarray(matrix).T
    return rows


_cached_coding_rows = lru_cache(maxsize=128)(_coding_rows)


def _columns(value: Value, contrasts: bool, out: Floats | None = None) -> Floats:
    """Return the columns of one variable. A factor's are written to `out`, if it is given."""
    if isinstance(value, Numbers):
        return value.values if len(value.shape) == 2 else value.values[:, None]
    assert value.contrast is not None
    n_levels = len(value.levels)
    coding_rows = _cached_coding_rows if n_levels <= _CACHED_LEVELS else _coding_rows
    kind = value.contrast.kind if contrasts else None
    rows = coding_rows(kind, n_levels, _base(value, value.contrast))
    return rows.take(value.codes, axis=1, mode="wrap", out=None if out is None else out.T).T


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
        alone = out if len(self.variables) == 1 else None
        blocks = [
            _columns(values[variable], contrasts, alone)
            for variable, contrasts in zip(self.variables, self.contrasts, strict=True)
        ]
        wide = [block for block in blocks if block.shape[1] != 1]
        single = [block for block in blocks if block.shape[1] == 1]
        if len(wide) > 1:
            _interact(out, wide)
        else:
            out[:] = wide[0] if wide else single.pop()
        for column in single:
            out *= column


def crossed(parts: Sequence[Sequence[str]]) -> Iterator[tuple[str, ...]]:
    """Yield the parts of each column of a product, the first varying fastest."""
    return (cell[::-1] for cell in product(*reversed(parts)))


def width(parts: Sequence[Sequence[str]]) -> int:
    """Count the columns of a product."""
    return math.prod(map(len, parts))


def _interact(out: Floats, blocks: list[Floats]) -> None:
    """Have formulaic cross the blocks, under placeholder names, so that it sees no user text."""
    from formulaic import Formula, ModelSpec
    from formulaic.parser import types

    names = [f"v{i}" for i in range(len(blocks))]
    term = types.Term([types.Factor(name, eval_method="lookup") for name in names])
    spec = ModelSpec(
        formula=Formula([term], _ordering="none"),  # type: ignore[abstract]
        ensure_full_rank=False,
        na_action="ignore",  # type: ignore[arg-type]
        output="numpy",
    )
    # formulaic holds two copies of what it makes, so a large product goes in parts.
    size = max(len(out) // 8, _MIN_PRODUCT_CELLS // max(out.shape[1], 1), 1)
    for start in range(0, len(out), size):
        rows = slice(start, start + size)
        context = {name: block[rows] for name, block in zip(names, blocks, strict=True)}
        frame = pd.DataFrame(index=pd.RangeIndex(len(out[rows])))
        out[rows] = spec.get_model_matrix(frame, context=context).__wrapped__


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
