"""A reversible-jump sampler of a region's models, whose moves are fully informed and never rejected.

The state is L slots, each empty or holding a SNP. Given the k SNPs r in the others, a slot is drawn

    empty with weight (L - k) BF(r) P(r)        as SNP j with weight BF(r + j) P(r + j)

which adds, deletes or swaps. L - k cancels the number of ways to place a model in the slots.
"""

cimport cython
from libc.math cimport exp, log
from libc.stdint cimport uint64_t

from rstyle._ext.finemap cimport Space, exponentiate
from rstyle._ext.interrupt cimport Interrupt
from rstyle._ext.simd cimport add_up, dispatched

import numpy as np

cdef enum:
    BLOCK = 32  # SNPs to a cumulative sum. A sum for each SNP would cost as much as its weight.
    ENTRIES = 64


@cython.final
cdef class Conditionals:
    """The distributions of a slot given the others, for the sets r that were met most recently.

    A chain keeps coming back to the same r. An entry counts its uses, and adds them to `pip` only
    when it leaves. Its key is a 64-bit hash of r.
    """

    cdef Space space
    cdef uint64_t[ENTRIES] keys
    cdef Py_ssize_t[ENTRIES] last_used, uses
    cdef double[:, ::1] weights
    cdef double[:, ::1] bounds  # The weight of the empty slot, and then with each block of SNPs added.
    cdef double[::1] pip
    cdef int count, n_blocks
    cdef Py_ssize_t clock

    def __init__(self, Space space):
        self.space, self.n_blocks = space, (space.n_snps + BLOCK - 1) // BLOCK
        self.weights = np.empty((ENTRIES, space.n_snps))
        self.bounds = np.empty((ENTRIES, self.n_blocks + 1))
        self.pip = np.zeros(space.n_snps)

    cdef int find(self, uint64_t key) noexcept nogil:
        cdef int entry
        self.clock += 1
        for entry in range(self.count):
            if self.keys[entry] == key:
                self.last_used[entry] = self.clock
                return entry
        return -1

    cdef int insert(self, uint64_t key, const int* others, int k) except -1 nogil:
        cdef int entry = self.vacate(), p = self.space.n_snps
        cdef double* weights = &self.weights[entry, 0]
        cdef double* bounds = &self.bounds[entry, 0]
        self.keys[entry], self.last_used[entry] = key, self.clock
        self.space.model.move_to(others, k)
        cdef double empty = log(self.space.most - k) + self.space.log_bf() + self.space.log_prior(k)
        cdef double top = max(self.space.score_additions(0, weights), empty)
        exponentiate(p, weights, top, weights)
        bounds[0] = exp(empty - top)
        accumulate(p, weights, bounds)
        return entry

    cdef int vacate(self) noexcept nogil:
        cdef int entry, oldest = 0
        if self.count < ENTRIES:
            self.count += 1
            return self.count - 1
        for entry in range(ENTRIES):
            if self.last_used[entry] < self.last_used[oldest]:
                oldest = entry
        self.settle(oldest)
        return oldest

    cdef void settle(self, int entry) noexcept nogil:
        cdef double share = self.uses[entry] / self.bounds[entry, self.n_blocks]
        if share > 0:
            add_multiple(self.space.n_snps, share, &self.weights[entry, 0], &self.pip[0])
        self.uses[entry] = 0

    cdef int draw(self, int entry, double uniform) noexcept nogil:
        """Return a SNP, or -1 for an empty slot."""
        cdef const double* bounds = &self.bounds[entry, 0]
        cdef double target = uniform * bounds[self.n_blocks]
        cdef int j, chosen = -1, block = 0
        if target < bounds[0]:
            return -1
        while block < self.n_blocks - 1 and bounds[block + 1] <= target:
            block += 1
        target -= bounds[block]
        for j in range(block * BLOCK, min((block + 1) * BLOCK, self.space.n_snps)):
            if self.weights[entry, j] > 0:  # Rounding must not land on an excluded SNP.
                chosen = j
                target -= self.weights[entry, j]
                if target < 0:
                    break
        return chosen


cdef dispatched accumulate(Py_ssize_t n, const double* weights, double* bounds) noexcept nogil:
    cdef Py_ssize_t block, whole = n // BLOCK
    for block in range(whole):
        bounds[block + 1] = bounds[block] + add_up(weights + block * BLOCK, BLOCK)
    if n % BLOCK:
        bounds[whole + 1] = bounds[whole] + add_up(weights + whole * BLOCK, n % BLOCK)


cdef dispatched add_multiple(Py_ssize_t n, double factor, const double* x, double* y) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        y[j] += factor * x[j]


cdef inline uint64_t code(int snp) noexcept nogil:
    """Bits that look random, by SplitMix64's mixer, and 0 for an empty slot. A set's hash is their sum."""
    cdef uint64_t z = <uint64_t> (snp + 1) * 0x9E3779B97F4A7C15ULL
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline int gather(const int[::1] slots, int* out) noexcept nogil:
    """Write the SNPs in the slots, ascending, and return their number."""
    cdef int slot, place, count = 0
    for slot in range(slots.shape[0]):
        if slots[slot] >= 0:
            place = count
            while place > 0 and out[place - 1] > slots[slot]:
                out[place] = out[place - 1]
                place -= 1
            out[place] = slots[slot]
            count += 1
    return count


def sample_models(Space space, int start, const double[:, ::1] uniforms, Py_ssize_t burnin):
    """Run a chain from the SNP `start`, or -1, with a sweep over the slots for each row of `uniforms`.

    Returns the Rao-Blackwellised pip, not yet capped at 1, and the model after each sweep past `burnin`.
    """
    cdef Py_ssize_t sweep, draws = uniforms.shape[0] - burnin
    cdef Conditionals known = Conditionals(space)
    cdef Interrupt interrupt = Interrupt()
    cdef int[::1] slots = np.full(space.most, -1, np.intc), others = np.empty(space.most, np.intc)
    cdef int[:, ::1] models = np.full((draws, space.most), -1, np.intc)
    cdef int slot, entry = -1
    cdef uint64_t key = code(start)
    slots[0] = start
    with nogil:
        for sweep in range(uniforms.shape[0]):
            interrupt.poll()
            for slot in range(space.most):
                key -= code(slots[slot])
                slots[slot] = -1
                if entry < 0 or known.keys[entry] != key:
                    entry = known.find(key)
                if entry < 0:
                    entry = known.insert(key, &others[0], gather(slots, &others[0]))
                known.uses[entry] += sweep >= burnin
                slots[slot] = known.draw(entry, uniforms[sweep, slot])
                key += code(slots[slot])
            if sweep >= burnin:
                gather(slots, &models[sweep - burnin, 0])
        for entry in range(known.count):
            known.settle(entry)
    return np.asarray(known.pip) / draws, np.asarray(models)
