from rstyle._ext.draws cimport Random

# A pair's kind has a bit for each graph that reports it. Pair j < k has the number k (k - 1) / 2 + j.
cdef enum:
    N_GRAPHS = 2
    N_KINDS = 4


cdef class Misreports:
    cdef Random random
    cdef const Py_ssize_t[::1] numbers, lower, upper
    cdef const unsigned char[::1] kinds
    cdef double[::1] ratios
    cdef double unlisted_ratio, shift, s_scale
    cdef double totals[N_KINDS]
    cdef double s[2 * N_GRAPHS]
    cdef double s_mean[2 * N_GRAPHS]

    cdef int update(self, const unsigned char* present, Py_ssize_t n_unlisted) except -1 nogil
    cdef void set_ratios(self) noexcept nogil
    cdef void draw_s(self, int place, double linear, double square, double trials) noexcept nogil
