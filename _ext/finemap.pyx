"""The models of one region that fine-mapping searches: their evidence, their prior and their limits.

A model is a set of SNPs. Where several are held in a matrix, each is a row, ascending and padded with -1.
"""

cimport cython
from libc.math cimport INFINITY, sqrt

from rstyle._ext.elementary cimport bounded_exp
from rstyle._ext.gprior cimport Gram, corrected, g_prior, log_bayes_factor, residual_variance
from rstyle._ext.interrupt cimport Interrupt
from rstyle._ext.simd cimport dispatched

import numpy as np

cdef double EXCLUDED = -1  # In place of Q*, which is never negative.
cdef double SINGULAR_VIF = 1e10
cdef double NEGLIGIBLE = -600  # Products of smaller weights could be subnormal, which is slow.


@cython.final
cdef class Space:
    """The models of up to len(log_sizes) - 1 SNPs, and one of them to stand on. It serves one thread.

    A model's log prior is log_sizes[k] plus its members' log_weights. It is excluded if Q* reaches
    the total, or if a member has original_j (A_gg^-1)_jj above max_vif.
    """

    def __init__(
        self,
        Gram gram,
        const double[::1] original,
        const double[::1] log_weights,
        const double[::1] log_sizes,
        *,
        double tau,
        double total,
        double df,
        double panel,
        double prior_fit,
        double max_vif,
    ):
        self.n_snps, self.most = gram.size, log_sizes.shape[0] - 1
        self.model = Model(gram, self.most)
        self.original, self.log_weights, self.log_sizes = original, log_weights, log_sizes
        self.evidence = g_prior(tau, INFINITY if df == INFINITY else total, df)
        self.evidence.panel, self.evidence.prior_fit = panel, prior_fit
        self.max_vif = min(max_vif, SINGULAR_VIF)

    cdef void fit_additions(self, int first, double* out) noexcept nogil:
        """Write Q* for the model with each SNP from `first` on added to it, or EXCLUDED."""
        cdef int i, j, k = self.model.size, n = self.n_snps - first
        cdef const double* d = &self.model.d[k, 0]
        cdef const double* original = &self.original[0]
        cdef double worst = 0
        fit(
            self.evidence, self.model.explained(), self.max_vif,
            n, d + first, &self.model.u[k, first], original + first, out + first,
        )
        for i in range(k):
            worst = max(worst, original[self.model.members[i]] * self.model.variances()[i])
            out[self.model.members[i]] = EXCLUDED
        # A newcomer multiplies each member's VIF by no more than its own.
        worst /= self.max_vif
        for j in range(first, self.n_snps):
            if worst * original[j] > d[j] and out[j] != EXCLUDED and self.inflates_a_member(j):
                out[j] = EXCLUDED

    cdef bint inflates_a_member(self, int j) noexcept nogil:
        cdef int i
        cdef double slope, variance
        for i in range(self.model.size):
            slope = self.model.regression(i, j)
            variance = self.model.variances()[i] + slope * slope / self.model.pivot(j)
            if self.original[self.model.members[i]] * variance > self.max_vif:
                return True
        return False

    cdef double score_additions(self, int first, double* out) noexcept nogil:
        """Write log BF + log prior for those same models, and return the largest."""
        cdef int size = self.model.size + 1
        cdef double top
        self.fit_additions(first, out)
        score(
            self.evidence, size, self.log_prior(size),
            self.n_snps - first, &self.log_weights[first], out + first, &top,
        )
        return top

    cdef double log_prior(self, int size) noexcept nogil:
        """The part of the log prior that a model of this size has from the present members."""
        cdef int i
        cdef double total = self.log_sizes[size]
        for i in range(self.model.size):
            total += self.log_weights[self.model.members[i]]
        return total

    cdef double log_bf(self) noexcept nogil:
        cdef double Q = corrected(self.evidence, self.model.explained())
        return log_bayes_factor(self.evidence, self.model.size, Q)

    def additions(self, const int[::1] snps):
        """Return Q* and log BF + log prior for each SNP added to these. Excluded ones get -1 and -inf."""
        if snps.shape[0] >= self.most:
            raise ValueError("The model has no room for another SNP.")
        cdef double[:, ::1] out = np.empty((2, self.n_snps))
        with nogil:
            self.model.move_to(&snps[0], snps.shape[0])
            self.fit_additions(0, &out[0, 0])
            self.score_additions(0, &out[1, 0])
        return np.asarray(out)

    def describe(self, const int[:, ::1] models, const double[:, ::1] normals):
        """Return each model's log BF and sigma^2; then its effects' means, variances and one draw."""
        cdef Py_ssize_t row, n = models.shape[0]
        cdef int i, k, position, width = models.shape[1]
        cdef double[:, ::1] whole = np.empty((2, n))
        cdef double[:, :, ::1] effects = np.zeros((3, n, width))
        cdef double[::1] drawn = np.empty(width + 1)
        cdef double variance, s = self.evidence.shrinkage
        cdef Interrupt interrupt = Interrupt()
        with nogil:
            for row in range(n):
                if row % 256 == 0:
                    interrupt.poll()
                k = 0
                while k < width and models[row, k] >= 0:
                    k += 1
                self.model.move_to(&models[row, 0], k)
                variance = residual_variance(
                    self.evidence, s * corrected(self.evidence, self.model.explained())
                )
                whole[0, row], whole[1, row] = self.log_bf(), variance
                self.model.draw(s, sqrt(variance), &normals[row, 0], &drawn[0])
                for i in range(k):
                    position = self.model.positions[models[row, i]]
                    effects[0, row, i] = s * self.model.coefficients()[position]
                    effects[1, row, i] = s * variance * self.model.variances()[position]
                    effects[2, row, i] = drawn[position]
        return np.asarray(whole), np.asarray(effects)


