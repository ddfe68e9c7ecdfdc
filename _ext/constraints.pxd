from rstyle._ext.ridge cimport RidgeSystem


cdef class Constraints:
    cdef Py_ssize_t count, size, rank
    cdef const double[:, ::1] rows
    cdef const double[::1] targets
    cdef double[:, ::1] normals, directions
    cdef double[::1] levels

    cdef void prepare(self, RidgeSystem system) noexcept nogil
    cdef void project(self, const double* beta, double* step) noexcept nogil
