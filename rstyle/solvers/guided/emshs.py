"""Finds the mode of graph-guided shrinkage at each mu, every one from the same start."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rstyle._ext.loss import Loss
from rstyle._ext.products import pivoted_root, product
from rstyle._ext.shrinkage import Shrinkage
from rstyle.arrays import Floats, Fold, Positions, Sample
from rstyle.likelihoods.families import gaussian
from rstyle.parallel import on_threads
from rstyle.priors.guided import Field
from rstyle.solvers.guided.partial import Partial, Preparation
from rstyle.solvers.penalized.features import Features
from rstyle.solvers.penalized.path import Path, Sparse

_DEFAULT_STEPS = 0.2 * np.arange(1, 21)
_ROUNDING = 1e-14


class Mode(NamedTuple):
    """Where the iteration ended at one mu. beta is for the prepared columns."""

    beta: Floats
    theta: Floats
    sigma: float
    rss: float
    passes: int
    converged: bool


def _count(partial: Partial) -> float:
    """Return the factor on log sigma in the objective."""
    return partial.n + partial.X.shape[1] + 2 * partial.preparation.a_sigma + 2


def default_mus(partial: Partial) -> Floats:
    """Step down from the mu under which a coefficient enters at the start."""
    sigma = np.sqrt((np.sum(partial.y**2) + 2 * partial.b_sigma) / _count(partial))
    gradient = abs(product(partial.X.T, partial.y[:, None])).max()
    return np.log(max(gradient / sigma, _ROUNDING)) - _DEFAULT_STEPS


@dataclass(frozen=True, slots=True)
class Emshs:
    """Everything that defines a path, apart from its rows. The field's own mu is not used."""

    preparation: Preparation
    edges: Positions
    field: Field
    mus: Floats
    epsilon: float
    maxit: int

    def modes(self, partial: Partial, n_jobs: int | None) -> list[Mode]:
        """Iterate at each mu."""
        return on_threads(_Lasso.mode, _Lasso(self, partial), self.mus.tolist(), n_jobs)

    def solve(self, fold: Fold) -> Path:
        """Fit a fold's training rows alone."""
        partial = Partial(self.preparation, fold.sample.take(fold.training))
        return as_path(partial, self.modes(partial, 1))

    def omega(self, theta: Floats) -> Floats:
        """Return each edge's expected weight."""
        gaps = theta[self.edges[:, 0]] - theta[self.edges[:, 1]]
        return self.field.a / (self.field.b + gaps**2 / (2 * self.field.nu))

    def objective(self, partial: Partial, mu: float, mode: Mode) -> float:
        """Return minus the log posterior, up to a constant."""
        theta, sigma, field = mode.theta, mode.sigma, self.field
        used = mode.beta != 0
        fit = _count(partial) * np.log(sigma) + (mode.rss / 2 + partial.b_sigma) / sigma**2
        penalty = np.sum(np.exp(theta[used]) * abs(mode.beta[used])) / sigma
        nodes = np.sum((theta - mu) ** 2 / (2 * field.nu) - theta)
        return float(fit + penalty + nodes + field.a * np.log(field.a / self.omega(theta)).sum())


class _Lasso:
    """The rows as the engine takes them: columns of length 1, and no more rows than it needs."""

    def __init__(self, estimator: Emshs, partial: Partial) -> None:
        self.estimator, self.partial = estimator, partial
        lengths = np.sqrt(np.einsum("ij,ij->j", partial.both, partial.both))
        lengths[lengths == 0] = 1
        if len(partial.X) > 2 * len(lengths):  # A root of the Gram matrix has the same products.
            gram = partial.gram() / lengths / lengths[:, None]
            both = np.asfortranarray(pivoted_root(np.asfortranarray(gram))[0].T)
        else:
            both = partial.both / lengths
        both = both if len(both) else np.zeros((1, len(lengths)), order="F")
        self.features, self.lengths = Features.standardized(both[:, :-1]), lengths[:-1]
        ones, zeros = np.ones(len(both)), np.zeros(len(both))
        self.response = Sample(both[:, :0], both[:, -1] * lengths[-1], ones, zeros)
        # The route matters, so the convex step is exact even where the stopping rule is loose.
        self.tolerance = max(min(estimator.epsilon, 1e-8) / 1000, _ROUNDING) * lengths[-1]

    def mode(self, mu: float) -> Mode:
        """Iterate at one mu."""
        estimator, partial = self.estimator, self.partial
        loss = Loss(self.features, gaussian().kernel(self.response), self.response.weights)
        prior = replace(estimator.field, mu=mu), partial.b_sigma, _count(partial)
        kernel = Shrinkage(loss, self.lengths, estimator.edges, *prior, self.tolerance)
        converged = kernel.iterate(estimator.epsilon, min(estimator.maxit, 2**62))
        return Mode(*kernel.estimates(), kernel.sigma, kernel.deviance(), kernel.passes, converged)


def as_path(partial: Partial, modes: list[Mode]) -> Path:
    """Restate some modes for the design's columns."""
    beta, rss = np.array([mode.beta for mode in modes]), np.array([mode.rss for mode in modes])
    coef = partial.coefficients(beta)
    columns = np.flatnonzero(coef.any(axis=0))
    return Path(
        size=partial.size,
        bases=(Sparse(columns),),
        values=(coef[:, None, columns],),
        df=np.count_nonzero(beta, axis=1),
        deviance=rss,
        dispersion=rss / len(partial.y),
        settled=np.array([mode.converged for mode in modes]),
    )
