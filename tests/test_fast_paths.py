"""Each piece of our own arithmetic against the library that it stands in for."""

import numpy as np
import pandas as pd
import pytest
from helpers import engine, mixed
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from sklearn import feature_selection as fs
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LassoCV, LogisticRegression
from sklearn.metrics import f1_score, log_loss
from sklearn.model_selection import KFold
from sklearn.svm import LinearSVC

from subspacer.data.encoding import fit_encoding
from subspacer.data.folds import Fold
from subspacer.design import Spec, View, k_values, parse_spec
from subspacer.engine.fold_worker import FoldWorker
from subspacer.models import MODELS, fitting
from subspacer.sample import Sample, fit_weighted
from subspacer.selectors import SELECTORS, sparse
from subspacer.targets import target_for
from subspacer.targets.outputs import OutOfFold

seeds = st.integers(0, 10_000)


def sample_of(seed, classes, tied=False, rows=60):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes if classes else random.normal(size=rows)
    X = random.normal(size=(rows, 8)) + y[:, None] * random.random(8)
    return Sample(X.round() if tied else X, y, None, classes, seed, None, None)


@given(seeds, st.sampled_from([0, 2, 3]), st.booleans())
def test_mutual_info(seed, classes, tied):
    sample = sample_of(seed, classes, tied)
    plain = fs.mutual_info_classif if classes else fs.mutual_info_regression
    expected = plain(sample.X, sample.y, random_state=seed)
    np.testing.assert_allclose(
        SELECTORS["mutual_info"].function(sample).values, expected, atol=1e-9
    )


@given(seeds, st.sampled_from([0, 2, 3]))
def test_anova_and_its_rules(seed, classes):
    sample, plain = sample_of(seed, classes), fs.f_classif if classes else fs.f_regression
    for rule, select in {"fpr": fs.SelectFpr, "fdr": fs.SelectFdr, "fwe": fs.SelectFwe}.items():
        ours, theirs = (
            SELECTORS["anova"].function(sample, rule),
            select(plain).fit(sample.X, sample.y),
        )
        np.testing.assert_allclose(ours.values, theirs.scores_, rtol=1e-7, atol=1e-9)
        assert (ours.kept == theirs.get_support()).all()


@given(seeds)
def test_chi2_shifts_negative_columns(seed):
    sample = sample_of(seed, 3)
    expected = fs.chi2(sample.X - np.minimum(sample.X.min(axis=0), 0), sample.y)[0]
    np.testing.assert_allclose(SELECTORS["chi2"].function(sample).values, expected)


@given(seeds, st.booleans())
@pytest.mark.parametrize(
    ("scoring", "classes"),
    [
        *(
            (name, 2)
            for name in (
                "accuracy",
                "roc_auc",
                "neg_log_loss",
                "f1",
                "average_precision",
                "balanced_accuracy",
            )
        ),
        *((name, 3) for name in ("accuracy", "roc_auc_ovr", "neg_log_loss")),
        *(
            (name, 0)
            for name in (
                "r2",
                "neg_root_mean_squared_error",
                "neg_mean_absolute_error",
                "neg_mean_squared_error",
            )
        ),
    ],
)
def test_metrics(scoring, classes, seed, weighted):
    random, y = np.random.default_rng(seed), sample_of(seed, classes).y
    output = random.integers(1, 6, (len(y), classes or 1)).astype(float)
    output /= output.sum(axis=1, keepdims=True) if classes else 1
    weights = random.random(len(y)) if weighted and scoring != "roc_auc_ovr" else None
    task = target_for("y", range(classes), seed % 2).scored_by(scoring)
    assert task.score(y, output, weights) == pytest.approx(
        task.call_scorer(*task.replayed(y, output, None), weights)
    )


