"""Student and double-exponential priors, as the penalties that one EM pass applies."""

from libc.math cimport INFINITY, fabs, sqrt

import numpy as np

# Stands for the infinite precision of a coefficient that has reached its prior mean.
cdef double HELD = 1e200
NO_MEMBERS = np.empty(0)


cdef class Prior:
    """Independent priors on u = (beta - mean) / sqrt(dispersion), flat for the first `n_flat`.

    A pass penalizes the deviance by precision (beta - mean)^2, the normal prior that the E-step
    gives, or else by 2 slope |beta - mean|, the double exponential itself. `df` is None for that.
    """

    def __init__(
        self, const Py_ssize_t[::1] source, Py_ssize_t n_flat,
        const double[::1] spread, const double[::1] unit,
        const double[::1] mean, const double[::1] scale, const double[::1] df,
        double start_sd, Mixture mixture,
    ):
        """Take arrays by column. `spread` turns a mean into working units, and `unit` a scale."""
        cdef Py_ssize_t j, s, size = source.shape[0]
        cdef double[::1] copies = np.zeros(spread.shape[0])
        cdef double[:, ::1] rows = np.zeros((8, size))
        self.size, self.n_flat, self.is_laplace, self.mixture = size, n_flat, df is None, mixture
        self.mean, self.given_scale, self.start_sd, self.df = rows[0], rows[1], rows[2], rows[3]
        self.scale, self.precision, self.slope, self.standardized = rows[4], rows[5], rows[6], rows[7]
        for j in range(size):
            copies[source[j]] += 1
        for j in range(n_flat, size):
            s = source[j]
            self.mean[j] = mean[s] * spread[s] / copies[s]
            self.given_scale[j], self.start_sd[j] = scale[s] * unit[s], start_sd * unit[s]
            if df is not None:
                self.df[j] = df[s]

    def state(self):
        """Return scale and precision, and a mixture's pip and theta, which are otherwise empty."""
        rows = self.scale.base
        if self.mixture is None:
            return rows[4], rows[5], NO_MEMBERS, NO_MEMBERS
        return rows[4], rows[5], *self.mixture.state()

    cdef void reset(self, double dispersion) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.n_flat, self.size):
            self.scale[j] = self.given_scale[j]
            self.precision[j] = min(1 / (self.start_sd[j] * self.start_sd[j]), HELD)
            self.slope[j] = sqrt(dispersion) / self.scale[j]
        if self.mixture is not None:
            self.mixture.reset()

    cdef double update(self, const double* beta, double dispersion) noexcept nogil:
        """Take the E-step. Returns the largest change in a mixture's theta."""
        cdef Py_ssize_t j
        cdef double change = 0, sd = sqrt(dispersion), u, s, precision
        for j in range(self.n_flat, self.size):
            self.standardized[j] = (beta[j] - self.mean[j]) / sd
        cdef const double* df = NULL
        if not self.is_laplace:
            df = &self.df[0]
        if self.mixture is not None:
            change = self.mixture.update(&self.standardized[0], df, &self.scale[0])
        for j in range(self.n_flat, self.size):
            u, s = self.standardized[j], self.scale[j]
            if self.is_laplace:
                precision, self.slope[j] = 1 / (fabs(u) * s), sd / s
            elif self.df[j] == INFINITY:
                precision = 1 / (s * s)
            else:
                precision = (1 + self.df[j]) / (u * u + self.df[j] * s * s)
            self.precision[j] = min(precision, HELD)
        return change

    cdef double exact_curvature(self, Py_ssize_t j, double beta) noexcept nogil:
        """The second derivative of minus the log of a Student prior, at dispersion 1."""
        cdef double u = beta - self.mean[j], width = self.df[j] * self.scale[j] * self.scale[j]
        if j < self.n_flat or self.df[j] == INFINITY:
            return self.precision[j]
        return min((self.df[j] + 1) * (width - u * u) / (width + u * u) / (width + u * u), HELD)

    cdef double penalty(self, const double* beta, bint absolute) noexcept nogil:
        """The sum of slope |beta - mean| if `absolute`, else of precision (beta - mean)^2."""
        cdef Py_ssize_t j
        cdef double total = 0, gap
        for j in range(self.n_flat, self.size):
            gap = fabs(beta[j] - self.mean[j])
            total += gap * (self.slope[j] if absolute else self.precision[j] * gap)
        return total
