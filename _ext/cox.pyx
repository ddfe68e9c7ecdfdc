"""Cox's partial likelihood, with Breslow's or Efron's treatment of ties.

An event time with d events of mean weight w has d steps. With rho = weight exp(eta), let R be the
sum of rho at risk and E that of the events. Step k has f = k / d under Efron and 0 under Breslow,
the denominator D = R - f E, and the hazard increment w / D.
"""

from libc.math cimport INFINITY, NAN, exp, log, sqrt

from rstyle._ext.columns cimport Columns, scale_rows
from rstyle._ext.elementary cimport bounded_exp, clip
from rstyle._ext.likelihood cimport Likelihood, spread_of_change
from rstyle._ext.linalg cimport column, copy, fill
from rstyle._ext.risksets cimport Column, EventTime, RiskSets, Running
from rstyle._ext.simd cimport dispatched

import numpy as np

cdef enum:
    # Rows of `steps`: R, E, and the sums of w / D, (1 - f) w / D, w / D^2, f w / D^2, f^2 w / D^2.
    AT_RISK, TIED, HAZARD, OWN_HAZARD, SQUARE, SQUARE_F, SQUARE_FF, N_SUMS

cdef enum:
    INSIDE, ENDS_BLOCK, ENDS_STRATUM

cdef enum:
    BAND = 256

# Relative to the stratum's largest risk. Below this the square of a hazard would overflow.
cdef double SMALLEST_RISK = 1e-140


cdef class Cox(Likelihood):
    """The partial likelihood of the rows of some risk sets. Subclasses give its curvature.

    `risk` is exp(eta) over the largest in its stratum, whose log is `shift`, and `exposure` is the
    hazard that a row met, so that their product is its expected number of events.

    If risks are too far apart for that and the kernel `slides`, each event time takes the largest
    risk in its own set. That needs sets that only grow, so it is not for start-stop data.
    """

    cdef RiskSets sets
    cdef bint efron, has_slid
    cdef public bint slides
    cdef const double* eta
    cdef readonly double[::1] shift, risk, rho, exposure
    cdef readonly double[:, ::1] steps
    cdef double[::1] frozen_eta

    def __init__(self, RiskSets sets, const double[::1] offset, bint efron):
        cdef Py_ssize_t t, n = sets.n_rows
        self.sets, self.offset, self.efron = sets, offset, efron
        self.n_rows = self.n_root_rows = self.n_positive = n
        self.searches_line = self.is_concave = True
        self.shift, self.risk, self.rho = np.empty(n), np.empty(n), np.empty(n)
        self.exposure, self.residual, self.frozen_eta = np.empty(n), np.empty(n), np.empty(n)
        self.steps = np.zeros((N_SUMS, sets.n_times))
        for t in range(sets.n_times):
            self.typical_curvature += sets.times[t].weight

    def log_likelihood(self, const double[::1] eta):
        """Evaluate at eta. NaN if some risks are too far apart to compare."""
        cdef double value = NAN
        with nogil:
            if self.evaluate(&eta[0]):
                value = -self.deviance() / 2
        return value

    def saturated_log_likelihood(self):
        """Return the bound that the log-likelihood nears as each time's events outrank all others."""
        cdef Py_ssize_t k, t, count
        cdef double total = 0, weight
        for t in range(self.sets.n_times):
            weight, count = self.sets.times[t].weight, self.sets.times[t].count
            count = count if self.efron else min(count, 1)
            for k in range(count):
                total -= weight / count * log(weight * (1 - <double> k / count))
        return total

    cdef bint evaluate(self, const double* eta) noexcept nogil:
        self.eta = eta
        self.find_shifts(eta)
        if Cox.sum_up(self, eta):
            return True
        if not self.slides or self.sets.leaving is not None:
            return False
        Cox.slide_shifts(self, eta)
        return Cox.sum_up(self, eta)

    cdef bint sum_up(self, const double* eta) noexcept nogil:
        cdef Py_ssize_t i, t
        cdef Running running
        cdef const double* weight = &self.sets.weight[0]
        cdef const double* status = &self.sets.status[0]
        relative_risks(eta, &self.shift[0], weight, self.n_rows, &self.risk[0], &self.rho[0])
        self.sets.sum_at_risk(
            &self.rho[0], Column(NULL, 0, 1), 0, self.sets.n_times, &running,
            &self.steps[AT_RISK, 0], &self.steps[TIED, 0],
        )
        for t in range(self.sets.n_times):
            if self.sets.times[t].count:
                if not self.steps[AT_RISK, t] > SMALLEST_RISK:
                    return False
                Cox.take_steps(self, t)
        self.sets.sum_over_times(&self.steps[HAZARD, 0], &self.steps[OWN_HAZARD, 0], &self.exposure[0])
        for i in range(self.n_rows):
            self.residual[i] = weight[i] * status[i] - self.rho[i] * self.exposure[i]
        return True

    cdef void find_shifts(self, const double* eta) noexcept nogil:
        cdef Py_ssize_t i, opening = 0
        cdef double largest = -INFINITY
        for i in range(self.sets.n_times if self.has_slid else 0):
            self.sets.times[i].carry = 1
        self.has_slid = False
        for i in range(self.n_rows):
            if eta[i] > largest and self.sets.weight[i] > 0:
                largest = eta[i]
            if i + 1 == self.n_rows or self.sets.stratum[i + 1] != self.sets.stratum[i]:
                fill(&self.shift[opening], i + 1 - opening, largest)
                opening, largest = i + 1, -INFINITY

    cdef void slide_shifts(self, const double* eta) noexcept nogil:
        """Give the rows that enter at each time the largest eta then at risk."""
        cdef Py_ssize_t i, t, entered
        cdef double largest = 0, before
        cdef EventTime* time
        self.has_slid = True
        for t in range(self.sets.n_times):
            time, entered = &self.sets.times[t], self.sets.entered_before(t)
            before = largest = -1e300 if entered == time.opening else largest
            for i in range(entered, time.end):
                if eta[i] > largest and self.sets.weight[i] > 0:
                    largest = eta[i]
            fill(&self.shift[entered], time.end - entered, largest)
            time.carry = exp(before - largest)

    cdef void take_steps(self, Py_ssize_t t) noexcept nogil:
        cdef Py_ssize_t k, count = self.sets.times[t].count if self.efron else 1
        cdef double weight = self.sets.times[t].weight, inverse = 1 / self.steps[AT_RISK, t], f
        if count > 1:
            weight /= count
        cdef double hazard = weight * inverse, own = hazard, square = hazard * inverse
        cdef double square_f = 0, square_ff = 0
        for k in range(1, count):
            f = <double> k / count
            inverse = 1 / (self.steps[AT_RISK, t] - f * self.steps[TIED, t])
            hazard += weight * inverse
            own += (1 - f) * weight * inverse
            square += weight * inverse * inverse
            square_f += f * weight * inverse * inverse
            square_ff += f * f * weight * inverse * inverse
        self.steps[HAZARD, t], self.steps[OWN_HAZARD, t], self.steps[SQUARE, t] = hazard, own, square
        if count > 1:
            self.steps[SQUARE_F, t], self.steps[SQUARE_FF, t] = square_f, square_ff

    cdef double deviance(self) noexcept nogil:
        cdef Py_ssize_t i, k, t, count
        cdef double total = 0, logs
        cdef EventTime time
        for t in range(self.sets.n_times):
            time = self.sets.times[t]
            count, logs = time.count if self.efron else min(time.count, 1), 0
            for k in range(count):
                logs += log(self.steps[AT_RISK, t] - self.steps[TIED, t] * k / count)
            for i in range(time.first, time.end if count else 0):
                total += self.sets.weight[i] * (logs / count - (self.eta[i] - self.shift[i]))
        return 2 * total

    cdef void freeze(self, bint definite) noexcept nogil:
        copy(self.n_rows, self.eta, &self.frozen_eta[0])

    cdef double drift(self) noexcept nogil:
        return spread_of_change(self.eta, &self.frozen_eta[0], self.n_rows)


