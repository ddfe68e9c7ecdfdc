"""Minimizes a quadratic plus an L1 penalty, with exact zeros."""

from libc.math cimport copysign, fabs, sqrt

from rstyle._ext.linalg cimport axpy, cholesky, column, fill, solve_factored

import numpy as np

cdef int MAX_ROUNDS = 200
# Added to the pivots in proportion. Along a null direction the step then runs to a sign change.
cdef double JITTER = 1e-11


cdef class Descent:
    """Minimizes d'Gd / 2 - gradient'd + sum(slope |beta + d|) over the step d.

    G is a Lasso's `gram`, with both triangles filled. Its beta and gradient are updated in place.
    Coordinate sweeps find which coefficients are non-zero. They crawl on correlated columns, so
    between sweeps Newton's method solves exactly for those that are.
    """

    def __init__(self, Py_ssize_t capacity, Interrupt interrupt):
        self.interrupt, self.factor_memory = interrupt, Buffer()
        self.active, self.step = np.empty(capacity, dtype=np.intp), np.empty(capacity)

    cdef int solve(self, Lasso problem, double tolerance) except -1 nogil:
        """Stop when a sweep moves no coefficient by more than tolerance / sqrt(G_jj)."""
        cdef int _
        for _ in range(MAX_ROUNDS):
            self.settle_active(problem)
            if sweep(problem) <= tolerance:
                break
            sweep(problem)  # Many that just entered leave again, more cheaply than by Newton steps.
        return 0

    cdef int settle_active(self, Lasso problem) except -1 nogil:
        """Minimize over the non-zero coefficients, dropping each that reaches zero on the way."""
        cdef Py_ssize_t j, a, b, count = 0
        for j in range(problem.gram.rows):
            if (problem.beta[j] != 0 or problem.slope[j] == 0) and column(problem.gram, j)[j] > 0:
                self.active[count] = j
                count += 1
        cdef Matrix factor
        self.factor_memory.shape(count, count, &factor)
        for a in range(count):
            for b in range(a, count):
                column(factor, a)[b] = column(problem.gram, self.active[a])[self.active[b]]
            column(factor, a)[a] *= 1 + JITTER
        if not cholesky(factor):
            return 0
        while True:
            a = newton_step(problem, factor, &self.active[0], &self.step[0])
            if a < 0:
                return 0
            self.active[a] = -1
            remove_from_factor(factor, a)
            self.interrupt.poll()


cdef inline void move(Lasso problem, Py_ssize_t j, double target) noexcept nogil:
    axpy(problem.gram.rows, problem.beta[j] - target, column(problem.gram, j), problem.gradient)
    problem.beta[j] = target


cdef double sweep(Lasso problem) noexcept nogil:
    """Minimize along each coordinate in turn. Returns the largest move times sqrt(G_jj)."""
    cdef Py_ssize_t j
    cdef double bend, pull, target, largest = 0
    for j in range(problem.gram.rows):
        bend = column(problem.gram, j)[j]
        pull = problem.gradient[j] + bend * problem.beta[j]
        target = 0
        if fabs(pull) > problem.slope[j] and bend > 0:
            target = (pull - copysign(problem.slope[j], pull)) / bend
        if target != problem.beta[j]:
            largest = max(largest, fabs(target - problem.beta[j]) * sqrt(bend))
            move(problem, j, target)
    return largest


cdef Py_ssize_t newton_step(
    Lasso problem, Matrix factor, const Py_ssize_t* active, double* step
) noexcept nogil:
    """Step as far as the first sign change. Returns its place in `active`, or -1 for none."""
    cdef Py_ssize_t a, j, blocked = -1
    cdef double length = 1
    for a in range(factor.rows):
        j = active[a]
        step[a] = 0 if j < 0 else problem.gradient[j] - copysign(problem.slope[j], problem.beta[j])
    solve_factored(factor, step)
    for a in range(factor.rows):
        j = active[a]
        if j >= 0 and problem.slope[j] > 0 and (step[a] < 0) != (problem.beta[j] < 0):
            if length * fabs(step[a]) > fabs(problem.beta[j]):
                length, blocked = fabs(problem.beta[j] / step[a]), a
    for a in range(factor.rows):
        j = active[a]
        if j >= 0:
            move(problem, j, 0 if a == blocked else problem.beta[j] + length * step[a])
    return blocked


cdef void remove_from_factor(Matrix L, Py_ssize_t a) noexcept nogil:
    """Make row and column a those of the identity, rotating its part into the later columns."""
    cdef Py_ssize_t i, j
    cdef double* lost = column(L, a)
    cdef double* kept
    cdef double radius, cosine, sine, value
    for j in range(a + 1, L.rows):
        kept = column(L, j)
        radius = sqrt(kept[j] * kept[j] + lost[j] * lost[j])
        cosine, sine = kept[j] / radius, lost[j] / radius
        for i in range(j, L.rows):
            value = kept[i]
            kept[i] = cosine * value + sine * lost[i]
            lost[i] = cosine * lost[i] - sine * value
    for j in range(a):
        column(L, j)[a] = 0
    fill(lost + a, L.rows - a, 0)
    lost[a] = 1
