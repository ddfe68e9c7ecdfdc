"""Joins training rows to a penalty, and solves at one level after another."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rstyle._ext.engine import Engine
from rstyle._ext.loss import Loss
from rstyle.arrays import Floats, Mask, Positions
from rstyle.checks import number_between, whole_number
from rstyle.errors import DataError
from rstyle.solvers.penalized.features import Features
from rstyle.solvers.penalized.path import Basis, Directions, Path, Sparse, make_path, side_by_side
from rstyle.solvers.penalized.penalty import RIDGE, Penalty, is_smooth, is_unlimited
from rstyle.solvers.penalized.rotation import Rotation, find_rotation
from rstyle.solvers.penalized.screen import Screen, entry_levels
from rstyle.solvers.penalized.training import Training

Ending = Callable[[Floats, Positions], int | None]
"""Given the deviance and df so far, returns the number of points to keep, or None to go on."""

_STRIDE, _SCREENED_WIDTH, _RUN_CELLS = 10, 2000, 2_000_000
_LEAD_RATIO, _LONGEST_LEAD = 0.7, 20
_ROUNDING = 1e-14
_UNLIMITED = 2**62


@dataclass(frozen=True, slots=True)
class Control:
    """The stopping rule: the largest violation, and the most steps over a whole path."""

    epsilon: float
    maxit: int = _UNLIMITED

    def __post_init__(self) -> None:
        number_between("epsilon", self.epsilon)
        whole_number("maxit", self.maxit, 1)


def tolerance_of(training: Training, wanted: float) -> float:
    """Raise a tolerance to the rounding error of the gradient, which large counts can exceed."""
    if training.likelihood.is_least_squares:
        return max(wanted, _ROUNDING * training.scaling.y_scale)
    return max(wanted, _ROUNDING * 10 * training.likelihood.gradient_size(training.response))


class Descent:
    """An engine on some features. Its coefficients have a block for each class."""

    def __init__(
        self,
        training: Training,
        features: Features,
        terms: Floats,
        group: Positions,
        start: Floats,
        control: Control,
    ) -> None:
        """`start` is by class. An intercept is the first feature, and is guessed if it is NaN."""
        likelihood, self.total_weight = training.likelihood, training.scaling.total_weight
        self.n_classes, self.width = likelihood.n_predictors, features.width
        if self.n_classes > 1:
            terms, group = np.tile(terms, (self.n_classes, 1)), np.tile(group, self.n_classes)
        self.terms, self.group, self.everything = terms, group, np.arange(len(group))
        kernel = likelihood.kernel(training.response)
        loss, self.saturated = (
            Loss(features, kernel, training.response.weights),
            likelihood.saturated(kernel),
        )
        if np.isnan(start[:, :1]).any():
            start = start.copy()
            start[:, 0] = 0 if likelihood.is_least_squares else loss.null_intercept()
        tolerance = tolerance_of(training, control.epsilon * training.scaling.y_scale)
        try:
            self.engine = Engine(
                loss, terms, group, start.ravel(), tolerance, int(min(control.maxit, _UNLIMITED))
            )
        except FloatingPointError:
            raise DataError(
                "The likelihood overflows at the start. Check the offset and init."
            ) from None

    def run(self, levels: Floats, candidates: Positions) -> tuple[Floats, Floats, Floats, Mask]:
        """Run the engine, and return its results with the deviance on the user's weights."""
        beta, residuals, deviance, settled = self.engine.run(levels, candidates)
        return beta, residuals, (deviance - self.saturated) * self.total_weight, settled

    def deviance(self) -> float:
        """Return the deviance where the engine stands."""
        return (self.engine.deviance() - self.saturated) * self.total_weight


