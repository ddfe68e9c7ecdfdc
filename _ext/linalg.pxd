"""scipy's BLAS and LAPACK, taking values instead of pointers. Matrices are column-major.

Triangular factors are lower, and Gram matrices upper, so that one array can hold both.
"""

from scipy.linalg cimport cython_blas as blas
from scipy.linalg cimport cython_lapack as lapack


cdef struct Matrix:
    double* data
    int rows
    int columns
    int stride


cdef inline Matrix view(const double[::1, :] array, int rows, int columns) noexcept nogil:
    """The top left corner of an array."""
    return Matrix(<double*> &array[0, 0], rows, columns, max(array.shape[0], 1))


cdef inline double* column(Matrix A, Py_ssize_t j) noexcept nogil:
    return A.data + j * A.stride


cdef inline Matrix part(Matrix A, int row, int first, int rows, int columns) noexcept nogil:
    return Matrix(column(A, first) + row, rows, columns, A.stride)


cdef inline void fill(double* x, Py_ssize_t n, double value) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        x[i] = value


cdef inline void copy(int n, const double* source, double* target) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        target[i] = source[i]


cdef inline void scale(int n, double factor, double* x) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        x[i] *= factor


cdef inline double dot(int n, const double* x, const double* y) noexcept nogil:
    cdef int one = 1
    return blas.ddot(&n, <double*> x, &one, <double*> y, &one)


cdef inline void axpy(int n, double a, const double* x, double* y) noexcept nogil:
    cdef int one = 1
    blas.daxpy(&n, &a, <double*> x, &one, y, &one)


cdef inline void gemv(
    char transpose, double a, Matrix A, const double* x, double b, double* y
) noexcept nogil:
    """y = a op(A) x + b y."""
    cdef int one = 1
    blas.dgemv(&transpose, &A.rows, &A.columns, &a, A.data, &A.stride, <double*> x, &one, &b, y, &one)


cdef inline void gemm(
    char transpose_a, char transpose_b, double a, Matrix A, Matrix B, double b, Matrix C
) noexcept nogil:
    """C = a op(A) op(B) + b C."""
    cdef int inner = A.columns if transpose_a == b"N" else A.rows
    blas.dgemm(
        &transpose_a, &transpose_b, &C.rows, &C.columns, &inner,
        &a, A.data, &A.stride, B.data, &B.stride, &b, C.data, &C.stride,
    )


cdef inline void syrk(char triangle, char transpose, double a, Matrix A, Matrix C) noexcept nogil:
    """C += a A A', or a A'A if transposed."""
    cdef int inner = A.columns if transpose == b"N" else A.rows
    cdef double one = 1
    blas.dsyrk(&triangle, &transpose, &C.rows, &inner, &a, A.data, &A.stride, &one, C.data, &C.stride)


cdef inline bint cholesky(Matrix A) noexcept nogil:
    """Factor the lower triangle in place. False if it is not positive definite."""
    cdef int info = 0
    lapack.dpotrf(b"L", &A.rows, A.data, &A.stride, &info)
    return info == 0


cdef inline int pivoted_cholesky(Matrix A, int* pivots, double* work) noexcept nogil:
    """Factor the lower triangle in place until what is left is rounding, and return the rank."""
    cdef int rank = 0, info = 0
    cdef double tolerance = -1
    lapack.dpstrf(b"L", &A.rows, A.data, &A.stride, pivots, &rank, &tolerance, work, &info)
    return rank


cdef inline void solve_lower(char transpose, Matrix L, double* x) noexcept nogil:
    """x = op(L)^-1 x."""
    cdef int one = 1
    blas.dtrsv(b"L", &transpose, b"N", &L.rows, L.data, &L.stride, x, &one)


cdef inline void solve_factored(Matrix L, double* x) noexcept nogil:
    """x = (L L')^-1 x."""
    solve_lower(b"N", L, x)
    solve_lower(b"T", L, x)


cdef inline void solve_lower_matrix(Matrix L, Matrix B) noexcept nogil:
    """B = L^-1 B."""
    cdef double one = 1
    blas.dtrsm(b"L", b"L", b"N", b"N", &B.rows, &B.columns, &one, L.data, &L.stride, B.data, &B.stride)


cdef inline void solve_transposed_on_right(Matrix L, Matrix B) noexcept nogil:
    """B = B L'^-1."""
    cdef double one = 1
    blas.dtrsm(b"R", b"L", b"T", b"N", &B.rows, &B.columns, &one, L.data, &L.stride, B.data, &B.stride)


cdef inline void invert_lower(Matrix L) noexcept nogil:
    """Invert in place, and clear the upper triangle."""
    cdef int info = 0, j
    lapack.dtrtri(b"L", b"N", &L.rows, L.data, &L.stride, &info)
    for j in range(L.columns):
        fill(column(L, j), j, 0)
