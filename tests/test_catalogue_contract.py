"""What every selector, model and voting must do. New ones are found through their tables."""

import pickle
import random

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from helpers import mixed, numeric, predict_without_subspacer, quick_search
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from subspacer import (
    SubspaceEnsembleClassifier,
    SubspaceEnsembleRegressor,
    SubspaceEnsembleSurvival,
    SubspaceSelector,
)
from subspacer.design import Spec
from subspacer.errors import UserError
from subspacer.models import MODELS
from subspacer.selectors import SELECTORS
from subspacer.targets import target_for
from subspacer.transforms import TRANSFORMS
from subspacer.voting import VOTINGS

SMALL = {"trees": 8, "rounds": 8, "copies": 3, "iterations": 9, "population": 6, "generations": 2}
CATALOGUES = {"selectors": SELECTORS, "model": MODELS, "voting": VOTINGS, "transforms": TRANSFORMS}


def small(catalogue, name):
    options = {key: value for key, value in SMALL.items() if key in catalogue[name].defaults}
    return Spec.of(name, **options)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("role", CATALOGUES)
def test_fit_repeat_export_and_load(role, task):
    X, y = mixed(task)
    if role == "transforms":  # Some need counts, and one a category with many levels.
        X = X.assign(**X.select_dtypes("number").abs(), shop=[f"s{n % 9}" for n in range(len(y))])
    weights = 1 + np.arange(len(y)) % 3 if task == "multiclass" else None
    ensemble = SubspaceEnsembleRegressor if task == "regression" else SubspaceEnsembleClassifier
    suits = target_for("y", () if task == "regression" else (0, 1))
    suits = suits.scored_by(suits.any_scoring)
    catalogue, cases, expected = CATALOGUES[role], [], []
    states = random.getstate(), np.random.get_state()[1].tolist()
    for name in catalogue:
        settings = {"k": [3, 6], role: small(catalogue, name), "folds": 3}
        if objection := catalogue[name].objection(suits):
            with pytest.raises(UserError, match=objection[:20]):
                ensemble(**settings).fit(X, y)
            continue
        first, second = (ensemble(**settings).fit(X, y, sample_weight=weights) for _ in range(2))
        assert b"cloudpickle" not in cloudpickle.dumps(first.estimator_), name
        assert first.members_ == second.members_, name
        assert {len(member["features"]) for member in first.members_} <= {3, 6}, name
        for method in [m for m in ("predict", "predict_proba") if hasattr(first, m)]:
            np.testing.assert_array_equal(
                getattr(first, method)(X), getattr(second, method)(X), name
            )
            cases.append((pickle.dumps(first.estimator_), X, method))
            expected.append((name, getattr(first, method)(X)))
    for (name, ours), theirs in zip(expected, predict_without_subspacer(cases), strict=True):
        np.testing.assert_array_equal(ours, theirs, name)
    assert states == (random.getstate(), np.random.get_state()[1].tolist())


@pytest.mark.parametrize("name", [name for name in SELECTORS if SELECTORS[name].sized])
def test_natural_size_holds_the_one_strong_column(name):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(100, 5)), np.arange(100) % 2
    X[:, 3] += 4 * y
    if SELECTORS[name].only == "survival":
        outcome = pd.DataFrame({"time": 3 - 2 * y + random.random(100), "event": True})
        model = SubspaceEnsembleSurvival(name, k="auto", model="linear").fit(X, outcome)
        assert "x3" in model.features_
        return
    selector = SubspaceSelector(small(SELECTORS, name), k="auto").fit(X, y)
    assert selector.get_support()[3]
    assert "x3" in selector.get_feature_names_out()
    assert selector.transform(X).shape[1] == selector.get_support().sum()


@pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name].stop_early])
@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_boosting_stops_early_on_larger_tables(name, task):
    if MODELS[name].package:
        pytest.importorskip(name)
    X, y = mixed(task, rows=3900)
    model = f"{name}(learning_rate=0.9)"
    search = quick_search(
        task, models=None, n_trials=None, folds=3, designs=[{"model": model}]
    ).fit(X, y)
    assert 0 < search.study_.trials[0].user_attrs["record"]["members"][0]["rounds"] < 2000
    assert search.score(X, y) > 0.6


def test_chain_takes_its_size_from_the_last_step():
    X, y = numeric(columns=30)
    first = SubspaceSelector("anova", k=8).fit(X, y).get_support()
    both = (
        SubspaceSelector("anova(k=8) > sequential(k=3, depth=3)", k="auto").fit(X, y).get_support()
    )
    assert both.sum() == 3
    assert first[both].all()


def test_costly_selector_gets_a_filter_on_a_wide_table():
    X, y = numeric(columns=400)
    kept = SubspaceSelector(small(SELECTORS, "genetic"), k="auto").fit(X, y).get_support()
    assert SubspaceSelector("anova", k=100).fit(X, y).get_support()[kept].all()


@pytest.mark.parametrize(
    "own", [f_classif, SelectKBest(f_classif, k=2), lambda X, y: f_classif(X, y)[0]]
)
def test_own_selectors(own):
    X, y = numeric()
    ours = SubspaceEnsembleClassifier(own, k=2).fit(X, y)
    assert ours.features_ == SubspaceEnsembleClassifier("anova", k=2).fit(X, y).features_


def test_own_models_in_a_search():
    X, y = numeric()
    selectors = [{"name": "rfe", "estimator": LinearSVC()}, LinearSVC()]
    search = quick_search(models=[GaussianNB(), LinearSVC()], selectors=selectors, n_trials=8).fit(
        X, y
    )
    assert search.summary_["trials"]["failed"] == 0
    assert search.members_[0]["model"].startswith(("GaussianNB", "LinearSVC"))
    assert search.best_score_ > 0.7


def test_missing_package_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr("subspacer.catalogue.find_spec", lambda name: None)
    with pytest.raises(UserError, match=r"needs xgboost.*\[boost\]"):
        SubspaceEnsembleClassifier(model="xgboost").fit(*numeric())
