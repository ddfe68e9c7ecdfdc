"""Minimizes a quadratic plus a penalty on each coefficient, with exact zeros."""

from libc.math cimport sqrt

from rstyle._ext.factor cimport append_row, remove_row
from rstyle._ext.linalg cimport axpy, cholesky, column, copy, scale, solve_lower
from rstyle._ext.penalty cimport is_free, minimizer, slope, violation, within_piece
from rstyle._ext.tiles cimport add_combination

import numpy as np

cdef int MAX_ROUNDS = 200
# Added to the diagonal in proportion, so that collinear columns can be factored together.
cdef double JITTER = 1e-11
# Updating a factor for this share of its rows takes as long as making it anew.
cdef double REFACTOR_SHARE = 0.15

cdef enum:
    BATCH = 32

cdef enum:
    BETA, GRADIENT, ORIGIN, PULL, STEP, FACTORED_RIDGE, TERMS


cdef class Quadratic:
    """Minimizes d'Gd / 2 - gradient'd + penalty(beta + d), updating beta and the gradient.

    G is `gram`, with both triangles filled. Coordinate steps bring coefficients in. They crawl on
    correlated columns, so Newton's method then solves exactly for the free ones. Its Cholesky
    factor, of the coefficients in `members`, lasts from one solve to the next.
    """

    def __init__(self, Py_ssize_t capacity, Interrupt interrupt):
        self.interrupt = interrupt
        self.gram_memory, self.factor_memory = Growing(capacity, capacity), Growing(capacity, capacity)
        self.vectors = np.zeros((TERMS + sizeof(Terms) // sizeof(double), capacity))
        self.beta, self.gradient = &self.vectors[BETA, 0], &self.vectors[GRADIENT, 0]
        self.terms = <Terms*> &self.vectors[TERMS, 0]
        self.members, self.place = np.empty(capacity, dtype=np.intp), np.full(capacity, -1, dtype=np.intp)

    cdef int resize(self, Py_ssize_t size) except -1 nogil:
        """Make room for further coefficients, which the caller then describes."""
        self.size = size
        return self.gram_memory.resize(&self.gram, size, size)

    cdef void forget_factor(self) noexcept nogil:
        """Call this when G changes."""
        cdef Py_ssize_t a
        for a in range(self.factor.rows):
            self.place[self.members[a]] = -1
        self.factor.rows = self.factor.columns = 0

    cdef void replace_by_last(self, Py_ssize_t j) noexcept nogil:
        """Drop a coefficient that is outside the factor."""
        cdef Py_ssize_t i, last = self.size - 1
        self.beta[j], self.gradient[j], self.terms[j] = self.beta[last], self.gradient[last], self.terms[last]
        self.vectors[FACTORED_RIDGE, j] = self.vectors[FACTORED_RIDGE, last]
        if self.place[last] >= 0:
            self.members[self.place[last]] = j
            self.place[j], self.place[last] = self.place[last], -1
        copy(self.size, column(self.gram, last), column(self.gram, j))
        for i in range(last):
            column(self.gram, i)[j] = column(self.gram, i)[last]
        self.size = self.gram.rows = self.gram.columns = last

    cdef int solve(self, double tolerance) except -1 nogil:
        """Stop when no coefficient would enter with a violation over tolerance * sqrt(G_jj)."""
        cdef int _
        for _ in range(MAX_ROUNDS):
            self.match_factor()
            self.settle_free()
            if not self.enter(tolerance):
                break
        return 0

    cdef bint enter(self, double tolerance) noexcept nogil:
        """Sweep over the coefficients outside the factor, and say whether any moved."""
        cdef Py_ssize_t j
        cdef double bend, target
        cdef bint moved = False
        for j in range(self.size):
            if self.place[j] >= 0 and self.belongs(j):
                continue
            bend = column(self.gram, j)[j]
            if violation(self.terms[j], self.beta[j], self.gradient[j]) > tolerance * sqrt(max(bend, 0)):
                target = minimizer(self.terms[j], self.beta[j], self.gradient[j], bend)
                axpy(self.size, self.beta[j] - target, column(self.gram, j), self.gradient)
                moved |= target != self.beta[j]
                self.beta[j] = target
        return moved

    cdef bint belongs(self, Py_ssize_t j) noexcept nogil:
        return is_free(self.terms[j], self.beta[j]) and column(self.gram, j)[j] + self.terms[j].ridge > 0

    cdef bint is_current(self, Py_ssize_t j) noexcept nogil:
        """Whether a member's row of the factor can stay."""
        return self.belongs(j) and self.vectors[FACTORED_RIDGE, j] == self.terms[j].ridge

    cdef int match_factor(self) except -1 nogil:
        """Make the factor that of the free coefficients."""
        cdef Py_ssize_t a, j, changes = 0
        for j in range(self.size):
            if self.place[j] < 0:
                changes += self.belongs(j)
            elif not self.is_current(j):
                changes += 1 + self.belongs(j)
        if changes > 8 + REFACTOR_SHARE * self.factor.rows or changes >= self.size:
            self.refactor()
        for a in reversed(range(self.factor.rows if changes else 0)):
            if not self.is_current(self.members[a]):
                self.remove(a)
        for j in range(self.size if changes else 0):
            if self.place[j] < 0 and self.belongs(j):
                self.append(j)
        return 0

    cdef int refactor(self) except -1 nogil:
        """Factor all free coefficients at once, or none if rounding defeats that."""
        cdef Py_ssize_t a, b, j, count = 0
        self.forget_factor()
        for j in range(self.size):
            if self.belongs(j):
                self.members[count], self.place[j] = j, count
                count += 1
        self.factor_memory.resize(&self.factor, count, count)
        for a in range(count):
            j = self.members[a]
            for b in range(a, count):
                column(self.factor, a)[b] = column(self.gram, j)[self.members[b]]
            column(self.factor, a)[a] = column(self.gram, j)[j] * (1 + JITTER) + self.terms[j].ridge
            self.vectors[FACTORED_RIDGE, j] = self.terms[j].ridge
        if not cholesky(self.factor):
            self.forget_factor()
        return 0

    cdef int append(self, Py_ssize_t j) except -1 nogil:
        cdef Py_ssize_t a, count = self.factor.rows
        cdef double* cross = &self.vectors[STEP, 0]
        for a in range(count):
            cross[a] = column(self.gram, j)[self.members[a]]
        self.factor_memory.resize(&self.factor, count + 1, count + 1)
        append_row(self.factor, cross, column(self.gram, j)[j] * (1 + JITTER) + self.terms[j].ridge)
        self.members[count], self.place[j] = j, count
        self.vectors[FACTORED_RIDGE, j] = self.terms[j].ridge
        return self.interrupt.poll()

    cdef void remove(self, Py_ssize_t a) noexcept nogil:
        cdef Py_ssize_t b
        remove_row(&self.factor, a, &self.vectors[STEP, 0], &self.vectors[PULL, 0])
        self.place[self.members[a]] = -1
        for b in range(a, self.factor.rows):
            self.members[b] = self.members[b + 1]
            self.place[self.members[b]] = b

    cdef int settle_free(self) except -1 nogil:
        """Minimize over the free coefficients, dropping each that meets zero or a limit."""
        cdef Py_ssize_t a, j
        cdef double* origin = &self.vectors[ORIGIN, 0]
        cdef double* pull = &self.vectors[PULL, 0]
        copy(self.size, self.beta, origin)
        for a in range(self.factor.rows):
            j = self.members[a]
            pull[a] = self.gradient[j] - slope(self.terms[j], self.beta[j])
        if self.factor.rows:
            solve_lower(b"N", self.factor, pull)
        while self.factor.rows:
            a = self.advance(pull)
            if a < 0:
                break
            self.remove(a)
            self.interrupt.poll()
        for j in range(self.size):
            origin[j] -= self.beta[j]
        self.add_product(origin, self.gradient)
        return 0

    cdef void add_product(self, const double* x, double* out) noexcept nogil:
        """out += G x, reading only the columns where x is not zero."""
        cdef const double* batch[BATCH]
        cdef double weights[BATCH]
        cdef Py_ssize_t j, count = 0
        for j in range(self.size):
            if x[j] != 0:
                batch[count], weights[count] = column(self.gram, j), x[j]
                count += 1
            if count == BATCH or j == self.size - 1:
                add_combination(count, batch, weights, self.size, out)
                count = 0

    cdef Py_ssize_t advance(self, double* pull) noexcept nogil:
        """Take Newton's step until a member is stopped. Returns its place, or -1 for none.

        `pull` has been through the forward solve, which removals then keep up to date.
        """
        cdef Py_ssize_t a, j, stopped = -1
        cdef double* step = &self.vectors[STEP, 0]
        cdef double length = 1, reached, stop = 0
        copy(self.factor.rows, pull, step)
        solve_lower(b"T", self.factor, step)
        for a in range(self.factor.rows):
            j = self.members[a]
            reached = within_piece(self.terms[j], self.beta[j], self.beta[j] + step[a])
            if reached != self.beta[j] + step[a] and (reached - self.beta[j]) / step[a] < length:
                length, stopped, stop = (reached - self.beta[j]) / step[a], a, reached
        for a in range(self.factor.rows):
            j = self.members[a]
            reached = within_piece(self.terms[j], self.beta[j], self.beta[j] + length * step[a])
            self.beta[j] = stop if a == stopped else reached
        scale(self.factor.rows, 1 - length, pull)
        return stopped
