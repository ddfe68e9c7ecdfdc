"""Linear models under Zellner's g-prior, from A = X'X and c = X'y, for searches over their columns.

With U'U = A_rr for the members r, V = U'^-1 A_r. and t = U'^-1 c_r, every column j has

    d_j = A_jj - |V_j|^2      u_j = c_j - V_j't      Q(r + j) = Q(r) + u_j^2 / d_j

So scoring the addition or removal of a column is O(1), a swap is O(k), and making a move is O(kp).
Given r, the effects have mean s A_rr^-1 c_r and covariance s sigma^2 A_rr^-1.
"""

cimport cython
from libc.math cimport sqrt

from rstyle._ext.linalg cimport copy
from rstyle._ext.simd cimport dispatched

import numpy as np


@cython.final
cdef class Gram:
    """A and c. `rows` is A, or a function that returns its row j. Each thread needs its own."""

    def __init__(self, const double[::1] diagonal, const double[::1] cross, rows):
        self.size, self.diagonal, self.cross = diagonal.shape[0], diagonal, cross
        if callable(rows):
            self.compute_row = rows
        else:
            self.matrix = rows

    cdef const double* row(self, int j) except NULL nogil:
        """Row j of A, valid until the next call."""
        if self.compute_row is None:
            return &self.matrix[j, 0]
        with gil:
            self.latest = self.compute_row(j)
        return &self.latest[0]


