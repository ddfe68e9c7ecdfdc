"""Fits the training rows of cross-validation by EM."""

from dataclasses import replace

import numpy as np

from rstyle.arrays import Floats, Fold, Sample
from rstyle.solvers.coordinates import Coordinates
from rstyle.solvers.em import EmEstimator, Problem
from rstyle.solvers.mode import Mode

# Subtracting a fold's part of a Gram matrix cancels too much if a column's sd shrinks by more.
_MAX_SHRINKAGE = 30


class EmFolds:
    """Least squares gets each fold's Gram matrix by subtraction, if given the shared `sample`."""

    def __init__(self, estimator: EmEstimator, sample: Sample | None) -> None:
        self.estimator = replace(estimator, start=None)  # A start may have seen every row.
        self.whole: tuple[Coordinates, Floats] | None = None
        likelihood, prior = estimator.likelihood, estimator.prior
        if sample is not None and likelihood.is_least_squares and prior.df is not None:
            sample = sample.with_positive_weight()
            if 0 < 2 * (len(prior.flat) + len(prior.penalized)) <= len(sample.X):
                coordinates = Coordinates(sample, prior, likelihood)
                self.whole = coordinates, coordinates.information(sample, likelihood)

    def solve(self, fold: Fold) -> Mode:
        """Fit the training rows alone."""
        likelihood = self.estimator.likelihood
        problem = Problem(self.estimator, likelihood.arrange(fold.sample.take(fold.training)))
        if self.whole is not None:
            (old, gram), new = self.whole, problem.coordinates
            ratio = (old.spread * new.factor)[new.source]
            if ratio.max() < _MAX_SHRINKAGE:
                # A column in the new coordinates is ratio times the old one, plus shift.
                shift = ((old.centre - new.centre) * new.factor)[new.source]
                cross = np.outer(shift, ratio * gram[0] + gram[0, 0] / 2 * shift)
                gram = gram * np.outer(ratio, ratio) + cross + cross.T
                problem.kernel.take_gram(gram - new.information(fold.held, likelihood))
        return problem.solve(inference=False)
