"""Fits one generalized linear model to many responses, reusing its memory."""

from libc.math cimport NAN

from rstyle._ext.em cimport COLLINEAR, INVALID, Em, Status
from rstyle._ext.glm cimport Glm
from rstyle._ext.readout cimport Readout

import numpy as np


def fit_responses(Readout readout, const double[::1, :] Y):
    """Run the readout's Em on each column of Y in turn, as the response of its likelihood.

    Returns the statuses; three matrices with a row for each response, for the coefficients, their
    errors at dispersion 1 and pip; and three vectors, for the residual degrees of freedom, the
    Pearson statistic and theta.
    """
    cdef Em em = readout.em
    cdef Glm glm = <Glm?> em.likelihood
    cdef Py_ssize_t i, m, j, count = Y.shape[1], size = readout.centre.shape[0]
    statuses = np.empty(count, dtype=np.intp)
    matrices, vectors = np.full((3, count, size), NAN), np.full((3, count), NAN)
    cdef Py_ssize_t[::1] status_of = statuses
    cdef double[:, :, ::1] by_column = matrices
    cdef double[:, ::1] by_response = vectors
    cdef double[::1] df = np.empty(size)
    cdef Status status
    with nogil:
        for i in range(count):
            glm.set_response(&Y[0, i])
            status_of[i] = status = em.fit()
            if status == INVALID or status == COLLINEAR:
                continue
            if not readout.errors(&by_column[1, i, 0], &df[0]):
                status_of[i] = INVALID
                continue
            readout.coefficients(&by_column[0, i, 0])
            for m in range(0 if em.prior.mixture is None else em.prior.mixture.members.shape[0]):
                j = em.prior.mixture.members[m]
                by_column[2, i, em.columns.source[j]] = em.prior.mixture.pip[m]
            by_response[0, i] = readout.posterior.residual_df()
            by_response[1, i], by_response[2, i] = glm.pearson, glm.theta
        glm.set_response(&glm.response[0])
    return statuses, matrices, vectors
