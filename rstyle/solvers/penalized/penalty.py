"""Each coefficient's penalty, as estimators state it and as the engine takes it."""

from dataclasses import dataclass

import numpy as np

from rstyle.arrays import Floats, Mask, Positions

POSITIVE, NEGATIVE, RIDGE, LOWER, UPPER = range(5)
"""The columns of the engine's `terms`, which apply to standardized coefficients."""

_LARGEST_UNIT = 1e100  # Its square must not overflow.


@dataclass(frozen=True, slots=True)
class Penalty:
    """level * (positive max(v, 0) + negative max(-v, 0) + ridge v^2 / 2), for v = unit * beta.

    A coefficient takes the level of its `group`. `lower` and `upper` bound beta itself.
    """

    positive: Floats
    negative: Floats
    ridge: Floats
    unit: Floats | float
    lower: Floats
    upper: Floats
    group: Positions

    def terms(self, spread: Floats, usable: Floats) -> Floats:
        """Restate this for spread * beta. A coefficient that is not usable is held at 0."""
        unit = np.minimum(self.unit / spread, _LARGEST_UNIT)
        terms = np.empty((len(spread), 5))
        terms[:, POSITIVE], terms[:, NEGATIVE] = self.positive * unit, self.negative * unit
        terms[:, RIDGE] = self.ridge * unit * unit
        terms[:, LOWER], terms[:, UPPER] = self.lower * spread, self.upper * spread
        terms[usable == 0, LOWER:] = 0
        return terms


def is_smooth(terms: Floats) -> Mask:
    """Mark the coefficients that have no L1 penalty and can move."""
    return (terms[:, POSITIVE] + terms[:, NEGATIVE] == 0) & (terms[:, LOWER] < terms[:, UPPER])


def is_unlimited(terms: Floats) -> Mask:
    """Mark the coefficients that have neither limit."""
    return np.isinf(terms[:, LOWER]) & np.isinf(terms[:, UPPER])
