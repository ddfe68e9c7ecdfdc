"""Random draws without the GIL, from the stream of a numpy Generator."""

cimport cython
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport INFINITY, M_PI, NAN, exp, fabs, sqrt
from libc.stdint cimport uint64_t

from rstyle._ext.elementary cimport bounded_exp


cdef extern from "numpy/random/distributions.h" nogil:
    ctypedef struct bitgen_t:
        void* state
        double (*next_double)(void* state) noexcept nogil

    uint64_t random_interval(bitgen_t* bits, uint64_t largest)
    double random_standard_normal(bitgen_t* bits)
    void random_standard_normal_fill(bitgen_t* bits, Py_ssize_t n, double* x)
    double random_standard_exponential(bitgen_t* bits)
    double random_standard_gamma(bitgen_t* bits, double shape)
    double random_beta(bitgen_t* bits, double a, double b)


# Devroye's point, at which the Jacobi density changes from one series to the other.
cdef double JOIN = 0.64
# The second term of either series is less than 1 - SURE times the first.
cdef double SURE = 0.994
# The mass of the envelope left of JOIN when the tilt is small: 4 dnorm(a) / a, with a = JOIN^-1/2.
cdef double LEVY_MASS = 4 * sqrt(JOIN / (2 * M_PI)) * exp(-0.5 / JOIN)
# Beyond this the mass right of JOIN is under 1e-200 of the whole.
cdef double FAR = 40


@cython.final
cdef class Random:
    """Advances a Generator, which no other thread may use meanwhile."""

    def __init__(self, generator):
        self.owner = generator.bit_generator
        self.bits = PyCapsule_GetPointer(self.owner.capsule, "BitGenerator")

    cdef double uniform(self) noexcept nogil:
        """On [0, 1)."""
        return next_uniform(<bitgen_t*> self.bits)

    cdef Py_ssize_t below(self, Py_ssize_t n) noexcept nogil:
        """One of 0, ..., n - 1."""
        return random_interval(<bitgen_t*> self.bits, n - 1)

    cdef double normal(self) noexcept nogil:
        return random_standard_normal(<bitgen_t*> self.bits)

    cdef void fill_normal(self, double* x, Py_ssize_t n) noexcept nogil:
        random_standard_normal_fill(<bitgen_t*> self.bits, n, x)

    cdef double exponential(self) noexcept nogil:
        return random_standard_exponential(<bitgen_t*> self.bits)

    cdef double gamma(self, double shape) noexcept nogil:
        """With scale 1."""
        return random_standard_gamma(<bitgen_t*> self.bits, shape)

    cdef double beta(self, double a, double b) noexcept nogil:
        return random_beta(<bitgen_t*> self.bits, a, b)

    cdef double polya_gamma(self, Py_ssize_t count, double tilt) noexcept nogil:
        """PG(count, tilt), exactly, as the sum of `count` draws. NaN if the tilt is not finite."""
        cdef double z = fabs(tilt) / 2, total = 0
        if not z < INFINITY:
            return NAN
        cdef Envelope envelope = envelope_at(z)
        for _ in range(count):
            total += jacobi(<bitgen_t*> self.bits, &envelope)
        return total / 4


def polya_gamma(generator, const Py_ssize_t[::1] counts, const double[::1] tilts, double[::1] out):
    """Fill `out` with draws of PG(count, tilt)."""
    cdef Random random = Random(generator)
    cdef Py_ssize_t i
    with nogil:
        for i in range(min(out.shape[0], counts.shape[0], tilts.shape[0])):
            out[i] = random.polya_gamma(counts[i], tilts[i])


cdef inline double next_uniform(bitgen_t* bits) noexcept nogil:
    return bits.next_double(bits.state)


# Polson, Scott and Windle (2013) draw 4 PG(1, 2z) by rejection from the first term of its density's
# series: an inverse Gaussian left of JOIN and an exponential right of it. The left piece is itself
# drawn by rejection. Here a rejection there starts the whole draw again, so the pieces are weighed
# by the masses of their proposals, which need no normal integrals.
cdef struct Envelope:
    double z
    double rate
    double left
    double right


cdef inline Envelope envelope_at(double z) noexcept nogil:
    cdef double rate = M_PI * M_PI / 8 + z * z / 2
    if z * JOIN < 1:
        return Envelope(z, rate, LEVY_MASS, M_PI / 2 / rate * bounded_exp(-rate * JOIN))
    return Envelope(z, rate, 2, M_PI / 2 / rate * bounded_exp(z - rate * JOIN) if z < FAR else 0)


cdef inline double jacobi(bitgen_t* bits, const Envelope* envelope) noexcept nogil:
    cdef double x, height, mass
    while True:
        # Given the piece that it picks, this is still uniform, and serves the last test too.
        height = next_uniform(bits) * (envelope.left + envelope.right)
        if height < envelope.right:
            mass = envelope.right
            x = JOIN + random_standard_exponential(bits) / envelope.rate
        else:
            height, mass = height - envelope.right, envelope.left
            if envelope.z * JOIN < 1:
                x = tilted_levy(bits, envelope.z)
            else:
                x = inverse_gaussian(bits, 1 / envelope.z)
            if x > JOIN:
                continue
        if height < SURE * mass or is_under_series(x, height / mass):
            return x


cdef inline double tilted_levy(bitgen_t* bits, double z) noexcept nogil:
    """Propose 1 / N^2 for a normal's tail, and thin by exp(-z^2 x / 2). Infinite if rejected."""
    cdef double excess = random_standard_exponential(bits), root = 1 + JOIN * excess
    cdef double x = JOIN / (root * root)
    return x if 2 * random_standard_exponential(bits) > JOIN * excess * excess + z * z * x else INFINITY


cdef inline double inverse_gaussian(bitgen_t* bits, double mean) noexcept nogil:
    """With shape 1, by Michael, Schucany and Haas's two roots, written without cancellation."""
    cdef double normal = random_standard_normal(bits), w = mean * normal * normal / 2
    cdef double ratio = 1 + w + sqrt(w * (w + 2))
    return mean / ratio if next_uniform(bits) * (1 + ratio) < ratio else mean * ratio


cdef bint is_under_series(double x, double height) noexcept nogil:
    """Compare with the density over its first term, whose partial sums fall on alternate sides."""
    cdef double decay = 2 / x if x <= JOIN else M_PI * M_PI * x / 2, bound = 1
    cdef int n = 1
    while True:
        bound -= (2 * n + 1) * exp(-n * (n + 1) * decay)
        if height <= bound:
            return True
        bound += (2 * n + 3) * exp(-(n + 1) * (n + 2) * decay)
        if height > bound:
            return False
        n += 2
