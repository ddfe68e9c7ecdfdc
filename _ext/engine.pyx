"""The coordinate-descent engine: minimizes deviance / 2 plus penalties, at one point after another.

Each step minimizes a quadratic model over a working set. Its gradient is exact and its curvature
is frozen, so a stale curvature slows convergence but moves no solution.
"""

from libc.math cimport INFINITY, fabs

from rstyle._ext.interrupt cimport Interrupt
from rstyle._ext.linalg cimport axpy, copy
from rstyle._ext.loss cimport Loss
from rstyle._ext.penalty cimport Terms, cost, is_free, largest, violation, within_piece
from rstyle._ext.workingset cimport WorkingSet

import numpy as np

cdef Py_ssize_t MIN_ENTRANTS = 64
cdef int MAX_HALVINGS = 60, PATIENCE = 100
# A zero leaves the working set when its gradient is below this share of its threshold.
cdef double LEAVING = 0.85

cdef enum:  # Rows of `by_slot`.
    ORIGIN, PUSH, LAST_TARGET, LAST_STEP, LAST_PUSH, RANKED, N_BY_SLOT


cdef class Engine:
    """Column j's penalty is row j of `penalties`, a Terms, with the level of its group applied.

    The caller may change `penalties` between runs. `maxit` limits the steps of all runs together.
    Raises FloatingPointError if the likelihood overflows at the start.
    """

    cdef Loss loss
    cdef WorkingSet model
    cdef const double[:, ::1] penalties
    cdef const Py_ssize_t[::1] group, candidates
    cdef const double* levels
    cdef public double tolerance
    cdef double travel, slow_steps
    cdef readonly Py_ssize_t steps_left
    cdef double[::1] gradient, known_at
    cdef double[:, ::1] by_slot

    def __init__(
        self, Loss loss, const double[:, ::1] penalties, const Py_ssize_t[::1] group,
        const double[::1] start, double tolerance, Py_ssize_t maxit,
    ):
        cdef Py_ssize_t j
        self.loss, self.penalties, self.group = loss, penalties, group
        self.tolerance, self.steps_left = tolerance, maxit
        self.model, self.by_slot = WorkingSet(loss, Interrupt()), np.empty((N_BY_SLOT, loss.size))
        self.gradient, self.known_at = np.zeros(loss.size), np.full(loss.size, -INFINITY)
        for j in range(loss.size):
            if start[j] != 0:
                self.model.add(j, start[j], 0)
        if not self.evaluate():
            raise FloatingPointError
        self.model.freeze()

    def deviance(self):
        """Return the deviance at the present coefficients."""
        return self.loss.deviance

    def working(self):
        """Return the columns of the working set."""
        return np.array(self.model.column_of[: self.model.size])

    def run(self, const double[:, ::1] levels, const Py_ssize_t[::1] candidates):
        """Solve at each row of levels over the candidates, which include the working set.

        Returns, by point, the candidates' coefficients, the residual, the deviance, and whether
        it converged.
        """
        cdef Py_ssize_t k, c, slot, count = levels.shape[0]
        results = (
            np.zeros((count, candidates.shape[0])), np.empty((count, self.loss.residual.shape[0])),
            np.empty(count), np.empty(count, dtype=bool),
        )
        cdef double[:, ::1] beta = results[0], residual = results[1]
        cdef double[::1] deviance = results[2]
        cdef unsigned char[::1] converged = results[3].view(np.uint8)
        self.candidates = candidates
        with nogil:
            for k in range(count):
                self.levels = &levels[k, 0]
                converged[k] = self.settle()
                for c in range(candidates.shape[0]):
                    slot = self.model.slot_of[candidates[c]]
                    if slot >= 0:
                        beta[k, c] = self.model.beta[slot]
                copy(residual.shape[1], &self.loss.residual[0], &residual[k, 0])
                deviance[k] = self.loss.deviance
        return results

    cdef int settle(self) except -1 nogil:
        """Step until the optimality conditions hold, and say whether they came to."""
        cdef Py_ssize_t stalled = 0, run = 0
        cdef double worst, best = INFINITY
        self.reprice()
        self.admit()
        while True:
            worst = self.worst_violation()
            if worst <= self.tolerance:
                if not self.admit():
                    return True
                worst, best, run = self.worst_violation(), INFINITY, 0
            stalled = 0 if worst < best else stalled + 1
            best = min(best, worst)
            if self.steps_left == 0 or stalled == PATIENCE:
                return False
            run = self.step(worst, run)
            self.steps_left -= 1
            self.model.interrupt.poll()

    cdef inline Terms terms_of(self, Py_ssize_t j) noexcept nogil:
        cdef const double* row = &self.penalties[j, 0]
        cdef double level = self.levels[self.group[j]]
        return Terms(level * row[0], level * row[1], level * row[2], row[3], row[4])

    cdef void reprice(self) noexcept nogil:
        """Apply the new levels to the working set, and drop the zeros that are far from entering."""
        cdef Py_ssize_t slot, j
        for slot in reversed(range(self.model.size)):
            j = self.model.column_of[slot]
            self.model.terms[slot] = self.terms_of(j)
            if self.model.beta[slot] == 0:
                if violation(self.model.terms[slot], 0, self.model.gradient[slot] / LEAVING) < 0:
                    self.known_at[j] = -INFINITY
                    self.model.drop(slot)

    cdef double worst_violation(self) noexcept nogil:
        cdef Py_ssize_t s
        cdef double worst = 0
        for s in range(self.model.size):
            worst = max(worst, violation(self.model.terms[s], self.model.beta[s], self.model.gradient[s]))
        return worst

    cdef bint admit(self) noexcept nogil:
        """Add the worst violators among the candidates to the working set. False if there are none."""
        cdef Py_ssize_t c, j, count = self.scan(), room = max(MIN_ENTRANTS, self.model.size // 2)
        cdef double cutoff = self.tolerance, excess
        if count > room:
            cutoff = largest(&self.by_slot[RANKED, 0], count, room)
        for c in range(self.candidates.shape[0] if count else 0):
            j = self.candidates[c]
            if self.model.slot_of[j] < 0 and self.known_at[j] == self.travel:
                excess = violation(self.terms_of(j), 0, self.gradient[j])
                if excess >= cutoff or is_free(self.terms_of(j), 0) and excess >= self.tolerance:
                    self.model.terms[self.model.size] = self.terms_of(j)
                    self.model.add(j, 0, self.gradient[j])
        return count > 0

    cdef Py_ssize_t scan(self) noexcept nogil:
        """List the candidates' violations in by_slot[RANKED], and count them.

        `travel` sums bounds on the change in any gradient, so a column that was far enough from
        entering when it was last read need not be read.
        """
        cdef Py_ssize_t c, j, count = 0
        cdef double excess
        self.travel += self.loss.advance_mark()
        for c in range(self.candidates.shape[0]):
            j = self.candidates[c]
            if self.model.slot_of[j] >= 0:
                continue
            excess = violation(self.terms_of(j), 0, self.gradient[j])
            if excess + (self.travel - self.known_at[j]) < self.tolerance:
                continue
            if self.known_at[j] != self.travel:
                self.gradient[j], self.known_at[j] = self.loss.gradient(j), self.travel
                excess = violation(self.terms_of(j), 0, self.gradient[j])
            if excess > self.tolerance:
                self.by_slot[RANKED, count] = excess
                count += 1
        return count

    cdef Py_ssize_t step(self, double worst, Py_ssize_t run) except -1 nogil:
        """Move to the model's minimum, or part of the way. Returns the run of steps on one model."""
        cdef Py_ssize_t s, size = self.model.size
        cdef double before = self.objective()
        cdef int halvings = 0
        if self.loss.likelihood.is_quadratic:
            self.model.minimize(self.tolerance / 2)
            self.evaluate()
            return 0
        # A new curvature costs about size / 16 steps. Buy it once slow steps have cost as much.
        if run >= 2:
            self.slow_steps += 1
        if self.slow_steps > size / 16.0:
            self.model.freeze()
            self.slow_steps = run = 0
        copy(size, self.model.beta, &self.by_slot[ORIGIN, 0])
        copy(size, self.model.gradient, &self.by_slot[PUSH, 0])
        self.model.minimize(max(self.tolerance / 2, worst / 1000))
        axpy(size, -1, self.model.gradient, &self.by_slot[PUSH, 0])
        self.accelerate(run >= 2)
        while not (self.evaluate() and self.objective() <= before + 1e-11 * (fabs(before) + 1)):
            halvings += 1
            for s in range(size):
                self.model.beta[s] = (self.by_slot[ORIGIN, s] + self.model.beta[s]) / 2
            if halvings == MAX_HALVINGS:
                copy(size, &self.by_slot[ORIGIN, 0], self.model.beta)
                self.evaluate()
                break
        if halvings:
            self.slow_steps = INFINITY
        return run + 1

    cdef void accelerate(self, bint has_history) noexcept nogil:
        """Mix the model's minimum with the last one (Anderson), as far as signs and limits allow."""
        cdef Py_ssize_t s
        cdef double step, gap, target, along = 0, length = 0, share = 0
        for s in range(self.model.size):
            step = self.model.beta[s] - self.by_slot[ORIGIN, s]
            if has_history:
                gap = self.by_slot[PUSH, s] - self.by_slot[LAST_PUSH, s]
                along += step * gap
                length += (step - self.by_slot[LAST_STEP, s]) * gap
            self.by_slot[LAST_STEP, s], self.by_slot[LAST_PUSH, s] = step, self.by_slot[PUSH, s]
        if length > 0 and -4 < along / length < 1:
            share = along / length
        for s in range(self.model.size):
            target = self.model.beta[s]
            if share != 0 and is_free(self.model.terms[s], target):
                step = share * (self.by_slot[LAST_TARGET, s] - target)
                self.model.beta[s] = within_piece(self.model.terms[s], target, target + step)
            self.by_slot[LAST_TARGET, s] = target

    cdef double objective(self) noexcept nogil:
        cdef Py_ssize_t s
        cdef double total = self.loss.deviance / 2
        for s in range(self.model.size):
            total += cost(self.model.terms[s], self.model.beta[s])
        return total

    cdef bint evaluate(self) noexcept nogil:
        """Find the deviance and the working set's gradient. False outside the likelihood's domain."""
        cdef Py_ssize_t s
        if not self.loss.evaluate(self.model.size, &self.model.column_of[0], self.model.beta):
            return False
        for s in reversed(range(self.model.size)):  # The last columns are still in cache.
            self.model.gradient[s] = self.loss.gradient(self.model.column_of[s])
        return True
