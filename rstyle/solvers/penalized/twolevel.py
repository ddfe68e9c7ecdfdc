"""xrnet's two-level regression, as one problem in the features and their external combinations."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rstyle._ext.products import product
from rstyle.arrays import Floats, Positions
from rstyle.errors import DataError
from rstyle.solvers.penalized.descent import Control, FreeFit
from rstyle.solvers.penalized.elasticnet import LEAST_L1_SHARE, log_spaced
from rstyle.solvers.penalized.path import Path
from rstyle.solvers.penalized.penalty import Penalty
from rstyle.solvers.penalized.problem import Problem
from rstyle.solvers.penalized.training import Scaling, Training

_HALVED_CELLS = 30_000  # For a smaller design, starting threads takes as long as they save.


@dataclass(frozen=True, slots=True)
class Level:
    """One level's penalty, by coefficient, and its grid. An unpenalized multiplier is 0.

    Until `grid` is known, it is to have `count` values that span `ratio`.
    """

    l1_share: Floats
    quantile: float
    multiplier: Floats
    grid: Floats | None
    count: int
    ratio: float

    def rates(self, y_scale: float) -> Floats:
        """Return three rows: the weights of positive values, negative values and half squares."""
        lasso = 2 * self.multiplier * self.l1_share
        ridge = self.multiplier * (1 - self.l1_share) / y_scale
        return np.array([lasso * self.quantile, lasso * (1 - self.quantile), ridge])

    def with_grid(self, gradient: Floats, argument: str) -> Self:
        """Choose the grid from the gradient at the null model, unless it was given."""
        if self.grid is not None:
            return self
        penalized = self.multiplier > 0
        pull = np.maximum(gradient / self.quantile, -gradient / (1 - self.quantile))[penalized] / 2
        top = (pull / self.multiplier[penalized]).max(initial=0)
        if not top > 0:
            raise DataError(
                f"No column under {argument} is both penalized and related to the response, so "
                "there is no grid. Check for constant columns, or give user_penalty."
            )
        top /= max(self.l1_share[penalized].max(), LEAST_L1_SHARE)
        return replace(self, grid=log_spaced(top, self.count, self.ratio))


@dataclass(frozen=True, slots=True)
class TwoLevel:
    """`external` is Zs, with a row for every design column and, for a0, a first column of ones.

    The limits cover the design's columns and then those of `external`. A path's points run over
    the second grid within the first.
    """

    main: Level
    second: Level | None
    external: Floats | None
    standardize: bool
    lower: Floats
    upper: Floats
    control: Control

    @property
    def grids(self) -> tuple[Floats, Floats]:
        """The two grids. Without external data the second is a single 0."""
        second = np.zeros(1) if self.second is None else self.second.grid
        assert self.main.grid is not None
        assert second is not None
        return self.main.grid, second

    def at(self, first: Floats, second: Floats) -> Self:
        """Return the estimator for other grids."""
        level = self.second and replace(self.second, grid=second)
        return replace(self, main=replace(self.main, grid=first), second=level)

    def with_grids(self, training: Training) -> Self:
        """Choose the grids that were not given."""
        scaling = training.scaling
        gradient = FreeFit.of_intercept(training, self.control.epsilon).gradient
        gradient = gradient * (scaling.spread / self._unit(scaling))
        main, second = self.main.with_grid(gradient[0], "penalty_main"), self.second
        if second is not None and self.external is not None:
            second = second.with_grid(product(gradient, self.external)[0], "penalty_external")
        return replace(self, main=main, second=second)

    def fit(self, training: Training) -> Path:
        """Solve every cell."""
        cells = self._snake(slice(None))
        return self._problem(training).trace(self._levels(cells)).take(cells.argsort())

    def fit_in_halves(self, training: Training, n_jobs: int | None) -> Path:
        """Solve a large grid's odd and even rows at once, as no other fit keeps the cores busy."""
        if min(map(len, self.grids)) < 4 or training.features.X.size < _HALVED_CELLS:
            return self.fit(training)
        halves = [self._snake(slice(first, None, 2)) for first in (0, 1)]
        path = self._problem(training).trace_strands(list(map(self._levels, halves)), n_jobs)
        return path.take(np.concatenate(halves).argsort())

    def _snake(self, rows: slice) -> Positions:
        """List some rows' cells so that each follows a neighbour."""
        first, second = map(len, self.grids)
        cells = np.arange(first * second).reshape(first, second)[rows]
        cells[1::2] = cells[1::2, ::-1].copy()
        return cells.ravel()

    def _levels(self, cells: Positions) -> Floats:
        first, second = self.grids
        return np.column_stack([first[cells // len(second)], second[cells % len(second)]])

    def _unit(self, scaling: Scaling) -> Floats:
        return scaling.sd if self.standardize else np.ones(len(scaling.sd))

    def _problem(self, training: Training) -> Problem:
        scaling, directions = training.scaling, None
        rates, unit = self.main.rates(scaling.y_scale), self._unit(scaling)
        group = np.zeros(len(self.lower), dtype=np.intp)
        if self.second is not None and self.external is not None:
            rates = np.hstack([rates, self.second.rates(scaling.y_scale)])
            directions, group[len(unit) :] = self.external / unit[:, None], 1
            unit = np.append(unit, np.ones(self.external.shape[1]))
        penalty = Penalty(rates[0], rates[1], rates[2], unit, self.lower, self.upper, group)
        return Problem(training, penalty, self.control, directions)
