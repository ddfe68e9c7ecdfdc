"""What a solver needs to know of a likelihood, besides its kernel."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from rstyle._ext import likelihood
from rstyle.arrays import Positions, Sample
from rstyle.errors import DataError


class Likelihood(ABC):
    """A picklable description of a likelihood, which makes a kernel for any rows."""

    __slots__ = ()

    absorbs_shift: ClassVar[bool] = False
    """Whether it has no intercept, because a constant in eta changes nothing or moves its own."""

    has_risk_sets: ClassVar[bool] = False
    """Whether a column can vary and still carry no information, as within strata."""

    has_residual_df: ClassVar[bool] = False
    """Whether results report the residual degrees of freedom, which take time to find."""

    uses_prior_curvature: ClassVar[bool] = False
    """Whether variances take a Student prior's own curvature, in place of the E-step's."""

    @property
    def has_dispersion(self) -> bool:
        """Whether a dispersion is estimated."""
        return False

    @property
    def is_least_squares(self) -> bool:
        """Whether the curvature is the same at every eta."""
        return False

    @property
    def n_own(self) -> int:
        """The number of its own parameters, which follow the coefficients."""
        return 0

    @property
    def n_predictors(self) -> int:
        """The number of linear predictors that a row has."""
        return 1

    def used_rows(self, sample: Sample) -> Positions:
        """Return the rows of positive weight, in the kernel's order."""
        if not len(rows := np.flatnonzero(sample.weights)):
            raise DataError("No rows have a positive weight, so there is nothing to fit.")
        return rows

    def refuse_constant(self, sample: Sample) -> None:
        """Refuse arranged rows that leave slopes nothing to explain."""
        return

    def gradient_size(self, sample: Sample) -> float:
        """Return the size of the terms that cancel in a gradient, for weights that sum to 1."""
        return 1.0

    def saturated(self, kernel: likelihood.Likelihood) -> float:
        """Return the kernel's deviance for a perfect fit."""
        return 0.0

    def arrange(self, sample: Sample) -> Sample:
        """Return the rows of positive weight as the kernel needs them, or refuse them."""
        return sample.with_positive_weight()

    @abstractmethod
    def kernel(self, sample: Sample) -> likelihood.Likelihood:
        """Return the likelihood of some arranged rows."""

    def profiled(self, kernel: likelihood.Likelihood) -> tuple[float, float | None]:
        """Return any nuisance parameter of a kernel, and its standard error if it was estimated."""
        return math.nan, None

    def invalid_message(self) -> str:
        """Say why no valid coefficients may have been found."""
        return "The likelihood overflows at the start. Check the offset and the starting values."
