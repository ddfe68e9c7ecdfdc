"""The unknown graph, and the log shrinkage rates that it smooths."""

cimport cython
from libc.math cimport exp, lgamma, log, log1p, pow, sqrt

from rstyle._ext.elementary cimport clip

import numpy as np

cdef int TRIES = 2
cdef double LARGEST_LOG = 300, LARGEST_PRODUCT = 1e150


@cython.final
cdef class Network:
    """Each edge has the factor q h(theta_j - theta_k), with h(d) = Gamma(a) (b + d^2 / (2 nu))^-a.

    It starts from the first graph's reports, and theta = mu. `rate` is exp(theta). The work of a
    sweep grows with the number of edges and of listed pairs, not with that of all pairs.
    """

    def __init__(self, Random random, Misreports reports, pairs, model):
        self.random, self.reports, self.a_q, self.b_q = random, reports, model.a_q, model.b_q
        self.mu, self.nu, self.a, self.b = model.field.mu, model.field.nu, model.field.a, model.field.b
        self.closeness = 1 / (2 * self.nu * self.b)
        self.n_nodes, self.n_pairs = pairs.n_nodes, pairs.n_nodes * (pairs.n_nodes - 1) // 2
        self.theta, self.rate = np.full(self.n_nodes, self.mu), np.full(self.n_nodes, exp(self.mu))
        self.listed_sums, self.unlisted_sums = np.zeros(len(pairs.kinds)), np.zeros(self.n_pairs)
        self.present = present = pairs.kinds & 1
        # Room for the complete graph costs nothing until it is written to.
        self.edges = edges = np.empty((self.n_pairs + 1, 2), dtype=np.intc)
        self.neighbours = np.empty(2 * self.n_pairs, dtype=np.intc)
        self.starts, self.n_edges = np.empty(self.n_nodes + 2, dtype=np.intp), np.count_nonzero(present)
        edges[: self.n_edges] = np.column_stack([pairs.lower, pairs.upper])[present == 1]
        self.list_neighbours()
        reports.set_ratios()

    def edge_sums(self):
        """Return each pair's sum, over weighted sweeps, of an unbiased estimate of its probability."""
        sums = np.asarray(self.unlisted_sums)
        sums[self.reports.numbers] = self.listed_sums
        return sums

    cdef void draw_theta(self, const double* sizes) noexcept nogil:
        """Move each theta by Metropolis steps, given |beta| / sigma and with beta's variance left out."""
        cdef Py_ssize_t j, degree
        cdef double old, new, rate, gain, sd
        cdef int _
        for j in range(self.n_nodes):
            degree = self.starts[j + 1] - self.starts[j]
            sd = 2.4 * sqrt(self.nu / (1 + self.nu / 2 + degree * self.a / (2 * self.b)))
            for _ in range(TRIES):
                old = self.theta[j]
                new = old + sd * self.random.normal()
                rate = exp(new)
                gain = (new - old) * (1 - (new + old - 2 * self.mu) / (2 * self.nu))
                gain -= (rate - self.rate[j]) * sizes[j]
                if degree:
                    gain += self.edge_change(j, old, new)
                if gain + self.random.exponential() > 0:
                    self.theta[j], self.rate[j] = new, rate

    cdef double edge_change(self, Py_ssize_t j, double old, double new) noexcept nogil:
        """The change in log h over a node's edges, by one log of a product."""
        cdef Py_ssize_t e
        cdef double other, before = 1, after = 1, total = 0
        for e in range(self.starts[j], self.starts[j + 1]):
            other = self.theta[self.neighbours[e]]
            before *= 1 + self.closeness * (old - other) * (old - other)
            after *= 1 + self.closeness * (new - other) * (new - other)
            if before + after > LARGEST_PRODUCT:
                total, before, after = total + log(before / after), 1, 1
        return self.a * (total + log(before / after))

    cdef int draw_graph(self, double weight) except -1 nogil:
        """Draw q, every pair, and the error rates. `weight` is 1 if this sweep is kept, and else 0."""
        self.q = self.random.beta(self.a_q + self.n_edges, self.b_q + self.n_pairs - self.n_edges)
        cdef double log_odds = log(self.q) - log1p(-self.q) + lgamma(self.a) - self.a * log(self.b)
        cdef double odds = exp(clip(log_odds, -LARGEST_LOG, LARGEST_LOG))
        self.draw_listed(odds, weight)
        cdef Py_ssize_t n_listed = self.n_edges
        if self.present.shape[0] < self.n_pairs:
            self.draw_unlisted(odds * self.reports.unlisted_ratio, weight)
        self.list_neighbours()
        return self.reports.update(&self.present[0], self.n_edges - n_listed)

    cdef double discord(self, Py_ssize_t j, Py_ssize_t k) noexcept nogil:
        """h(0) / h(theta_j - theta_k)."""
        cdef double gap = self.theta[j] - self.theta[k], base = 1 + self.closeness * gap * gap
        return base * base if self.a == 2 else pow(base, self.a)

    cdef void draw_listed(self, double prior_odds, double weight) noexcept nogil:
        cdef const Py_ssize_t* lower = &self.reports.lower[0]
        cdef const Py_ssize_t* upper = &self.reports.upper[0]
        cdef Py_ssize_t m, count = 0
        cdef double odds, probability
        cdef bint is_edge
        for m in range(self.present.shape[0]):
            odds = prior_odds * self.reports.ratios[m]
            probability = odds / (odds + self.discord(lower[m], upper[m]))
            self.listed_sums[m] += weight * probability
            self.present[m] = is_edge = self.random.uniform() < probability
            self.edges[count, 0], self.edges[count, 1] = lower[m], upper[m]
            count += is_edge
        self.n_edges = count

    cdef void draw_unlisted(self, double most_odds, double weight) noexcept nogil:
        """Jump through the pairs as if all had the largest odds, and thin the hits to their own."""
        cdef Py_ssize_t number = -1, row_start = 0, k = 1, m = 0, n_listed = self.present.shape[0]
        cdef double gap, share, hazard = log1p(most_odds)
        while True:
            gap = self.random.exponential() / hazard
            if not gap < self.n_pairs - number - 1:
                return
            number += 1 + <Py_ssize_t> gap
            while m < n_listed and self.reports.numbers[m] < number:
                m += 1
            if m < n_listed and self.reports.numbers[m] == number:
                continue
            while number >= row_start + k:
                row_start, k = row_start + k, k + 1
            share = (1 + most_odds) / (most_odds + self.discord(number - row_start, k))
            if weight:
                self.unlisted_sums[number] += share
            if self.random.uniform() < share:
                self.edges[self.n_edges, 0], self.edges[self.n_edges, 1] = number - row_start, k
                self.n_edges += 1

    cdef void list_neighbours(self) noexcept nogil:
        """Sort the edges' ends by node. Node j's neighbours run from starts[j] to starts[j + 1]."""
        cdef Py_ssize_t* starts = &self.starts[0]
        cdef Py_ssize_t e, j, end
        for j in range(self.n_nodes + 2):
            starts[j] = 0
        for e in range(self.n_edges):
            for end in range(2):
                starts[self.edges[e, end] + 2] += 1
        for j in range(self.n_nodes):
            starts[j + 2] += starts[j + 1]
        for e in range(self.n_edges):
            for end in range(2):
                j = self.edges[e, end]
                self.neighbours[starts[j + 1]] = self.edges[e, 1 - end]
                starts[j + 1] += 1
