"""Takes the engine through a list of levels, a run of points at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rstyle.arrays import Floats, Mask, Positions
from rstyle.solvers.penalized.descent import Control, Descent, FreeFit
from rstyle.solvers.penalized.features import Features
from rstyle.solvers.penalized.penalty import RIDGE, is_smooth, is_unlimited
from rstyle.solvers.penalized.screen import Screen, entry_levels
from rstyle.solvers.penalized.training import Training

_STRIDE = 16  # As many residuals as one pass over X can check.
_SCREENED_WIDTH, _RUN_CELLS = 2000, 2_000_000
_LEAD_RATIO, _LONGEST_LEAD, _LED_WIDTH = 0.6, 15, 200


class Run(NamedTuple):
    """Consecutive points: their non-zero features, with coefficients by point and class."""

    columns: Positions
    beta: Floats
    deviance: Floats
    settled: Mask


@dataclass(frozen=True, slots=True)
class Walk:
    """Features with their penalties, and the fit from which to set out."""

    training: Training
    features: Features
    terms: Floats
    group: Positions
    start: FreeFit
    control: Control

    def all_runs(self, levels: Floats) -> list[Run]:
        """Solve at every row of levels."""
        return list(self.runs(levels, may_end=False))

    def runs(self, levels: Floats, may_end: bool) -> Iterator[Run]:
        """Solve at one row of levels after another, for a caller that `may_end` the path early."""
        start, features, lead = self.start, self.features, self._lead_in(levels[0])
        descent = Descent(self.training, features, self.terms, self.group, start.beta, self.control)
        levels, screen = np.vstack([lead, levels]), None
        if features.width > max(_SCREENED_WIDTH, len(features.X)):
            screen = Screen(features, descent.terms, descent.group, start.gradient.ravel())
        done, candidates = 0, descent.everything
        while done < len(levels):
            ahead = levels[done : done + (_STRIDE if screen else self._stride(descent, may_end))]
            if screen:
                candidates = screen.candidates(ahead, descent.engine.working())
            beta, residuals, deviance, settled = descent.run(ahead, candidates)
            count = screen.count_optimal(ahead, residuals, candidates) if screen else len(ahead)
            wanted = slice(max(len(lead) - done, 0), count)
            done += count
            if wanted.start < count:
                yield Run(
                    *self._by_class(candidates, beta[wanted]), deviance[wanted], settled[wanted]
                )

    def _stride(self, descent: Descent, may_end: bool) -> int:
        """Each point of a run keeps a residual, and is wasted if the path ends before it."""
        if descent.runs_abreast(_STRIDE):
            return _STRIDE
        if may_end or descent.is_tall:
            return min(max(_RUN_CELLS // (len(self.features.X) * self.features.width), 1), _STRIDE)
        return max(_RUN_CELLS // len(self.features.X), 1)

    def _lead_in(self, first: Floats) -> Floats:
        """Return levels that lead down to the first, if a jump would bring in too much at once."""
        sparse = np.flatnonzero(~is_smooth(self.terms) & (first[self.group] > 0))
        if len(sparse) < _LED_WIDTH:
            return np.empty((0, len(first)))
        entries = entry_levels(self.start.gradient, self.terms)[:, sparse].max(axis=0)
        with np.errstate(over="ignore"):
            excess = np.clip((entries / first[self.group[sparse]]).max(), 1, 1e9)
        count = min(int(np.log(excess) / -np.log(_LEAD_RATIO)), _LONGEST_LEAD)
        return _LEAD_RATIO ** -np.arange(count, 0, -1)[:, None] * first

    def _by_class(self, candidates: Positions, beta: Floats) -> tuple[Positions, Floats]:
        used, n_classes = np.flatnonzero(beta.any(axis=0)), len(self.start.beta)
        if n_classes == 1:
            return candidates[used], beta[:, None, used]
        classes, features = np.divmod(candidates[used], self.features.width)
        columns, places = np.unique(features, return_inverse=True)
        arranged = np.zeros((len(beta), n_classes, len(columns)))
        arranged[:, classes, places] = beta[:, used]
        # Only differences between classes matter. Nothing else fixes a free column's mean, or, with
        # an even number of classes, a lasso column's median. glmnet makes both zero.
        terms = self.terms[columns]
        shifts = is_unlimited(terms) & (terms[:, RIDGE] == 0)
        for marks, centre in (
            (shifts & is_smooth(terms), np.mean),
            (shifts & ~is_smooth(terms), np.median),
        ):
            arranged[:, :, marks] -= centre(arranged[:, :, marks], axis=1, keepdims=True)
        return columns, arranged
