"""The logistic function on many draws of many rows."""

from rstyle._ext.families cimport LOGIT, inverse_link
from rstyle._ext.simd cimport dispatched


def to_risks(double[::1, :] eta, const double[::1] offset):
    """Turn a column of draws for each row, plus that row's offset, into risks in place."""
    cdef Py_ssize_t j
    with nogil:
        for j in range(eta.shape[1]):
            logistic(&eta[0, j], eta.shape[0], offset[j])


cdef dispatched logistic(double* eta, Py_ssize_t n, double offset) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        eta[i] = inverse_link(LOGIT, eta[i] + offset).mu
