"""The engine against plain scikit-learn, and the export against the engine."""

from functools import partial

import numpy as np
import pytest
from helpers import engine, mixed, numeric
from sklearn import ensemble
from sklearn import feature_selection as fs
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.model_selection import (
    KFold,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from subspacer.data.folds import Fold
from subspacer.engine.ensembles import evaluate, moved_to, predict
from subspacer.export.assembly import fit_core
from subspacer.records import Trial

SEED, KS = 3, (2, 3)
SELECTORS = {
    "anova": "anova",
    "mutual_info": "mutual_info",
    "rfe": "rfe",
    "lasso": "lasso(alpha=0.001)",
    "l1_svc": "l1_svc(C=5)",
    "extra_trees": "extra_trees(trees=8)",
}
CASES = [
    (task, selector, voting)
    for task in ("binary", "multiclass", "regression")
    for selector in SELECTORS
    for voting in ("hard", "soft", "weighted")
    if task != "regression" or (selector != "l1_svc" and voting != "hard")
]


def plain_tree(task):
    return (DecisionTreeRegressor if task == "regression" else DecisionTreeClassifier)(
        random_state=SEED
    )


def lasso_per_class(X, y):
    scaled = StandardScaler().fit_transform(X)
    return sum(abs(Lasso(0.001).fit(scaled, y == code).coef_) for code in np.unique(y))


def plain_selector(name, task, k):
    regression = task == "regression"

    def top(model, getter="auto"):
        return fs.SelectFromModel(
            model, max_features=k, threshold=-np.inf, importance_getter=getter
        )

    def scaled(model):
        return top(make_pipeline(StandardScaler(), model), lambda fitted: fitted[-1].coef_)

    information = fs.mutual_info_regression if regression else fs.mutual_info_classif
    forest = ensemble.ExtraTreesRegressor if regression else ensemble.ExtraTreesClassifier
    return {
        "anova": fs.SelectKBest(fs.f_regression if regression else fs.f_classif, k=k),
        "mutual_info": fs.SelectKBest(partial(information, random_state=SEED), k=k),
        "rfe": fs.RFE(plain_tree(task), n_features_to_select=k),
        "lasso": fs.SelectKBest(lasso_per_class, k=k)
        if task == "multiclass"
        else scaled(Lasso(0.001)),
        "l1_svc": scaled(LinearSVC(C=5, penalty="l1", dual=False, random_state=SEED)),
        "extra_trees": top(forest(8, max_features="sqrt", random_state=SEED)),
    }[name]


def plain_vote(task, members, voting, weights=None):
    named = [(str(number), member) for number, member in enumerate(members)]
    if task == "regression":
        return ensemble.VotingRegressor(named, weights=weights)
    return ensemble.VotingClassifier(
        named, voting="hard" if voting == "hard" else "soft", weights=weights
    )


def splitter(task):
    kind = RepeatedKFold if task == "regression" else RepeatedStratifiedKFold
    return kind(n_splits=3, n_repeats=2, random_state=SEED)


def engine_scores(X, y, task, scoring, **design):
    validator, runner, (fixed,) = engine(
        X, y, task, 3, 2, designs=[design], scoring=scoring, random_state=SEED
    )
    return runner.run(evaluate(validator, Trial(fixed, "fixed"))).fold_scores


@pytest.mark.parametrize(("task", "selector", "voting"), CASES)
def test_fold_scores_equal_plain_scikit_learn(task, selector, voting):
    X, y = numeric(task, rows=240, columns=5)
    scoring = "r2" if task == "regression" else "accuracy" if voting == "hard" else "neg_log_loss"
    spec, weights = ("weighted(weights=[1, 3])", [1, 3]) if voting == "weighted" else (voting, None)
    members = [make_pipeline(plain_selector(selector, task, k), plain_tree(task)) for k in KS]
    plain = cross_val_score(
        plain_vote(task, members, voting, weights),
        X.to_numpy(),
        y,
        cv=splitter(task),
        scoring=scoring,
    )
    ours = engine_scores(X, y, task, scoring, selectors=SELECTORS[selector], k=KS, voting=spec)
    np.testing.assert_allclose(ours, plain, rtol=1e-9)


@pytest.mark.parametrize(
    ("task", "model", "plain"),
    [
        ("binary", "linear", LogisticRegression(max_iter=300)),
        ("multiclass", "svc(C=10)", SVC(C=10, break_ties=True)),
        ("binary", "random_forest(trees=5)", ensemble.RandomForestClassifier(5, random_state=SEED)),
        ("regression", "linear", Ridge()),
        ("regression", "lasso(alpha=2)", Lasso(2)),
    ],
)
def test_models_equal_plain_scikit_learn(task, model, plain):
    X, y = numeric(task)
    voting, scoring = ("soft", "r2") if task == "regression" else ("hard", "accuracy")
    scaler = [] if "forest" in model else [StandardScaler()]
    member = make_pipeline(plain_selector("anova", task, 3), *scaler, plain)
    expected = cross_val_score(member, X.to_numpy(), y, cv=splitter(task), scoring=scoring)
    np.testing.assert_allclose(
        engine_scores(X, y, task, scoring, k=3, model=model, voting=voting), expected
    )


def test_learned_weights_come_from_the_training_rows_only():
    X, y = numeric("regression")
    X, inner, expected = X.to_numpy(), KFold(5, shuffle=True, random_state=SEED), []
    members = [
        make_pipeline(plain_selector("anova", "regression", k), plain_tree("regression"))
        for k in KS
    ]
    for train, test in splitter("regression").split(X):
        errors = np.array(
            [cross_val_predict(m, X[train], y[train], cv=inner) - y[train] for m in members]
        )
        vote = plain_vote("regression", members, "soft", (errors**2).mean(axis=1) ** -2)
        expected.append(vote.fit(X[train], y[train]).score(X[test], y[test]))
    np.testing.assert_allclose(
        engine_scores(X, y, "regression", "r2", k=KS, voting="weighted"), expected
    )


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize(
    "voting",
    ["hard", "soft", "weighted", "greedy", "stacking", "blending", "blending(passthrough=true)"],
)
def test_export_gives_what_the_engine_gives(task, voting):
    if (task, voting) == ("regression", "hard"):
        pytest.skip("a hard vote is for classes")
    X, y = mixed(task)
    models = ["svc(scale=robust)", "kernel_ridge(whiten=3)", "tree", "lightgbm(rounds=5)"]
    scoring = {"binary": "f1", "multiclass": "accuracy", "regression": "r2"}[task]
    design = {"selectors": ["anova", "variance"], "k": [2, 5], "model": models, "voting": voting}
    validator, runner, (fixed,) = engine(
        X, y, task, 3, designs=[design], scoring=scoring, calibrate=True
    )
    trial, fold = runner.run(evaluate(validator, Trial(fixed, "fixed"))), validator.folds[0]
    output, labels = vars(runner.run(predict(validator, trial, fold))).values()
    trial, columns = runner.run(moved_to(validator, trial, fold))
    model = runner.run(fit_core(validator.problem, trial, Fold.whole(fold.train), columns))
    rows = validator.table.values[np.ix_(fold.test, np.unique(np.concatenate(columns)))]
    if task == "regression":
        np.testing.assert_allclose(model.predict(rows), output[:, 0], atol=1e-6)
        return
    assert model.predict(rows).tolist() == [validator.target.classes[code] for code in labels]
    if voting != "hard":
        np.testing.assert_allclose(model.predict_proba(rows), output, atol=1e-7)
