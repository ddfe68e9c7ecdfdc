"""Matrix products on the kernels' BLAS and without the GIL.

numpy brings a BLAS of its own, whose idle threads would spin beside the kernels' threads.
"""

from rstyle._ext.linalg cimport Matrix, fill, gemm, gemv, part, pivoted_cholesky, view
from rstyle._ext.tiles cimport add_cross, add_product, add_square

import numpy as np

cdef int TRIANGLE_BAND = 96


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


def gram(Z, bint lower=False):
    """Return Z'Z, column-major. A Z that is `lower` triangular takes a third of the work."""
    result = np.zeros((Z.shape[1], Z.shape[1]), order="F")
    cdef const double[::1, :] source = np.asfortranarray(Z)
    cdef double[::1, :] out = result
    cdef Matrix A = view(source, source.shape[0], source.shape[1]), C = view(out, A.columns, A.columns)
    cdef int a, b, rows, first = 0, step = TRIANGLE_BAND if lower else A.rows
    with nogil:
        while first < A.rows and A.columns:
            rows = min(step, A.rows - first)
            b = first + rows if lower else A.columns
            add_square(1, part(A, first, 0, rows, b), part(C, 0, 0, b, b))
            first += rows
        for a in range(C.rows):
            for b in range(a):
                out[a, b] = out[b, a]
    return result


def pivoted_root(double[::1, :] matrix):
    """Return L of full column rank with L L' = matrix, and the rows in which L is triangular.

    Reads and overwrites the lower triangle of a semi-definite matrix.
    """
    cdef int j, rank, n = matrix.shape[0]
    cdef int[::1] pivots = np.empty(n, dtype=np.intc)
    cdef double[::1] work = np.empty(2 * n)
    with nogil:
        rank = pivoted_cholesky(view(matrix, n, n), &pivots[0], &work[0])
        for j in range(rank):
            fill(&matrix[0, j], j, 0)
    order = np.asarray(pivots, dtype=np.intp) - 1
    return np.asarray(matrix).T[:rank].take(order.argsort(), axis=1).T, order[:rank]
