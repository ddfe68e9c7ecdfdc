"""Rank-normalized rhat and bulk effective sample size, as in Vehtari and others (2021)."""

cimport cython
from libc.math cimport INFINITY, fabs, log10, sqrt

from rstyle._ext.interrupt cimport Interrupt
from rstyle._ext.linalg cimport dot
from rstyle._ext.simd cimport add_up

import numpy as np


def diagnose(const double[:, ::1] values, const Py_ssize_t[:, ::1] order, const double[::1] scores,
             int n_chains):
    """Return rhat and ess for each row of `values`, which holds split chains end to end.

    `order` sorts each row. `scores[i + j]` is the normal score of the mean of ranks i and j, counted
    from 0. A constant row has an rhat of 1, and as many effective draws as it has draws.
    """
    cdef Py_ssize_t j, size = values.shape[1]
    result = np.empty((2, values.shape[0]))
    cdef double[:, ::1] out = result
    cdef Ranked chains = Ranked(scores, n_chains, size // n_chains)
    with nogil:
        for j in range(values.shape[0]):
            if values[j, order[j, 0]] == values[j, order[j, size - 1]]:
                out[0, j], out[1, j] = 1, size
                continue
            chains.rank(&values[j, 0], &order[j, 0])
            out[0, j], out[1, j] = chains.rhat(), chains.ess()
            chains.rank_distances(&values[j, 0], &order[j, 0])
            out[0, j] = max(out[0, j], chains.rhat())
    return result


@cython.final
cdef class Ranked:
    """One parameter's normal scores, centred within each chain."""

    cdef const double[::1] scores
    cdef double[::1] z, means, distances
    cdef Py_ssize_t[::1] by_distance
    cdef int n_chains, length, size
    cdef double within, pooled
    cdef Interrupt interrupt

    def __init__(self, scores, n_chains, length):
        self.scores, self.n_chains, self.length, self.size = scores, n_chains, length, n_chains * length
        self.z, self.distances = np.empty((2, self.size))
        self.means = np.empty(n_chains)
        self.by_distance = np.empty(self.size, dtype=np.intp)
        self.interrupt = Interrupt()

    cdef void rank(self, const double* x, const Py_ssize_t* order) noexcept nogil:
        cdef Py_ssize_t i, first = 0, last
        while first < self.size:
            last = first
            while last + 1 < self.size and x[order[last + 1]] == x[order[first]]:
                last += 1
            for i in range(first, last + 1):
                self.z[order[i]] = self.scores[first + last]
            first = last + 1
        self.centre()

    cdef void rank_distances(self, const double* x, const Py_ssize_t* order) noexcept nogil:
        """Rank distances from the median. Merging outwards from it saves a second sort."""
        cdef Py_ssize_t i, up = self.size // 2, down = up - 1
        cdef double median = (x[order[down]] + x[order[up]]) / 2
        cdef double* distance = &self.distances[0]
        cdef bint goes_up
        for i in range(self.size):
            distance[i] = fabs(x[i] - median)
        for i in range(self.size):
            goes_up = down < 0 or (up < self.size and distance[order[up]] < distance[order[down]])
            self.by_distance[i] = order[up if goes_up else down]
            up, down = up + goes_up, down - (not goes_up)
        self.rank(distance, &self.by_distance[0])

    cdef void centre(self) noexcept nogil:
        cdef Py_ssize_t c, i
        cdef double* chain
        cdef double mean, between = 0
        for c in range(self.n_chains):
            chain = &self.z[c * self.length]
            self.means[c] = mean = add_up(chain, self.length) / self.length
            for i in range(self.length):
                chain[i] -= mean
        mean = add_up(&self.means[0], self.n_chains) / self.n_chains
        for c in range(self.n_chains):
            between += (self.means[c] - mean) * (self.means[c] - mean) / (self.n_chains - 1)
        cdef double squares = dot(self.size, &self.z[0], &self.z[0])
        self.within = squares / (self.size - self.n_chains)
        self.pooled = squares / self.size + between

    cdef double rhat(self) noexcept nogil:
        if self.within == 0:
            return INFINITY if self.pooled > 0 else 1
        return sqrt(self.pooled / self.within)

    cdef double correlation(self, int lag) noexcept nogil:
        cdef Py_ssize_t c
        cdef double total = 0
        for c in range(self.n_chains):
            total += dot(self.length - lag, &self.z[c * self.length], &self.z[c * self.length + lag])
        return 1 - (self.within - total / self.size) / self.pooled

    cdef double ess(self) except -1 nogil:
        """Sum Geyer's initial monotone sequence, which mostly ends far sooner than an FFT would."""
        cdef double even = 1, pair = 1 + self.correlation(1), lowest = INFINITY, time = -1
        cdef int lag = 2
        self.interrupt.poll()
        while lag < self.length - 2 and pair > 0:
            lowest = min(lowest, pair)
            time += 2 * lowest
            even = self.correlation(lag)
            pair = even + self.correlation(lag + 1)
            lag += 2
            self.interrupt.poll()
        if even > 0 or pair >= 0:
            time += even
        return self.size / max(time, 1 / log10(self.size))
