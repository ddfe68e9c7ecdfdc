"""What the optimizer needs of a marginal likelihood, and the algebra that its forms share."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import lapack

from rstyle.arrays import Floats

LOG_2PI = float(np.log(2 * np.pi))


class Evaluation(NamedTuple):
    """Minus the log marginal likelihood, and its derivatives in the logs of the variances."""

    value: float
    by_group: Floats
    by_noise: float
    edf: float


class Evidence(Protocol):
    """Features in a group share a prior variance. Raises LinAlgError where it cannot be found."""

    def evaluate(self, variances: Floats, noise: float) -> Evaluation:
        """Evaluate at each group's variance, and at the noise variance if there is one."""

    def information(self, slopes: Floats) -> Floats:
        """Return the average information at the last evaluation, for the log noise last.

        `slopes` has the derivatives of each group's log variance in the other parameters.
        """


class Factor:
    """The Cholesky factor of a symmetric matrix, which it overwrites."""

    L: Floats

    def __init__(self, matrix: Floats) -> None:
        matrix = matrix if matrix.flags.f_contiguous else matrix.T
        self.L, failure = lapack.dpotrf(matrix, 1, 1, 1) if matrix.size else (matrix, 0)
        self.log_det = 2 * float(np.log(self.L.diagonal()).sum()) if not failure else np.nan
        if not np.isfinite(self.log_det):
            raise np.linalg.LinAlgError

    def solve(self, right: Floats) -> Floats:
        """Return the inverse times a vector or columns."""
        return lapack.dpotrs(self.L, right, 1)[0] if right.size else right

    def inverse_root(self) -> Floats:
        """Return the inverse of the factor, whose columns' products make the inverse."""
        return lapack.dtrtri(self.L, 1)[0] if self.L.size else self.L
