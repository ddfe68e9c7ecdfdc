"""The M-step of one EM pass: the minimum of the quadratic model plus a ridge or an L1 penalty.

Each `propose` writes that minimum to `target` and returns d'Hd for the step d to it, or NaN if
it fails. The gradient is exact, so a stale H or P slows convergence but moves no fixed point.
"""

from libc.math cimport INFINITY, NAN, fabs, sqrt

from rstyle._ext.linalg cimport axpy, column, copy, dot, fill
from rstyle._ext.penalty cimport Terms, largest

import numpy as np

# Columns whose H_jj / P_j add up to less than this are left out of the factor.
cdef double NEGLIGIBLE_TOTAL = 0.01
cdef Py_ssize_t MIN_ENTRANTS = 64, ALWAYS_WORKING = 64
# A likelihood reports the drift of its worst row, but H changes as the typical row does.
cdef double ROW_SLACK = 3
cdef double AUGMENTATION = 1e3

cdef enum:
    RANKED, EXCESS, N_WORK


cdef class RidgeStep:
    def __init__(self, RidgeSystem system, Prior prior, Constraints constraints):
        self.system, self.prior, self.constraints = system, prior, constraints

    cdef double propose(self, Point point, double* target) except? -1 nogil:
        cdef Py_ssize_t j, size = self.prior.size
        cdef const double* precision = &self.prior.precision[0]
        cdef double bend = 0, negligible = NEGLIGIBLE_TOTAL / size if self.is_factored else 0
        cdef bint refreshed = self.system.curvature.refresh(ROW_SLACK * point.staleness, False)
        if refreshed or not self.is_factored or self.system.drift(precision) > point.staleness:
            self.is_factored = self.system.factor(precision, negligible)
            if not self.is_factored and not self.system.curvature.is_definite:
                self.system.curvature.refresh(0, True)
                self.is_factored = self.system.factor(precision, negligible)
            if not self.is_factored:
                return NAN
            if self.constraints is not None:
                self.constraints.prepare(self.system)
        for j in range(size):
            target[j] = point.gradient[j] - precision[j] * (point.beta[j] - self.prior.mean[j])
        self.system.solve(target)
        if self.constraints is not None:
            self.constraints.project(point.beta, target)
        for j in range(size):
            # (H + P) d = gradient - P (beta - mean) gives H d without H.
            bend += target[j] * (
                point.gradient[j] - precision[j] * (point.beta[j] - self.prior.mean[j] + target[j])
            )
            target[j] += point.beta[j]
        return max(bend, 0)


