"""The quadratic model of a likelihood, over the columns that are or may become non-zero."""

from libc.math cimport sqrt

from rstyle._ext.interrupt cimport Interrupt
from rstyle._ext.linalg cimport axpy, column, copy, dot, fill, part
from rstyle._ext.penalty cimport minimizer, violation
from rstyle._ext.tiles cimport add_cross, add_square

import numpy as np

# Only a ridge lets the non-zeros far outnumber the rows. Unless it is tiny it also makes sweeps
# converge quickly, so they then cost less than a factor, which each new ridge would need afresh.
cdef Py_ssize_t MOST_FACTORED = 400, LARGEST_WIDE_GRAM = 5000
cdef int MAX_SWEEPS = 150


cdef class WorkingSet(Quadratic):
    """Column j has the slot slot_of[j], or -1. The curvature is Z'SZ, as last frozen.

    `roots` is Z. It and the Gram matrix catch up with new slots when they are next needed.
    """

    def __init__(self, Loss loss, Interrupt interrupt):
        super().__init__(loss.size, interrupt)
        self.loss, self.likelihood = loss, loss.likelihood
        self.column_of = np.empty(loss.size, dtype=np.intp)
        self.slot_of = np.full(loss.size, -1, dtype=np.intp)
        self.root_memory = Growing(self.likelihood.n_root_rows, loss.size)
        self.bends, self.moved = np.empty(loss.size), np.empty(self.likelihood.n_root_rows)

    cdef void add(self, Py_ssize_t j, double beta, double gradient) noexcept nogil:
        self.column_of[self.size], self.slot_of[j] = j, self.size
        self.beta[self.size], self.gradient[self.size] = beta, gradient
        self.size += 1

    cdef void drop(self, Py_ssize_t slot) noexcept nogil:
        """Give a slot to the last one's column, if the model is whole and can spare it."""
        cdef Py_ssize_t last = self.size - 1, j = self.column_of[slot]
        if self.gram.rows < self.size or self.place[slot] >= 0:
            return
        self.replace_by_last(slot)
        copy(self.roots.rows, column(self.roots, last), column(self.roots, slot))
        self.roots.columns, self.bends[slot] = last, self.bends[last]
        self.column_of[slot] = self.column_of[last]
        self.slot_of[self.column_of[slot]] = slot
        self.slot_of[j] = -1

    cdef void freeze(self) noexcept nogil:
        """Take the curvature at the likelihood's last evaluation."""
        self.likelihood.freeze(True)
        self.forget_factor()
        self.roots.columns = self.gram.rows = self.gram.columns = 0

    cdef int minimize(self, double tolerance) except -1 nogil:
        """Minimize the model, until no violation exceeds the tolerance."""
        cdef Py_ssize_t slot
        cdef double bend = 1e-300
        self.extend_roots()
        if self.suits_sweeps():
            if self.sweep_roots(tolerance):
                return 0
            self.sweeps_crawl = True
            if self.size > LARGEST_WIDE_GRAM:
                return 0
        self.extend_gram()
        for slot in range(self.size):
            bend = max(bend, self.bends[slot])
        return self.solve(tolerance / sqrt(bend))

    cdef bint suits_sweeps(self) noexcept nogil:
        cdef Py_ssize_t slot, nonzero = 0
        if self.size > max(LARGEST_WIDE_GRAM, 2 * self.roots.rows):
            return True
        for slot in range(0 if self.sweeps_crawl else self.size):
            nonzero += self.beta[slot] != 0
        return nonzero > max(MOST_FACTORED, 3 * self.roots.rows // 2)

    cdef int extend_roots(self) except -1 nogil:
        cdef Py_ssize_t slot, done = self.roots.columns
        cdef double* root
        self.root_memory.resize(&self.roots, self.likelihood.n_root_rows, self.size)
        for slot in range(done, self.size):
            root = column(self.roots, slot)
            self.loss.root(self.column_of[slot], root)
            self.bends[slot] = self.signed_dot(root, root)
        return 0

    cdef int extend_gram(self) except -1 nogil:
        cdef Py_ssize_t a, b, first = 0, rows, done = self.gram.rows, new = self.size - done
        cdef double sign
        cdef Matrix old_roots, new_roots
        self.resize(self.size)
        for a in range(done, self.size):
            fill(column(self.gram, a), a + 1, 0)
        while new and first < self.roots.rows:
            sign = 1 if first < self.likelihood.n_positive else -1
            rows = min(4096, (self.likelihood.n_positive if sign > 0 else self.roots.rows) - first)
            old_roots = part(self.roots, first, 0, rows, done)
            new_roots = part(self.roots, first, done, rows, new)
            add_cross(sign, old_roots, new_roots, part(self.gram, 0, done, done, new))
            add_square(sign, new_roots, part(self.gram, done, done, new, new))
            first += rows
            self.interrupt.poll()
        for a in range(done, self.size):
            for b in range(a):
                column(self.gram, b)[a] = column(self.gram, a)[b]
        return 0

    cdef int sweep_roots(self, double tolerance) except -1 nogil:
        """Plain coordinate descent, which keeps Z times the step. Says whether it converged."""
        cdef Py_ssize_t slot
        cdef double* moved = &self.moved[0]
        cdef double gradient, target, worst = 0
        cdef int _
        fill(moved, self.roots.rows, 0)
        for _ in range(MAX_SWEEPS):
            worst = 0
            for slot in range(self.size):
                gradient = self.gradient[slot] - self.signed_dot(column(self.roots, slot), moved)
                worst = max(worst, violation(self.terms[slot], self.beta[slot], gradient))
                target = minimizer(self.terms[slot], self.beta[slot], gradient, self.bends[slot])
                if target != self.beta[slot]:
                    axpy(self.roots.rows, target - self.beta[slot], column(self.roots, slot), moved)
                    self.beta[slot] = target
            self.interrupt.poll()
            if worst <= tolerance:
                break
        for slot in range(self.size):
            self.gradient[slot] -= self.signed_dot(column(self.roots, slot), moved)
        return worst <= tolerance

    cdef double signed_dot(self, const double* x, const double* y) noexcept nogil:
        cdef Py_ssize_t m = self.likelihood.n_positive, rest = self.roots.rows - m
        return dot(m, x, y) - (dot(rest, x + m, y + m) if rest else 0)
