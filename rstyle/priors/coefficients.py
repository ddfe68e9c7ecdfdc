"""Reads arguments that give a value for each coefficient."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from rstyle.arrays import Floats, Positions
from rstyle.errors import ArgumentError, did_you_mean


class Coefficients(Protocol):
    """The columns of a design, as priors need to know them. An intercept is column 0."""

    @property
    def intercept(self) -> bool:
        """Whether there is an intercept."""

    @property
    def size(self) -> int:
        """The number of columns."""

    def find(self, names: Any, argument: str) -> Positions:
        """Return the columns of one or several coefficients or terms."""

    def unpenalized(self) -> Positions:
        """Return the columns of the unpenalized terms."""

    def parents(self) -> dict[int, list[int]]:
        """Map each interaction's column to its main effects' columns."""


@dataclass
class Unnamed:
    """Columns that are known only by their number."""

    size: int
    intercept: bool

    def find(self, names: Any, argument: str) -> Positions:
        """Refuse any name."""
        raise ArgumentError(f"{argument} cannot be given by name here.")

    def unpenalized(self) -> Positions:
        """Return no columns."""
        return np.empty(0, dtype=np.intp)

    def parents(self) -> dict[int, list[int]]:
        """Return no interactions."""
        return {}


class Named(Unnamed):
    """Columns that have names, but no terms."""

    def __init__(self, names: list[str], intercept: bool) -> None:
        super().__init__(len(names), intercept)
        self.places = {name: place for place, name in enumerate(names)}

    def find(self, names: Any, argument: str) -> Positions:
        """Return the column of one name."""
        if (name := str(names)) not in self.places:
            hint = did_you_mean(name, self.places)
            raise ArgumentError(f"{argument} names {name!r}, which is not a column there.{hint}")
        return np.array([self.places[name]])


def per_coefficient(name: str, given: Any, default: float, coefficients: Coefficients) -> Floats:
    """Spread a number, a padded list or a dict over the columns. The intercept's is the default."""
    values, first = np.empty(coefficients.size), int(coefficients.intercept)
    if isinstance(given, Mapping):
        values[:] = given.get(".", default)
        found = [(slopes(key, name, coefficients), given[key]) for key in given if key != "."]
        # A coefficient's own entry overrides its term's, whichever comes first.
        for columns, value in sorted(found, key=lambda entry: -len(entry[0])):
            values[columns] = value
    elif isinstance(given, list):
        values[first:] = padded(
            name, given, len(values) - first, "coefficients besides the intercept"
        )
    else:
        values.fill(given)
    values[:first] = default
    return values


def for_each(name: str, given: Any, default: float, coefficients: Coefficients) -> Floats:
    """Like `per_coefficient`, but a list must have a value for every slope."""
    count = coefficients.size - coefficients.intercept
    if isinstance(given, list) and len(given) != count:
        raise ArgumentError(
            f"{name} has {len(given)} values, but needs one for each of {count} columns. "
            "To set only some, give a dict by name."
        )
    return per_coefficient(name, given, default, coefficients)


def padded(name: str, given: list[float], size: int, what: str) -> list[float]:
    """Repeat a list's last value until it has the given size."""
    if len(given) > max(size, 1):
        raise ArgumentError(f"{name} has {len(given)} values, but there are only {size} {what}.")
    return given[:size] + given[-1:] * (size - len(given))


def slopes(names: Any, argument: str, coefficients: Coefficients) -> Positions:
    """Find columns by name, and refuse the intercept."""
    columns = coefficients.find(names, argument)
    if coefficients.intercept and 0 in columns:
        raise ArgumentError(f"{argument} cannot name the intercept, which is never penalized.")
    return columns


def starting_values(name: str, given: Any, coefficients: Coefficients) -> Floats | None:
    """Read a value for every coefficient, in order or by name. NaN and those left out are 0."""
    if given is None:
        return None
    try:
        keyed = isinstance(given, Mapping | pd.Series)
        values = np.array([v for _, v in given.items()] if keyed else given, dtype=float, ndmin=1)
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{name} must be a list or dict of numbers.") from error
    if keyed:
        named, values = values, np.zeros(coefficients.size)
        for key, value in zip(given.keys(), named, strict=True):
            values[coefficients.find(key, name)] = value
    if values.shape != (coefficients.size,) or np.isinf(values).any():
        raise ArgumentError(
            f"{name} must have a finite value for each of the {coefficients.size} coefficients, "
            f"but its length is {len(values)}."
        )
    return np.nan_to_num(values)
