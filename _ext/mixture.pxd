cdef class Pooling:
    cdef void reset(self) noexcept nogil
    cdef void update(self, const double[::1] pip, double[::1] theta) noexcept nogil


cdef class Mixture:
    cdef const Py_ssize_t[::1] members
    cdef const double[::1] unit
    cdef double spike, slab
    cdef Pooling pooling
    cdef double[::1] pip, theta
    cdef double[::1] previous

    cdef void reset(self) noexcept nogil
    cdef double update(self, const double* u, const double* df, double* scale) noexcept nogil
