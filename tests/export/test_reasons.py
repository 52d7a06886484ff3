import numpy as np
import pytest
from helpers import cohort, mixed, numeric

from subspacer import (
    SubspaceEnsembleClassifier,
    SubspaceEnsembleRegressor,
    SubspaceEnsembleSurvival,
)
from subspacer.errors import UserError


def core_of(model):
    return model.estimator_["members"].named_estimators_["member0"]["model"]


@pytest.fixture(scope="module")
def shap():
    return pytest.importorskip("shap")


def test_a_linear_models_reasons_are_shaps(shap):
    X, y = numeric("regression", rows=90)
    model = SubspaceEnsembleRegressor(model="linear(scale=none)").fit(X, y)
    expected = shap.LinearExplainer(core_of(model), X).shap_values(X)
    assert model.explain(X).to_numpy() == pytest.approx(expected)
    assert model.explain(X).attrs["base"] == pytest.approx(model.predict(X).mean())


@pytest.mark.parametrize("name", ["tree(depth=5)", "random_forest(trees=8)", "lightgbm(rounds=20)"])
def test_a_tree_models_reasons_are_shaps(shap, name):
    X, y = numeric("regression")
    model = SubspaceEnsembleRegressor(model=name).fit(X, y)
    expected = shap.TreeExplainer(core_of(model)).shap_values(X.to_numpy())
    assert model.explain(X).to_numpy() == pytest.approx(expected, abs=1e-4)


def test_a_forests_reasons_for_each_rows_class_are_shaps(shap):
    X, y = numeric("multiclass")
    model = SubspaceEnsembleClassifier(model="random_forest(trees=8, leaf=3)").fit(X, y)
    by_class = shap.TreeExplainer(core_of(model)).shap_values(X.to_numpy())
    expected = by_class[np.arange(len(y)), :, model.predict(X)]
    assert model.explain(X).to_numpy() == pytest.approx(expected, abs=1e-6)


def test_a_logistic_models_reasons_are_shaps_on_the_scale_of_probability(shap):
    X, y = numeric(rows=90)
    model = SubspaceEnsembleClassifier(model="linear(scale=none)").fit(X, y)
    log_odds = shap.LinearExplainer(core_of(model), X).shap_values(X)
    factors = model.explain(X).to_numpy() / log_odds
    assert (factors > 0).all() and factors / factors[:, :1] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize(
    ("voting", "transforms"), [("soft", "splines"), ("stacking(passthrough=true)", "none")]
)
def test_reasons_of_any_mix_add_up_and_do_not_depend_on_other_rows(task, voting, transforms):
    X, y = mixed(task)
    models = ["kernel_ridge", "svc", "knn", "mlp(units=4, whiten=3)", "lightgbm(rounds=9)", "pls"]
    kind = SubspaceEnsembleRegressor if task == "regression" else SubspaceEnsembleClassifier
    model = kind(model=models, voting=voting, transforms=transforms, folds=2).fit(X, y)
    rows = X.iloc[5:15]
    effects = model.explain(rows)
    assert list(effects) == model.features_ and effects.index.equals(rows.index)
    if task == "regression":
        predicted = model.predict(rows)
    else:
        chances = model.predict_proba(rows)
        predicted = chances[:, 1] if task == "binary" else chances.max(axis=1)
    assert (effects.sum(axis=1) + effects.attrs["base"]).tolist() == pytest.approx(predicted)
    assert model.explain(rows[3:4]).iloc[0].tolist() == pytest.approx(effects.iloc[3].tolist())


@pytest.mark.parametrize(
    "name", ["kernel_ridge", "svc", "mlp", "knn", "linear(whiten=5)", "lightgbm"]
)
def test_the_reasons_follow_the_true_effects(name):
    X, y = cohort(300)
    effects = SubspaceEnsembleSurvival(model=name, folds=2).fit(X, y).explain(X[:60])
    assert effects.abs().mean().nlargest(2).index.tolist() == ["x0", "x1"]
    assert effects["x0"].corr(X["x0"]) > 0.6 and effects["x1"].corr(X["x1"]) < -0.6


def test_a_hard_vote_has_no_reasons():
    X, y = numeric()
    with pytest.raises(UserError, match="hard vote"):
        SubspaceEnsembleClassifier(voting="hard").fit(X, y).explain(X)
