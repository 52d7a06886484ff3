import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from subspacer import matrices


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 1000))
def test_a_sparse_array_gives_what_the_dense_one_does(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(12, 6)) * (random.random((12, 6)) < 0.3)
    X[:, 0], shares, others = 0.7, random.dirichlet(np.ones(12)) * 12, random.normal(size=(12, 2))
    assert matrices.moments(X)[1] == pytest.approx(X.var(axis=0))
    for function, rest in [
        (matrices.moments, [shares]),
        (matrices.covariances, [others, shares]),
        (matrices.extremes, []),
        (matrices.smallest_positive, []),
    ]:
        np.testing.assert_allclose(
            function(sparse.csr_array(X), *rest), function(X, *rest), atol=1e-12
        )