class FreeFit:
    """The fit of the features that have no penalty, and of nothing else."""

    def __init__(
        self, training: Training, features: Features, terms: Floats, epsilon: float
    ) -> None:
        self.features = features
        self.free = free = np.flatnonzero(is_smooth(terms) & (terms[:, RIDGE] == 0))
        group = np.zeros(len(free), dtype=np.intp)
        start = np.zeros((training.likelihood.n_predictors, len(free)))
        start[:, : training.scaling.intercept] = np.nan
        # The first level is read off this fit's gradient, so it is solved more closely.
        descent = Descent(
            training, features.select(free), terms[free], group, start, Control(epsilon / 100)
        )
        beta, self.residual, deviance, _ = descent.run(np.zeros((1, 1)), descent.everything)
        self.beta = np.zeros((descent.n_classes, features.width))
        self.beta[:, free], self.deviance = beta.reshape(descent.n_classes, -1), float(deviance[0])

    @classmethod
    def of_intercept(cls, training: Training, epsilon: float) -> "FreeFit":
        """Fit the null model."""
        terms = np.zeros((training.features.width, 5))
        terms[: training.scaling.intercept] = 0, 0, 0, -np.inf, np.inf
        return cls(training, training.features, terms, epsilon)

    @cached_property
    def gradient(self) -> Floats:
        """Minus the loss's derivative in each standardized coefficient, by class."""
        return self.features.gradients(self.residual.reshape(len(self.beta), -1))


class _Run(NamedTuple):
    """Consecutive points: their non-zero features, with coefficients by point and class."""

    columns: Positions
    beta: Floats
    deviance: Floats
    settled: Mask


