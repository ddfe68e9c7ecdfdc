"""Portable access to vector instructions.

A function that returns `dispatched` is compiled twice on x86-64 Linux, and the loader picks the
AVX2 copy where the processor has it. `lanes` holds LANES doubles, and has their arithmetic.
`widely_dispatched` adds an AVX-512 copy, which alone should use `wide_lanes`.
"""

cdef extern from *:
    """
    #ifndef RS_DISPATCHED
    #if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12
    #define RS_DISPATCHED __attribute__((target_clones("arch=x86-64-v3", "default"), flatten)) void
    #elif defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 6
    #define RS_DISPATCHED __attribute__((target_clones("fma", "default"), flatten)) void
    #else
    #define RS_DISPATCHED void
    #endif
    #if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12
    #define RS_WIDELY \\
        __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"), flatten)) void
    #define rs_has_wide_lanes() (__builtin_cpu_supports("x86-64-v4") != 0)
    #else
    #define RS_WIDELY RS_DISPATCHED
    #define rs_has_wide_lanes() 0
    #endif
    #ifdef __GNUC__
    typedef double rs_lanes __attribute__((vector_size(32), aligned(8), may_alias));
    typedef double rs_wide_lanes __attribute__((vector_size(64), aligned(8), may_alias));
    #define RS_LANES 4
    #define rs_prefetch(p) __builtin_prefetch(p, 0, 1)
    #define rs_spread(x) ((rs_lanes){x, x, x, x})
    #define rs_total(v) (((v)[0] + (v)[2]) + ((v)[1] + (v)[3]))
    #else
    typedef double rs_lanes, rs_wide_lanes;
    #define RS_LANES 1
    #define rs_prefetch(p)
    #define rs_spread(x) (x)
    #define rs_total(v) (v)
    #endif
    #define rs_load(p) (*(const rs_lanes*)(p))
    #endif
    """
    ctypedef void dispatched "RS_DISPATCHED"
    ctypedef void widely_dispatched "RS_WIDELY"
    ctypedef double lanes "rs_lanes"
    ctypedef long double wide_lanes "rs_wide_lanes"  # Any type other than that of `lanes` will do.
    bint has_wide_lanes "rs_has_wide_lanes"() noexcept nogil
    enum: LANES "RS_LANES"
    lanes spread "rs_spread"(double value) noexcept nogil
    lanes load "rs_load"(const double* values) noexcept nogil
    double total "rs_total"(lanes values) noexcept nogil
    void prefetch "rs_prefetch"(const double* address) noexcept nogil


cdef inline double add_up(const double* x, Py_ssize_t n) noexcept nogil:
    cdef lanes sums = spread(0)
    cdef Py_ssize_t i = 0
    cdef double rest = 0
    while i + LANES <= n:
        sums += load(x + i)
        i += LANES
    for i in range(i, n):
        rest += x[i]
    return total(sums) + rest
