"""The rows that one fit uses, standardized, with weights that sum to 1."""

from dataclasses import dataclass, replace

import numpy as np

from rstyle._ext.columns import Columns, weighted_moments
from rstyle._ext.curvature import gram_matrix
from rstyle._ext.products import pivoted_root
from rstyle.arrays import Floats, Fold, Positions, Sample
from rstyle.errors import DataError
from rstyle.likelihoods.base import Likelihood
from rstyle.solvers.coordinates import FAR_FROM_ZERO
from rstyle.solvers.penalized.features import Features

# Past this width the Gram matrix costs more than the passes over the rows that it saves.
_WIDEST_GRAM = 2000
# Subtracting a fold's part of a Gram matrix cancels too much if a variance shrinks below this.
_LEAST_VARIANCE = 1e-4


@dataclass(frozen=True, slots=True)
class Scaling:
    """Each column's centre, its `spread` about that, and its `sd` about its mean.

    A constant column, apart from the intercept, is not `usable`; its spread and sd count as 1.
    Least squares also centres y - offset, whose spread is `y_scale`, and on tall data keeps the
    `gram` matrix of the standardized columns followed by the standardized response.
    """

    intercept: bool
    centre: Floats
    spread: Floats
    sd: Floats
    usable: Floats
    total_weight: float
    nobs: int
    y_centre: float = 0.0
    y_scale: float = 1.0
    gram: Floats | None = None

    @property
    def factor(self) -> Floats:
        """What turns a standardized coefficient into one on the column's own scale."""
        return self.usable / self.spread


@dataclass(frozen=True, slots=True)
class Training:
    """What the engine fits. `response` has the rows of `features`, and no columns."""

    likelihood: Likelihood
    scaling: Scaling
    response: Sample
    features: Features


def prepare(likelihood: Likelihood, sample: Sample, intercept: bool) -> Training:
    """Return the rows in the form that the engine fits soonest."""
    return compressed(standardized(likelihood, sample, intercept))


def standardized(likelihood: Likelihood, sample: Sample, intercept: bool) -> Training:
    """Standardize the rows of positive weight. Only tall data with other rows are copied."""
    X, rows = sample.X, likelihood.used_rows(sample)
    response = replace(sample, X=X[:, :0]).take(rows)
    likelihood.refuse_constant(response)
    total, is_tall = float(response.weights.sum()), len(rows) > 2 * X.shape[1]
    response = replace(response, weights=response.weights / total)
    if is_tall and len(rows) < len(X):
        X, rows = sample.take(rows).X, np.arange(len(rows))
    share = np.zeros(len(X))
    share[rows] = response.weights
    scaling = _describe(X, share, intercept, intercept or likelihood.absorbs_shift, total)
    if likelihood.is_least_squares:
        scaling, response = _centre_response(scaling, response)
    return Training(likelihood, scaling, response, _standardize(X, rows, scaling))


def compressed(training: Training) -> Training:
    """Replace the rows of tall least squares by fewer, and leave any others as they are."""
    scaling, width = training.scaling, training.features.width
    if training.likelihood.is_least_squares and 2 * width < scaling.nobs and width <= _WIDEST_GRAM:
        return _from_gram(training.likelihood, replace(scaling, gram=_gram(training)))
    return training


def prepare_without(
    likelihood: Likelihood, fold: Fold, intercept: bool, gram_of: Scaling | None
) -> Training:
    """Standardize a fold's training rows, by subtraction if all rows' Gram matrix is given."""
    if gram_of is not None and gram_of.gram is not None and intercept:
        scaling = _subtract(likelihood, gram_of, fold.held)
        if scaling is not None:
            return _from_gram(likelihood, scaling)
    return prepare(likelihood, replace(fold.sample, weights=fold.training_weights()), intercept)


