"""Matrix products on the kernels' BLAS and without the GIL.

numpy brings a BLAS of its own, whose idle threads would spin beside the kernels' threads.
"""

from rstyle._ext.linalg cimport Matrix, fill, gemm, gemv, pivoted_cholesky, syrk, view
from rstyle._ext.tiles cimport add_cross, add_product

import numpy as np


def product(left, right):
    """Return left @ right, column-major."""
    result = np.zeros((left.shape[0], right.shape[1]), order="F")
    if not result.size or not left.shape[1]:
        return result
    cdef char turn_a = b"N" if left.flags.f_contiguous else b"T"
    cdef char turn_b = b"N" if right.flags.f_contiguous else b"T"
    cdef const double[::1, :] a = np.asfortranarray(left if turn_a == b"N" else left.T)
    cdef const double[::1, :] b = np.asfortranarray(right if turn_b == b"N" else right.T)
    cdef double[::1, :] out = result
    cdef Matrix A = view(a, a.shape[0], a.shape[1]), B = view(b, b.shape[0], b.shape[1])
    with nogil:
        if turn_b == b"N" and turn_a == b"N":
            add_product(A, B, view(out, out.shape[0], out.shape[1]))
        elif out.shape[1] == 1:
            gemv(turn_a, 1, A, B.data, 0, &out[0, 0])
        elif turn_b == b"N":
            add_cross(1, A, B, view(out, out.shape[0], out.shape[1]))
        else:
            gemm(turn_a, turn_b, 1, A, B, 0, view(out, out.shape[0], out.shape[1]))
    return result


def add_row_products(const double[::1, :] Z, double[::1, :] total):
    """Add Z Z' to the lower triangle of total."""
    with nogil:
        syrk(b"L", b"N", 1, view(Z, Z.shape[0], Z.shape[1]), view(total, Z.shape[0], Z.shape[0]))


def pivoted_root(double[::1, :] gram):
    """Return L of full column rank with L L' = gram, and the rows in which L is triangular.

    Reads and overwrites the lower triangle of a semi-definite matrix.
    """
    cdef int j, rank, n = gram.shape[0]
    cdef int[::1] pivots = np.empty(n, dtype=np.intc)
    cdef double[::1] work = np.empty(2 * n)
    with nogil:
        rank = pivoted_cholesky(view(gram, n, n), &pivots[0], &work[0])
        for j in range(rank):
            fill(&gram[0, j], j, 0)
    order = np.asarray(pivots, dtype=np.intp) - 1
    return np.asarray(gram).T[:rank].take(order.argsort(), axis=1).T, order[:rank]
