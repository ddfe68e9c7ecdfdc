"""The updated factor of a g-prior model, against linear algebra from scratch."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rstyle._ext.gprior import Gram, Model

COLUMNS = st.lists(st.integers(0, 11), unique=True, max_size=8)


@given(st.lists(COLUMNS, min_size=1, max_size=12), st.booleans())
def test_any_sequence_of_moves_gives_least_squares(moves, on_demand):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 12)).cumsum(axis=1)
    A, c = X.T @ X, X.T @ rng.normal(size=40)
    model = Model(Gram(A.diagonal().copy(), c, A.__getitem__ if on_demand else A), 8)
    for columns in moves:
        r, Q, beta, inverse, d, u = model.visit(np.array(columns, np.intc))
        assert sorted(r) == sorted(columns)
        expected = np.linalg.inv(A[np.ix_(r, r)])
        assert_allclose(inverse, expected, atol=1e-12)
        assert_allclose(beta, expected @ c[r], atol=1e-11)
        assert_allclose(Q, c[r] @ expected @ c[r], atol=1e-10)
        assert_allclose(d, np.diag(A - A[:, r] @ expected @ A[r]), atol=1e-9)
        assert_allclose(u, c - A[:, r] @ beta, atol=1e-9)
