from rstyle._ext.columns cimport Columns


cdef class Likelihood:
    cdef Py_ssize_t n_rows, n_root_rows
    cdef const double[::1] offset
    cdef double[::1] residual
    cdef bint is_quadratic, has_dispersion
    cdef readonly double pearson
    cdef double magnitude, nuisance_change

    cdef double null_intercept(self) noexcept nogil
    cdef bint may_separate(self, bint flat_slopes) noexcept nogil
    cdef void reset(self) noexcept nogil
    cdef bint begin(self, const double* eta, double* scratch) noexcept nogil
    cdef bint evaluate(self, const double* eta) noexcept nogil
    cdef double deviance(self, const double* eta) noexcept nogil
    cdef void freeze(self) noexcept nogil
    cdef double drift(self) noexcept nogil
    cdef void root(
        self, Columns columns, Py_ssize_t j, Py_ssize_t first, Py_ssize_t count, double* out
    ) noexcept nogil
