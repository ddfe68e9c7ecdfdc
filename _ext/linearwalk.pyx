"""The posterior of a linear model under a g-prior, averaged over sets of terms.

Only G, b, T and df enter, so nothing here depends on the number of rows. With w = g / (1 + g),
w2 = (g + n) / (1 + g + n), and H of rank r from any meta-features:

    M = w G^-1 + (w2 - w) H       S = T - b'M b       sigma^2 = S / chisq(df)
    beta ~ N(M b, sigma^2 M)      log BF = -(k-r)/2 log(1+g) - r/2 log(1+g+n) - df/2 log(S/T)
"""

cimport cython
from libc.math cimport INFINITY, log1p, sqrt

from rstyle._ext.gprior cimport Evidence, g_prior, log_bayes_factor, log_fit, residual_variance
from rstyle._ext.metaspan cimport inner
from rstyle._ext.termwalk cimport Walk, is_singular

import numpy as np

cdef int REFRESH_SWEEPS = 100
# An exact fit under a huge g would otherwise leave a residual of zero or less.
cdef double MOST_EXPLAINED = 1 - 1e-15


@cython.final
cdef class LinearWalk(Walk):
    """Each instance serves one call of `sample`, or `weigh` and then `describe`.

    Those add to the weighted sums `first` and `second` of beta and beta beta', `inclusion` of each
    term and `dispersion` of sigma^2. A row of `draws` gets noise for Z, then beta, then sigma^2.
    """

    cdef Evidence prior
    cdef double freed, span_cost, shrunk
    cdef int n_fixed
    cdef readonly double dispersion
    cdef readonly double[::1] first, inclusion
    cdef readonly double[:, ::1] second
    cdef double[::1] mean, noise, effects, along
    cdef double[:, ::1] loadings, draws
    # What a walk over all models reads and writes, and how many models and draws it has passed.
    cdef double[::1] weights
    cdef unsigned char[:, ::1] sets
    cdef const Py_ssize_t[::1] counts, rows
    cdef Py_ssize_t visited, drawn

    def __init__(self, reduced, generator):
        super().__init__(reduced, generator)
        g, n, p, room = reduced.g, reduced.n, len(reduced.gram), self.model.capacity + 1
        self.n_fixed = reduced.n_fixed
        self.prior = g_prior(g, 1, n - self.n_fixed)
        self.freed, self.span_cost = n / (1 + g) / (1 + g + n), log1p(n / (1 + g)) / 2
        self.first, self.second, self.inclusion = np.zeros(p), np.zeros((p, p)), np.zeros(self.space.size)
        self.mean, self.noise, self.effects, self.along = np.empty((4, room))
        self.loadings = np.empty((room, 0 if self.span is None else self.span.features.shape[1]))
        with nogil:
            self.start()

    def sample(self, Py_ssize_t burnin, double[:, ::1] draws, unsigned char[:, ::1] sets):
        """Run a chain, and fill arrays of zeros with each kept sweep's draw and packed terms."""
        cdef Py_ssize_t i
        self.draws = draws
        with nogil:
            for i in range(-burnin, draws.shape[0]):
                if i % REFRESH_SWEEPS == 0:
                    self.refresh()
                self.sweep()
                if i >= 0:
                    self.score()
                    self.accumulate(1)
                    self.draw(i)
                    self.space.pack(&sets[i, 0])

    def weigh(self, double[::1] log_weights, unsigned char[:, ::1] sets):
        """Write each model's log posterior and packed terms, and return how many there are."""
        self.weights, self.sets, self.counts, self.visited = log_weights, sets, None, 0
        with nogil:
            self.descend(self.space.n_forced)
        return self.visited

    def describe(self, double[::1] weights, const Py_ssize_t[::1] counts, const Py_ssize_t[::1] rows,
                 double[:, ::1] draws):
        """Sum over the models with these weights, and write `counts` draws of each to the `rows`."""
        self.weights, self.counts, self.rows, self.draws = weights, counts, rows, draws
        self.visited = self.drawn = 0
        with nogil:
            self.descend(self.space.n_forced)

    cdef int descend(self, int first) except -1 nogil:
        """Visit this model and, depth first, each that adds terms from `first` on."""
        cdef int term, size = self.model.size
        self.visit()
        if size == self.model.capacity:
            return 0
        for term in range(first, self.space.size):
            if self.space.can_enter(term) and self.try_term(term, self.space.bounds[term + 1]):
                self.space.flip(term)
                self.descend(term + 1)
                self.space.flip(term)
                self.truncate(size)
        return 0

    cdef int visit(self) except -1 nogil:
        cdef Py_ssize_t i = self.visited
        self.visited += 1
        if self.counts is None:
            self.weights[i] = self.score() + self.space.log_prior()
            self.space.pack(&self.sets[i, 0])
        elif self.weights[i] > 0 or self.counts[i]:
            self.score()
            self.accumulate(self.weights[i])
            for _ in range(self.counts[i]):
                self.draw(self.rows[self.drawn])
                self.drawn += 1
                if self.drawn % 64 == 0:
                    self.interrupt.poll()
        return self.interrupt.poll() if i % 64 == 0 else 0

    cdef double score(self) noexcept nogil:
        cdef int a, k = self.model.size, rank = 0
        self.shrunk = self.prior.shrinkage * self.model.explained()
        if self.span is not None:
            self.span.fit(self.model)
            rank = self.span.rank
            for a in range(rank):
                self.along[a] = inner(k, &self.span.basis[a, 0], &self.model.t[0])
                self.shrunk += self.freed * self.along[a] * self.along[a]
        self.shrunk = min(self.shrunk, MOST_EXPLAINED)
        return log_fit(self.prior, self.shrunk) - k * self.prior.cost - rank * self.span_cost

    cdef inline double evidence_of(self, int added, double explained) noexcept nogil:
        return log_bayes_factor(self.prior, self.model.size + added, min(explained, MOST_EXPLAINED))

    cdef double score_with(self, int j) noexcept nogil:
        if is_singular(self.model.pivot(j)):
            return -INFINITY
        return self.evidence_of(1, self.model.explained() + self.model.gain(j))

    cdef double score_without(self, int j) noexcept nogil:
        return self.evidence_of(-1, self.model.explained() - self.model.loss(self.model.positions[j]))

    cdef double score_swap(self, int leaving, int entering) noexcept nogil:
        cdef double pivot, explained = self.model.swapped(self.model.positions[leaving], entering, &pivot)
        return -INFINITY if is_singular(pivot) else self.evidence_of(0, explained)

    cdef void accumulate(self, double weight) noexcept nogil:
        """Add the scored model's moments. `second` gets each pair on one side of its diagonal."""
        cdef int i, j, k = self.model.size, rank = 0 if self.span is None else self.span.rank
        cdef const int* column = &self.model.members[0]
        cdef double w = self.prior.shrinkage, variance = residual_variance(self.prior, self.shrunk), M
        self.dispersion += weight * variance
        for i in range(self.space.size):
            self.inclusion[i] += weight * self.space.included[i]
        for i in range(k):
            self.mean[i] = w * self.model.coefficients()[i]
            if rank:
                self.load(i)
                self.mean[i] += self.freed * inner(rank, &self.loadings[i, 0], &self.along[0])
            self.first[column[i]] += weight * self.mean[i]
            for j in range(i + 1):
                M = w * self.model.covariance(i, j)
                if rank:
                    M += self.freed * inner(rank, &self.loadings[i, 0], &self.loadings[j, 0])
                self.second[column[i], column[j]] += weight * (variance * M + self.mean[i] * self.mean[j])

    cdef void load(self, int position) noexcept nogil:
        """Write a member's row of L = U^-1 O, for which H = L L'."""
        cdef int a, i
        for a in range(self.span.rank):
            self.loadings[position, a] = 0
            for i in range(position, self.model.size):
                self.loadings[position, a] += self.model.W[i, position] * self.span.basis[a, i]

    cdef void draw(self, Py_ssize_t row) noexcept nogil:
        """Draw from the scored model."""
        cdef int a, i, k = self.model.size
        cdef double* out = &self.draws[row, 0]
        cdef double variance = (1 - self.shrunk) / (2 * self.random.gamma(self.prior.df / 2))
        cdef double sigma = sqrt(variance), w = self.prior.shrinkage, shift
        for i in range(self.n_fixed):
            out[i] = sigma * self.random.normal()
        self.random.fill_normal(&self.noise[0], k)
        for a in range(0 if self.span is None else self.span.rank):
            # H's part of the mean and of the spread both go in through the noise.
            shift = self.freed * self.along[a] / sigma + sqrt(self.freed) * self.random.normal()
            for i in range(k):
                self.noise[i] += shift / sqrt(w) * self.span.basis[a, i]
        self.model.draw(w, sigma, &self.noise[0], &self.effects[0])
        for i in range(k):
            out[self.n_fixed + self.model.members[i]] = self.effects[i]
        out[self.draws.shape[1] - 1] = variance
