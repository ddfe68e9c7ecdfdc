"""The Gibbs sampler of NoiseSH: a Bayesian lasso whose rates follow an unknown graph."""

from libc.math cimport fabs, sqrt

from rstyle._ext.draws cimport Random
from rstyle._ext.interrupt cimport Interrupt
from rstyle._ext.linalg cimport (
    Matrix, cholesky, column, copy, dot, fill, gemv, solve_factored, solve_lower, view,
)
from rstyle._ext.network cimport Network
from rstyle._ext.simd cimport widely_dispatched
from rstyle._ext.tiles cimport add_square

import numpy as np

HYPER = ("sigma2", "q", "s0", "s1", "s0_star", "s1_star", "edges")


cdef class Regression:
    """y ~ N(X beta, sigma^2 I), where beta_j has the prior N(0, (sigma root_j)^2).

    A subclass draws sigma^2 with beta left out, and then `effect`, which is beta / sigma.
    """

    cdef Random random
    cdef double shape, b_sigma, sigma
    cdef double[::1] root, effect, sizes, work
    cdef double[::1, :] memory
    cdef Matrix factor

    def __init__(self, Random random, Py_ssize_t size, Py_ssize_t order, double shape, double b_sigma):
        self.random, self.shape, self.b_sigma = random, shape, b_sigma
        self.root, self.effect, self.sizes = np.empty((3, size))
        self.work, self.memory = np.empty(order), np.empty((order // 16 * 16 + 24, order), order="F")
        self.factor = view(self.memory, order, order)

    cdef bint draw(self) noexcept nogil:
        """False if rounding defeats the factorization."""
        return False

    cdef void draw_sigma(self, double misfit) noexcept nogil:
        self.sigma = sqrt((self.b_sigma + max(misfit, 0) / 2) / self.random.gamma(self.shape))

    cdef void draw_roots(self, const double* rate) noexcept nogil:
        """1 / root^2 is inverse Gaussian. Its two roots are written so that nothing cancels."""
        cdef Py_ssize_t j
        cdef double centre, half, variance
        for j in range(self.root.shape[0]):
            centre, half = self.sizes[j] / rate[j], self.random.normal() / rate[j]
            half *= half / 2
            variance = centre + half + sqrt(half * (half + 2 * centre))
            if self.random.uniform() * (variance + centre) > variance:
                variance = centre * centre / variance
            self.root[j] = sqrt(variance)


cdef class Tall(Regression):
    """Factors I + D X'X D, of order p, where D = diag(root). `gram` has the products of X and y."""

    cdef const double[::1, :] gram

    def __init__(self, Random random, const double[::1, :] gram, double shape, double b_sigma):
        super().__init__(random, gram.shape[0] - 1, gram.shape[0] - 1, shape, b_sigma)
        self.gram = gram

    cdef bint draw(self) noexcept nogil:
        cdef Py_ssize_t j, size = self.factor.rows
        cdef double* work = &self.work[0]
        for j in range(size):
            multiply(size - j, self.root[j], &self.root[j], &self.gram[j, j], column(self.factor, j) + j)
            column(self.factor, j)[j] += 1
        if not cholesky(self.factor):
            return False
        multiply(size, 1, &self.root[0], &self.gram[0, size], work)
        solve_lower(b"N", self.factor, work)
        self.draw_sigma(self.gram[size, size] - dot(size, work, work))
        for j in range(size):
            work[j] = work[j] / self.sigma + self.random.normal()
        solve_lower(b"T", self.factor, work)
        multiply(size, 1, &self.root[0], work, &self.effect[0])
        return True


cdef class Wide(Regression):
    """Factors I + W W', of order n, where W = X diag(root) (Bhattacharya and others 2016)."""

    cdef const double[::1, :] rows
    cdef const double[::1] y
    cdef double[::1, :] scaled

    def __init__(
        self, Random random, const double[::1, :] rows, const double[::1] y, double shape, double b_sigma
    ):
        """`rows` is X transposed."""
        super().__init__(random, rows.shape[0], rows.shape[1], shape, b_sigma)
        self.rows, self.y, self.scaled = rows, y, np.empty_like(rows, order="F")

    cdef bint draw(self) noexcept nogil:
        cdef Py_ssize_t i, size = self.rows.shape[0], n = self.factor.rows
        cdef Matrix scaled = view(self.scaled, size, n)
        cdef double* work = &self.work[0]
        cdef double* effect = &self.effect[0]
        if not self.factorize(scaled):
            return False
        copy(n, &self.y[0], work)
        solve_lower(b"N", self.factor, work)
        self.draw_sigma(dot(n, work, work))
        self.random.fill_normal(effect, size)
        for i in range(n):
            work[i] = self.y[i] / self.sigma - self.random.normal()
        gemv(b"T", -1, scaled, effect, 1, work)
        solve_factored(self.factor, work)
        gemv(b"N", 1, scaled, work, 1, effect)
        multiply(size, 1, &self.root[0], effect, effect)
        return True

    cdef bint factorize(self, Matrix scaled) noexcept nogil:
        cdef Py_ssize_t i, k
        for i in range(scaled.columns):
            multiply(scaled.rows, 1, &self.root[0], &self.rows[0, i], column(scaled, i))
            fill(column(self.factor, i), i, 0)
            column(self.factor, i)[i] = 1
        add_square(1, scaled, self.factor)
        for i in range(scaled.columns):
            for k in range(i + 1, scaled.columns):
                column(self.factor, i)[k] = column(self.factor, k)[i]
        return cholesky(self.factor)


def run_chain(Regression regression, Network network, Py_ssize_t burnin, Py_ssize_t draws):
    """Return the kept draws of beta and of `HYPER`, and theta's mean.

    Raises FloatingPointError if the numbers leave the range that can be factored.
    """
    cdef Py_ssize_t sweep, j, size = network.n_nodes
    results = np.empty((draws, size)), np.empty((draws, len(HYPER))), np.zeros(size)
    cdef double[:, ::1] beta = results[0], hyper = results[1]
    cdef double[::1] theta = results[2]
    cdef Interrupt interrupt = Interrupt()
    with nogil:
        fill(&regression.root[0], size, sqrt(2) / network.rate[0])
        for sweep in range(-burnin, draws):
            if not regression.draw():
                with gil:
                    raise FloatingPointError
            for j in range(size):
                regression.sizes[j] = fabs(regression.effect[j])
            network.draw_theta(&regression.sizes[0])
            regression.draw_roots(&network.rate[0])
            network.draw_graph(sweep >= 0)
            interrupt.poll()
            if sweep >= 0:
                for j in range(size):
                    beta[sweep, j] = regression.sigma * regression.effect[j]
                    theta[j] += network.theta[j] / draws
                hyper[sweep, 0], hyper[sweep, 1] = regression.sigma * regression.sigma, network.q
                copy(4, network.reports.s, &hyper[sweep, 2])
                hyper[sweep, 6] = network.n_edges
    return results


cdef widely_dispatched multiply(
    Py_ssize_t size, double factor, const double* x, const double* y, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] = factor * x[i] * y[i]
