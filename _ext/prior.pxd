from rstyle._ext.mixture cimport Mixture


cdef class Prior:
    cdef Py_ssize_t size, n_flat
    cdef double[::1] mean, given_scale, start_sd, df
    cdef bint is_laplace
    cdef Mixture mixture
    cdef double[::1] scale, precision
    cdef double[::1] slope, standardized

    cdef void reset(self, double dispersion) noexcept nogil
    cdef double update(self, const double* beta, double dispersion) noexcept nogil
    cdef double penalty(self, const double* beta, bint absolute) noexcept nogil
    cdef double exact_curvature(self, Py_ssize_t j, double beta) noexcept nogil
