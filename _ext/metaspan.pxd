cimport cython

from rstyle._ext.gprior cimport Model


@cython.final
cdef class Span:
    cdef const double[:, ::1] features
    cdef const double[::1] unit
    cdef double[:, ::1] basis
    cdef int rank

    cdef void fit(self, Model model) noexcept nogil
    cdef void orthonormalize(self, int count, int length, double tolerance) noexcept nogil


cdef inline double inner(int n, const double* x, const double* y) noexcept nogil:
    """For vectors so short that a call to BLAS would cost more than the sum."""
    cdef double total = 0
    cdef int i
    for i in range(n):
        total += x[i] * y[i]
    return total