cdef class RightCensored(Cox):
    """Z has a row for each row of X, all with a positive sign, so that nothing cancels.

    A block is one censored row, or all events at one time. The information is a sum of variances,
    and each row of Z is a contrast that adds to them: of a block's member with the members before
    it, or, in the block's last place, of the block's mean with that of the blocks before it.
    """

    cdef unsigned char[::1] place
    cdef double[::1] frozen_rho, on_new, on_old, kept

    def __init__(self, RiskSets sets, const double[::1] offset, bint efron):
        super().__init__(sets, offset, efron)
        cdef Py_ssize_t i, t, n = self.n_rows
        self.frozen_rho, self.on_new, self.on_old = np.empty(n), np.empty(n), np.empty(n)
        self.kept, self.place, self.slides = np.empty(n), np.empty(n, dtype=np.uint8), True
        for i in range(n):
            self.place[i] = ENDS_BLOCK + (i + 1 == n or sets.stratum[i + 1] != sets.stratum[i])
        for t in range(sets.n_times):
            for i in range(sets.times[t].first, sets.times[t].end - 1):
                self.place[i] = INSIDE

    cdef void freeze(self, bint definite) noexcept nogil:
        cdef Py_ssize_t i, t = 0
        cdef double before = 0, own = 0, share, size, later
        Cox.freeze(self, definite)
        copy(self.n_rows, &self.rho[0], &self.frozen_rho[0])
        for i in range(self.n_rows):
            own += self.rho[i]
            if self.place[i] == INSIDE:
                size = sqrt(self.exposure[i] * own * (self.rho[i + 1] / (own + self.rho[i + 1])))
                self.on_new[i], self.on_old[i] = size, size / own
                continue
            later, share = self.exposure[i], 0
            if self.sets.status[i]:
                later = max(later - self.steps[OWN_HAZARD, t], 0)
                share = self.steps[SQUARE, t] - self.steps[SQUARE_F, t]
                t += 1
            size = sqrt(before * (later / (before + own) + share) * own)
            self.on_new[i], self.on_old[i] = size / own, size / before if before else 0
            self.kept[i] = self.place[i] == ENDS_BLOCK
            if self.has_slid and self.kept[i]:
                self.kept[i] = exp(self.shift[i] - self.shift[i + 1])
            before, own = (before + own) * self.kept[i], 0

    cdef void root(
        self, Columns columns, Py_ssize_t j, Py_ssize_t first, Py_ssize_t count, double* out
    ) noexcept nogil:
        cdef Py_ssize_t s = columns.source[j]
        if first == 0:
            columns.carried[j, 0] = columns.carried[j, 1] = 0
        contrast_rows(
            Column(column(columns.X, s) + first, columns.centre[s], columns.factor[s]), count,
            &self.frozen_rho[first], &self.on_new[first], &self.on_old[first], &self.place[first],
            &self.kept[first], &columns.carried[j, 0], out,
        )


