"""Linear constraints C beta = targets on a ridge solution."""

from libc.math cimport sqrt

from rstyle._ext.linalg cimport axpy, copy, dot, scale

import numpy as np


cdef class Constraints:
    """Rows of C have unit length.

    With M = (H + P)^-1, `prepare` makes the rows orthonormal in M, giving `rank` normals c with
    directions M c. Then M C'(C M C')^+ C is the sum of direction times normal'.
    """

    def __init__(self, const double[:, ::1] rows, const double[::1] targets):
        self.count, self.size = rows.shape[0], rows.shape[1]
        self.rows, self.targets = rows, targets
        self.normals, self.directions = np.empty_like(rows), np.empty_like(rows)
        self.levels = np.empty(self.count)

    cdef void prepare(self, RidgeSystem system) noexcept nogil:
        cdef Py_ssize_t g, r
        cdef double* normal
        cdef double* direction
        cdef double whole, left, overlap, level
        self.rank = 0
        for g in range(self.count):
            normal, direction = &self.normals[self.rank, 0], &self.directions[self.rank, 0]
            copy(self.size, &self.rows[g, 0], normal)
            copy(self.size, normal, direction)
            system.solve(direction)
            whole, level = dot(self.size, normal, direction), self.targets[g]
            for r in range(self.rank):
                overlap = dot(self.size, normal, &self.directions[r, 0])
                axpy(self.size, -overlap, &self.normals[r, 0], normal)
                axpy(self.size, -overlap, &self.directions[r, 0], direction)
                level -= overlap * self.levels[r]
            left = dot(self.size, normal, direction)
            if left > 1e-12 * whole:
                scale(self.size, 1 / sqrt(left), normal)
                scale(self.size, 1 / sqrt(left), direction)
                self.levels[self.rank] = level / sqrt(left)
                self.rank += 1

    cdef void project(self, const double* beta, double* step) noexcept nogil:
        """Change a step as little as M allows, so that beta + step meets the constraints."""
        cdef Py_ssize_t r
        cdef double miss
        for r in range(self.rank):
            miss = dot(self.size, &self.normals[r, 0], beta) - self.levels[r]
            miss += dot(self.size, &self.normals[r, 0], step)
            axpy(self.size, -miss, &self.directions[r, 0], step)
