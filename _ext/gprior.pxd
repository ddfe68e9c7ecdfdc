cimport cython
from libc.math cimport INFINITY, log1p

from rstyle._ext.logarithm cimport bounded_log1p


cdef struct Evidence:
    double shrinkage  # s = g / (1 + g)
    double cost       # log(1 + g) / 2, which each column takes from the log Bayes factor
    double total      # y'y, after the terms that every model has
    double df         # Its degrees of freedom. Infinite if the residual variance is known to be 1.
    double panel      # m, the people that A was estimated from. Infinite if A is exact.
    double prior_fit  # Q0, what the terms that every model has explain. It matters if m is finite.


cdef inline Evidence g_prior(double g, double total, double df) noexcept nogil:
    """The evidence under a g-prior, with an exact A."""
    return Evidence(g / (1 + g), log1p(g) / 2, total, df, INFINITY, 0)


cdef inline double corrected(Evidence e, double Q) noexcept nogil:
    """Q* = m log(1 + Q / (m + Q0)), which is what Q is worth if A comes from m other people."""
    return Q if e.panel == INFINITY else e.panel * bounded_log1p(Q * (1 / (e.panel + e.prior_fit)))


cdef inline double log_fit(Evidence e, double shrunk) noexcept nogil:
    """What a model gains by taking `shrunk`, which is s Q* and below the total, out of y'y."""
    return shrunk / 2 if e.df == INFINITY else -e.df / 2 * bounded_log1p(shrunk * (-1 / e.total))


cdef inline double log_bayes_factor(Evidence e, int columns, double Q) noexcept nogil:
    """Against the model with no columns. Q is already corrected."""
    return log_fit(e, e.shrinkage * Q) - columns * e.cost


cdef inline double residual_variance(Evidence e, double shrunk) noexcept nogil:
    """The posterior mean of sigma^2."""
    return 1 if e.df == INFINITY else (e.total - shrunk) / (e.df - 2)


@cython.final
cdef class Gram:
    cdef readonly int size
    cdef const double[::1] diagonal, cross, latest
    cdef const double[:, ::1] matrix
    cdef object compute_row

    cdef const double* row(self, int j) except NULL nogil


@cython.final
cdef class Model:
    cdef Gram gram
    cdef readonly int size, capacity
    cdef int[::1] members    # The columns that are in, in order of entry.
    cdef int[::1] positions  # Each column's place among the members, or -1.
    # By member: V = U'^-1 A_r., W = U'^-1 (lower triangular), and t = U'^-1 c_r.
    cdef double[:, ::1] V, W
    cdef double[::1] t
    # Row k describes the first k members, so that dropping the last one costs nothing.
    cdef double[:, ::1] d, u, beta, inverse
    cdef double[::1] Q

    cdef int add(self, int j, int first=*) except -1 nogil
    cdef void truncate(self, int size) noexcept nogil
    cdef void remove(self, int position) noexcept nogil
    cdef int move_to(self, const int* columns, int count) except -1 nogil
    cdef double regression(self, int position, int j) noexcept nogil
    cdef double covariance(self, int first, int second) noexcept nogil
    cdef double swapped(self, int position, int j, double* pivot) noexcept nogil
    cdef void draw(self, double shrinkage, double sigma, const double* z, double* out) noexcept nogil
    cdef void extend(self, int k, int first) noexcept nogil

    cdef inline double explained(self) noexcept nogil:
        """Q = c_r' A_rr^-1 c_r."""
        return self.Q[self.size]

    cdef inline double pivot(self, int j) noexcept nogil:
        """What is left of A_jj given the members. Near 0, column j cannot be added."""
        return self.d[self.size, j]

    cdef inline double gain(self, int j) noexcept nogil:
        """What adding column j would add to Q."""
        return self.u[self.size, j] * self.u[self.size, j] / self.d[self.size, j]

    cdef inline double loss(self, int position) noexcept nogil:
        """What removing a member would take from Q."""
        cdef double beta = self.beta[self.size, position]
        return beta * beta / self.inverse[self.size, position]

    cdef inline const double* coefficients(self) noexcept nogil:
        """A_rr^-1 c_r, by member."""
        return &self.beta[self.size, 0]

    cdef inline const double* variances(self) noexcept nogil:
        """The diagonal of A_rr^-1, by member."""
        return &self.inverse[self.size, 0]