class Problem:
    """A penalty on the design's columns, then on X times each column of any `directions`.

    Feature j stands for the coefficient origin[j] of those, times spread[j]. A rotation's
    features come last, and have no such origin.
    """

    def __init__(
        self,
        training: Training,
        penalty: Penalty,
        control: Control,
        directions: Floats | None = None,
    ) -> None:
        scaling = training.scaling
        self.training, self.control, self.size = training, control, len(scaling.spread)
        self.features, self.spread, usable = training.features, scaling.spread, scaling.usable
        self.directions = None if directions is None else directions * usable[:, None]
        if self.directions is not None:
            usable = np.append(usable, self._derive(self.directions * scaling.spread[:, None]))
        self.terms, self.group = penalty.terms(self.spread, usable), penalty.group
        self.origin = np.arange(len(self.spread))
        self.rotation = find_rotation(training, self.terms[: self.size])
        if self.rotation is not None:
            self._rotate(self.rotation)
        self.start = FreeFit(training, self.features, self.terms, control.epsilon)

    def _derive(self, weights: Floats) -> Mask:
        """Append combinations of the features, and say which are more than rounding error."""
        derived, share = self.features.combine(weights), self.training.response.weights
        is_real = abs(derived[self.features.rows]).max(axis=0) > 1e-12 * abs(weights).sum(axis=0)
        self.features, spread = self.features.with_derived(derived * is_real, share)
        self.spread = np.append(self.spread, spread)
        return is_real

    def _rotate(self, rotation: Rotation) -> None:
        self.origin = kept = np.delete(self.origin, rotation.replaced)
        explicit = Features.standardized(self.features.select(kept).dense())
        self.features, spread = explicit.with_derived(rotation.root, self.training.response.weights)
        added = np.tile([0, 0, 0, -np.inf, np.inf], (len(spread), 1))
        added[:, RIDGE] = spread**-2
        self.terms, self.spread = (
            np.vstack([self.terms[kept], added]),
            np.append(self.spread[kept], spread),
        )
        self.group = np.append(self.group[kept], np.zeros(len(spread), dtype=np.intp))

    def design_gradient(self) -> Floats:
        """Return the gradient at the start in the design's standardized columns, by class."""
        if self.rotation is None:
            return self.start.gradient[:, : self.size]
        design, used = self.training.features, self.start.residual.reshape(len(self.start.beta), -1)
        residual = np.zeros((len(used), len(design.X)))
        residual[:, design.rows] = used
        return design.gradients(residual)

    def trace(self, levels: Floats, ending: Ending | None = None) -> Path:
        """Solve at each row of levels, which has an entry for each group."""
        runs, count = [], None
        for run in self._runs(levels, ending is not None):
            runs.append(run)
            if ending is not None:
                deviance = np.concatenate([run.deviance for run in runs])
                df = np.concatenate([self._df(run.columns, run.beta) for run in runs])
                if (count := ending(deviance, df)) is not None:
                    break
        return self._path(runs).take(slice(count))

    def _runs(self, levels: Floats, may_end: bool) -> Iterator[_Run]:
        start, features = self.start, self.features
        descent = Descent(self.training, features, self.terms, self.group, start.beta, self.control)
        lead = self._lead_in(levels[0])
        levels, screen = np.vstack([lead, levels]), None
        # A run may be wasted if the path ends within it, and each point keeps a residual.
        stride = max(_RUN_CELLS // len(features.X) // (features.width if may_end else 1), 1)
        stride = min(stride, _STRIDE) if may_end else stride
        if features.width > max(_SCREENED_WIDTH, len(features.X)):
            screen = Screen(features, descent.terms, descent.group, start.gradient.ravel())
            stride = _STRIDE
        done, candidates = 0, descent.everything
        while done < len(levels):
            ahead = levels[done : done + stride]
            if screen is not None:
                candidates = screen.candidates(ahead, descent.engine.working())
            beta, residuals, deviance, settled = descent.run(ahead, candidates)
            count = (
                len(ahead) if screen is None else screen.count_optimal(ahead, residuals, candidates)
            )
            wanted = slice(min(max(len(lead) - done, 0), count), count)
            done += count
            if wanted.start < count:
                by_class = self._by_class(candidates, beta[wanted], descent.n_classes)
                yield _Run(*by_class, deviance[wanted], settled[wanted])

    def _lead_in(self, first: Floats) -> Floats:
        """Return levels that lead down to the first, if a jump would bring in too much at once."""
        sparse = np.flatnonzero(~is_smooth(self.terms) & (first[self.group] > 0))
        if len(sparse) < _SCREENED_WIDTH // 10:
            return np.empty((0, len(first)))
        entries = (
            entry_levels(self.start.gradient, self.terms)[:, sparse] / first[self.group[sparse]]
        )
        count = np.log(np.clip(entries.max(), 1, 1e9)) / -np.log(_LEAD_RATIO)
        return _LEAD_RATIO ** -np.arange(min(int(count), _LONGEST_LEAD), 0, -1)[:, None] * first

    def _by_class(
        self, candidates: Positions, beta: Floats, n_classes: int
    ) -> tuple[Positions, Floats]:
        used = np.flatnonzero(beta.any(axis=0))
        if n_classes == 1:
            return candidates[used], beta[:, None, used]
        classes, features = np.divmod(candidates[used], self.features.width)
        columns, places = np.unique(features, return_inverse=True)
        arranged = np.zeros((len(beta), n_classes, len(columns)))
        arranged[:, classes, places] = beta[:, used]
        # Only differences between classes matter, and nothing else fixes a free column's sum.
        free = np.isin(columns, self.start.free) & is_unlimited(self.terms[columns])
        arranged[:, :, free] -= arranged[:, :, free].mean(axis=1, keepdims=True)
        return columns, arranged

    def _df(self, columns: Positions, beta: Floats) -> Positions:
        is_explicit = columns < self.origin.searchsorted(self.size)
        slopes = beta[:, :, is_explicit & (columns >= self.training.scaling.intercept)]
        rotated = 0 if self.rotation is None else len(self.rotation.replaced)
        return np.count_nonzero(slopes.any(axis=1), axis=1) + rotated

    def _path(self, runs: list[_Run]) -> Path:
        n_explicit, n_named = int(self.origin.searchsorted(self.size)), len(self.origin)
        always = np.r_[: self.training.scaling.intercept, n_explicit : self.features.width]
        columns, beta = side_by_side([run[:2] for run in runs], always)
        df = self._df(columns, beta)
        beta /= self.spread[columns]
        first, second = columns.searchsorted([n_explicit, n_named])
        parts: list[tuple[Basis, Floats]] = [
            (Sparse(self.origin[columns[:first]]), beta[:, :, :first])
        ]
        if self.directions is not None:
            parts.append((Directions(self.directions), beta[:, :, first:second]))
        if self.rotation is not None:
            parts.append((self.rotation.basis, self.rotation.undo(beta[:, :, second:])))
        deviance = np.concatenate([run.deviance for run in runs])
        return make_path(
            self.training, parts, df, deviance, np.concatenate([run.settled for run in runs])
        )
