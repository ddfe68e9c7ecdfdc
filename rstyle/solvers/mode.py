"""A posterior mode, as the EM solver returns it."""

import math
from dataclasses import dataclass

import numpy as np

from rstyle._ext.em import Status
from rstyle._ext.overdispersion import MAX_THETA
from rstyle.arrays import Floats
from rstyle.solvers.coordinates import Coordinates
from rstyle.solvers.covariance import Covariance


@dataclass(frozen=True, slots=True)
class Inference:
    """The normal approximation at a mode, at dispersion 1.

    `errors` are NaN for a coefficient that is aliased or held at its prior mean. `df` is each
    column's effective number of parameters. `lacks_prior_curvature` says that the prior's own
    curvature was wanted, but left no covariance.
    """

    errors: Floats
    covariance: Covariance
    df: Floats
    df_residual: float
    lacks_prior_curvature: bool


@dataclass(frozen=True, slots=True)
class WorkingPrior:
    """The prior's last state, by working coefficient; `pip` and `theta` by a mixture's member."""

    coordinates: Coordinates
    scale: Floats
    precision: Floats
    pip: Floats
    theta: Floats

    def scales(self) -> Floats:
        """Return each column's s: infinite where flat, and 0 where fixed."""
        return self._in_quadrature(self.scale)

    def sds(self) -> Floats:
        """Return each column's tau, the sd of the normal prior that the last E-step gave."""
        with np.errstate(divide="ignore"):
            return self._in_quadrature(np.where(self.precision < 1e199, self.precision**-0.5, 0))

    def _in_quadrature(self, working: Floats) -> Floats:
        total = (
            np.sqrt(self.coordinates.add_up(working**2, self.coordinates.source))
            / self.coordinates.spread
        )
        total[self.coordinates.prior.flat] = np.inf
        return total


@dataclass(frozen=True, slots=True)
class Mode:
    """The coefficients at a mode, where an aliased one is NaN, and how the iteration ended.

    A likelihood's own parameters follow the coefficients, here and in the inference.

    `dispersion` is the estimate for tests, and `prior_dispersion` the one that scaled the prior.
    `theta` is NaN unless for NegBin, and `se_theta` is None unless theta was estimated.
    """

    coef: Floats
    status: Status
    passes: int
    dispersion: float
    prior_dispersion: float
    theta: float
    se_theta: float | None
    prior: WorkingPrior
    inference: Inference | None

    @property
    def converged(self) -> bool:
        """Whether the iteration reached a finite mode."""
        return self.status == Status.CONVERGED

    def problems(self) -> list[str]:
        """Word whatever the user should be warned of."""
        estimated_theta = np.nan if self.se_theta is None else self.theta
        problems = describe_problems(self.status, self.dispersion, estimated_theta)
        if self.inference is not None and self.inference.lacks_prior_curvature:
            problems.append(
                "The log posterior is not concave at the estimate, so the errors treat the prior "
                "as normal. Use a prior with a larger df."
            )
        return problems


def estimate_dispersion(pearson: float, df_residual: float) -> float:
    """Return Pearson's estimate, or NaN with under one degree of freedom, rounding aside."""
    return pearson / df_residual if df_residual > 1 - 1e-9 else math.nan


def describe_problems(status: int, dispersion: float, estimated_theta: float) -> list[str]:
    """Word the warnings about a fit."""
    problems = []
    if status == Status.SEPARATED:
        problems.append(
            "There is separation: the likelihood keeps rising as a coefficient goes to infinity, "
            "so estimates and errors mean little. Check that the response varies, and drop the "
            "term or give it a prior, such as bglm's rs.Student(0, 2.5)."
        )
    elif status == Status.STUCK:
        problems.append(
            "The fit did not converge: some means are at the edge of their range. Use another link."
        )
    elif status == Status.EXHAUSTED:
        problems.append(
            "The fit did not converge in maxit passes. Raise maxit, or use a narrower prior."
        )
    if math.isnan(dispersion):
        problems.append(
            "The dispersion is undefined, as under one residual degree of freedom is left. "
            "Use a narrower prior."
        )
    if estimated_theta >= MAX_THETA:
        problems.append(
            f"NegBin's theta reached its cap of {MAX_THETA:g}: the counts show no overdispersion. "
            "Use family='poisson'."
        )
    return problems
