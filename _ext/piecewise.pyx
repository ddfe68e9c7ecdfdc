"""Evaluates piecewise polynomials, such as a spline basis, from their values at a few points."""

from rstyle._ext.simd cimport dispatched

import numpy as np

cdef enum:
    BAND = 256


def interpolate(const double[:] x, const double[::1] breaks, const double[:, :, ::1] values):
    """Return a column-major matrix with a row for each x.

    values[i, k] is the row at k / m of the way from breaks[i] to breaks[i + 1], for m points in
    each piece. The end pieces continue outside the breaks, and NaN gives NaN.
    """
    result = np.empty((x.shape[0], values.shape[2]), order="F")
    cdef double[::1, :] out = result
    cdef Py_ssize_t first = 0, count, i, j, m = values.shape[1]
    cdef double[:, ::1] weights = np.empty((m, BAND))
    cdef double places[BAND]
    cdef Py_ssize_t pieces[BAND]
    with nogil:
        while first < x.shape[0]:
            count = min(BAND, x.shape[0] - first)
            for i in range(count):
                pieces[i] = find_piece(&breaks[0], values.shape[0], x[first + i])
                places[i] = m * (x[first + i] - breaks[pieces[i]])
                places[i] /= breaks[pieces[i] + 1] - breaks[pieces[i]]
            lagrange_weights(places, count, m, &weights[0, 0])
            for j in range(out.shape[1]):
                if m == 4:  # Lets the compiler unroll the cubic.
                    combine(values, j, 4, pieces, &weights[0, 0], count, &out[first, j])
                else:
                    combine(values, j, m, pieces, &weights[0, 0], count, &out[first, j])
            first += count
    return result


cdef inline Py_ssize_t find_piece(const double* breaks, Py_ssize_t count, double x) noexcept nogil:
    """Binary search without a branch on x, which would be unpredictable."""
    cdef Py_ssize_t low = 0, half
    while count > 1:
        half = count >> 1
        low += half * (breaks[low + half] <= x)
        count -= half
    return low


cdef dispatched lagrange_weights(
    const double* places, Py_ssize_t count, Py_ssize_t m, double* weights
) noexcept nogil:
    """Row k of weights is the polynomial that is 1 at k and 0 at the other whole numbers below m."""
    cdef Py_ssize_t i, k, other
    cdef double divisor
    cdef double* row
    for k in range(m):
        row, divisor = weights + k * BAND, 1
        for i in range(count):
            row[i] = 1
        for other in range(m):
            if other != k:
                divisor *= k - other
                for i in range(count):
                    row[i] *= places[i] - other
        for i in range(count):
            row[i] /= divisor


cdef inline void combine(
    const double[:, :, ::1] values, Py_ssize_t j, Py_ssize_t m,
    const Py_ssize_t* pieces, const double* weights, Py_ssize_t count, double* out,
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef double total
    for i in range(count):
        total = 0
        for k in range(m):
            total += weights[k * BAND + i] * values[pieces[i], k, j]
        out[i] = total
