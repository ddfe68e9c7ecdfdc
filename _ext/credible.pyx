"""Grows a credible set from weighted models."""

cimport cython
from libc.math cimport fabs, sqrt

from rstyle._ext.gprior cimport Gram
from rstyle._ext.interrupt cimport Interrupt

import numpy as np

cdef double TIE = 1e-6


@cython.final
cdef class Memberships:
    """For each SNP, the models that hold it: `rows[starts[j]:starts[j + 1]]`."""

    cdef const double[::1] weights
    cdef Py_ssize_t[::1] starts, rows
    cdef int[::1] met  # The latest set, by number, that each model meets.
    cdef int number

    def __init__(self, const int[:, ::1] models, const double[::1] weights, int n_snps):
        cdef Py_ssize_t row, i
        cdef Py_ssize_t[::1] ends = np.zeros(n_snps + 2, np.intp)
        for row in range(models.shape[0]):
            for i in range(models.shape[1]):
                if models[row, i] >= 0:
                    ends[models[row, i] + 2] += 1
        ends = np.cumsum(ends)
        self.rows = np.empty(ends[n_snps + 1], np.intp)
        for row in range(models.shape[0]):
            for i in range(models.shape[1]):
                if models[row, i] >= 0:
                    self.rows[ends[models[row, i] + 1]] = row
                    ends[models[row, i] + 1] += 1
        self.starts, self.weights, self.met = ends, weights, np.zeros(models.shape[0], np.intc)

    cdef double overlap(self, Py_ssize_t j) noexcept nogil:
        """P(the model meets the set | it holds j), or 0 if none holds j."""
        cdef Py_ssize_t i
        cdef double holding = 0, meeting = 0
        for i in range(self.starts[j], self.starts[j + 1]):
            holding += self.weights[self.rows[i]]
            meeting += self.weights[self.rows[i]] * (self.met[self.rows[i]] == self.number)
        return meeting / holding if holding > 0 else 0

    cdef void admit(self, Py_ssize_t j) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.starts[j], self.starts[j + 1]):
            self.met[self.rows[i]] = self.number

    def grow(
        self, const Py_ssize_t[::1] snps, const double[::1] pip, Gram gram, double coverage, double min_corr
    ):
        """Start a set with the first of `snps`, and try the others in turn. `pip` and `gram` are theirs.

        Returns the members, the probability that one of them is causal, and their least |correlation|.
        """
        cdef Py_ssize_t i, j, n = snps.shape[0], count = 0
        cdef Py_ssize_t[::1] members = np.empty(n, np.intp)
        cdef double[::1] least = np.ones(n)  # Each SNP's least |correlation| with a member.
        cdef double overlap, cover = 0, purity = 1, last = 0
        cdef const double* row
        cdef Interrupt interrupt = Interrupt()
        self.number += 1
        with nogil:
            for i in range(n):
                if cover >= coverage and fabs(pip[i] - last) > TIE * last:
                    break
                if least[i] < min_corr:
                    continue
                overlap = self.overlap(snps[i])
                if overlap > cover / 2:  # It goes with the members, so it marks another signal.
                    continue
                cover += pip[i] * (1 - overlap)
                members[count], purity, last = snps[i], min(purity, least[i]), pip[i]
                count += 1
                self.admit(snps[i])
                interrupt.poll()
                row = gram.row(i)
                for j in range(i + 1, n):
                    least[j] = min(least[j], fabs(row[j]) / sqrt(gram.diagonal[i] * gram.diagonal[j]))
        return np.array(members[:count]), min(cover, 1.0), purity
