"""The likelihood's curvature H = Z'SZ in the coefficients, formed only where and when needed."""

from rstyle._ext.linalg cimport axpy, column, copy, dot, fill, part
from rstyle._ext.simd cimport LANES, dispatched, lanes, load, prefetch, spread, total
from rstyle._ext.tiles cimport add_square

import numpy as np

cdef enum:
    # Below this many columns BLAS spends as long packing Z as multiplying it.
    TILED_COLUMNS = 160
    BAND_CELLS = 36_000
    TILE_ROWS = 4
    TILE_COLUMNS = 3


cdef class Buffer:
    """Memory for a matrix whose size changes from pass to pass."""

    def __init__(self):
        self.memory = None

    cdef int shape(self, Py_ssize_t rows, Py_ssize_t columns, Matrix* out) except -1 nogil:
        """Point `out` at a matrix of this shape. Growing loses the contents."""
        if self.memory is None or self.memory.shape[0] < rows * columns:
            with gil:
                self.memory = None
                self.memory = np.empty(max(rows * columns, 1))
        out[0] = Matrix(&self.memory[0], rows, columns, max(rows, 1))
        return 0

    cdef void release(self) noexcept nogil:
        if self.memory is not None:
            with gil:
                self.memory = None


cdef class Curvature:
    """H over the `covered` columns, which ascend, as of the likelihood's last freeze.

    It lies in the strict upper triangle of `gram`, and in `diagonal`, which has an entry for every
    column. That leaves the lower triangle, and `spare_rows` under it, to whoever factors H.
    """

    def __init__(
        self, Columns columns, Likelihood likelihood, Interrupt interrupt, Py_ssize_t spare_rows
    ):
        self.columns, self.likelihood, self.interrupt = columns, likelihood, interrupt
        self.spare_rows = spare_rows
        self.covered = np.empty(columns.size, dtype=np.intp)
        self.place = np.full(columns.size, -1, dtype=np.intp)
        self.diagonal = np.zeros(columns.size)
        self.gram_memory, self.band_memory = Buffer(), Buffer()

    cdef bint refresh(self, double tolerance, bint definite) noexcept nogil:
        """Start again if H has drifted past a relative tolerance, and say whether it had.

        `definite` asks for a semi-definite stand-in where the likelihood is not concave.
        """
        definite |= self.likelihood.is_concave
        cdef bint usable = self.is_frozen and definite == self.is_definite
        if usable and self.likelihood.drift() <= tolerance:
            return False
        self.forget()
        self.likelihood.freeze(definite)
        self.is_frozen, self.is_definite = True, definite
        return True

    cdef void forget(self) noexcept nogil:
        cdef Py_ssize_t m
        for m in range(self.n_covered):
            self.place[self.covered[m]] = -1
        self.n_covered = 0

    cdef int cover(self, const Py_ssize_t* wanted, Py_ssize_t count) except -1 nogil:
        """Make sure that H is formed over the wanted columns, which ascend."""
        cdef Py_ssize_t m = 0, first = 0, rows, n = self.likelihood.n_root_rows
        while m < count and self.place[wanted[m]] >= 0:
            m += 1
        if count == 0:
            return self.allocate(wanted, 0)
        if m == count:
            return 0
        self.allocate(wanted, count)

        # Z is made a band at a time, in cache. The stride avoids cache-set conflicts.
        cdef Py_ssize_t height = min(512, max(BAND_CELLS // count, min(n // 8, 256)), n + 7) // 8 * 8
        height = max(height, 8)
        cdef Matrix band, upcoming
        cdef double sign
        self.band_memory.shape(height + 8, count, &band)
        while first < n:
            sign = 1 if first < self.likelihood.n_positive else -1
            rows = min(height, (self.likelihood.n_positive if sign > 0 else n) - first)
            for m in range(count):
                self.likelihood.root(self.columns, wanted[m], first, rows, column(band, m))
                fill(column(band, m) + rows, LANES - 1, 0)
            if count <= TILED_COLUMNS:
                upcoming = part(self.columns.X, first + rows, 0, rows, min(count, self.columns.X.columns))
                add_gram(sign, part(band, 0, 0, rows, count), self.gram, upcoming)
            else:
                add_square(sign, part(band, 0, 0, rows, count), self.gram)
            first += rows
            self.interrupt.poll()
        for m in range(count):
            self.diagonal[wanted[m]] = column(self.gram, m)[m]
        return 0

    cdef int allocate(self, const Py_ssize_t* wanted, Py_ssize_t count) except -1 nogil:
        cdef Py_ssize_t m
        self.forget()
        self.gram_memory.shape(count + self.spare_rows, count, &self.gram)
        self.gram.rows = self.n_covered = count
        for m in range(count):
            self.covered[m], self.place[wanted[m]] = wanted[m], m
            fill(column(self.gram, m), m + 1, 0)
        return 0

    cdef adopt(self, const double[:, ::1] gram):
        """Take H over all columns as given, for a likelihood whose curvature never changes."""
        cdef const Py_ssize_t[::1] everything = np.arange(self.columns.size)
        cdef Py_ssize_t j
        self.likelihood.evaluate(&self.likelihood.offset[0])
        self.refresh(0, False)
        self.allocate(&everything[0], self.columns.size)
        for j in range(self.columns.size):
            copy(j, &gram[j, 0], column(self.gram, j))
            self.diagonal[j] = gram[j, j]

    cdef void copy_lower(self, const Py_ssize_t* wanted, Matrix out) noexcept nogil:
        """Write H over some covered columns to the lower triangle of `out`, which may be `gram`."""
        cdef Py_ssize_t a, b
        cdef const double* source
        for a in range(out.rows):
            source = column(self.gram, self.place[wanted[a]])
            for b in range(a):
                column(out, b)[a] = source[self.place[wanted[b]]]
            column(out, a)[a] = self.diagonal[wanted[a]]

    cdef void multiply(self, const double* x, double* out) noexcept nogil:
        """out = H x, when every column is covered."""
        cdef Py_ssize_t j
        for j in range(self.n_covered):
            out[j] = self.diagonal[j] * x[j] + dot(j, column(self.gram, j), x)
            axpy(j, x[j], column(self.gram, j), out)

    cdef void root(self, Py_ssize_t j, double* out) noexcept nogil:
        """Write all of column j of Z."""
        cdef Py_ssize_t n = self.likelihood.n_root_rows, m = self.likelihood.n_positive
        self.likelihood.root(self.columns, j, 0, n, out)
        self.diagonal[j] = dot(m, out, out) - dot(n - m, out + m, out + m)


def gram_matrix(Columns columns, Likelihood likelihood):
    """Return H over all columns at eta = offset, for a likelihood with no parameters of its own."""
    cdef Curvature curvature = Curvature(columns, likelihood, Interrupt(), 0)
    cdef const Py_ssize_t[::1] everything = np.arange(columns.size)
    result = np.empty((columns.size, columns.size))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t a, b
    with nogil:
        likelihood.evaluate(&likelihood.offset[0])
        curvature.refresh(0, False)
        curvature.cover(&everything[0], columns.size)
        for a in range(columns.size):
            for b in range(a + 1):
                out[a, b] = out[b, a] = column(curvature.gram, a)[b]
    return result


cdef dispatched add_gram(double sign, Matrix Z, Matrix gram, Matrix upcoming) noexcept nogil:
    """Add sign Z'Z to the upper triangle. Each column of Z is padded with zeros to whole lanes.

    Each of the first tiles also fetches a column of `upcoming`, so that waiting for memory
    overlaps the arithmetic.
    """
    cdef Py_ssize_t top = 0, side, tile = 0
    while top < Z.columns:
        side = top
        while side < Z.columns:
            add_tile(sign, Z, top, side, gram, column(upcoming, min(tile, upcoming.columns - 1)))
            tile += 1
            side += TILE_COLUMNS
        top += TILE_ROWS


cdef inline void add_tile(
    double sign, Matrix Z, Py_ssize_t top, Py_ssize_t side, Matrix gram, const double* upcoming
) noexcept nogil:
    """A tile's sums and operands just fill the 16 vector registers."""
    cdef lanes sums[TILE_ROWS][TILE_COLUMNS]
    cdef lanes right[TILE_COLUMNS]
    cdef lanes left
    cdef const double* lefts[TILE_ROWS]
    cdef const double* rights[TILE_COLUMNS]
    cdef Py_ssize_t a, b, i = 0, last = Z.columns - 1
    for a in range(TILE_ROWS):
        lefts[a] = column(Z, min(top + a, last))
        for b in range(TILE_COLUMNS):
            rights[b], sums[a][b] = column(Z, min(side + b, last)), spread(0)
    while i < Z.rows:
        prefetch(upcoming + i)
        for b in range(TILE_COLUMNS):
            right[b] = load(rights[b] + i)
        for a in range(TILE_ROWS):
            left = load(lefts[a] + i)
            for b in range(TILE_COLUMNS):
                sums[a][b] += left * right[b]
        i += LANES
    for b in range(TILE_COLUMNS):
        for a in range(TILE_ROWS):
            if top + a <= side + b <= last:
                column(gram, side + b)[top + a] += sign * total(sums[a][b])
