"""Maximum likelihood for the negative binomial's theta, at fixed means."""

from libc.math cimport exp, fabs, floor, log

from rstyle._ext.elementary cimport clip
from rstyle._ext.linalg cimport fill

import numpy as np

cdef double LOWEST = 1e-8, HIGHEST = 1e6
MAX_THETA = HIGHEST


cdef class ThetaSearch:
    """Newton's method on log theta. `information` is the observed one at the last theta tried.

    The score holds digamma(y + theta) - digamma(theta), which for whole y is the sum of
    1 / (theta + k) over k < y. So the first terms need only the weight of the rows with y > k,
    and the `others`, large or fractional, finish with digamma's asymptotic series.
    """

    def __init__(self, const double[::1] weights):
        self.weight = weights
        self.others = np.empty(weights.shape[0], dtype=np.intp)

    cdef void set_response(self, const double* y) noexcept nogil:
        cdef Py_ssize_t i, k, counted
        self.y = y
        self.n_tail = self.n_others = 0
        fill(self.tail, COUNTED, 0)
        for i in range(self.weight.shape[0]):
            counted = COUNTED
            if y[i] > COUNTED or y[i] != floor(y[i]):
                self.others[self.n_others] = i
                self.n_others += 1
            else:
                counted = <Py_ssize_t> y[i]
            if counted:
                self.tail[counted - 1] += self.weight[i]
                self.n_tail = max(self.n_tail, counted)
        for k in range(COUNTED - 1, 0, -1):
            self.tail[k - 1] += self.tail[k]

    cdef double maximize(self, const double* mu, double theta) noexcept nogil:
        cdef double low = 0, high = 2 * HIGHEST, bend, step, proposal
        cdef int _
        for _ in range(100):
            self.differentiate(mu, theta)
            if self.score > 0:
                low = theta
            else:
                high = theta
            bend = theta * self.information - self.score
            step = self.score / bend if bend > 0 else 2 if self.score > 0 else -2
            proposal = clip(theta * exp(clip(step, -2, 2)), LOWEST, HIGHEST)
            # A step this short leaves an error near its square.
            if fabs(step) < 1e-5 or proposal == theta:
                return proposal
            theta = proposal if low < proposal < high else (low * high) ** 0.5
        return theta

    cdef void differentiate(self, const double* mu, double theta) noexcept nogil:
        cdef Py_ssize_t i, k, m
        cdef double score = 0, information = 0, inverse, gap, y, reciprocal = 1 / theta
        cdef double above[2]
        for k in range(self.n_tail):
            inverse = 1 / (theta + k)
            score += self.tail[k] * inverse
            information += self.tail[k] * inverse * inverse
        for m in range(self.n_others):
            i = self.others[m]
            y = self.y[i]
            if y > COUNTED:
                digamma_gain(theta + COUNTED, y - COUNTED, above)
            else:
                digamma_gain(theta + COUNTED, y, above)
                for k in range(COUNTED):
                    inverse = 1 / (theta + y + k)
                    above[0] -= inverse
                    above[1] -= inverse * inverse
            score += self.weight[i] * above[0]
            information += self.weight[i] * above[1]
        for i in range(self.weight.shape[0]):
            inverse = 1 / (mu[i] + theta)
            gap = (mu[i] - self.y[i]) * inverse
            score += self.weight[i] * (gap - log_one_plus(mu[i] * reciprocal, theta * inverse))
            information += self.weight[i] * (gap - mu[i] * reciprocal) * inverse
        self.score, self.information = score, information


cdef inline double log_one_plus(double x, double reciprocal) noexcept nogil:
    """log1p(x) given 1 / (1 + x), in a third of the time: log, and what rounding 1 + x lost."""
    cdef double rounded = 1 + x
    return log(rounded) + (x - (rounded - 1)) * reciprocal


cdef inline void digamma_gain(double x, double y, double* out) noexcept nogil:
    """Set out to digamma(x + y) - digamma(x) and trigamma(x) - trigamma(x + y), for x over 20."""
    cdef double a = 1 / x, b = 1 / (x + y), gap = y * a * b
    out[0] = log_one_plus(y * a, x * b) + gap / 2 + digamma_series(a * a) - digamma_series(b * b)
    out[1] = gap + gap * (a + b) / 2 + a * trigamma_series(a * a) - b * trigamma_series(b * b)


cdef inline double digamma_series(double z) noexcept nogil:
    return z * (1.0 / 12 - z * (1.0 / 120 - z * (1.0 / 252 - z * (1.0 / 240))))


cdef inline double trigamma_series(double z) noexcept nogil:
    return z * (1.0 / 6 - z * (1.0 / 30 - z * (1.0 / 42 - z * (1.0 / 30))))