@given(seeds)
def test_imputer(seed):
    values = sample_of(seed, 2).X
    values[np.random.default_rng(seed).random(values.shape) < np.linspace(0, 1, 8)] = np.nan
    plain = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True).fit(
        values
    )
    encoding, _ = fit_encoding(values, np.array(["numeric"] * 8), "none", may_meet_gaps=True)
    fresh = np.vstack([values, np.full(8, np.nan)])
    np.testing.assert_allclose(encoding.transformer.transform(fresh), plain.transform(fresh))


@pytest.mark.parametrize("scale", ["none", "standard", "robust", "native"])
def test_slicing_an_encoded_fold_equals_encoding_the_slice(scale):
    validator, _, _ = engine(*mixed(), "binary")
    columns, fold = np.array([0, 1, 3]), validator.folds[0]
    sliced, direct = (
        validator.worker.encode(fold, columns, View(scale)),
        validator.worker._encode(fold, columns, View(scale)),
    )
    np.testing.assert_allclose(sliced.test, direct.test, atol=1e-12)
    assert (sliced.sources == direct.sources).all()


def out_of_fold_of(seed, classes, scoring):
    random, y = np.random.default_rng(seed), np.arange(2000) % classes
    odds = np.exp(
        random.uniform(0.2, 2) * (random.normal(size=(2000, classes)) + np.eye(classes)[y])
    )
    outputs = (odds / odds.sum(axis=1, keepdims=True))[None]
    return OutOfFold(
        target_for("y", range(classes)).scored_by(scoring), outputs, y, None, y * 0, seed
    )


@pytest.mark.parametrize(("seed", "classes"), [(0, 2), (1, 2), (2, 4)])
def test_slope_minimises_log_loss(seed, classes):
    held = out_of_fold_of(seed, classes, "neg_log_loss")
    best = minimize_scalar(
        lambda slope: log_loss(held.y, held.target.rescale(held.outputs[0], slope)),
        bounds=(0.05, 50),
    )
    assert held.target.fit_slopes(held)[0] == pytest.approx(best.x, rel=0.02)


def test_threshold_is_the_best_one():
    held = out_of_fold_of(0, 2, "f1").at(slice(80))
    chance = held.outputs[0, :, 1]
    best = max(f1_score(held.y, chance >= cut) for cut in np.sort(chance)[1:])
    assert f1_score(held.y, chance >= held.target.fit_threshold(held)) == pytest.approx(best)


plain_values = st.one_of(
    st.integers(-5, 99), st.floats(1e-6, 9), st.booleans(), st.sampled_from(["sqrt", "1.5*mean"])
)
specs = st.recursive(
    st.builds(
        lambda options: Spec.of("rfe", **options),
        st.dictionaries(st.sampled_from("abc"), plain_values),
    ),
    lambda inner: st.one_of(
        st.builds(
            lambda parts: Spec.of("chain", of=parts), st.lists(inner, min_size=2, max_size=3)
        ),
        st.builds(lambda part: Spec.of("bagging", estimator=part), inner),
    ),
    max_leaves=4,
)


@given(specs)
def test_notation_round_trips(spec):
    assert str(parse_spec(str(spec))) == str(spec)


def test_spacings():
    spaced = {
        name: k_values(2, 9, name, 3)
        for name in ("fixed", "contiguous", "odd", "stride", "geometric")
    }
    assert spaced == {
        "fixed": [9],
        "contiguous": [*range(2, 10)],
        "odd": [3, 5, 7, 9],
        "stride": [2, 5, 8],
        "geometric": [2, 4, 8, 9],
    }


def wide_sample(seed, classes, weighted, rows=40, columns=150):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes if classes else random.normal(size=rows)
    X = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    X[:, :4] += y[:, None]
    weights = random.integers(1, 4, rows).astype(float) if weighted else None
    splits = lambda count, shuffle=True: list(KFold(count).split(X))  # noqa: E731
    return Sample(X, y, weights, classes, seed, splits, None)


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
    plain = LogisticRegression(C=1 / 30, tol=1e-9).fit(sample.X, sample.y, sample.weights)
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
