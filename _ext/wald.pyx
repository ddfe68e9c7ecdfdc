"""Wald tests and intervals. In numpy, this table would take as long as a small fit."""

from libc.math cimport INFINITY, fabs
from scipy.special.cython_special cimport ndtr, ndtri, stdtr, stdtrit

import numpy as np


def wald_table(const double[:] estimate, const double[:] error, const double[:] df, double level):
    """Return six rows: estimate, error, statistic, p-value, and the interval's two ends.

    `df` is Student's, infinite for the normal, and has one entry or one for each estimate. An
    estimate that the prior holds at 0 has no error, and gets the statistic 0.
    """
    table = np.empty((6, estimate.shape[0]))
    cdef double[:, ::1] out = table
    cdef Py_ssize_t j
    cdef double nu = INFINITY, tail = (1 + level) / 2, quantile = ndtri(tail), z
    with nogil:
        for j in range(estimate.shape[0]):
            if j < df.shape[0] and df[j] != nu:
                nu = df[j]
                quantile = ndtri(tail) if nu == INFINITY else stdtrit(nu, tail)
            z = 0 if estimate[j] == 0 else estimate[j] / error[j]
            out[0, j], out[1, j], out[2, j] = estimate[j], error[j], z
            out[3, j] = 1 if z == 0 else 2 * (ndtr(-fabs(z)) if nu == INFINITY else stdtr(nu, -fabs(z)))
            out[4, j], out[5, j] = estimate[j] - quantile * error[j], estimate[j] + quantile * error[j]
    return table
