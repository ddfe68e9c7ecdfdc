"""One coefficient's penalty, and what follows from it. A gradient is minus that of the loss."""

from libc.stdlib cimport qsort

from rstyle._ext.elementary cimport clip


cdef struct Terms:
    # positive max(b, 0) + negative max(-b, 0) + ridge b^2 / 2, for lower <= b <= upper.
    double positive
    double negative
    double ridge
    double lower
    double upper


cdef inline double slope(Terms terms, double beta) noexcept nogil:
    """The penalty's derivative; at zero, from the left."""
    return (terms.positive if beta > 0 else -terms.negative) + terms.ridge * beta


cdef inline double cost(Terms terms, double beta) noexcept nogil:
    return beta * (slope(terms, beta) - terms.ridge * beta / 2)


cdef inline bint has_kink(Terms terms) noexcept nogil:
    return terms.positive + terms.negative > 0


cdef inline bint is_free(Terms terms, double beta) noexcept nogil:
    """Whether the penalty is smooth around beta."""
    return terms.lower < beta < terms.upper and (beta != 0 or not has_kink(terms))


cdef inline double within_piece(Terms terms, double beta, double target) noexcept nogil:
    """The point nearest to target that a free beta reaches without passing a kink or a limit."""
    if has_kink(terms) and (target > 0) != (beta > 0):
        return 0
    return clip(target, terms.lower, terms.upper)


cdef inline double violation(Terms terms, double beta, double gradient) noexcept nogil:
    """The distance from the gradient to the penalty's subdifferential; negative inside it."""
    cdef double left = slope(terms, beta), right = terms.positive if beta == 0 else left
    return max(
        gradient - right if beta < terms.upper else -1e300,
        left - gradient if beta > terms.lower else -1e300,
    )


cdef inline double minimizer(Terms terms, double beta, double gradient, double bend) noexcept nogil:
    """The minimum along one coordinate, whose loss has the curvature `bend`."""
    cdef double pull = gradient + bend * beta
    pull -= clip(pull, -terms.negative, terms.positive)
    if pull == 0 or not bend + terms.ridge > 0:
        return 0
    return clip(pull / (bend + terms.ridge), terms.lower, terms.upper)


cdef inline double largest(double* values, Py_ssize_t count, Py_ssize_t rank) noexcept nogil:
    """The value of a given rank from the top, counting from 1. Reorders the values."""
    qsort(values, count, sizeof(double), descending)
    return values[rank - 1]


cdef inline int descending(const void* one, const void* other) noexcept nogil:
    cdef double a = (<const double*> one)[0], b = (<const double*> other)[0]
    return (a < b) - (a > b)
