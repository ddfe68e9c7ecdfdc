from rstyle._ext.em cimport Em
from rstyle._ext.posterior cimport Posterior


cdef class Readout:
    cdef Em em
    cdef readonly Posterior posterior
    cdef const double[::1] centre, spread, mean, scale
    cdef Py_ssize_t[::1] first_copy, next_copy, place
    cdef double[::1] projected

    cdef void coefficients(self, double* coef) noexcept nogil
    cdef int errors(self, double* errors, double* df) except -1 nogil
    cdef double load(self, Py_ssize_t m, double loading) noexcept nogil
