"""The table of functions, and what a function may ask of the place where it is called.

A function takes a `Site` and then values. Its positional parameters are data. Its keyword-only
ones are settings, such as knots, which are never taken for columns; R lets both go by position.
"""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from rstyle.arrays import Floats
from rstyle.errors import FormulaError
from rstyle.formula.tree import Expression, Node
from rstyle.formula.values import Factor, Numbers, Value

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Value])


@dataclass(slots=True)
class Memory:
    """What evaluating a formula stored, so that new data are treated as the first were.

    Cross-validation learns `learnt` again in each fold, and keeps the rest.
    """

    constants: dict[str, Value] = field(default_factory=dict)
    functions: dict[str, Callable[..., Any]] = field(default_factory=dict)
    kept: dict[Any, Any] = field(default_factory=dict)
    learnt: dict[Any, Any] = field(default_factory=dict)
    in_fold: bool = False

    def for_fold(self) -> "Memory":
        """Return a memory that has forgotten what it learnt."""
        return Memory(self.constants, self.functions, self.kept, {}, in_fold=True)


@dataclass(frozen=True, slots=True)
class Site:
    """One call in a formula. `args` are the nodes of its data arguments."""

    node: Expression
    args: Sequence[Node]
    memory: Memory

    def learn(self, compute: Callable[[], T]) -> T:
        """Compute constants from the training rows once, and recall them afterwards."""
        return recall(self.memory.learnt, self.node, compute)

    def keep(self, compute: Callable[[], T]) -> T:
        """Like `learn`, for levels and codings, which folds share with the full fit."""
        return recall(self.memory.kept, self.node, compute)

    def keep_levels(self, factor: Factor, which: int = 0) -> Factor:
        """Give an argument the levels, and their order, that it had in the training rows."""
        known = recall(self.memory.kept, (self.node, which), factor.without_rows)
        return factor.conform(known, self.node.label)

    def error(self, problem: str) -> FormulaError:
        """Word an error about this call."""
        return FormulaError(f"Cannot evaluate {self.node.label[:200]}: {problem}")

    def numbers(self, value: Value) -> Floats:
        """Return numbers or logicals, and refuse text."""
        if isinstance(value, Numbers):
            return value.values
        if not value.levels:
            return np.full(value.shape, np.nan)
        raise self.error(
            f"it needs numbers, but got text or a factor such as {value.levels[0]!r}. "
            "Convert the column with pd.to_numeric()."
        )

    def vector(self, value: Value) -> Floats:
        """Return one number per row."""
        values = self.numbers(value)
        if values.ndim == 2:
            raise self.error("it needs a single column, not a matrix.")
        return np.atleast_1d(values)

    def number(self, value: Value, name: str) -> float:
        """Return a setting that is one number."""
        values = self.numbers(value)
        if values.size != 1 or not np.isfinite(values).all():
            raise self.error(f"{name} must be one finite number.")
        return float(values.item())

    def count(self, value: Value, name: str, least: int, most: float = np.inf) -> int:
        """Return a setting that is a whole number."""
        number = self.number(value, name)
        if not number.is_integer() or number < least:
            raise self.error(f"{name} must be a whole number of at least {least}.")
        if number > most:
            raise self.error(f"{name} must be at most {most}.")
        return int(number)

    def observed(self, values: Floats) -> Floats:
        """Return the values to learn from."""
        if values.size and np.isfinite(values).all():
            return values
        observed = values[~np.isnan(values)]
        if not observed.size or np.isinf(observed).any():
            raise self.error("the variable has infinite values, or none at all.")
        return observed

    def flag(self, value: Value, name: str) -> bool:
        """Return a setting that is TRUE or FALSE."""
        return bool(self.number(value, name))


def recall(store: dict[Any, Any], key: object, compute: Callable[[], T]) -> T:
    """Return what is stored under a key, computing it the first time."""
    if key not in store:
        store[key] = compute()
    return store[key]


@dataclass(frozen=True, slots=True)
class Function:
    """An entry of the table. A summary's result is learnt, and never computed from new data."""

    implementation: Callable[..., Value]
    data: tuple[str, ...]
    settings: tuple[str, ...]
    required: frozenset[str]
    variadic: bool
    is_summary: bool


FUNCTIONS: dict[str, Function] = {}

TRUE = Numbers(np.array(1.0), "logical")
FALSE = Numbers(np.array(0.0), "logical")


def constant(number: float) -> Numbers:
    """Make a default for a setting."""
    return Numbers(np.array(float(number)))


def register(*names: str, summary: bool = False) -> Callable[[F], F]:
    """Enter a function in the table under R's names for it."""

    def enter(implementation: F) -> F:
        parameters = list(inspect.signature(implementation).parameters.values())[1:]
        named = [p for p in parameters if p.kind is not p.VAR_POSITIONAL]
        entry = Function(
            implementation,
            data=tuple(p.name for p in named if p.kind is not p.KEYWORD_ONLY),
            settings=tuple(p.name for p in named if p.kind is p.KEYWORD_ONLY),
            required=frozenset(p.name for p in named if p.default is p.empty),
            variadic=len(named) < len(parameters),
            is_summary=summary,
        )
        FUNCTIONS.update(dict.fromkeys(names, entry))
        return implementation

    return enter
