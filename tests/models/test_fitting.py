"""What every model gets, alone or inside another."""

import json
import pickle

import numpy as np
import pytest
from helpers import numeric, predict_without_subspacer, quick_search, sample_of
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from subspacer import SubspaceEnsembleClassifier, SubspaceEnsembleRegressor, SubspaceSelector
from subspacer.design import Spec
from subspacer.models import MODELS, fitting

pytestmark = pytest.mark.filterwarnings("ignore")


def curve(rows=400):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 5))
    return X, np.sin(2 * X[:, 3]) + X[:, 1] + random.normal(0, 0.2, rows)


def r_squared(model, change_X=lambda X: X, change_y=lambda y: y, **settings):
    X, y = curve()
    X, y = change_X(X), change_y(y)
    fitted = SubspaceEnsembleRegressor(model=model, **settings).fit(X[:300], y[:300])
    return fitted.score(X[300:], y[300:])


@pytest.mark.parametrize("model", ["extra_trees(trees=20)", "lightgbm", "pls", "lasso", "bagging"])
def test_units_change_nothing(model):
    plain = r_squared(model)
    for change in (lambda v: v * 1e-9, lambda v: v + 1e9, lambda v: v * 1e-20):
        assert r_squared(model, change_X=change) == pytest.approx(plain, abs=0.03)
        assert r_squared(model, change_y=change) == pytest.approx(plain, abs=0.03)


@pytest.mark.parametrize("selector", ["extra_trees", "boosting", "mutual_info", "rfe"])
def test_units_do_not_blind_a_selector(selector):
    X, y = curve()
    for change in (lambda v: v * 1e-16, lambda v: v + 1e11):
        chosen = SubspaceSelector(selector, k=2, task="regression").fit(change(X), change(y))
        assert chosen.get_feature_names_out().tolist() == ["x1", "x3"]


@pytest.mark.parametrize("model", ["linear", "svc", "lightgbm(rounds=20)"])
def test_the_unit_of_the_weights_changes_nothing(model):
    (X, y), weights = numeric(), 1.0 + np.arange(120) % 3
    outputs = [
        SubspaceEnsembleClassifier(model=model).fit(X, y, sample_weight=w).predict_proba(X)
        for w in (weights, weights / weights.sum())
    ]
    np.testing.assert_allclose(*outputs, atol=1e-3)


@pytest.mark.parametrize("inner", ["svc", "kernel_ridge", "linear(log_target=true)"])
def test_a_bagged_model_does_about_as_well_as_alone(inner):
    def dollars(y):
        return 1000 * np.exp(y)

    bagged = r_squared(f"bagging(estimator={inner}, copies=10)", change_y=dollars)
    assert bagged > r_squared(inner, change_y=dollars) - 0.12


def test_a_bagged_regression_on_classes_is_exported_in_stock_parts():
    X, y = numeric("multiclass")
    model = SubspaceEnsembleClassifier(model="bagging(estimator=kernel_ridge, copies=3)").fit(X, y)
    (labels,) = predict_without_subspacer([(pickle.dumps(model.estimator_), X, "predict")])
    assert (labels == y).mean() > 0.85


def test_a_model_inside_a_selector_gets_its_scaled_target():
    X, y = curve(150)
    chosen = SubspaceSelector("sequential(estimator=svc, depth=2)", k=2).fit(X, 1e4 * y)
    assert chosen.get_feature_names_out().tolist() == ["x1", "x3"]


@pytest.mark.parametrize("scoring", ["neg_root_mean_squared_error", "neg_mean_poisson_deviance"])
def test_a_target_that_is_never_negative_is_not_predicted_to_be(scoring):
    X, y = curve()
    design = {"n_trials": None, "designs": [{"model": "linear"}], "scoring": scoring}
    search = quick_search("regression", **design).fit(X, np.maximum(y, 0))
    assert 0 <= search.best_estimator_.predict(X).min() < 0.01
    assert quick_search("regression", models=["linear"]).fit(X, y).predict(X).min() < -1


@pytest.mark.parametrize(
    ("model", "holds"),
    [
        (KNeighborsClassifier(), True),
        (make_pipeline(KNeighborsClassifier()), True),
        (LogisticRegression(), False),
    ],
)
def test_an_own_model_may_hold_training_rows(model, holds, tmp_path):
    quick_search(models=[model], n_trials=1, name="s").fit(*numeric())
    (manifest,) = tmp_path.glob("mlruns/studies/*/best.pkl.json")
    assert json.loads(manifest.read_text())["holds_training_rows"] is holds


def test_log_target_fits_a_product_and_predicts_in_the_targets_units():
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = np.exp(3 + X[:, 0] - X[:, 1])
    plain, logged = (
        SubspaceEnsembleRegressor(model=f"linear(alpha=0, log_target={flag})").fit(X, y)
        for flag in ("false", "true")
    )
    assert logged.predict(X) == pytest.approx(y, rel=1e-3)
    assert plain.score(X, y) < 0.7


def test_balanced_finds_the_rare_class():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 2))
    y = X[:, 0] + random.normal(size=2000) > 2.3
    plain, balanced = (
        SubspaceEnsembleClassifier(model=f"linear(balanced={flag})").fit(X, y).predict(X)[y].mean()
        for flag in ("false", "true")
    )
    assert plain < 0.35 < 0.75 < balanced


@pytest.mark.parametrize("classes", [0, 3])
def test_kernel_ridge_picks_the_alpha_that_leaving_one_out_would(classes):
    sample = sample_of(0, classes, rows=24)
    spec = Spec.of("kernel_ridge", alpha="auto")
    core = fitting.fit(MODELS["kernel_ridge"], spec, sample).core
    y = sample.targets - sample.targets.mean(axis=0)
    y = y if classes else y[:, 0] / y.std()

    def error(alpha):
        model = KernelRidge(alpha=alpha, kernel="rbf", gamma=core.gamma)
        return np.square(cross_val_predict(model, sample.X, y, cv=LeaveOneOut()) - y).sum()

    assert error(core.alpha) <= min(error(core.alpha * 2.2), error(core.alpha / 2.2))
    plain = KernelRidge(alpha=core.alpha, kernel="rbf", gamma=core.gamma).fit(sample.X, y)
    np.testing.assert_allclose(core.predict(sample.X), plain.predict(sample.X), atol=1e-6)
