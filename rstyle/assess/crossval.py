"""Cross-validation, for any estimator and any outcome."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd

from rstyle.arrays import Floats, Positions, Sample
from rstyle.assess.folds import Folds
from rstyle.errors import ConvergenceWarning, DataError, warn
from rstyle.formula.design import Design
from rstyle.parallel import parallel_map
from rstyle.report.summary import Summary, Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Solution(Protocol):
    """What an estimator found."""

    @property
    def converged(self) -> bool:
        """Whether the iteration converged."""

    def problems(self) -> list[str]:
        """Word whatever the user should be warned of."""


class FoldSolver(Protocol):
    """Fits the training rows of any fold. It can be pickled."""

    def solve(self, sample: Sample, training: Positions, held_out: Positions) -> Solution:
        """Fit the training rows alone, from the standard start."""


class Outcome(Protocol):
    """A response that can score and draw predictions of itself."""

    def fold_classes(self) -> Floats:
        """Return a class for each row, which random folds spread evenly."""

    def score_fold(
        self, solution: Any, sample: Sample, training: Positions, held_out: Positions
    ) -> tuple[Floats, float]:
        """Return the held-out predictions, and their part of the measure that adds over folds."""

    def measures(self, predictions: Floats, total: float, /) -> dict[str, float]:
        """Return the measures of the pooled predictions."""

    def label(self, predictions: Floats, index: "pd.Index[Any]") -> Any:
        """Put labels on predictions."""

    def plot(self, predictions: Floats, type: str | None, ax: Any, /) -> "Axes":
        """Draw predictions against the response."""


@dataclass(frozen=True, slots=True)
class Experiment:
    """What every fold shares."""

    solver: FoldSolver
    design: Design
    sample: Sample
    outcome: Outcome


@dataclass(frozen=True, slots=True)
class _FoldResult:
    predictions: Floats
    total: float
    converged: bool
    problems: list[str]


def cross_validate(
    experiment: Experiment, folds: Folds, title: str, n_jobs: int | None, progress: bool | None
) -> "CrossValidation":
    """Refit without each fold in turn, and score the predictions for its rows."""
    held_out = folds.held_out()
    tasks = [rows for _, rows in held_out]
    results = parallel_map(
        _run_fold, experiment, tasks, n_jobs=n_jobs, progress=progress, unit="fold"
    )
    for problem, count in Counter(p for result in results for p in result.problems).items():
        warn(f"In {count} of {len(results)} folds: {problem}", ConvergenceWarning)
    n_rows, n_repeats = folds.numbers.shape
    predictions = np.empty((n_repeats, n_rows, *results[0].predictions.shape[1:]))
    totals = np.zeros(n_repeats)
    for (repeat, rows), result in zip(held_out, results, strict=True):
        predictions[repeat, rows] = result.predictions
        totals[repeat] += result.total
    converged = all(result.converged for result in results)
    index = experiment.design.rows.index
    return CrossValidation(title, experiment.outcome, index, folds, predictions, totals, converged)


def _run_fold(experiment: Experiment, held_out: Positions) -> _FoldResult:
    is_training = np.ones(len(experiment.sample.y), dtype=bool)
    is_training[held_out] = False
    training = is_training.nonzero()[0]
    sample = replace(experiment.sample, X=experiment.design.fold_matrix(training))
    try:
        solution = experiment.solver.solve(sample, training, held_out)
    except DataError as error:
        raise DataError(f"A training fold cannot be fitted. {error}") from error
    predictions, total = experiment.outcome.score_fold(solution, sample, training, held_out)
    return _FoldResult(predictions, total, solution.converged, solution.problems())


class CrossValidation:
    """Out-of-fold predictions and their measures.

    `measures` averages over repeats and `measures_sd` is their sd. `predictions` and `foldid` have
    a row for each model row and, with several repeats, a column for each.
    """

    def __init__(
        self,
        title: str,
        outcome: Outcome,
        index: "pd.Index[Any]",
        folds: Folds,
        predictions: Floats,
        totals: Floats,
        converged: bool,
    ) -> None:
        self._title, self._outcome, self._index = title, outcome, index
        self._folds, self._predictions = folds, predictions
        self.converged = converged
        by_repeat = [outcome.measures(*pair) for pair in zip(predictions, totals, strict=True)]
        self._by_repeat = np.array([list(measures.values()) for measures in by_repeat])
        self.measures = pd.Series(self._by_repeat.mean(axis=0), index=list(by_repeat[0]))

    @property
    def measures_sd(self) -> "pd.Series[float]":
        """The measures' sd over repeats; NaN for one repeat."""
        return pd.DataFrame(self._by_repeat, columns=self.measures.index).std()

    @property
    def predictions(self) -> Any:
        """Each row's prediction by the fit that did not see it."""
        index = self._index.view()
        return _side_by_side([self._outcome.label(p.copy(), index) for p in self._predictions])

    @property
    def foldid(self) -> Any:
        """Each row's fold. Pass it to another fit's `cv` to compare them on the same folds."""
        index = self._index.view()
        return _side_by_side([pd.Series(c, index=index, copy=True) for c in self._folds.labels.T])

    def summary(self) -> Summary:
        """Return the measures, with their sd if there were several repeats."""
        n_rows, n_repeats = self._folds.numbers.shape
        counts = " or ".join(map(str, np.unique(self._folds.numbers.max(axis=0) + 1)))
        table = pd.DataFrame({"value": self.measures})
        scheme = f"{counts} folds of {n_rows:,} rows"
        if n_repeats > 1:
            table["sd"], scheme = self.measures_sd, f"{scheme}, repeated {n_repeats} times"
        notes = [] if self.converged else ["Some folds did not converge."]
        blocks: list[str | Table] = [
            f"Cross-validation of {self._title}\n{scheme}",
            Table("measures", "Measures", table),
        ]
        return Summary([*blocks, *notes])

    def plot(self, ax: Any = None, *, type: str | None = None) -> "Axes":
        """Draw the first repeat's predictions against the response, and return the first axes.

        A binomial or ordinal response has two panels, "roc" and "calibration"; `type` picks one,
        and `ax` may be a pair of axes. Survival data give curves for two risk groups.
        """
        return self._outcome.plot(self._predictions[0], type, ax)

    def __repr__(self) -> str:
        return str(self.summary())


def _side_by_side(repeats: list[Any]) -> Any:
    if len(repeats) == 1:
        return repeats[0]
    return pd.concat(repeats, axis=1, keys=range(1, len(repeats) + 1), names=["repeat"])