cdef class StartStop(Cox):
    """Z is X with its rows rescaled by the expected events, less one or two rows for each time.

    A time's steps have means that are combinations of two sums, over the risk set and the events,
    so a 2 by 2 Cholesky factor reduces them to two rows, or to one without Efron's ties.
    """

    cdef Py_ssize_t rows_per_time
    cdef double[::1] frozen_rho, root_expected
    cdef double[:, ::1] factors

    def __init__(self, RiskSets sets, const double[::1] offset, bint efron):
        super().__init__(sets, offset, efron)
        cdef Py_ssize_t t
        self.rows_per_time = 1
        for t in range(sets.n_times if efron else 0):
            self.rows_per_time = max(self.rows_per_time, min(sets.times[t].count, 2))
        self.n_root_rows += self.rows_per_time * sets.n_times
        self.frozen_rho, self.root_expected = np.empty(self.n_rows), np.empty(self.n_rows)
        self.factors = np.empty((sets.n_times, 3))

    cdef void freeze(self, bint definite) noexcept nogil:
        cdef Py_ssize_t i, t
        Cox.freeze(self, definite)
        for i in range(self.n_rows):
            self.frozen_rho[i] = self.rho[i]
            self.root_expected[i] = sqrt(max(self.rho[i] * self.exposure[i], 0))
        for t in range(self.sets.n_times):
            self.factors[t, 0] = sqrt(self.steps[SQUARE, t])
            self.factors[t, 1] = -self.steps[SQUARE_F, t] / self.factors[t, 0]
            self.factors[t, 2] = sqrt(max(self.steps[SQUARE_FF, t] - self.factors[t, 1] ** 2, 0))

    cdef void root(
        self, Columns columns, Py_ssize_t j, Py_ssize_t first, Py_ssize_t count, double* out
    ) noexcept nogil:
        """Past the rows of X, `first` and `count` must be multiples of `rows_per_time`."""
        cdef Py_ssize_t k, t, size, s = columns.source[j], done = max(min(count, self.n_rows - first), 0)
        cdef Column x = Column(column(columns.X, s), columns.centre[s], columns.factor[s])
        cdef double totals[BAND]
        cdef double tied[BAND]
        if done:
            scale_rows(x.x + first, x.centre, x.factor, &self.root_expected[first], done, out)
        while done < count:
            t = (first + done - self.n_rows) // self.rows_per_time
            size = min(BAND, (count - done) // self.rows_per_time)
            self.sets.sum_at_risk(
                &self.frozen_rho[0], x, t, size, <Running*> &columns.carried[j, 0], totals, tied
            )
            for k in range(size):
                out[done] = self.factors[t + k, 0] * totals[k] + self.factors[t + k, 1] * tied[k]
                if self.rows_per_time == 2:
                    out[done + 1] = self.factors[t + k, 2] * tied[k]
                done += self.rows_per_time


cdef dispatched relative_risks(
    const double* eta, const double* shift, const double* weight, Py_ssize_t n, double* risk, double* rho
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        risk[i] = bounded_exp(clip(eta[i] - shift[i], -650, 650))
    for i in range(n):
        rho[i] = weight[i] * risk[i]


cdef dispatched contrast_rows(
    Column x, Py_ssize_t count, const double* rho, const double* on_new, const double* on_old,
    const unsigned char* place, const double* kept, double* carried, double* out,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double before = carried[0], own = carried[1]
    for i in range(count):
        own += rho[i] * ((x.x[i] - x.centre) * x.factor)
        if place[i] == INSIDE:
            out[i] = on_new[i] * ((x.x[i + 1] - x.centre) * x.factor) - on_old[i] * own
            continue
        out[i] = on_new[i] * own - on_old[i] * before
        before, own = (before + own) * kept[i], 0
    carried[0], carried[1] = before, own
