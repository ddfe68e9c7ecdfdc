"""Elementary functions that a compiler can vectorize, which it cannot do with libm's."""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint64_t
from libc.string cimport memcpy


cdef inline double clip(double x, double low, double high) noexcept nogil:
    x = low if x < low else x
    return high if x > high else x


cdef inline double bounded_exp(double x) noexcept nogil:
    """exp(x) to about one unit in the last place, for |x| <= 700."""
    cdef double magic = 6755399441055744.0  # 1.5 * 2^52: adding it rounds to a whole number.
    cdef double shifted = x * 1.4426950408889634 + magic, k = shifted - magic, power
    # log 2 in two parts, the first short enough that its product with k is exact.
    cdef double r = x - k * 0.6931471803691238 - k * 1.9082149292705877e-10, r2 = r * r, r4 = r2 * r2
    cdef uint64_t bits
    memcpy(&bits, &shifted, 8)
    bits = (bits + 1023) << 52
    memcpy(&power, &bits, 8)
    # Taylor's series to degree 13, grouped so that its parts can be worked on together.
    cdef double low = 1.0 / 2 + r * (1.0 / 6) + r2 * (1.0 / 24 + r * (1.0 / 120))
    cdef double middle = 1.0 / 720 + r * (1.0 / 5040) + r2 * (1.0 / 40320 + r * (1.0 / 362880))
    cdef double high = 1.0 / 3628800 + r * (1.0 / 39916800)
    high += r2 * (1.0 / 479001600 + r * (1.0 / 6227020800.0))
    return power * (1 + (r + r2 * (low + r4 * (middle + r4 * high))))


cdef inline double plain_log(double x) noexcept nogil:
    """log(x) to about two units in the last place, unless x is subnormal. NaN for 0 and below."""
    cdef uint64_t bits, power
    cdef double m, k
    memcpy(&bits, &x, 8)
    # x = 2^k m, with m within a factor of the root of 2 from 1. The sum carries into the exponent.
    power = (bits + 0x00095F619980C433ULL) >> 52
    bits -= (power - 1023) << 52
    power |= 0x4330000000000000ULL  # The bits of 2^52 plus the biased exponent.
    memcpy(&m, &bits, 8)
    memcpy(&k, &power, 8)
    k -= 4503599627370496.0 + 1023
    # log m is twice the inverse tanh of s, whose series is taken to degree 19.
    cdef double s = (m - 1) / (m + 1), z = s * s, z2 = z * z, z4 = z2 * z2
    cdef double low = 1.0 / 3 + z * (1.0 / 5) + z2 * (1.0 / 7 + z * (1.0 / 9))
    cdef double high = 1.0 / 11 + z * (1.0 / 13) + z2 * (1.0 / 15 + z * (1.0 / 17)) + z4 * (1.0 / 19)
    cdef double value = k * 0.6931471805599453 + 2 * (s + s * z * (low + z4 * high))
    value = x if x == INFINITY else value
    return value if x > 0 else NAN
