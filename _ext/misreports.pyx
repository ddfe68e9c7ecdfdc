"""How a database and the data misreport the true graph, and the draws of their error rates."""

from libc.math cimport exp, fabs, log1p

from rstyle._ext.interrupt cimport Interrupt
from rstyle._ext.linalg cimport Matrix, cholesky, copy, fill, solve_lower

import numpy as np

cdef double LARGEST_LOG = 300  # A ratio times the prior odds must not overflow.
cdef int MAX_SHRINKS = 2000  # Enough halvings to cross the range of a double.


cdef class Misreports:
    """Where the truth is a, graph g reports an edge with the logit s[2 g + a] + shift.

    The listed pairs, in the order of their numbers, include all that either graph reports.
    `ratios` are their likelihood ratios for an edge, and `unlisted_ratio` is that of any other.
    """

    def __init__(self, Random random, pairs, model):
        self.random, self.shift, self.s_scale = random, model.uj1**2, model.s_scale
        self.numbers, self.lower, self.upper = pairs.numbers, pairs.lower, pairs.upper
        self.kinds, self.ratios = pairs.kinds, np.empty(len(pairs.kinds))
        self.s = model.s_mean
        self.s_mean = model.s_mean
        self.totals = pairs.totals()

    cdef int update(self, const unsigned char* present, Py_ssize_t n_unlisted) except -1 nogil:
        """Draw s, given which listed pairs are edges and how many others are."""
        cdef double edges[N_KINDS]
        cdef double count, reported, trials
        cdef Py_ssize_t m
        cdef int graph, truth, kind
        fill(edges, N_KINDS, 0)
        edges[0] = n_unlisted
        for m in range(self.kinds.shape[0]):
            if present[m]:
                edges[self.kinds[m]] += 1
        for graph in range(N_GRAPHS):
            for truth in range(2):
                reported = trials = 0
                for kind in range(N_KINDS):
                    count = edges[kind] if truth else self.totals[kind] - edges[kind]
                    trials += count
                    reported += count * (kind >> graph & 1)
                self.draw_s(2 * graph + truth, reported, 0, trials)
        self.set_ratios()
        return 0

    cdef void set_ratios(self) noexcept nogil:
        cdef double by_kind[N_KINDS]
        cdef double logits[2 * N_GRAPHS]
        cdef Py_ssize_t m
        for m in range(2 * N_GRAPHS):
            logits[m] = self.s[m] + self.shift
        for m in range(N_KINDS):
            by_kind[m] = likelihood_ratio(m, logits)
        for m in range(self.kinds.shape[0]):
            self.ratios[m] = by_kind[self.kinds[m]]
        self.unlisted_ratio = by_kind[0]

    cdef void draw_s(self, int place, double linear, double square, double trials) noexcept nogil:
        """Slice-sample one s (Neal 2003), stepping out and then shrinking."""
        cdef Density density = Density(linear, square, trials, self.shift, self.s_mean[place], self.s_scale)
        cdef double old = self.s[place], new, width = max(1.0, self.s_scale)
        cdef double level = log_density(&density, old) - self.random.exponential()
        cdef double left = old - width * self.random.uniform(), right = left + width
        cdef int _
        while log_density(&density, left) > level:
            left -= width
        while log_density(&density, right) > level:
            right += width
        for _ in range(MAX_SHRINKS):
            new = left + (right - left) * self.random.uniform()
            if log_density(&density, new) >= level:
                self.s[place] = new
                return
            left, right = (new, right) if new < old else (left, new)


