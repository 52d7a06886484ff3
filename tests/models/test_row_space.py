import numpy as np
import pandas as pd
import pytest
from helpers import engine, mixed, seeds, wide_sample
from hypothesis import given
from hypothesis import strategies as st
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

from subspacer.data.folds import Fold
from subspacer.design import Spec, parse_spec
from subspacer.engine.fold_worker import FoldWorker
from subspacer.models import MODELS, fitting
from subspacer.sample import fit_weighted


@given(seeds, st.sampled_from([2, 3]), st.booleans(), st.sampled_from(["auto", 0.01, 0.5, 1]))
def test_wide_lda(seed, classes, weighted, shrinkage):
    sample = wide_sample(seed, classes, weighted)
    ours = fitting.fit(MODELS["lda"], Spec.of("lda", shrinkage=shrinkage), sample).estimator
    plain = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=shrinkage)
    fit_weighted(plain, sample.X, sample.y, sample.weights)
    assert not hasattr(ours, "covariance_")
    np.testing.assert_allclose(ours.coef_, plain.coef_, atol=1e-6)
    np.testing.assert_allclose(ours.intercept_, plain.intercept_, atol=1e-6)


@given(seeds, st.sampled_from([2, 3]), st.booleans())
def test_wide_logistic_regression(seed, classes, weighted):
    sample, fresh = wide_sample(seed, classes, weighted), wide_sample(seed + 1, classes, False).X
    ours = fitting.fit(MODELS["linear"], Spec.of("linear", alpha=30), sample).estimator
    plain = LogisticRegression(alpha=30, tol=1e-9).fit(sample.X, sample.y, sample.weights)
    np.testing.assert_allclose(ours.predict_proba(fresh), plain.predict_proba(fresh), atol=2e-3)


def wide_validator(task):
    X, y = mixed(task, rows=48)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(48, 400))).add_prefix("noise")
    X = pd.concat([X, noise], axis=1)
    X.iloc[7] = X.iloc[3]
    return engine(X, y, task)[0]


EUCLIDEAN = [name for name in MODELS if MODELS[name].euclidean]


@pytest.mark.parametrize("task", ["multiclass", "regression"])
@pytest.mark.parametrize(
    "model", [*EUCLIDEAN, "svc(kernel=poly)", "linear(loss=squared, scale=robust)"]
)
def test_turned_rows_give_what_the_columns_give(task, model):
    validator, spec = wide_validator(task), parse_spec(model)
    ranked = np.random.default_rng(1).permutation(validator.problem.width)[:333]
    for fold in validator.folds:
        assert validator.problem.uses_row_space(spec, len(fold.train), len(ranked))
        plain = validator.worker.fit(Fold.whole(fold.train), np.sort(ranked), spec)[0].estimator
        rows = validator.worker.encode(fold, np.sort(ranked), validator.problem.view(spec)).test
        expected = (
            plain.predict(rows)[:, None] if task == "regression" else plain.predict_proba(rows)
        )
        # libsvm stops within a thousandth of its optimum.
        np.testing.assert_allclose(
            validator.worker.fit(fold, ranked, spec)[1], expected, atol=2e-3 * expected.std()
        )


def test_shared_work_does_not_depend_on_what_came_before():
    validator = wide_validator("binary")
    fold, everything = validator.folds[0], np.arange(validator.problem.width)
    ranked = np.random.default_rng(1).permutation(everything)

    def results(worker, k, strength):
        return (
            worker.fit(fold, ranked[:k], Spec("kernel_ridge"))[1],
            worker.rank(fold, Spec.of("lasso", alpha=strength), everything).order,
            worker.rank(fold, Spec.of("l1_svc", C=0.01 / strength), everything).order,
        )

    for case in [(300, 0.01), (129, 0.1), (384, 0.002), (301, 0.02)]:
        np.testing.assert_equal(
            results(validator.worker, *case), results(FoldWorker(validator.problem), *case)
        )
