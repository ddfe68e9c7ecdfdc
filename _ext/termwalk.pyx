"""A Markov chain over sets of terms, whose coefficients are integrated out.

A subclass gives the evidence, which is the log Bayes factor up to a constant.
"""

from libc.math cimport INFINITY, NAN, log

from rstyle._ext.draws cimport Random
from rstyle._ext.gprior cimport Gram, Model
from rstyle._ext.interrupt cimport Interrupt
from rstyle._ext.metaspan cimport Span
from rstyle._ext.termspace cimport Space

import numpy as np

cdef int NO_TERM = -1


cdef class Walk:
    """Keeps `space`, the factor `model` of a `Reduced`'s G, and `evidence` on the same terms."""

    def __init__(self, reduced, generator):
        G, capacity = reduced.gram, reduced.most_columns
        self.space = Space(reduced.candidates, capacity)
        self.model = Model(Gram(G.diagonal().copy(), reduced.cross, G), capacity)
        features = reduced.candidates.features
        self.span = None if features is None else Span(features, reduced.unit, capacity)
        self.random, self.interrupt = Random(generator), Interrupt()
        self.saved = np.empty(capacity + 1, np.intc)
        self.mains = np.arange(self.space.n_mains, dtype=np.intc) + self.space.n_forced

    cdef double score(self) noexcept nogil:
        """The evidence for the present members. It also fits any span to them."""
        return NAN

    cdef double score_with(self, int j) noexcept nogil:
        """The evidence after a change of single columns, without making it and without a span."""
        return NAN

    cdef double score_without(self, int j) noexcept nogil:
        return NAN

    cdef double score_swap(self, int leaving, int entering) noexcept nogil:
        return NAN

    cdef int add(self, int j, int first) except -1 nogil:
        secure_pivot(self.model, j)
        return self.model.add(j, first)

    cdef void remove(self, int j) noexcept nogil:
        self.model.remove(self.model.positions[j])

    cdef void truncate(self, int size) noexcept nogil:
        self.model.truncate(size)

    cdef int start(self) except -1 nogil:
        """Put the forced terms in."""
        cdef int term
        for term in range(self.space.n_forced):
            self.add_term(term)
            self.interrupt.poll()
        self.evidence = self.score()
        return 0

    cdef int refresh(self) except -1 nogil:
        """Factor the open members afresh, which clears the rounding that updates have gathered."""
        cdef int i, size = self.model.size, forced = self.space.bounds[self.space.n_forced]
        for i in range(forced, size):
            self.saved[i] = self.model.members[i]
        self.truncate(forced)
        for i in range(forced, size):
            self.add(self.saved[i], 0)
        self.evidence = self.score()
        return 0

    cdef int try_term(self, int term, int first) except -1 nogil:
        """Add a term's columns, keeping those from `first` on up to date. Adds none if singular."""
        cdef int j, size = self.model.size, end = self.space.bounds[term + 1]
        for j in range(self.space.bounds[term], end):
            if is_singular(self.model.pivot(j)):
                self.truncate(size)
                return False
            self.add(j, first if j + 1 == end else min(first, j + 1))
        return True

    cdef int add_term(self, int term) except -1 nogil:
        cdef int j
        for j in range(self.space.bounds[term], self.space.bounds[term + 1]):
            self.add(j, 0)
        return 0

    cdef void remove_term(self, int term) noexcept nogil:
        cdef int j
        for j in range(self.space.bounds[term + 1] - 1, self.space.bounds[term] - 1, -1):
            self.remove(j)

    cdef int sweep(self) except -1 nogil:
        """Update each open term by Gibbs sampling, and then propose swaps."""
        cdef int term
        cdef double u
        for term in range(self.space.n_forced, self.space.size):
            if self.space.included[term] or self.space.can_enter(term):
                # Odds beat a logistic variable with just the probability that Gibbs needs.
                u = self.random.uniform()
                if self.space.included[term]:
                    self.propose(term, NO_TERM, log(u / (1 - u)))
                else:
                    self.propose(NO_TERM, term, log(u / (1 - u)))
        self.swap_mains()
        return self.interrupt.poll()

    cdef int swap_mains(self) except -1 nogil:
        """Exchange main terms at random, which carries an effect between correlated exposures."""
        cdef int i, j, count = 0, total = self.space.n_mains
        for i in range(total):  # Those that are in go first.
            if self.space.included[self.mains[i]]:
                self.mains[count], self.mains[i] = self.mains[i], self.mains[count]
                count += 1
        for _ in range(count if count < total else 0):
            i, j = self.random.below(count), count + self.random.below(total - count)
            if self.propose(self.mains[i], self.mains[j], -self.random.exponential()):
                self.mains[i], self.mains[j] = self.mains[j], self.mains[i]
        return 0

    cdef int propose(self, int leaving, int entering, double handicap) except -1 nogil:
        """Move if the log posterior would rise by over `handicap`, and say whether it did."""
        cdef double needed = self.evidence + self.space.log_prior() + handicap
        flip_both(self.space, leaving, entering)
        needed -= self.space.log_prior()
        if needed < INFINITY and self.move_if(leaving, entering, needed):
            self.moves += 1
            return True
        flip_both(self.space, leaving, entering)
        return False

    cdef bint is_quick(self, int term) noexcept nogil:
        return term == NO_TERM or (self.span is None and self.space.width(term) == 1)

    cdef int move_if(self, int leaving, int entering, double needed) except -1 nogil:
        """Move if the evidence would exceed `needed`."""
        if not (self.is_quick(leaving) and self.is_quick(entering)):
            return self.move_slowly_if(leaving, entering, needed)
        cdef const Py_ssize_t* column = &self.space.bounds[0]
        cdef double evidence
        if leaving == NO_TERM:
            evidence = self.score_with(column[entering])
        elif entering == NO_TERM:
            evidence = self.score_without(column[leaving])
        else:
            evidence = self.score_swap(column[leaving], column[entering])
        if not evidence > needed:
            return False
        if leaving != NO_TERM:
            self.remove_term(leaving)
        if entering != NO_TERM:
            self.add_term(entering)
        self.evidence = self.score()
        return True

    cdef int move_slowly_if(self, int leaving, int entering, double needed) except -1 nogil:
        """Score a move by making it, and then keep or undo it."""
        cdef double evidence = -INFINITY
        self.interrupt.poll()
        if leaving != NO_TERM:
            self.remove_term(leaving)
        cdef int size = self.model.size
        if entering == NO_TERM or self.try_term(entering, self.model.gram.size):
            evidence = self.score()
            self.truncate(size)
        cdef int staying = entering if evidence > needed else leaving
        if staying != NO_TERM:
            self.add_term(staying)
        if evidence > needed:
            self.evidence = evidence
        return evidence > needed


cdef inline void flip_both(Space space, int one, int other) noexcept nogil:
    if one != NO_TERM:
        space.flip(one)
    if other != NO_TERM:
        space.flip(other)
