from rstyle._ext.draws cimport Random
from rstyle._ext.misreports cimport Misreports


cdef class Network:
    cdef Random random
    cdef Misreports reports
    cdef double mu, nu, a, b, a_q, b_q, q, closeness
    cdef double[::1] theta, rate, listed_sums, unlisted_sums
    cdef unsigned char[::1] present
    cdef int[:, ::1] edges
    cdef int[::1] neighbours
    cdef Py_ssize_t[::1] starts
    cdef Py_ssize_t n_nodes, n_pairs, n_edges

    cdef void draw_theta(self, const double* sizes) noexcept nogil
    cdef double edge_change(self, Py_ssize_t j, double old, double new) noexcept nogil
    cdef int draw_graph(self, double weight) except -1 nogil
    cdef double discord(self, Py_ssize_t j, Py_ssize_t k) noexcept nogil
    cdef void draw_listed(self, double prior_odds, double weight) noexcept nogil
    cdef void draw_unlisted(self, double most_odds, double weight) noexcept nogil
    cdef void list_neighbours(self) noexcept nogil
