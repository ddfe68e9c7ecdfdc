"""What a solver needs of a likelihood."""

from libc.math cimport NAN


cdef class Likelihood:
    """A log-likelihood as a function of the linear predictor eta, at dispersion 1.

    After `evaluate`, `residual` is its gradient in eta. Its curvature in the coefficients is
    Z'Z, where each column of Z is a linear map of the same column of X. Rows need not be
    independent, and Z may have more or fewer rows than X, so that this covers risk sets too.

    `pearson` is the weighted sum of squared working residuals, from which a solver estimates the
    dispersion if `has_dispersion`. `magnitude` is the like sum for eta itself, which sets the level
    of rounding noise. `nuisance_change` is how far `evaluate` moved any parameter of its own.
    """

    cdef double null_intercept(self) noexcept nogil:
        """An intercept at which, with no slopes, the likelihood is valid."""
        return 0

    cdef bint may_separate(self, bint flat_slopes) noexcept nogil:
        """Whether the mode could lie at infinity."""
        return flat_slopes

    cdef void reset(self) noexcept nogil:
        """Return any parameter of its own to its starting value."""

    cdef bint begin(self, const double* eta, double* scratch) noexcept nogil:
        """Set up the first pass's quadratic model, seen from eta. `scratch` is as long as eta."""
        return self.evaluate(eta)

    cdef bint evaluate(self, const double* eta) noexcept nogil:
        """Set up the quadratic model at eta. False if eta is outside the domain."""
        return False

    cdef double deviance(self, const double* eta) noexcept nogil:
        """Minus twice the log-likelihood, up to a constant. Not finite outside the domain."""
        return NAN

    cdef void freeze(self) noexcept nogil:
        """Make `root` follow the last evaluation, until the next call of this."""

    cdef double drift(self) noexcept nogil:
        """A bound on the relative change in curvature since `freeze`."""
        return NAN

    cdef void root(
        self, Columns columns, Py_ssize_t j, Py_ssize_t first, Py_ssize_t count, double* out
    ) noexcept nogil:
        """Write `count` rows of column j of Z. A column's rows are asked for in order, from 0."""
