cdef enum:
    COUNTED = 24


cdef class ThetaSearch:
    cdef const double[::1] weight
    cdef const double* y
    cdef double tail[COUNTED]
    cdef Py_ssize_t n_tail, n_others
    cdef Py_ssize_t[::1] others
    cdef double score
    cdef readonly double information

    cdef void set_response(self, const double* y) noexcept nogil
    cdef double maximize(self, const double* mu, double theta) noexcept nogil
    cdef void differentiate(self, const double* mu, double theta) noexcept nogil
