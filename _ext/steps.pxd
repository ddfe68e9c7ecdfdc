from rstyle._ext.constraints cimport Constraints
from rstyle._ext.curvature cimport Curvature
from rstyle._ext.prior cimport Prior
from rstyle._ext.quadratic cimport Quadratic
from rstyle._ext.ridge cimport RidgeSystem


cdef struct Point:
    double* beta
    const double* gradient
    double precision  # The error allowed in a coefficient, times sqrt(H_jj).
    double staleness  # The relative error allowed in H and P.


cdef class RidgeStep:
    cdef RidgeSystem system
    cdef Prior prior
    cdef Constraints constraints
    cdef bint is_factored

    cdef double propose(self, Point point, double* target) except? -1 nogil


cdef class LassoStep:
    cdef Curvature curvature
    cdef Prior prior
    cdef Constraints constraints
    cdef Quadratic problem
    cdef Py_ssize_t size, count
    cdef bint support_changed
    cdef double infeasibility
    cdef Py_ssize_t[::1] working
    cdef double[::1] multipliers
    cdef double[:, ::1] work

    cdef void reset(self) noexcept nogil
    cdef void prune(self, Point point) noexcept nogil
    cdef void select(self, Point point) noexcept nogil
    cdef double propose(self, Point point, double* target) except? -1 nogil
    cdef int solve_constrained(self, double tolerance) except -1 nogil
    cdef double miss(self, Py_ssize_t g) noexcept nogil
