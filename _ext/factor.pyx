"""A Cholesky factor that gains and loses rows, and memory for matrices that grow."""

from libc.math cimport sqrt
from libc.string cimport memmove

from rstyle._ext.linalg cimport column, copy, dot, part, solve_lower
from rstyle._ext.simd cimport widely_dispatched

import numpy as np

# A smaller pivot is rounding. At the floor, a step along the null direction runs to a sign change.
cdef double PIVOT_FLOOR = 1e-11


cdef class Growing:
    """Memory for one matrix, with room to spare up to a largest shape."""

    def __init__(self, Py_ssize_t most_rows, Py_ssize_t most_columns):
        self.memory, self.most_rows, self.most_columns = None, most_rows, most_columns

    cdef int resize(self, Matrix* matrix, Py_ssize_t rows, Py_ssize_t columns) except -1 nogil:
        """Give the matrix a new shape, and keep its contents."""
        cdef Py_ssize_t j
        if self.memory is None or rows > self.memory.shape[0] or columns > self.memory.shape[1]:
            with gil:
                _old = self.memory
                # An odd multiple of a cache line keeps the cells of a row in different cache sets.
                height = min(rows + rows // 2 + 64, self.most_rows) // 16 * 16 + 24
                width = min(columns + columns // 2 + 64, self.most_columns + 1)
                self.memory = np.empty((height, width), order="F")
                for j in range(matrix.columns):
                    copy(matrix.rows, column(matrix[0], j), &self.memory[0, j])
        matrix[0] = Matrix(&self.memory[0, 0], rows, columns, self.memory.shape[0])
        return 0


cdef void append_row(Matrix L, double* cross, double diagonal) noexcept nogil:
    """Fill L's last row, from that row of the matrix that it factors. Overwrites `cross`."""
    cdef Py_ssize_t j, last = L.rows - 1
    solve_lower(b"N", part(L, 0, 0, last, last), cross)
    for j in range(last):
        column(L, j)[last] = cross[j]
    column(L, last)[last] = sqrt(max(diagonal - dot(last, cross, cross), PIVOT_FLOOR * diagonal))


cdef void remove_row(Matrix* L, Py_ssize_t a, double* scratch, double* solved) noexcept nogil:
    """Delete row and column a of the matrix that L factors. `solved` stays L^-1 of the same vector."""
    cdef Py_ssize_t j
    copy(L.rows - a, column(L[0], a) + a, scratch + a)
    for j in range(a):
        memmove(column(L[0], j) + a, column(L[0], j) + a + 1, (L.rows - a - 1) * sizeof(double))
    rotate_into_later(L[0], a, scratch, solved)
    L.rows = L.columns = L.rows - 1


cdef widely_dispatched rotate_into_later(Matrix L, Py_ssize_t a, double* lost, double* solved) noexcept nogil:
    """Fold a lost column into those after a by Givens rotations, moving each up and left."""
    cdef Py_ssize_t i, j
    cdef double* kept
    cdef double* moved
    cdef double radius, cosine, sine, value, carried = solved[a]
    for j in range(a + 1, L.rows):
        kept, moved = column(L, j), column(L, j - 1) - 1
        radius = sqrt(kept[j] * kept[j] + lost[j] * lost[j])
        cosine, sine = kept[j] / radius, lost[j] / radius
        solved[j - 1], carried = cosine * solved[j] + sine * carried, cosine * carried - sine * solved[j]
        for i in range(j, L.rows):
            value = kept[i]
            moved[i] = cosine * value + sine * lost[i]
            lost[i] = cosine * lost[i] - sine * value