@cython.final
cdef class Model:
    """A set of at most `capacity` columns, at first empty."""

    def __init__(self, Gram gram, int capacity):
        cdef int p = gram.size, width = max(capacity, 1)
        self.gram, self.capacity, self.size = gram, capacity, 0
        self.members, self.positions = np.empty(width, np.intc), np.full(p, -1, np.intc)
        self.V, self.W, self.t = np.empty((width, p)), np.zeros((width, width)), np.empty(width)
        self.d, self.u = np.empty((width + 1, p)), np.empty((width + 1, p))
        self.beta, self.inverse = np.zeros((width + 1, width)), np.zeros((width + 1, width))
        self.Q = np.zeros(width + 1)
        copy(p, &gram.diagonal[0], &self.d[0, 0])
        copy(p, &gram.cross[0], &self.u[0, 0])

    cdef int add(self, int j, int first=0) except -1 nogil:
        """Append column j, whose pivot must be positive, to a model that has room.

        Only the columns from `first` on are kept up to date, which suits a depth-first walk. Until
        j is truncated away, the others cannot be scored or added, and no member can be removed.
        """
        cdef int i, k = self.size, p = self.gram.size
        cdef double scale = 1 / sqrt(self.d[k, j])
        if first < p:
            copy(p - first, self.gram.row(j) + first, &self.V[k, first])
            orthogonalize(&self.V[0, 0], k, p, j, first, scale)
        for i in range(k):
            self.W[k, i] = -scale * self.regression(i, j)
        self.W[k, k], self.t[k] = scale, scale * self.u[k, j]
        self.members[k], self.positions[j], self.size = j, k, k + 1
        self.extend(k, first)
        return 0

    cdef void extend(self, int k, int first) noexcept nogil:
        """Describe the first k + 1 members, from the first k and row k of V, W and t."""
        cdef int i
        cdef double t = self.t[k]
        self.Q[k + 1] = self.Q[k] + t * t
        self.beta[k, k] = self.inverse[k, k] = 0
        for i in range(k + 1):
            self.beta[k + 1, i] = self.beta[k, i] + t * self.W[k, i]
            self.inverse[k + 1, i] = self.inverse[k, i] + self.W[k, i] * self.W[k, i]
        deflate(&self.V[k, 0], t, first, self.gram.size, &self.d[k, 0], &self.u[k, 0])

    cdef void truncate(self, int size) noexcept nogil:
        """Keep only the first members."""
        while self.size > size:
            self.size -= 1
            self.positions[self.members[self.size]] = -1

    cdef void remove(self, int position) noexcept nogil:
        """Drop a member, by Givens rotations that carry it to the end. The rest keep their order."""
        cdef int i, j, leaving = self.members[position]
        cdef double radius, cosine, sine
        for i in range(position, self.size - 1):
            j = self.members[i + 1]
            radius = sqrt(self.V[i, j] * self.V[i, j] + self.V[i + 1, j] * self.V[i + 1, j])
            cosine, sine = self.V[i, j] / radius, self.V[i + 1, j] / radius
            rotate(self.gram.size, cosine, sine, &self.V[i, 0], &self.V[i + 1, 0])
            rotate(1, cosine, sine, &self.t[i], &self.t[i + 1])
            self.W[i, i + 1] = 0
            rotate(i + 2, cosine, sine, &self.W[i, 0], &self.W[i + 1, 0])
            self.members[i], self.positions[j] = j, i
            for j in range(i, self.size):
                self.W[j, i], self.W[j, i + 1] = self.W[j, i + 1], self.W[j, i]
            self.extend(i, 0)
        self.positions[leaving] = -1
        self.size -= 1

    cdef int move_to(self, const int* columns, int count) except -1 nogil:
        """Become the model of these columns, which must not be singular, in any order."""
        cdef int i, position
        for position in range(self.size - 1, -1, -1):
            for i in range(count):
                if columns[i] == self.members[position]:
                    break
            else:
                self.remove(position)
        for i in range(count):
            if self.positions[columns[i]] < 0:
                self.add(columns[i])
        return 0

    cdef double regression(self, int position, int j) noexcept nogil:
        """A member's coefficient in the regression of column j on the members: (A_rr^-1 A_rj)_i."""
        cdef int i
        cdef double total = 0
        for i in range(position, self.size):
            total += self.W[i, position] * self.V[i, j]
        return total

    cdef double covariance(self, int first, int second) noexcept nogil:
        """The entry of A_rr^-1 for the members at two positions."""
        cdef int i
        cdef double total = 0
        for i in range(max(first, second), self.size):
            total += self.W[i, first] * self.W[i, second]
        return total

    cdef double swapped(self, int position, int j, double* pivot) noexcept nogil:
        """Q if column j replaced a member. It means nothing if the `pivot` written is near 0."""
        cdef int k = self.size
        cdef double slope = self.regression(position, j), ratio = slope / self.inverse[k, position]
        cdef double u = self.u[k, j] + ratio * self.beta[k, position]
        pivot[0] = self.d[k, j] + ratio * slope
        return self.Q[k] - self.loss(position) + u * u / pivot[0]

    cdef void draw(self, double shrinkage, double sigma, const double* z, double* out) noexcept nogil:
        """Write a draw of the effects, by member, given sigma and as many standard normals z."""
        cdef int i, position
        cdef double noise, spread = sigma * sqrt(shrinkage)
        for position in range(self.size):
            noise = 0
            for i in range(position, self.size):
                noise += self.W[i, position] * z[i]
            out[position] = shrinkage * self.beta[self.size, position] + spread * noise

    def visit(self, const int[::1] columns):
        """Move to these columns. Return the members, Q, A_rr^-1 c_r, A_rr^-1, d and u."""
        if columns.shape[0] > self.capacity:
            raise ValueError("The model has no room for so many columns.")
        self.move_to(&columns[0], columns.shape[0])
        k = self.size
        inverse = np.reshape([self.covariance(a, b) for a in range(k) for b in range(k)], (k, k))
        members, beta = np.array(self.members[:k]), np.array(self.beta[k, :k])
        return members, self.Q[k], beta, inverse, np.array(self.d[k]), np.array(self.u[k])


cdef dispatched orthogonalize(
    double* V, Py_ssize_t k, Py_ssize_t p, Py_ssize_t j, Py_ssize_t first, double scale
) noexcept nogil:
    """Turn row k of V from A_j. into the factor's new row."""
    cdef Py_ssize_t i, column
    cdef double* row = V + k * p
    cdef double weight
    for i in range(k):
        weight = V[i * p + j]
        for column in range(first, p):
            row[column] -= weight * V[i * p + column]
    for column in range(first, p):
        row[column] *= scale


cdef dispatched deflate(
    const double* row, double t, Py_ssize_t first, Py_ssize_t p, double* d, double* u
) noexcept nogil:
    """Write the next rows of d and u, which lie p further on."""
    cdef Py_ssize_t j
    for j in range(first, p):
        d[p + j] = d[j] - row[j] * row[j]
    for j in range(first, p):
        u[p + j] = u[j] - t * row[j]


cdef dispatched rotate(Py_ssize_t n, double cosine, double sine, double* x, double* y) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        x[i], y[i] = cosine * x[i] + sine * y[i], cosine * y[i] - sine * x[i]
