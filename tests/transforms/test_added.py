"""The transforms that add columns: target means, generated columns and splines."""

import numpy as np
import pandas as pd
import pytest
from helpers import engine, quick_search
from sklearn.metrics import roc_auc_score

from subspacer import SubspaceEnsembleRegressor
from subspacer.data.folds import Fold
from subspacer.design import Spec, View
from subspacer.engine.ensembles import evaluate, predict
from subspacer.export.assembly import final_model
from subspacer.records import Trial

pytestmark = pytest.mark.filterwarnings("ignore")


def words(codes):
    return "L" + pd.DataFrame(codes).add_prefix("c").astype(str)


def training_means(X, y, **roles):
    validator = engine(X, y, "binary", **roles)[0]
    view = View("native", Spec("target"))
    encoded = validator.worker.encode(validator.whole, np.array([0]), view)
    return encoded.train[:, 0], validator.table.y


def test_a_strong_column_of_many_levels_is_found_without_catboost():
    random = np.random.default_rng(0)
    codes = random.integers(600, size=(2400, 2))
    y = (2 * random.normal(size=600)[codes[:, 1]] + random.normal(size=2400) > 0).astype(int)
    search = quick_search(n_trials=2, models=["lightgbm", "linear"], folds=2)
    search.fit(words(codes[:1800]), y[:1800])
    assert roc_auc_score(y[1800:], search.predict_proba(words(codes[1800:]))[:, 1]) > 0.75


def test_a_rows_mean_knows_nothing_of_its_own_label_or_its_groups():
    random = np.random.default_rng(0)
    group = np.arange(1200) // 4
    X = words(group).assign(x=random.normal(size=1200))
    means, y = training_means(X, random.integers(2, size=1200), kinds={"c0": "categorical"})
    assert abs(roc_auc_score(y, means) - 0.5) < 0.06
    by_group = random.integers(2, size=300)[group]
    means, y = training_means(X, by_group, groups=group, kinds={"c0": "categorical"})
    assert np.ptp(means) < 1e-9


def test_a_rows_mean_knows_nothing_of_later_rows():
    random = np.random.default_rng(0)
    X, y = words(random.integers(10, size=400)).assign(t=range(400)), random.integers(2, size=400)
    reordered = np.append(y[:300], y[300:][::-1])
    first, second = (training_means(X, labels, time="t")[0] for labels in (y, reordered))
    np.testing.assert_allclose(first[:300], second[:300])
    assert not np.allclose(first[350:], second[350:])


@pytest.mark.parametrize(
    ("transform", "truth"),
    [("generated", lambda X: X[:, 1] * X[:, 4]), ("splines", lambda X: abs(X[:, 1] - 0.7))],
)
def test_a_linear_model_gets_the_shape_that_it_lacked(transform, truth):
    X = np.random.default_rng(0).uniform(-1, 2, (600, 6))
    plain, changed = (
        SubspaceEnsembleRegressor(k=2, model="linear(alpha=0.1)", transforms=name).fit(
            X[:400], truth(X)[:400]
        )
        for name in ("none", transform)
    )
    assert "x1" in changed.features_ and len(changed.features_) == 2
    assert plain.score(X[400:], truth(X)[400:]) < 0.7
    assert changed.score(X[400:], truth(X)[400:]) > 0.97


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_the_export_gives_what_the_engine_gives_and_takes_unseen_levels(task):
    random = np.random.default_rng(0)
    X = words(random.integers([40, 9, 3], size=(300, 3)))
    X[["a", "b", "c"]] = random.normal(size=(300, 3))
    y = (X["a"] * X["b"] + (X["c1"] == "L2") * X["c"] + random.normal(size=300)).to_numpy()
    y = y if task == "regression" else np.digitize(y, [-0.5, 0.5])
    X.loc[::7, ["c0", "a"]] = np.nan
    design = {"k": [2, 6], "model": ["linear", "lightgbm(rounds=5)"]}
    design["transforms"] = ["target", "generated(most=9)", "splines"]
    validator, runner, (fixed,) = engine(X, y, task, designs=[design])
    trial = runner.run(evaluate(validator, Trial(fixed, "fixed"), scored=False))
    rows = validator.whole.train
    ours = runner.run(predict(validator, trial, Fold(rows, rows))).output
    exported = runner.run(final_model(validator.problem, trial))
    output_of = validator.target.output_of
    np.testing.assert_allclose(output_of(exported, X)[validator.table.origin], ours, atol=1e-9)
    assert np.isfinite(output_of(exported, X.assign(c0="new", c1="new", b=0))).all()


@pytest.mark.parametrize("transform", ["target", "generated"])
def test_a_fold_whose_rows_are_all_of_one_time_is_fitted(transform):
    random = np.random.default_rng(0)
    X = words(random.integers(20, size=(300, 2))).assign(year=np.arange(300) // 75)
    design = {"model": "linear", "transforms": transform}
    search = quick_search(n_trials=None, designs=[design], time="year", folds=3)
    assert search.fit(X, random.integers(2, size=300)).summary_["trials"]["complete"] == 1
