"""Turns a mode in working coordinates into the user's coefficients and standard errors."""

from libc.math cimport NAN, fabs, sqrt

from rstyle._ext.linalg cimport axpy, column, fill

import numpy as np


cdef class Readout:
    """Column s has the coefficient sum(beta[j] for its copies j) / spread[s].

    An intercept also takes back the `centre` of each column, and so do cut-points, with the other
    sign. `mean` and `scale` are the prior's, by column.
    A column with no working coefficient is fixed if its scale is 0, and else aliased.
    """

    def __init__(
        self, Em em, const double[::1] centre, const double[::1] spread,
        const double[::1] mean, const double[::1] scale, bint exact_curvature,
    ):
        cdef Py_ssize_t j, s
        self.em, self.posterior = em, Posterior(em, exact_curvature)
        self.centre, self.spread, self.mean, self.scale = centre, spread, mean, scale
        self.first_copy = np.empty(centre.shape[0], dtype=np.intp)
        self.next_copy = np.empty(em.prior.size, dtype=np.intp)
        self.place = np.empty(em.prior.size, dtype=np.intp)
        self.projected = np.empty(2 * em.prior.size + em.curvature.spare_rows)
        self.first_copy[:] = -1
        for j in range(em.prior.size - 1, -1, -1):
            s = em.columns.source[j]
            self.next_copy[j], self.first_copy[s] = self.first_copy[s], j

    def run(self, bint inference, bint with_df):
        """Return three rows, and `with_df` the residual degrees of freedom; or None if M fails.

        The rows are coefficients and, with `inference`, their errors at dispersion 1 and their
        effective degrees of freedom.
        """
        table = np.empty((3, self.centre.shape[0]))
        cdef double[:, ::1] out = table
        cdef double residual_df = NAN
        cdef bint failed
        with nogil:
            self.coefficients(&out[0, 0])
            failed = inference and not self.errors(&out[1, 0], &out[2, 0])
            if inference and with_df and not failed:
                residual_df = self.posterior.residual_df()
        return None if failed else (table, residual_df)

    cdef void coefficients(self, double* coef) noexcept nogil:
        cdef Py_ssize_t j, s
        cdef double total, shift = 0
        cdef bint moved
        for s in range(self.centre.shape[0]):
            j, total, moved = self.first_copy[s], 0, False
            if j < 0:
                coef[s] = self.mean[s] if self.scale[s] == 0 else NAN
                continue
            while j >= 0:
                total += self.em.beta[j]
                moved |= j < self.em.prior.n_flat or self.em.beta[j] != self.em.prior.mean[j]
                j = self.next_copy[j]
            coef[s] = total / self.spread[s] if moved else self.mean[s]
            shift += coef[s] * self.centre[s]
        if self.em.has_intercept:
            coef[0] -= shift
        for s in range(self.em.columns.X.columns, self.centre.shape[0]):
            coef[s] += shift

    cdef int errors(self, double* errors, double* df) except -1 nogil:
        """NaN for a coefficient that is held at its prior mean. Returns 0 if M does not exist."""
        cdef Py_ssize_t j, m, s, sign
        cdef double variance
        cdef bint free
        if not self.posterior.compute():
            return 0
        cdef const Py_ssize_t* order = &self.em.ridge.system.order[0]
        cdef Py_ssize_t rows = self.posterior.U.rows, n_free = self.posterior.U.columns
        for m in range(self.em.prior.size):
            self.place[order[m]] = m
        for s in range(self.centre.shape[0]):
            j, variance, free, df[s] = self.first_copy[s], 0, False, 0
            fill(&self.projected[0], rows, 0)
            while j >= 0:
                if self.place[j] < n_free:
                    variance += self.load(self.place[j], 1)
                    df[s] += self.posterior.df[j]
                    free = True
                j = self.next_copy[j]
            sign = 1 if s >= self.em.columns.X.columns else -1 if s == 0 and self.em.has_intercept else 0
            for m in range(n_free if sign else 0):
                j = self.em.columns.source[order[m]]
                variance += self.load(m, sign * self.centre[j] / self.spread[j])
            variance += self.posterior.signed_square(&self.projected[0], rows)
            errors[s] = sqrt(fabs(variance)) / self.spread[s] if free else NAN
        return 1

    cdef double load(self, Py_ssize_t m, double loading) noexcept nogil:
        """Add free coefficient m to a combination. Returns what it adds to the diagonal's share."""
        axpy(self.posterior.U.rows, loading, column(self.posterior.U, m), &self.projected[0])
        return loading * loading * self.posterior.prior_part(m)
