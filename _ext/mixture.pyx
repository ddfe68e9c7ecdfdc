"""The E-step of spike-and-slab priors, and the updates of their inclusion probabilities."""

from libc.math cimport INFINITY, exp, fabs, log, log1p

from rstyle._ext.elementary cimport clip
from rstyle._ext.linalg cimport copy, fill

import numpy as np

# The clip is part of the model (Yi and colleagues, 2019).
cdef double LOWEST = 0.01, HIGHEST = 0.99


cdef class Mixture:
    """Coefficient members[m] is in the slab with prior probability theta[m] and posterior pip[m].

    Its two scales are `spike` and `slab` times unit[m].
    """

    def __init__(
        self, const Py_ssize_t[::1] members, const double[::1] unit,
        double spike, double slab, Pooling pooling,
    ):
        self.members, self.unit, self.pooling = members, unit, pooling
        self.spike, self.slab = spike, slab
        self.pip, self.theta = np.empty(members.shape[0]), np.empty(members.shape[0])
        self.previous = np.empty(members.shape[0])
        self.reset()

    def step(self, const double[::1] u, const double[::1] df, double[::1] scale):
        """Run `update`. `df` is None for double-exponential components."""
        cdef double change
        with nogil:
            change = self.update(&u[0], <const double*> NULL if df is None else &df[0], &scale[0])
        return change

    def state(self):
        """Return pip and theta, which later steps overwrite."""
        return self.pip.base, self.theta.base

    cdef void reset(self) noexcept nogil:
        fill(&self.theta[0], self.theta.shape[0], 0.5)
        fill(&self.pip[0], self.pip.shape[0], 0.5)
        self.pooling.reset()

    cdef double update(self, const double* u, const double* df, double* scale) noexcept nogil:
        """Update pip, the members' scales and then theta. Returns theta's largest change.

        `df` is NULL for double-exponential components.
        """
        cdef Py_ssize_t m, j
        cdef double size, odds, theta, change = 0, at_zero = log(self.spike / self.slab)
        for m in range(self.members.shape[0]):
            j, theta = self.members[m], self.theta[m]
            size = fabs(u[j]) / self.unit[m]
            if df == NULL:
                odds = at_zero + size / self.spike - size / self.slab
            else:
                odds = at_zero + decay(size / self.spike, df[j]) - decay(size / self.slab, df[j])
            self.pip[m] = theta / (theta + (1 - theta) * exp(-odds)) if theta > 0 else 0
            scale[j] = self.unit[m] / ((1 - self.pip[m]) / self.spike + self.pip[m] / self.slab)
        copy(self.theta.shape[0], &self.theta[0], &self.previous[0])
        self.pooling.update(self.pip, self.theta)
        for m in range(self.theta.shape[0]):
            change = max(change, fabs(self.theta[m] - self.previous[m]))
        return change


cdef inline double decay(double z, double df) noexcept nogil:
    """How far Student's log density at z lies below its peak."""
    z = min(z, 1e150)
    return z * z / 2 if df == INFINITY else (df + 1) / 2 * log1p(z * z / df)


cdef class Pooling:
    """A rule by which coefficients share evidence about being in the slab."""

    cdef void reset(self) noexcept nogil:
        pass

    cdef void update(self, const double[::1] pip, double[::1] theta) noexcept nogil:
        pass


