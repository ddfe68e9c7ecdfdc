cdef class Random:
    cdef object owner
    cdef void* bits

    cdef double uniform(self) noexcept nogil
    cdef Py_ssize_t below(self, Py_ssize_t n) noexcept nogil
    cdef double normal(self) noexcept nogil
    cdef void fill_normal(self, double* x, Py_ssize_t n) noexcept nogil
    cdef double exponential(self) noexcept nogil
    cdef double gamma(self, double shape) noexcept nogil
    cdef double beta(self, double a, double b) noexcept nogil
    cdef double polya_gamma(self, Py_ssize_t count, double tilt) noexcept nogil
