cdef class Interrupt:
    cdef double next_check
    cdef object stop

    cdef int poll(self) except -1 nogil
