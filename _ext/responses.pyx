"""Fits one generalized linear model to many responses, reusing its memory."""

from libc.math cimport NAN

from rstyle._ext.em cimport COLLINEAR, INVALID, Em, Status
from rstyle._ext.glm cimport Glm
from rstyle._ext.linalg cimport copy
from rstyle._ext.posterior cimport Posterior

import numpy as np


def fit_responses(Em em, Glm glm, const double[::1, :] Y):
    """Run an Em on each column of Y in turn, as the response of its likelihood `glm`.

    Returns the statuses; three matrices, for beta, variance and pip, with a row for each response;
    and three vectors, for the Pearson statistic, the residual degrees of freedom and theta.
    """
    cdef Py_ssize_t i, m, count = Y.shape[1], size = em.prior.size
    statuses = np.empty(count, dtype=np.intp)
    matrices, vectors = np.full((3, count, size), NAN), np.full((3, count), NAN)
    cdef Py_ssize_t[::1] status_of = statuses
    cdef double[:, :, ::1] by_coefficient = matrices
    cdef double[:, ::1] by_response = vectors
    cdef Posterior posterior = Posterior(em)
    cdef Status status
    with nogil:
        for i in range(count):
            glm.set_response(&Y[0, i])
            status = em.fit()
            if status != INVALID and status != COLLINEAR and not posterior.compute():
                status = INVALID
            status_of[i] = status
            if status == INVALID or status == COLLINEAR:
                continue
            copy(size, &em.beta[0], &by_coefficient[0, i, 0])
            copy(size, &posterior.variance[0], &by_coefficient[1, i, 0])
            if em.prior.mixture is not None:
                for m in range(em.prior.mixture.members.shape[0]):
                    by_coefficient[2, i, em.prior.mixture.members[m]] = em.prior.mixture.pip[m]
            by_response[0, i], by_response[2, i] = glm.pearson, glm.theta
            by_response[1, i] = posterior.residual_df()
        glm.set_response(&glm.response[0])
    return statuses, matrices, vectors
