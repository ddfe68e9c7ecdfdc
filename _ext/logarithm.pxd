"""A logarithm that a compiler can vectorize, which it cannot do with libm's."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy


cdef inline double bounded_log1p(double x) noexcept nogil:
    """log(1 + x) to a few units in the last place, for finite x above -1."""
    cdef double y = 1 + x, mantissa, exponent
    cdef uint64_t bits, low = 0x3FE6A09E667F3BCDULL  # The bits of sqrt(1/2).
    # Split y into 2^exponent times a mantissa between sqrt(1/2) and sqrt(2).
    memcpy(&bits, &y, 8)
    bits += 0x3FF0000000000000ULL - low
    cdef uint64_t top = (bits >> 52) | 0x4330000000000000ULL  # 2^52 plus the biased exponent.
    bits = (bits & 0x000FFFFFFFFFFFFFULL) + low
    memcpy(&mantissa, &bits, 8)
    memcpy(&exponent, &top, 8)
    exponent -= 4503599627370496.0 + 1023
    # log(1 + f) = 2 atanh(s). Near 0, x itself has the digits that 1 + x lost.
    cdef double f = x if exponent == 0 else mantissa - 1
    cdef double s = f / (2 + f), s2 = s * s, s4 = s2 * s2, s8 = s4 * s4
    cdef double first = 2.0 / 3 + s2 * (2.0 / 5) + s4 * (2.0 / 7 + s2 * (2.0 / 9))
    cdef double second = 2.0 / 11 + s2 * (2.0 / 13) + s4 * (2.0 / 15 + s2 * (2.0 / 17))
    cdef double series = first + s8 * (second + s8 * (2.0 / 19 + s2 * (2.0 / 21)))
    return exponent * 0.6931471805599453 + s * (2 + s2 * series)