cdef class LatentMisreports(Misreports):
    """Adds to the logit of pair jk the product of the two nodes' latent scales. Every pair is listed.

    A node has a vector of scales for each truth, whose parts `bounds` divides between the graphs.
    Polya-Gamma weights make its conditional normal. That costs as much as many sweeps of the rest,
    so it is done in only one sweep of each `period`.
    """

    cdef Interrupt interrupt
    cdef double[:, :, ::1] scales
    cdef const double[:, :, ::1] precisions
    cdef double[:, ::1] omega, work
    cdef Py_ssize_t size, period, sweeps
    cdef Py_ssize_t bounds[N_GRAPHS + 1]

    def __init__(self, Random random, pairs, model, Py_ssize_t period):
        super().__init__(random, pairs, model)
        self.interrupt, self.precisions, self.period = Interrupt(), model.precisions, period
        self.size = self.precisions.shape[1]
        self.bounds = [0, model.r - 1, self.size]
        self.scales = np.zeros((2, pairs.n_nodes, self.size))
        self.omega, self.work = np.empty((len(pairs.kinds), N_GRAPHS)), np.empty((self.size + 1, self.size))

    cdef int update(self, const unsigned char* present, Py_ssize_t n_unlisted) except -1 nogil:
        cdef Py_ssize_t j
        self.sweeps += 1
        if self.sweeps % self.period:
            return 0
        self.draw_weights_and_s(present)
        for j in range(self.scales.shape[1]):
            self.draw_scales(j, 0, present)
            self.draw_scales(j, 1, present)
            self.interrupt.poll()
        self.set_ratios()
        return 0

    cdef inline double affinity(self, Py_ssize_t m, int graph, int truth) noexcept nogil:
        """What the logit of a pair has besides s."""
        cdef const double* one = &self.scales[truth, self.lower[m], 0]
        cdef const double* other = &self.scales[truth, self.upper[m], 0]
        cdef double total = self.shift
        cdef Py_ssize_t d
        for d in range(self.bounds[graph], self.bounds[graph + 1]):
            total += one[d] * other[d]
        return total

    cdef void set_ratios(self) noexcept nogil:
        cdef double logits[2 * N_GRAPHS]
        cdef Py_ssize_t m
        cdef int place
        for m in range(self.kinds.shape[0]):
            for place in range(2 * N_GRAPHS):
                logits[place] = self.s[place] + self.affinity(m, place // 2, place % 2)
            self.ratios[m] = likelihood_ratio(self.kinds[m], logits)

    cdef int draw_weights_and_s(self, const unsigned char* present) except -1 nogil:
        cdef double linear[2 * N_GRAPHS]
        cdef double square[2 * N_GRAPHS]
        cdef double rest, weight
        cdef Py_ssize_t m
        cdef int graph, place
        fill(linear, 2 * N_GRAPHS, 0)
        fill(square, 2 * N_GRAPHS, 0)
        for m in range(self.kinds.shape[0]):
            for graph in range(N_GRAPHS):
                place, rest = 2 * graph + present[m], self.affinity(m, graph, present[m])
                self.omega[m, graph] = weight = self.random.polya_gamma(1, self.s[place] + rest)
                linear[place] += (self.kinds[m] >> graph & 1) - 0.5 - weight * rest
                square[place] += weight
            if m % 65536 == 0:
                self.interrupt.poll()
        for place in range(2 * N_GRAPHS):
            self.draw_s(place, linear[place], square[place], 0)
        return 0

    cdef int draw_scales(self, Py_ssize_t j, int truth, const unsigned char* present) except -1 nogil:
        cdef Matrix precision = Matrix(&self.work[1, 0], self.size, self.size, self.size)
        cdef double* linear = &self.work[0, 0]
        cdef Py_ssize_t k, m, d
        copy(self.size * self.size, &self.precisions[truth, 0, 0], precision.data)
        fill(linear, self.size, 0)
        for k in range(self.scales.shape[1]):
            m = k * (k - 1) // 2 + j if k > j else j * (j - 1) // 2 + k
            if k != j and present[m] == truth:
                self.add_pair(m, &self.scales[truth, k, 0], truth, precision.data, linear)
        if not cholesky(precision):
            with gil:
                raise FloatingPointError
        solve_lower(b"N", precision, linear)
        for d in range(self.size):
            linear[d] += self.random.normal()
        solve_lower(b"T", precision, linear)
        copy(self.size, linear, &self.scales[truth, j, 0])
        return 0

    cdef inline void add_pair(
        self, Py_ssize_t m, const double* other, int truth, double* precision, double* linear
    ) noexcept nogil:
        cdef Py_ssize_t c, d
        cdef double weight, pull
        cdef int graph
        for graph in range(N_GRAPHS):
            weight = self.omega[m, graph]
            pull = (self.kinds[m] >> graph & 1) - 0.5 - weight * (self.s[2 * graph + truth] + self.shift)
            for c in range(self.bounds[graph], self.bounds[graph + 1]):
                linear[c] += pull * other[c]
                for d in range(c, self.bounds[graph + 1]):
                    precision[c * self.size + d] += weight * other[c] * other[d]


cdef struct Density:
    # Of one s: a normal or a binomial likelihood, and a Laplace prior.
    double linear
    double square
    double trials
    double shift
    double centre
    double scale


cdef inline double log_density(const Density* d, double s) noexcept nogil:
    return s * (d.linear - s * d.square / 2) - d.trials * softplus(s + d.shift) - fabs(s - d.centre) / d.scale


cdef inline double softplus(double x) noexcept nogil:
    return max(x, 0) + log1p(exp(-fabs(x)))


cdef inline double likelihood_ratio(int kind, const double* logits) noexcept nogil:
    """The probability of a pair's two reports if it is an edge, over that if it is not."""
    cdef double sign, ratio = 1
    cdef int graph
    for graph in range(N_GRAPHS):
        sign = -1 if kind >> graph & 1 else 1
        ratio *= 1 + exp(min(sign * logits[2 * graph], LARGEST_LOG / 2))
        ratio /= 1 + exp(min(sign * logits[2 * graph + 1], LARGEST_LOG / 2))
    return ratio
