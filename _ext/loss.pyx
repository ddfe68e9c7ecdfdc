"""A likelihood as a function of standardized coefficients, on some rows of a shared matrix."""

from libc.math cimport sqrt

from rstyle._ext.linalg cimport axpy, column, dot, fill, view
from rstyle._ext.simd cimport add_up

import numpy as np


cdef class View:
    """The standardized columns that a `Features` describes."""

    def __init__(self, features):
        self.features, self.rows, self.source = features, features.rows, features.source
        self.centre, self.factor = features.centre, features.factor
        self.X = view(features.X, len(features.X), features.X.shape[1])
        self.derived = view(features.derived, len(features.X), features.derived.shape[1])

    def dense(self):
        """Return the rows in use, column-major."""
        result = np.empty((self.rows.shape[0], self.source.shape[0]), order="F")
        cdef double[::1, :] out = result
        cdef Py_ssize_t j
        with nogil:
            for j in range(out.shape[1]):
                self.gather(j, &out[0, j])
        return result

    cdef const double* values(self, Py_ssize_t j) noexcept nogil:
        cdef Py_ssize_t s = self.source[j]
        return column(self.X, s) if s < self.X.columns else column(self.derived, s - self.X.columns)

    cdef void gather(self, Py_ssize_t j, double* out) noexcept nogil:
        cdef const double* x = self.values(j)
        cdef const Py_ssize_t* rows = &self.rows[0]
        cdef double centre = self.centre[j], factor = self.factor[j]
        cdef Py_ssize_t i
        for i in range(self.rows.shape[0]):
            out[i] = (x[rows[i]] - centre) * factor


cdef class Loss(View):
    """Half the deviance. The likelihood has the rows in use, with the weights `share`.

    Coefficients, eta and the residual have a block for each class. The last two cover all rows of
    X, and the residual is zero in those not in use, so that products read X as it lies.
    """

    def __init__(self, features, Likelihood likelihood, const double[::1] share):
        super().__init__(features)
        self.likelihood, self.share = likelihood, share
        self.width, self.n_classes = self.source.shape[0], likelihood.n_rows // share.shape[0]
        self.size, length = self.n_classes * self.width, self.n_classes * self.X.rows
        self.eta, self.residual, self.sums = np.empty(length), np.zeros(length), np.empty(self.n_classes)
        self.used_eta, self.marked_residual = np.empty(likelihood.n_rows), np.zeros(likelihood.n_rows)
        self.gathered = gathered = np.empty(share.shape[0])
        self.one_column = Columns(
            gathered[:, None], np.zeros(self.n_classes, dtype=np.intp), np.zeros(1), np.ones(1)
        )

    def null_intercept(self):
        """Return an intercept at which, with no slopes, the likelihood is valid."""
        return self.likelihood.null_intercept()

    cdef bint evaluate(self, Py_ssize_t count, const Py_ssize_t* columns, const double* beta) noexcept nogil:
        """Find the deviance and the residual, other coefficients being zero. False if they overflow."""
        cdef Py_ssize_t i, j, k, m, n = self.X.rows, used = self.rows.shape[0]
        cdef const Py_ssize_t* rows = &self.rows[0]
        cdef double* shifts = &self.sums[0]
        fill(&self.eta[0], self.eta.shape[0], 0)
        fill(shifts, self.n_classes, 0)
        for m in range(count):
            if beta[m] != 0:
                k, j = columns[m] // self.width, columns[m] % self.width
                axpy(n, beta[m] * self.factor[j], self.values(j), &self.eta[k * n])
                shifts[k] += beta[m] * self.factor[j] * self.centre[j]
        for k in range(self.n_classes):
            for i in range(used):
                m = k * used + i
                self.used_eta[m] = self.eta[k * n + rows[i]] - shifts[k] + self.likelihood.offset[m]
        if not self.likelihood.evaluate(&self.used_eta[0]):
            return False
        for k in range(self.n_classes):
            self.sums[k] = add_up(&self.likelihood.residual[k * used], used)
            for i in range(used):
                self.residual[k * n + rows[i]] = self.likelihood.residual[k * used + i]
        self.deviance = (
            self.likelihood.pearson if self.likelihood.is_quadratic else self.likelihood.deviance()
        )
        return True

    cdef double gradient(self, Py_ssize_t j) noexcept nogil:
        """Minus the derivative in one coefficient, at the last evaluation."""
        cdef Py_ssize_t k = j // self.width, n = self.X.rows
        j -= k * self.width
        cdef double product = dot(n, self.values(j), &self.residual[k * n])
        return (product - self.centre[j] * self.sums[k]) * self.factor[j]

    cdef double advance_mark(self) noexcept nogil:
        """Bound the change in any gradient since the last call, as columns have a mean square of 1."""
        cdef Py_ssize_t i, k, m, used = self.rows.shape[0]
        cdef double total = 0, change
        for k in range(self.n_classes):
            for i in range(used):
                m = k * used + i
                change = self.likelihood.residual[m] - self.marked_residual[m]
                total += change * change / self.share[i]
                self.marked_residual[m] = self.likelihood.residual[m]
        return sqrt(total)

    cdef void root(self, Py_ssize_t j, double* out) noexcept nogil:
        """Write one coefficient's column of the frozen curvature's root."""
        self.gather(j % self.width, &self.gathered[0])
        self.likelihood.root(self.one_column, j // self.width, 0, self.likelihood.n_root_rows, out)
