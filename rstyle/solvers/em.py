"""Finds a posterior mode: lays a problem out for the EM kernel, and reads back its answer."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rstyle._ext import constraints, em, mixture, prior, readout
from rstyle._ext.curvature import gram_matrix
from rstyle._ext.em import Status
from rstyle.arrays import Floats, Positions, Sample
from rstyle.checks import check_memory, number_between, whole_number
from rstyle.errors import DataError
from rstyle.likelihoods.families import Family
from rstyle.priors.resolve import ColumnPrior
from rstyle.solvers.coordinates import Coordinates
from rstyle.solvers.covariance import Covariance
from rstyle.solvers.mode import Inference, Mode, WorkingPrior, estimate_dispersion

# Subtracting a fold's part of a Gram matrix cancels too much if a column's sd shrinks by more.
_MAX_SHRINKAGE = 30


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
        return Problem(self, sample.with_positive_weight()).solve(inference)

    def for_folds(self, sample: Sample | None) -> "FoldSolver":
        """Prepare for cross-validation. `sample` is given if every fold has the same X."""
        estimator, whole = replace(self, start=None), None  # A start may have seen all rows.
        if sample is not None and self.family == Family("gaussian", "identity"):
            sample = sample.with_positive_weight()
            if 2 * sample.X.shape[1] <= len(sample.X) and self.prior.df is not None:
                coordinates = Coordinates(sample.X, self.prior)
                whole = coordinates, _gram(coordinates, self.family, sample)
        return FoldSolver(estimator, whole)


@dataclass(frozen=True, slots=True)
class FoldSolver:
    """Fits training rows. Least squares gets its Gram matrix from that of the `whole` data."""

    estimator: EmEstimator
    whole: tuple[Coordinates, Floats] | None

    def solve(self, sample: Sample, training: Positions, held_out: Positions) -> Mode:
        """Fit the training rows alone."""
        problem = Problem(self.estimator, sample.take(training).with_positive_weight())
        if self.whole is not None:
            (old, gram), new = self.whole, problem.coordinates
            ratio = (old.spread * new.factor)[new.source]
            if ratio.size and ratio.max() < _MAX_SHRINKAGE:
                # A column in the new coordinates is ratio times the old one, plus shift.
                shift = ((old.centre - new.centre) * new.factor)[new.source]
                cross = np.outer(shift, ratio * gram[0] + gram[0, 0] / 2 * shift)
                gram = gram * np.outer(ratio, ratio) + cross + cross.T
                gram -= _gram(new, self.estimator.family, sample.take(held_out))
                problem.kernel.take_gram(gram)
        return problem.solve(inference=False)


def _gram(coordinates: Coordinates, family: Family, sample: Sample) -> Floats:
    return gram_matrix(coordinates.columns(sample.X), family.kernel(sample))


class Problem:
    """The kernels for one set of rows, all of positive weight."""

    def __init__(self, estimator: EmEstimator, sample: Sample, orthogonalize: bool = False) -> None:
        given = estimator.prior
        _check_size(sample, given, estimator.family)
        self.estimator, self.sample = estimator, sample
        self.coordinates = coordinates = Coordinates(sample.X, given, orthogonalize)
        if len(given.fixed):
            shift = sample.X[:, given.fixed] @ given.mean[given.fixed]
            sample = replace(sample, offset=sample.offset + shift)
        self.likelihood = estimator.family.kernel(sample)
        self.prior = _prior_kernel(coordinates)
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
            orthogonalize,
            estimator.epsilon,
            int(min(estimator.maxit, 2**31 - 1)),
        )
        self.readout = readout.Readout(
            self.kernel, coordinates.readout_centre(), coordinates.spread, given.mean, given.scale
        )

    def solve(self, inference: bool) -> Mode:
        """Iterate to the mode. An estimated dispersion always needs the inference."""
        status, family = self.kernel.run(), self.estimator.family
        if status == Status.COLLINEAR:
            del self.kernel, self.readout, self.likelihood  # Frees their memory.
            return Problem(self.estimator, self.sample, orthogonalize=True).solve(inference)
        if status == Status.INVALID:
            raise DataError(
                f"No valid coefficients were found for family {family}: the means leave their "
                "range, or overflow. Try another link or start, or rescale the data."
            )
        coef, approximation = self._read(inference or family.has_dispersion)
        dispersion, se_theta = 1.0, None
        if approximation is not None and family.has_dispersion:
            dispersion = estimate_dispersion(self.likelihood.pearson, approximation.df_residual)
        if (search := self.likelihood.search) is not None:
            se_theta = search.information**-0.5 if search.information > 0 else math.nan
        return Mode(
            coef=coef,
            status=status,
            passes=self.kernel.passes,
            dispersion=dispersion,
            prior_dispersion=self.kernel.dispersion,
            theta=self.likelihood.theta,
            se_theta=se_theta,
            prior=WorkingPrior(self.coordinates, *self.prior.state()),
            inference=approximation,
        )

    def _read(self, inference: bool) -> tuple[Floats, Inference | None]:
        answer, coordinates = self.readout.run(inference), self.coordinates
        if answer is None:
            raise DataError(
                "The posterior is flat in some direction, so it has no covariance. Check that the "
                "response varies, and give collinear columns a narrower prior."
            )
        (coef, errors, df), df_residual = answer
        if coordinates.basis is not None:
            coordinates.undo_basis(coef)
        if not inference:
            return coef, None
        covariance = Covariance(*self.readout.posterior.factors(), coordinates)
        if coordinates.basis is not None:
            mixed = np.append(
                coordinates.source[: coordinates.prior.intercept], coordinates.basis.columns
            )
            errors[mixed] = np.sqrt(abs(covariance.matrix(mixed).diagonal()))
        return coef, Inference(errors, covariance, df, df_residual)


def _prior_kernel(coordinates: Coordinates) -> prior.Prior:
    given, source, spread = coordinates.prior, coordinates.source, coordinates.spread
    spike_slab = None
    if (mix := given.mixture) is not None and len(mix.members):
        members = coordinates.n_flat + mix.members
        units = spread[source[members]]
        spike_slab = mixture.Mixture(members, units, mix.s0, mix.s1, mix.pooling.kernel())
    unit = coordinates.autoscaled if given.autoscale else spread
    distributions = given.mean, given.scale, given.df, given.start_sd
    return prior.Prior(source, coordinates.n_flat, spread, unit, *distributions, spike_slab)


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
