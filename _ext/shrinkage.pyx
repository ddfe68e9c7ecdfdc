"""EMSHS: an EM iteration around the engine, whose penalties are smoothed over a graph."""

from libc.math cimport expm1, fabs, log, sqrt

from rstyle._ext.elementary cimport bounded_exp, clip
from rstyle._ext.engine cimport Engine
from rstyle._ext.linalg cimport fill
from rstyle._ext.loss cimport Loss
from rstyle._ext.simd cimport widely_dispatched

import numpy as np

cdef double SUFFICIENT_FALL = 0.05, SHORT_STEP = 1e-6
cdef double LARGEST_THETA = 300  # No coefficient survives such a penalty, and it cannot overflow.

cdef enum:  # Rows of `vectors`. PULL is lambda |beta| / sigma.
    THETA, RATE, PULL, GRADIENT, STEP, N_VECTORS


cdef class Shrinkage(Engine):
    """Minimizes, with lambda = exp(theta) and from beta = 0 and theta = mu,

        count log sigma + (RSS / 2 + b_sigma) / sigma^2 + sum(lambda |beta| / sigma - theta)
        + sum((theta - mu)^2) / (2 nu) + a sum over edges of log(b + (theta_j - theta_k)^2 / (2 nu))

    The loss is least squares on columns of length 1, which were of the given `lengths`. The
    objective has several minima, so the steps are exactly those of Chang, Kundu and Long (2018).
    """

    cdef double[:, ::1] rates, vectors
    cdef double[::1] omega
    cdef const double[::1] lengths
    cdef const Py_ssize_t[:, ::1] edges
    cdef double mu, nu, a, b, b_sigma, count
    cdef readonly double sigma
    cdef readonly Py_ssize_t passes

    def __init__(
        self, Loss loss, const double[::1] lengths, const Py_ssize_t[:, ::1] edges, prior,
        double b_sigma, double count, double tolerance,
    ):
        size = loss.size
        self.rates = rates = np.tile([0, 0, 0, -np.inf, np.inf], (size, 1))
        super().__init__(loss, rates, np.zeros(size, dtype=np.intp), np.zeros(size), tolerance, 2**62)
        self.lengths, self.edges, self.b_sigma, self.count = lengths, edges, b_sigma, count
        self.mu, self.nu, self.a, self.b = prior.mu, prior.nu, prior.a, prior.b
        self.vectors, self.omega = np.full((N_VECTORS, size), self.mu), np.empty(edges.shape[0])
        self.sigma = sqrt((loss.deviance + 2 * b_sigma) / count)
        self.candidates, self.levels = np.arange(size), &self.sigma

    def iterate(self, double epsilon, Py_ssize_t maxit):
        """Say whether theta and log sigma came to move by less than epsilon in a pass."""
        cdef bint converged = False, settled
        cdef double move
        with nogil:
            while self.passes < maxit and not converged:
                self.passes += 1
                self.set_rates()
                settled = self.settle()
                move = self.update_sigma()
                converged = max(move, self.update_theta()) < epsilon and settled
                self.model.interrupt.poll()
        return converged

    def estimates(self):
        """Return beta, for the columns' own lengths, and theta."""
        beta, size = np.zeros(self.loss.size), self.model.size
        if size:
            beta[self.working()] = <double[:size]> self.model.beta
        return beta / self.lengths, np.array(self.vectors[THETA])

    cdef void set_rates(self) noexcept nogil:
        cdef Py_ssize_t j
        cdef double* rate = &self.vectors[RATE, 0]
        exponentials(self.loss.size, &self.vectors[THETA, 0], &self.lengths[0], rate)
        for j in range(self.loss.size):
            self.rates[j, 0] = self.rates[j, 1] = rate[j]

    cdef double update_sigma(self) noexcept nogil:
        """Minimize over sigma, and return the change in its log."""
        cdef Py_ssize_t slot, j
        cdef double* pull = &self.vectors[PULL, 0]
        cdef double penalty = 0, misfit = self.loss.deviance / 2 + self.b_sigma, old = self.sigma
        for slot in range(self.model.size):
            penalty += self.vectors[RATE, self.model.column_of[slot]] * fabs(self.model.beta[slot])
        self.sigma = (penalty + sqrt(penalty * penalty + 8 * misfit * self.count)) / (2 * self.count)
        fill(pull, self.loss.size, 0)
        for slot in range(self.model.size):
            j = self.model.column_of[slot]
            pull[j] = self.vectors[RATE, j] * fabs(self.model.beta[slot]) / self.sigma
        return fabs(log(self.sigma / old))

    cdef double update_theta(self) noexcept nogil:
        """Take a diagonal Newton step, halved until it gains enough. Returns the largest move."""
        cdef Py_ssize_t j, e
        cdef double* step = &self.vectors[STEP, 0]
        cdef double gap, slope = 0, bend = 0, largest = 0, length = 1
        self.find_step()
        for j in range(self.loss.size):
            slope += self.vectors[GRADIENT, j] * step[j]
            bend += step[j] * step[j]
            largest = max(largest, fabs(step[j]))
        for e in range(self.edges.shape[0]):
            gap = step[self.edges[e, 0]] - step[self.edges[e, 1]]
            bend += self.omega[e] * gap * gap
        while length * largest > SHORT_STEP:
            if self.shortfall(length, bend) <= (1 - SUFFICIENT_FALL) * length * slope:
                break
            length /= 2
        for j in range(self.loss.size):
            self.vectors[THETA, j] -= length * step[j]
        return length * largest

    cdef void find_step(self) noexcept nogil:
        """Weigh the edges, which is the E-step, and divide the gradient by the curvature."""
        cdef Py_ssize_t j, k, e
        cdef const double* theta = &self.vectors[THETA, 0]
        cdef const double* pull = &self.vectors[PULL, 0]
        cdef double* gradient = &self.vectors[GRADIENT, 0]
        cdef double* bend = &self.vectors[STEP, 0]
        cdef double gap, weight, precision = 1 / self.nu, mu = self.mu
        for j in range(self.loss.size):
            gradient[j], bend[j] = pull[j] - 1 + (theta[j] - mu) * precision, pull[j] + precision
        for e in range(self.edges.shape[0]):
            j, k = self.edges[e, 0], self.edges[e, 1]
            gap = theta[j] - theta[k]
            self.omega[e] = self.a / (self.b + gap * gap * precision / 2)
            weight = self.omega[e] * precision
            gradient[j] += weight * gap
            gradient[k] -= weight * gap
            bend[j] += weight
            bend[k] += weight
        for j in range(self.loss.size):
            bend[j] = gradient[j] / bend[j]

    cdef double shortfall(self, double length, double bend) noexcept nogil:
        """By how much a step's fall is less than its gradient promises. Nothing here cancels."""
        cdef Py_ssize_t slot, j
        cdef double move, total = length * length * bend / (2 * self.nu)
        for slot in range(self.model.size):
            j = self.model.column_of[slot]
            if self.vectors[PULL, j]:
                move = -length * self.vectors[STEP, j]
                total += self.vectors[PULL, j] * (expm1(move) - move)
        return total


cdef widely_dispatched exponentials(
    Py_ssize_t size, const double* theta, const double* lengths, double* out
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double most = LARGEST_THETA
    for j in range(size):
        out[j] = bounded_exp(clip(theta[j], -most, most)) / lengths[j]