def _describe(X: Floats, share: Floats, intercept: bool, centred: bool, total: float) -> Scaling:
    mean, sd = weighted_moments(X, share)
    usable = np.sign(sd)
    usable[:intercept], mean[:intercept] = 1, 0
    sd[sd == 0] = 1
    centre, spread = (mean, sd) if centred else (np.zeros(len(sd)), np.hypot(mean, sd))
    return Scaling(intercept, centre, spread, sd, usable, total, int(np.count_nonzero(share)))


def _centre_response(scaling: Scaling, response: Sample) -> tuple[Scaling, Sample]:
    y = response.y - response.offset
    mean, sd = weighted_moments(y[:, None], response.weights)[:, 0]
    centre, spread = (mean, sd) if scaling.intercept else (0.0, np.hypot(mean, sd))
    if not 1e-140 < spread < 1e140:
        raise DataError(f"The response's spread of {spread:g} cannot be squared. Rescale it.")
    return (
        replace(scaling, y_centre=float(centre), y_scale=float(spread)),
        replace(response, y=y - centre, offset=np.zeros(len(y))),
    )


def _standardize(X: Floats, rows: Positions, scaling: Scaling) -> Features:
    centre, factor = scaling.centre, scaling.factor
    if abs(centre * factor).max() > FAR_FROM_ZERO:
        X, centre = np.asfortranarray(X - centre), np.zeros(len(centre))
    return Features.of(X, rows, centre, factor)


def _gram(training: Training) -> Floats:
    """Return the weighted products of the features and the standardized response."""
    features, response = training.features, training.response
    columns = Columns(features.X, features.source, features.centre, features.factor)
    y = response.y / training.scaling.y_scale
    gram = np.empty((features.width + 1,) * 2)
    gram[:-1, :-1] = gram_matrix(columns, training.likelihood.kernel(response))
    gram[-1, :-1] = gram[:-1, -1] = features.gradients((response.weights * y)[None])[0]
    gram[-1, -1] = np.sum(response.weights * y * y)
    return gram


def _from_gram(likelihood: Likelihood, scaling: Scaling) -> Training:
    """Replace the rows by a root of their Gram matrix, which has the same sums of squares."""
    assert scaling.gram is not None
    root = np.asfortranarray(pivoted_root(scaling.gram.copy().T)[0].T)
    X, y = root[:, :-1], root[:, -1] * scaling.y_scale
    response = Sample(X[:, :0], y, np.ones(len(y)), np.zeros(len(y)))
    return Training(likelihood, scaling, response, Features.standardized(X))


def _subtract(likelihood: Likelihood, whole: Scaling, held: Sample) -> Scaling | None:
    """Return the scaling of the other rows, unless too few digits would be left."""
    assert whole.gram is not None
    held = held.with_positive_weight()
    if not len(held.y):
        return whole
    y, share = held.y - held.offset - whole.y_centre, held.weights / whole.total_weight
    response = Sample(held.X[:, :0], y, share, np.zeros(len(y)))
    features = _standardize(held.X, np.arange(len(y)), whole)
    gram = whole.gram - _gram(Training(likelihood, whole, response, features))
    left, usable = gram[0, 0], np.append(whole.usable, 1)
    if left < _LEAST_VARIANCE:
        return None
    mean = np.append(0, gram[0, 1:] / left)
    gram -= np.outer(left * mean, mean)
    gram[0, 1:] = gram[1:, 0] = 0
    squares = np.where(usable, gram.diagonal(), left)
    if squares.min() < _LEAST_VARIANCE:
        return None
    gram *= squares[:, None] ** -0.5
    gram *= squares**-0.5
    sd = np.sqrt(squares / left)
    return replace(
        whole,
        centre=whole.centre + mean[:-1] * whole.spread,
        spread=whole.spread * sd[:-1],
        sd=whole.sd * sd[:-1],
        total_weight=whole.total_weight * left,
        nobs=whole.nobs - len(y),
        y_centre=whole.y_centre + mean[-1] * whole.y_scale,
        y_scale=whole.y_scale * sd[-1],
        gram=gram,
    )
