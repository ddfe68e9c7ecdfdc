"""Releases the GIL only for work that outlasts the handing over.

With several threads, taking it back costs tens of microseconds, more than many small kernels do.
Between the two calls the code must not touch Python objects, or raise.
"""

cdef extern from "Python.h":
    ctypedef struct PyThreadState
    PyThreadState* PyEval_SaveThread()
    void PyEval_RestoreThread(PyThreadState* state)


cdef inline PyThreadState* release_for(Py_ssize_t operations) noexcept:
    return PyEval_SaveThread() if operations > 50_000 else NULL


cdef inline void take_back(PyThreadState* state) noexcept:
    if state != NULL:
        PyEval_RestoreThread(state)