cdef class Groups(Pooling):
    """theta[m] = omega[m] t_g, with t_g ~ Beta(1, b[g]), for m from bounds[g] to bounds[g + 1].

    omega[m] is weights[m] times the product (strong) or mean of its parents' pip. Those are
    parents[parent_bounds[m] : parent_bounds[m + 1]], where -1 is a parent outside the mixture.
    A parent fitted as several copies is a chain, with next_copy[m] after m and -1 at the end.
    """

    cdef const Py_ssize_t[::1] bounds, parent_bounds, parents, next_copy
    cdef const double[::1] b, weights
    cdef double[::1] omega
    cdef bint strong

    def __init__(self, const Py_ssize_t[::1] bounds, const double[::1] b, const double[::1] weights):
        self.bounds, self.b, self.weights = bounds, b, weights
        self.omega = np.empty(weights.shape[0])
        self.parents = None

    def set_hierarchy(
        self, bint strong, const Py_ssize_t[::1] parent_bounds, const Py_ssize_t[::1] parents,
        const Py_ssize_t[::1] next_copy,
    ):
        self.strong, self.parent_bounds = strong, parent_bounds
        self.parents, self.next_copy = parents, next_copy

    cdef void reset(self) noexcept nogil:
        copy(self.weights.shape[0], &self.weights[0], &self.omega[0])

    cdef void update(self, const double[::1] pip, double[::1] theta) noexcept nogil:
        cdef Py_ssize_t g, m, first, size
        cdef double shared
        for g in range(self.b.shape[0]):
            first, size = self.bounds[g], self.bounds[g + 1] - self.bounds[g]
            shared = group_probability(&pip[first], &self.omega[first], size, self.b[g])
            for m in range(first, first + size):
                theta[m] = self.omega[m] * shared
        if self.parents is not None:
            for m in range(theta.shape[0]):
                self.omega[m] = self.weights[m] * self.support(&pip[0], m)

    cdef double support(self, const double* pip, Py_ssize_t m) noexcept nogil:
        cdef Py_ssize_t k, parent, count = self.parent_bounds[m + 1] - self.parent_bounds[m]
        cdef double included, product = 1, total = 0
        for k in range(self.parent_bounds[m], self.parent_bounds[m + 1]):
            parent = self.parents[k]
            included = parent < 0
            while parent >= 0:
                included += (1 - included) * pip[parent]
                parent = self.next_copy[parent]
            product *= included
            total += included
        return product if self.strong or count == 0 else total / count


cdef double group_probability(
    const double* pip, const double* omega, Py_ssize_t size, double b
) noexcept nogil:
    """Solve sum(pip) = t (sum((1 - pip) omega / (1 - omega t)) + (b - 1) / (1 - t)), clipped."""
    cdef Py_ssize_t m
    cdef double included = 0, t = HIGHEST, level, slope, ratio, step
    cdef bint weighted = False
    for m in range(size):
        included += pip[m]
        weighted |= omega[m] != 1
    if not weighted:
        return clip(included / (size + b - 1), LOWEST, HIGHEST)
    # The right side is convex and rising, so Newton's steps from above never overshoot.
    while t > LOWEST:
        level, slope = (b - 1) / (1 - t), (b - 1) / ((1 - t) * (1 - t))
        for m in range(size):
            ratio = 1 / (1 - omega[m] * t)
            level += (1 - pip[m]) * omega[m] * ratio
            slope += (1 - pip[m]) * omega[m] * ratio * ratio
        step = (t * level - included) / slope
        if not step > 1e-14:
            return t
        t -= step
    return LOWEST


cdef class Network(Pooling):
    """Each theta leans on its neighbours', which are a sparse matrix with rows that sum to 1."""

    cdef const Py_ssize_t[::1] bounds, neighbours
    cdef const double[::1] shares

    def __init__(
        self, const Py_ssize_t[::1] bounds, const Py_ssize_t[::1] neighbours, const double[::1] shares
    ):
        self.bounds, self.neighbours, self.shares = bounds, neighbours, shares

    cdef void update(self, const double[::1] pip, double[::1] theta) noexcept nogil:
        cdef Py_ssize_t m, k, size = theta.shape[0]
        cdef double around, total = 0
        for m in range(size):
            total += theta[m]
        for m in range(size):
            total -= theta[m]
            around = 0
            for k in range(self.bounds[m], self.bounds[m + 1]):
                around += self.shares[k] * theta[self.neighbours[k]]
            if self.bounds[m] == self.bounds[m + 1]:  # A lone node takes all others equally.
                around = total / (size - 1) if size > 1 else theta[m]
            theta[m] = (pip[m] + 2 * around) / 3
            total += theta[m]
        for m in range(size):
            theta[m] = clip(theta[m], LOWEST, HIGHEST)
