"""The multinomial likelihood, with a linear predictor for every class."""

from libc.math cimport INFINITY, isfinite, log, sqrt

from rstyle._ext.columns cimport Columns
from rstyle._ext.elementary cimport bounded_exp, clip
from rstyle._ext.likelihood cimport Likelihood
from rstyle._ext.linalg cimport column

import numpy as np


cdef class Multinomial(Likelihood):
    """eta, the working columns and the rows of Z each have a block for every class.

    Y holds each class's share of a row. A row's curvature diag(p) - pp' has the root whose entry
    for classes l and k is sqrt(p_l) ([l = k] - p_k).
    """

    cdef const double[::1, :] Y
    cdef const double[::1] weight
    cdef double[::1, :] chance, frozen_chance, frozen_root
    cdef double misfit

    def __init__(self, const double[::1, :] Y, const double[::1] weight):
        self.Y, self.weight, self.is_concave = Y, weight, True
        self.n_rows = self.n_root_rows = self.n_positive = Y.shape[0] * Y.shape[1]
        self.offset, self.residual = np.zeros(self.n_rows), np.empty(self.n_rows)
        self.chance, self.frozen_chance, self.frozen_root = (
            np.empty((Y.shape[0], Y.shape[1]), order="F") for _ in range(3)
        )

    cdef bint evaluate(self, const double* eta) noexcept nogil:
        cdef Py_ssize_t i, k, n = self.Y.shape[0]
        cdef double normalizer
        self.misfit = 0
        for i in range(n):
            normalizer = softmax(eta + i, self.Y.shape[1], n, &self.chance[i, 0])
            for k in range(self.Y.shape[1]):
                self.residual[k * n + i] = self.weight[i] * (self.Y[i, k] - self.chance[i, k])
                self.misfit += 2 * self.weight[i] * self.Y[i, k] * (normalizer - eta[k * n + i])
        return isfinite(self.misfit)

    cdef double deviance(self) noexcept nogil:
        return self.misfit

    cdef void freeze(self, bint definite) noexcept nogil:
        cdef Py_ssize_t i, k
        for k in range(self.Y.shape[1]):
            for i in range(self.Y.shape[0]):
                self.frozen_chance[i, k] = self.chance[i, k]
                self.frozen_root[i, k] = sqrt(self.weight[i] * self.chance[i, k])

    cdef void root(
        self, Columns columns, Py_ssize_t j, Py_ssize_t first, Py_ssize_t count, double* out
    ) noexcept nogil:
        """Writes the whole column, whatever `first` and `count` are."""
        cdef Py_ssize_t i, other, n = self.Y.shape[0], s = columns.source[j]
        cdef Py_ssize_t k = j // (columns.size // self.Y.shape[1])
        cdef const double* x = column(columns.X, s)
        cdef double centre = columns.centre[s], factor = columns.factor[s], same
        for other in range(self.Y.shape[1]):
            same = other == k
            for i in range(n):
                out[other * n + i] = (
                    (x[i] - centre) * factor * self.frozen_root[i, other] * (same - self.frozen_chance[i, k])
                )


cdef inline double softmax(
    const double* eta, Py_ssize_t count, Py_ssize_t stride, double* chance
) noexcept nogil:
    """Write one row's probabilities, and return the log of the sum of exp(eta)."""
    cdef Py_ssize_t k
    cdef double top = -INFINITY, total = 0
    for k in range(count):
        top = max(top, eta[k * stride])
    for k in range(count):
        chance[k * stride] = bounded_exp(clip(eta[k * stride] - top, -650, 0))
        total += chance[k * stride]
    for k in range(count):
        chance[k * stride] /= total
    return top + log(total)


def probabilities(const double[:, :, ::1] eta):
    """Return the probabilities for an eta by point, class and row."""
    result = np.empty((eta.shape[0], eta.shape[1], eta.shape[2]))
    cdef double[:, :, ::1] out = result
    cdef Py_ssize_t point, i
    with nogil:
        for point in range(eta.shape[0]):
            for i in range(eta.shape[2]):
                softmax(&eta[point, 0, i], eta.shape[1], eta.shape[2], &out[point, 0, i])
    return result
