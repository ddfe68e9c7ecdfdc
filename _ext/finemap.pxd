cimport cython

from rstyle._ext.gprior cimport Evidence, Model


@cython.final
cdef class Space:
    cdef Model model
    cdef Evidence evidence
    cdef readonly int n_snps, most
    cdef double max_vif
    cdef const double[::1] original, log_weights, log_sizes

    cdef void fit_additions(self, int first, double* out) noexcept nogil
    cdef bint inflates_a_member(self, int j) noexcept nogil
    cdef double score_additions(self, int first, double* out) noexcept nogil
    cdef double log_prior(self, int size) noexcept nogil
    cdef double log_bf(self) noexcept nogil


cdef void exponentiate(Py_ssize_t n, const double* logs, double top, double* out) noexcept nogil