cdef dispatched fit(
    Evidence evidence,
    double Q,
    double max_vif,
    Py_ssize_t n,
    const double* d,
    const double* u,
    const double* original,
    double* out,
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double value, excluded = EXCLUDED
    for j in range(n):
        value = Q + u[j] * u[j] / d[j]
        out[j] = value if (d[j] > 0) & (d[j] * max_vif >= original[j]) else excluded
    if evidence.panel != INFINITY:
        for j in range(n):
            value = corrected(evidence, out[j])
            out[j] = value if out[j] >= 0 else excluded
    for j in range(n):
        out[j] = out[j] if out[j] < evidence.total else excluded


cdef dispatched score(
    Evidence evidence,
    int size,
    double log_prior,
    Py_ssize_t n,
    const double* log_weights,
    double* values,
    double* top,
) noexcept nogil:
    """Turn Q* into log BF + log prior, and find the largest."""
    cdef Py_ssize_t j, lane
    cdef double value
    cdef double[8] tops
    for j in range(n):
        value = log_bayes_factor(evidence, size, values[j]) + log_prior + log_weights[j]
        values[j] = value if values[j] >= 0 else -INFINITY
    # Separate maxima, because the compiler may not reorder a single chain of them.
    for lane in range(8):
        tops[lane] = -INFINITY
    for j in range(n // 8):
        for lane in range(8):
            tops[lane] = max(tops[lane], values[8 * j + lane])
    for j in range(n // 8 * 8, n):
        tops[0] = max(tops[0], values[j])
    for lane in range(1, 8):
        tops[0] = max(tops[0], tops[lane])
    top[0] = tops[0]


cdef dispatched exponentiate_all(Py_ssize_t n, const double* logs, double top, double* out) noexcept nogil:
    cdef Py_ssize_t j
    cdef double x, value, floor = NEGLIGIBLE
    for j in range(n):
        x = logs[j] - top
        value = bounded_exp(max(x, floor))
        out[j] = value if x > floor else 0


cdef void exponentiate(Py_ssize_t n, const double* logs, double top, double* out) noexcept nogil:
    """out = exp(logs - top), for a finite `top` that none of them exceeds."""
    exponentiate_all(n, logs, top, out)
