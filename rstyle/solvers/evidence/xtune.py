"""xtune's two steps: learn the penalties, and then fit the elastic net that they define."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rstyle.arrays import Floats, Fold, Positions, Sample
from rstyle.likelihoods.base import Likelihood
from rstyle.solvers.evidence.leave_out import LeaveOut
from rstyle.solvers.evidence.objective import MetaDesign, Objective, Settings, Tuning
from rstyle.solvers.evidence.working import Working
from rstyle.solvers.penalized.descent import Control
from rstyle.solvers.penalized.path import Path, Point
from rstyle.solvers.penalized.penalty import Penalty
from rstyle.solvers.penalized.problem import Problem
from rstyle.solvers.penalized.training import Scaling, Training, compressed, standardized

_MULTIPLIERS = 2 ** (-np.arange(21) / 2)
_MARGIN = 2.0  # The score is noisy, and reuses the rows that chose the penalties.
_EPSILON = 1e-8
_VANISHED = 1e-5


class Choice(NamedTuple):
    """The second step's fit, and the score that chose it, which is NaN if there was no choice."""

    path: Path
    multiplier: float
    power: float
    penalties: Floats
    score: float


def vanished(tuning: Tuning, settings: Settings) -> Positions:
    """Return the features whose penalty ran to infinity, which only a flat prior allows."""
    floor = _VANISHED / len(tuning.variances) * np.isinf(settings.external_scale)
    return np.flatnonzero(tuning.variances < floor)


def stretched_fits(
    training: Training,
    columns: Positions,
    unit: Floats,
    weights: Floats,
    alpha: float,
    multipliers: Floats,
    epsilon: float = _EPSILON,
) -> Iterator[Path]:
    """Penalize multiplier * unit * beta with these weights. An infinite one holds beta at 0."""
    size, is_held = training.features.width, np.isinf(weights)
    scale, rates, limit = np.ones(size), np.zeros(size), np.full(size, np.inf)
    scale[columns], rates[columns[~is_held]], limit[columns[is_held]] = unit, weights[~is_held], 0
    lasso, group = alpha * rates, np.zeros(size, dtype=np.intp)
    penalty = Penalty(lasso, lasso, (1 - alpha) * rates, scale, -limit, limit, group)
    return Problem(training, penalty, Control(epsilon)).stretch(multipliers)


@dataclass(frozen=True, slots=True)
class XtuneSolution:
    """Both steps' results. `columns` are the penalized ones that vary."""

    scaling: Scaling
    columns: Positions
    unit: Floats
    y_scale: float
    tuning: Tuning
    choice: Choice


@dataclass(frozen=True, slots=True)
class Xtune:
    """`external` has a row for each of the `penalized` columns."""

    likelihood: Likelihood
    penalized: Positions
    external: Floats
    settings: Settings
    standardize: bool
    sigma_square: float | None
    multiplier: float | None

    def fit(self, sample: Sample, on_step: Callable[[], None] = lambda: None) -> XtuneSolution:
        """Take both steps, calling `on_step` at each evaluation of the first."""
        rows = standardized(self.likelihood, sample, not self.likelihood.absorbs_shift)
        training = compressed(rows)
        working = Working(training, self.penalized, self.standardize)
        objective = self._objective(working)
        objective.on_step = on_step
        tuning = objective.minimize()
        del objective  # Frees its matrices.
        if training is not rows and self.multiplier is None:
            working = Working(rows, self.penalized, self.standardize)
        choice = _SecondStep(self, training, working, tuning).choose()
        dispersion = tuning.noise * working.y_scale**2
        if self.likelihood.has_dispersion:  # On the user's weights, not on those that average 1.
            dispersion *= rows.scaling.total_weight / rows.scaling.nobs
        path = replace(
            choice.path,
            dispersion=np.array([dispersion]),
            settled=choice.path.settled & tuning.converged,
        )
        return XtuneSolution(
            rows.scaling,
            working.columns,
            working.unit,
            working.y_scale,
            tuning,
            choice._replace(path=path),
        )

    def solve(self, fold: Fold) -> Point:
        """Take both steps on a fold's training rows."""
        path = self.fit(replace(fold.sample, weights=fold.training_weights())).choice.path
        return replace(path.point(0), warnings=tuple(path.problems()))

    def objective(self, sample: Sample) -> Objective:
        """Return the first step's objective."""
        training = compressed(
            standardized(self.likelihood, sample, not self.likelihood.absorbs_shift)
        )
        return self._objective(Working(training, self.penalized, self.standardize))

    def _objective(self, working: Working) -> Objective:
        values = self.external[self.penalized.searchsorted(working.columns)]
        meta = MetaDesign(values, drop_aliased=np.isinf(self.settings.external_scale))
        noise = self.sigma_square and self.sigma_square / working.y_scale**2
        return Objective(
            working.evidence(meta.group), meta, self.settings, noise if working.is_gaussian else 1.0
        )


class _SecondStep:
    """Sparse effects and wide data both leave the posterior mode too empty, so this relaxes it."""

    def __init__(
        self, estimator: Xtune, training: Training, working: Working, tuning: Tuning
    ) -> None:
        self.estimator, self.training, self.working, self.tuning = (
            estimator,
            training,
            working,
            tuning,
        )
        self.settings = estimator.settings

    def choose(self) -> Choice:
        """Fit at the given multiplier, or else at the best power and multiplier."""
        if (multiplier := self.estimator.multiplier) is not None:
            path = next(self._fits(self.tuning.penalties, np.array([multiplier])))
            return Choice(path, multiplier, 1.0, multiplier * self.tuning.penalties, np.nan)
        scorer = LeaveOut(self.working, self.tuning.noise)
        powers = (1.0, 0.5) if len(self.tuning.meta.kept) else (1.0,)
        return min(
            (self._descend(scorer, power) for power in powers), key=lambda choice: choice.score
        )

    def _descend(self, scorer: LeaveOut, power: float) -> Choice:
        """Lower the multiplier until enough coefficients are in, and then while the score gains."""
        typical = self.settings.penalty(float(self.tuning.variances.mean()))
        penalties, best = self.tuning.penalties**power * typical ** (1 - power), None
        for multiplier, path in zip(_MULTIPLIERS, self._fits(penalties, _MULTIPLIERS), strict=True):
            coef = path.coefficients()[0]
            beta = coef[:, self.working.columns] * self.working.unit
            is_enough = np.count_nonzero(beta) >= self.tuning.evaluation.edf // 2
            if best is None and not is_enough and multiplier > _MULTIPLIERS[-1]:
                continue
            score = scorer.score(
                self.working.eta(coef), beta, (1 - self.settings.alpha) * multiplier**2 * penalties
            )
            if best is not None and not score < best.score - _MARGIN:
                break
            best = Choice(path, float(multiplier), power, multiplier * penalties, score)
        assert best is not None
        return best

    def _fits(self, penalties: Floats, multipliers: Floats) -> Iterator[Path]:
        working, scaling = self.working, self.training.scaling
        weights = (
            penalties
            * self.tuning.noise
            * working.y_scale**2
            / (working.nobs if working.is_gaussian else scaling.total_weight)
        )
        weights[vanished(self.tuning, self.settings)] = np.inf
        epsilon = _EPSILON * working.y_scale / scaling.y_scale
        return stretched_fits(
            self.training,
            working.columns,
            working.unit,
            weights,
            self.settings.alpha,
            multipliers,
            epsilon,
        )
