"""The directions in which meta-features E let a model's coefficients move almost freely.

With U'U = G for the members, and O an orthonormal basis of U E, the prior's extra covariance
H = E (E'G E)^+ E' is U^-1 O O' U'^-1.
"""

cimport cython
from libc.math cimport sqrt

from rstyle._ext.gprior cimport Model
from rstyle._ext.linalg cimport copy, scale

import numpy as np

# A meta-feature adds to the rank if this share of its length lies outside the earlier ones.
cdef double RANK_TOLERANCE = 1e-10


@cython.final
cdef class Span:
    """`features` has a row for each column of G, and `unit` turns its effect into G's scale."""

    def __init__(self, const double[:, ::1] features, const double[::1] unit, int capacity):
        self.features, self.unit = features, unit
        self.basis = np.empty((features.shape[1], capacity + 1))

    cdef void fit(self, Model model) noexcept nogil:
        """Write O for the model's members, as the first `rank` rows of `basis`."""
        cdef int a, i, j, k = model.size
        cdef double* x
        for a in range(self.features.shape[1]):
            for i in range(k):
                self.basis[a, i] = self.features[model.members[i], a]
        # The rank is that of E itself, so it is settled before the exposures' units come in.
        self.orthonormalize(self.features.shape[1], k, RANK_TOLERANCE)
        for a in range(self.rank):
            x = &self.basis[a, 0]
            for i in range(k):
                x[i] *= self.unit[model.members[i]]
            for i in range(k - 1, -1, -1):  # U x, by solving with W' = U^-1.
                x[i] /= model.W[i, i]
                for j in range(i):
                    x[j] -= model.W[i, j] * x[i]
        self.orthonormalize(self.rank, k, 0)

    cdef void orthonormalize(self, int count, int length, double tolerance) noexcept nogil:
        """Gram-Schmidt on the first rows, twice over for accuracy, dropping dependent ones."""
        cdef int a, b, i
        cdef double before, after, overlap
        cdef double* x
        self.rank = 0
        for a in range(count):
            if self.rank == length:
                break
            x = &self.basis[self.rank, 0]
            copy(length, &self.basis[a, 0], x)
            before = inner(length, x, x)
            for _ in range(2):
                for b in range(self.rank):
                    overlap = inner(length, &self.basis[b, 0], x)
                    for i in range(length):
                        x[i] -= overlap * self.basis[b, i]
            after = inner(length, x, x)
            if after > tolerance * tolerance * before:
                scale(length, 1 / sqrt(after), x)
                self.rank += 1
