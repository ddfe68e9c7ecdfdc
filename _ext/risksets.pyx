"""Who is at risk at each event time, and running sums over those sets."""

from rstyle._ext.linalg cimport fill

import numpy as np


cdef class RiskSets:
    """Rows are sorted by stratum, then by falling stop time, then with censored ones first.

    `times` lists the event times in that order too. For start-stop data, `leaving` sorts the rows
    by stratum and falling start; otherwise it and `start` are None.
    """

    def __init__(
        self, const double[::1] stop, const double[::1] status, const double[::1] stratum,
        const double[::1] weight, const double[::1] start, const Py_ssize_t[::1] leaving,
    ):
        cdef Py_ssize_t i, opening = 0, left = 0, n_events = 0, n = stop.shape[0]
        cdef EventTime* time = NULL
        self.n_rows, self.status, self.stratum, self.weight = n, status, stratum, weight
        self.leaving = leaving
        if leaving is not None:
            self.low = np.empty(n)
        for i in range(n):
            n_events += status[i] != 0
        self.memory = np.empty((n_events + 1) * sizeof(EventTime), dtype=np.uint8)
        self.times = <EventTime*> &self.memory[0]
        with nogil:
            for i in range(n):
                if stratum[i] != stratum[opening]:
                    opening = left = i
                if status[i] == 0:
                    continue
                if time == NULL or time.opening != opening or stop[time.first] != stop[i]:
                    while leaving is not None and left < i and start[leaving[left]] >= stop[i]:
                        left += 1
                    time = &self.times[self.n_times]
                    time[0] = EventTime(opening, i, i, left, 0, 0, 1)
                    self.n_times += 1
                time.end += 1
                time.count += weight[i] > 0
                time.weight += weight[i]

    def first_rows(self):
        """Return the first event of each event time."""
        cdef Py_ssize_t[::1] first = np.empty(self.n_times, dtype=np.intp)
        cdef Py_ssize_t t
        for t in range(self.n_times):
            first[t] = self.times[t].first
        return first.base

    def at_risk(self, const double[::1] rho, const double[::1, :] X):
        """Return the sums of rho X over each time's risk set, and over its events."""
        totals, tied = np.empty((2, X.shape[1], self.n_times))
        cdef double[:, ::1] all_rows = totals, events = tied
        cdef Py_ssize_t j
        cdef Running running
        with nogil:
            for j in range(X.shape[1]):
                self.sum_at_risk(
                    &rho[0], Column(&X[0, j], 0, 1), 0, self.n_times, &running,
                    &all_rows[j, 0], &events[j, 0],
                )
        return totals.T, tied.T

    def while_at_risk(self, const double[::1, :] at_risk, const double[::1, :] at_own):
        """Sum each column over the times when a row is at risk, taking `at_own` at its event."""
        result = np.empty((self.n_rows, at_risk.shape[1]), order="F")
        cdef double[::1, :] out = result
        cdef Py_ssize_t j
        with nogil:
            for j in range(at_risk.shape[1]):
                self.sum_over_times(&at_risk[0, j], &at_own[0, j], &out[0, j])
        return result

    cdef Py_ssize_t entered_before(self, Py_ssize_t t) noexcept nogil:
        """The first row that is not yet in the sums on coming to time t."""
        return max(self.times[t - 1].end if t else 0, self.times[t].opening)

    cdef Py_ssize_t left_before(self, Py_ssize_t t) noexcept nogil:
        return max(self.times[t - 1].left if t else 0, self.times[t].opening)

    cdef void sum_at_risk(
        self, const double* rho, Column column, Py_ssize_t first, Py_ssize_t count,
        Running* running, double* totals, double* tied,
    ) noexcept nogil:
        """Sum rho times a column for some consecutive times. `running` carries on from the last."""
        cdef Py_ssize_t i, t, entered
        cdef EventTime time
        cdef Running total = running[0]
        cdef double events
        cdef bint leaves = self.leaving is not None
        for t in range(first, first + count):
            time, entered = self.times[t], RiskSets.entered_before(self, t)
            if entered == time.opening:
                total = Running(0, 0)
            if time.carry != 1:
                total.high *= time.carry
            for i in range(entered, time.first):
                add(&total, term(rho, column, i), leaves)
            if leaves:
                for i in range(RiskSets.left_before(self, t), time.left):
                    add(&total, -term(rho, column, self.leaving[i]), True)
                if time.left == time.first:  # The set emptied, so whatever is left is rounding.
                    total = Running(0, 0)
            events = 0
            for i in range(time.first, time.end):
                events += term(rho, column, i)
                if leaves:  # One by one, so that leaving takes away just what entered.
                    add(&total, term(rho, column, i), True)
            if not leaves:
                total.high += events
            totals[t - first], tied[t - first] = total.high + total.low, events
        running[0] = total

    cdef void sum_over_times(self, const double* at_risk, const double* at_own, double* out) noexcept nogil:
        cdef Py_ssize_t i, t, row, opening = -1
        cdef EventTime time
        cdef Running total = Running(0, 0)
        cdef bint leaves = self.leaving is not None
        fill(out, self.n_rows, 0)
        if leaves:
            fill(&self.low[0], self.n_rows, 0)
        for t in range(self.n_times - 1, -1, -1):
            time = self.times[t]
            if time.opening != opening:
                total, opening = Running(0, 0), time.opening
            for i in range(time.first, time.end):
                out[i] = (out[i] + total.high) + (total.low - self.low[i] if leaves else 0) + at_own[t]
            add(&total, at_risk[t], leaves)
            for i in range(RiskSets.left_before(self, t), time.left):
                row = self.leaving[i]
                out[row], self.low[row] = -total.high, total.low
            for i in range(RiskSets.entered_before(self, t), time.first):
                out[i] = (out[i] + total.high) + (total.low - self.low[i] if leaves else 0)
            if time.carry != 1:
                total.high *= time.carry


cdef inline double term(const double* rho, Column column, Py_ssize_t i) noexcept nogil:
    return rho[i] if column.x == NULL else rho[i] * (column.x[i] - column.centre) * column.factor


cdef inline void add(Running* total, double value, bint compensated) noexcept nogil:
    """Knuth's two-sum keeps what rounding drops, for sums from which terms are later taken."""
    cdef double high = total.high + value, part = high - total.high
    if compensated:
        total.low += (total.high - (high - part)) + (value - part)
    total.high = high