cdef class LassoStep:
    """Works on a set of columns: those off their prior mean, and the likeliest to leave it."""

    def __init__(self, Curvature curvature, Prior prior, Constraints constraints):
        self.curvature, self.prior, self.constraints = curvature, prior, constraints
        self.size = prior.size
        self.problem = Quadratic(self.size, curvature.interrupt)
        self.working, self.work = np.empty(self.size, dtype=np.intp), np.empty((N_WORK, self.size))
        self.multipliers = np.zeros(0 if constraints is None else constraints.count)

    cdef void reset(self) noexcept nogil:
        fill(&self.multipliers[0], self.multipliers.shape[0], 0)

    cdef void prune(self, Point point) noexcept nogil:
        """Finish off the coefficients that ridge steps have only brought near their mean."""
        cdef Py_ssize_t j
        cdef double gap
        for j in range(self.prior.n_flat, self.size):
            gap = point.beta[j] - self.prior.mean[j]
            if fabs(point.gradient[j] + self.curvature.diagonal[j] * gap) <= self.prior.slope[j]:
                point.beta[j] = self.prior.mean[j]

    cdef void select(self, Point point) noexcept nogil:
        cdef Py_ssize_t j, g, n_free = 0, n_violating = 0
        cdef double* excess = &self.work[EXCESS, 0]
        cdef double* ranked = &self.work[RANKED, 0]
        cdef double cutoff = 0
        copy(self.size, point.gradient, excess)
        for g in range(self.multipliers.shape[0]):
            axpy(self.size, -self.multipliers[g], &self.constraints.rows[g, 0], excess)
        for j in range(self.size):
            if j < self.prior.n_flat or point.beta[j] != self.prior.mean[j]:
                excess[j] = NAN
                n_free += 1
            else:
                excess[j] = fabs(excess[j]) - self.prior.slope[j]
                if excess[j] > 0:
                    ranked[n_violating] = excess[j]
                    n_violating += 1
        cdef Py_ssize_t room = max(MIN_ENTRANTS, n_free // 4)
        if n_violating > room:
            cutoff = largest(ranked, n_violating, room)
        self.count = 0
        for j in range(self.size):
            if self.size <= ALWAYS_WORKING or not excess[j] < cutoff:
                self.working[self.count] = j
                self.count += 1

    cdef double propose(self, Point point, double* target) except? -1 nogil:
        cdef Py_ssize_t a, b, j
        cdef double bend = 0, gap
        self.curvature.refresh(ROW_SLACK * point.staleness, True)
        self.select(point)
        self.curvature.cover(&self.working[0], self.count)
        self.problem.size = 0
        self.problem.resize(self.count)
        self.problem.forget_factor()
        self.curvature.copy_lower(&self.working[0], self.problem.gram)
        for a in range(self.count):
            j = self.working[a]
            self.problem.beta[a] = point.beta[j] - self.prior.mean[j]
            self.problem.gradient[a] = point.gradient[j]
            self.problem.terms[a] = Terms(self.prior.slope[j], self.prior.slope[j], 0, -INFINITY, INFINITY)
            for b in range(a):
                column(self.problem.gram, a)[b] = column(self.problem.gram, b)[a]
        if self.constraints is None:
            self.problem.solve(point.precision)
        else:
            self.solve_constrained(point.precision)

        copy(self.size, point.beta, target)
        self.support_changed = False
        for a in range(self.count):
            j = self.working[a]
            gap = point.beta[j] - self.prior.mean[j]
            target[j] = self.prior.mean[j] + self.problem.beta[a]
            bend += (self.problem.beta[a] - gap) * (point.gradient[j] - self.problem.gradient[a])
            self.support_changed |= (gap == 0) != (self.problem.beta[a] == 0)
        return max(bend, 0)

    cdef int solve_constrained(self, double tolerance) except -1 nogil:
        """Solve by an augmented Lagrangian, whose multipliers carry over between passes."""
        cdef Py_ssize_t a, g, _
        cdef double* row = &self.work[EXCESS, 0]
        cdef double weight = 0, miss, before
        for a in range(self.count):
            weight = max(weight, AUGMENTATION * column(self.problem.gram, a)[a])
        for g in range(self.constraints.count):
            miss = self.miss(g)
            axpy(self.count, -self.multipliers[g] - weight * miss, row, self.problem.gradient)
            for a in range(self.count):
                axpy(self.count, weight * row[a], row, column(self.problem.gram, a))
        for _ in range(50):
            self.problem.solve(tolerance)
            before, self.infeasibility = self.infeasibility, 0
            for g in range(self.constraints.count):
                miss = self.miss(g)
                self.multipliers[g] += weight * miss
                axpy(self.count, -weight * miss, row, self.problem.gradient)
                self.infeasibility = max(self.infeasibility, fabs(miss) * sqrt(weight))
            if self.infeasibility <= tolerance or self.infeasibility == before:
                break
        # A group's only free coefficient tends to zero without reaching it.
        for a in range(self.prior.n_flat, self.count):
            if fabs(self.problem.beta[a]) * sqrt(weight / AUGMENTATION) <= 10 * tolerance:
                self.problem.beta[a] = 0
        for g in range(self.constraints.count):
            miss = self.miss(g)
            axpy(self.count, self.multipliers[g] + weight * miss, row, self.problem.gradient)
        return 0

    cdef double miss(self, Py_ssize_t g) noexcept nogil:
        """Return how far constraint g is missed, and leave its working part in work[EXCESS]."""
        cdef Py_ssize_t a
        cdef const double* row = &self.constraints.rows[g, 0]
        for a in range(self.count):
            self.work[EXCESS, a] = row[self.working[a]]
        return (
            dot(self.count, &self.work[EXCESS, 0], self.problem.beta)
            + dot(self.size, row, &self.prior.mean[0]) - self.constraints.targets[g]
        )
