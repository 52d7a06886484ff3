"""Our L1 paths against the libraries that they stand in for."""

import numpy as np
import pytest
from helpers import seeds, wide_sample
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Lasso, LassoCV
from sklearn.svm import LinearSVC

from subspacer.selectors import SELECTORS, sparse

shapes = st.sampled_from([(40, 150), (90, 12)])


def found_coefficients(monkeypatch, name, sample, **options):
    monkeypatch.setattr(sparse, "_scores", lambda sample, coef, residual: coef)
    return SELECTORS[name].function(sample, **options)


@given(seeds, shapes, st.booleans(), st.sampled_from([0.003, 0.04, 0.3, 9]))
def test_lasso_path_reaches_the_minimum_of_lasso(seed, shape, weighted, alpha):
    sample = wide_sample(seed, 0, weighted, *shape)
    plain = Lasso(alpha, tol=1e-9, max_iter=10**5).fit(sample.X, sample.y, sample.weights)
    with pytest.MonkeyPatch.context() as patch:
        (ours,) = found_coefficients(patch, "lasso", sample, alpha=alpha)

    def objective(coef):
        error = sample.y - sample.X @ coef
        error -= np.average(error, weights=sample.weights)
        return np.average(error**2, weights=sample.weights) / 2 + alpha * abs(coef).sum()

    assert objective(ours) == pytest.approx(objective(plain.coef_), abs=2e-4)


@pytest.mark.parametrize("shape", [(40, 150), (90, 12)])
@pytest.mark.parametrize("weighted", [False, True])
def test_lasso_by_folds_chooses_as_lasso_cv_does(monkeypatch, shape, weighted):
    sample = wide_sample(1, 0, weighted, *shape)
    plain = LassoCV(cv=sample.splits(5)).fit(sample.X, sample.y, sample.weights)
    (ours,) = found_coefficients(monkeypatch, "lasso", sample)
    np.testing.assert_allclose(ours, plain.coef_, atol=3e-3)


@given(seeds, shapes, st.sampled_from([2, 3]), st.booleans(), st.sampled_from([0.001, 0.03, 0.2]))
def test_l1_svc_equals_linear_svc(seed, shape, classes, weighted, C):
    sample = wide_sample(seed, classes, weighted, *shape)
    plain = LinearSVC(C=C, penalty="l1", dual=False, tol=1e-9, max_iter=10**5, random_state=0)
    plain.fit(sample.X, sample.y, sample.weights)
    with pytest.MonkeyPatch.context() as patch:
        ours = found_coefficients(patch, "l1_svc", sample, C=C)
    np.testing.assert_allclose(ours, plain.coef_, atol=0.03)
