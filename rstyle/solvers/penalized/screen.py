"""Lets the engine see only the likely columns of wide data, and then checks all the others."""

import numpy as np

from rstyle.arrays import Floats, Positions
from rstyle.solvers.penalized.features import Features
from rstyle.solvers.penalized.penalty import LOWER, NEGATIVE, POSITIVE, UPPER

_SHARE = 0.1
_TINY = 1e-200


def entry_levels(gradients: Floats, terms: Floats) -> Floats:
    """Return the level under which each zero coefficient would stop being optimal."""
    return _entry_levels(gradients, *_rates(terms))


def _rates(terms: Floats) -> tuple[Floats, Floats]:
    rising = (terms[:, UPPER] > 0) / np.maximum(terms[:, POSITIVE], _TINY)
    return rising, (terms[:, LOWER] < 0) / -np.maximum(terms[:, NEGATIVE], _TINY)


def _entry_levels(gradients: Floats, rising: Floats, falling: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.maximum(gradients * rising, gradients * falling)


class Screen:
    """Ranks the first group's coefficients by their last entry levels, and always keeps the rest.

    One matrix product checks a run of points, in little more time than one read of X takes.
    """

    def __init__(
        self, features: Features, terms: Floats, group: Positions, gradient: Floats
    ) -> None:
        self.features, self.rates = features, _rates(terms)
        self.priority = _entry_levels(gradient, *self.rates)
        self.kept = group != 0

    def candidates(self, levels: Floats, working: Positions) -> Positions:
        """Choose the coefficients that may be non-zero at any of the next points."""
        rank = int(len(self.priority) * (1 - _SHARE))
        cutoff = min(np.partition(self.priority, rank)[rank], levels[0, 0])
        chosen = self.kept | (self.priority > cutoff)
        chosen[working] = True
        return np.flatnonzero(chosen)

    def count_optimal(self, levels: Floats, residuals: Floats, candidates: Positions) -> int:
        """Count the leading points at which no other coefficient should have entered."""
        by_class = residuals.reshape(-1, len(self.features.X))
        gradients = self.features.gradients(by_class).reshape(len(levels), -1)
        entries = _entry_levels(gradients, *self.rates)
        self.priority = entries[-1].copy()
        entries[:, candidates] = 0
        failing = np.flatnonzero(entries.max(axis=1) > levels[:, 0])
        if not len(failing):
            return len(levels)
        self.kept |= (entries[failing] > levels[failing, :1]).any(axis=0)
        if failing[0] == 0:  # Nothing was gained, so nothing may be let go.
            self.kept[candidates] = True
        return int(failing[0])
