"""Finds a posterior mode: lays a problem out for the EM kernel, and reads back its answer."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rstyle._ext import constraints, em, mixture, posterior, prior
from rstyle._ext.em import Status
from rstyle._ext.glm import Glm
from rstyle.arrays import Floats, Mask, Positions, Sample
from rstyle.checks import check_memory, number_between, whole_number
from rstyle.errors import DataError
from rstyle.likelihoods.families import Family
from rstyle.priors.resolve import ColumnPrior
from rstyle.solvers.coordinates import Coordinates
from rstyle.solvers.covariance import Covariance
from rstyle.solvers.mode import Inference, Mode, WorkingPrior


@dataclass(frozen=True, slots=True)
class EmEstimator:
    """Everything that defines a fit, apart from its rows."""

    family: Family
    prior: ColumnPrior
    start: Floats | None = None
    epsilon: float = 1e-8
    maxit: int = 1000

    def __post_init__(self) -> None:
        number_between("epsilon", self.epsilon)
        whole_number("maxit", self.maxit, 1)

    def solve(self, sample: Sample, *, inference: bool = True) -> Mode:
        """Find the mode, with its covariance unless `inference` is false."""
        sample = sample.with_positive_weight()
        problem = Problem(self, sample)
        status = problem.kernel.run()
        if status == Status.COLLINEAR:
            del problem
            problem = Problem(self, sample, orthogonalize=True)
            status = problem.kernel.run()
        if status == Status.INVALID:
            raise self.invalid_error()
        return problem.mode(status, inference or self.family.has_dispersion)

    def solve_fold(self, sample: Sample, training: Positions) -> Mode:
        """Fit the training rows, ignoring a given start, which may have seen the others."""
        return replace(self, start=None).solve(sample.take(training), inference=False)

    def invalid_error(self) -> DataError:
        """Word the error for a fit that found no valid coefficients."""
        return DataError(
            f"No valid coefficients were found for family {self.family}: the means leave their "
            "range, or overflow. Try another link, rescale the data, or give other start values."
        )


class Problem:
    """The kernels for one set of rows, all of positive weight."""

    def __init__(self, estimator: EmEstimator, sample: Sample, orthogonalize: bool = False) -> None:
        given, family = estimator.prior, estimator.family
        _check_size(sample, given, family)
        self.family = family
        self.coordinates = coordinates = Coordinates(sample.X, given, orthogonalize)
        if len(given.fixed):
            shift = sample.X[:, given.fixed] @ given.mean[given.fixed]
            sample = replace(sample, offset=sample.offset + shift)
        self.likelihood: Glm = family.kernel(sample)
        self.mean = (given.mean * coordinates.spread)[coordinates.source] / coordinates.copies()
        self.prior = self._prior_kernel()
        restraint = None
        if given.sums is not None:
            rows, totals = coordinates.constraints()
            restraint = constraints.Constraints(rows, totals) if len(rows) else None
        self.kernel = em.Em(
            coordinates.columns(sample.X),
            self.likelihood,
            self.prior,
            restraint,
            None if estimator.start is None else coordinates.working(estimator.start),
            given.intercept,
            estimator.epsilon,
            int(min(estimator.maxit, 2**31 - 1)),
        )
        self.kernel.flat_checked = orthogonalize

    def _prior_kernel(self) -> prior.Prior:
        coordinates = self.coordinates
        given, source, unit = coordinates.prior, coordinates.source, coordinates.spread
        if given.autoscale:
            unit = unit / coordinates.autoscale_divisor
        unit, spike_slab = unit[source], None
        if given.mixture is not None and len(given.mixture.members):
            members = coordinates.n_flat + given.mixture.members
            scales = given.mixture.s0, given.mixture.s1
            spike_slab = mixture.Mixture(
                members, unit[members], *scales, given.mixture.pooling.kernel()
            )
        df = None if given.df is None else given.df[source]
        scale, start_sd = given.scale[source] * unit, given.start_sd * unit
        return prior.Prior(coordinates.n_flat, self.mean, scale, start_sd, df, spike_slab)

    def held(self, beta: Floats) -> Mask:
        """Mark the columns whose coefficients sit at their prior mean, along the last axis."""
        coordinates = self.coordinates
        if coordinates.prior.df is not None:
            return np.broadcast_to(
                coordinates.prior.scale == 0, (*beta.shape[:-1], len(coordinates.spread))
            )
        off_mean = coordinates.add_up((beta != self.mean).astype(float)) > 0
        return ~off_mean & (coordinates.prior.scale < np.inf)  # type: ignore[no-any-return]

    def mode(self, status: Status, with_inference: bool) -> Mode:
        """Read the kernels' answer."""
        coordinates, beta = self.coordinates, np.asarray(self.kernel.beta)
        coef, held = coordinates.coefficients(beta), self.held(beta)
        np.copyto(coef, coordinates.prior.mean, where=held)
        inference = self._inference() if with_inference else None
        dispersion = 1.0
        if inference is not None and self.family.has_dispersion:
            dispersion = float(estimate_dispersion(self.likelihood.pearson, inference.df_residual))
        se_theta = None
        if (search := self.likelihood.search) is not None:
            se_theta = search.information**-0.5 if search.information > 0 else math.nan
        pip = theta = None if coordinates.prior.mixture is None else np.empty(0)
        if (spike_slab := self.prior.mixture) is not None:
            pip, theta = np.asarray(spike_slab.pip), np.asarray(spike_slab.theta)
        scale, precision = np.asarray(self.prior.scale), np.asarray(self.prior.precision)
        return Mode(
            coef=coef,
            held=held,
            status=status,
            passes=self.kernel.passes,
            dispersion=dispersion,
            prior_dispersion=self.kernel.dispersion,
            theta=self.likelihood.theta,
            se_theta=se_theta,
            prior=WorkingPrior(coordinates, scale, precision, pip, theta),
            inference=inference,
        )

    def _inference(self) -> Inference:
        approximation = posterior.Posterior(self.kernel)
        df_residual = approximation.run()
        if df_residual is None:
            raise DataError(
                "The posterior is flat in some direction, so it has no covariance. Check that the "
                "response varies, and give collinear columns a narrower prior."
            )
        df = self.coordinates.add_up(np.asarray(approximation.df))
        return Inference(Covariance(approximation, self.coordinates), df, df_residual)


def estimate_dispersion(pearson: Floats | float, df_residual: Floats | float) -> Floats:
    """Return Pearson's estimate, or NaN with under one degree of freedom, rounding aside."""
    return pearson / np.where(df_residual > 1 - 1e-9, df_residual, np.nan)


def _check_size(sample: Sample, given: ColumnPrior, family: Family) -> None:
    n_rows, n_flat = len(sample.y), len(given.flat)
    if not n_rows:
        raise DataError("No rows have a positive weight, so there is nothing to fit.")
    if family.has_dispersion and n_rows <= n_flat:
        raise DataError(
            f"There are {n_rows} rows for {n_flat} coefficients with a flat prior, which leaves "
            "none to estimate the dispersion. Use more rows, or a prior with a finite scale."
        )
    order = min(n_rows, n_flat + len(given.penalized))
    check_memory("The curvature matrix", order, order, "Use fewer rows or columns.")
