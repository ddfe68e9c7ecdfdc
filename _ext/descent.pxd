from rstyle._ext.curvature cimport Buffer
from rstyle._ext.interrupt cimport Interrupt
from rstyle._ext.linalg cimport Matrix


cdef struct Lasso:
    Matrix gram
    const double* slope
    double* beta
    double* gradient


cdef class Descent:
    cdef Interrupt interrupt
    cdef Buffer factor_memory
    cdef Py_ssize_t[::1] active
    cdef double[::1] step

    cdef int solve(self, Lasso problem, double tolerance) except -1 nogil
    cdef int settle_active(self, Lasso problem) except -1 nogil
