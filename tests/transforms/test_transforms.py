import numpy as np
import pandas as pd
import pytest
from helpers import engine, mixed

from subspacer import SubspaceEnsembleRegressor, stock
from subspacer.data.folds import Fold
from subspacer.engine.ensembles import evaluate, predict
from subspacer.errors import UserError
from subspacer.export.assembly import final_model
from subspacer.records import Trial
from subspacer.transforms import TRANSFORMS, Transform


def skewed():
    hidden = np.random.default_rng(0).normal(size=(400, 30))
    return np.exp(3 * hidden), hidden[:, 7]


@pytest.mark.parametrize("transform", ["log", "rank"])
def test_a_skewed_cause_is_selected_and_fitted_after_the_transform(transform):
    X, y = skewed()
    plain, changed = (
        SubspaceEnsembleRegressor(k=1, model="linear", transforms=name).fit(X[:300], y[:300])
        for name in ("none", transform)
    )
    assert changed.features_ == ["x7"]
    assert plain.score(X[300:], y[300:]) < 0.5
    assert changed.score(X[300:], y[300:]) > 0.97


def test_the_export_gives_what_the_engine_gives():
    X, y = mixed("regression")
    design = {"k": [2, 5], "model": ["linear", "tree"], "transforms": ["none", "log", "rank"]}
    validator, runner, (fixed,) = engine(X, y, "regression", designs=[design])
    trial, rows = runner.run(evaluate(validator, Trial(fixed, "fixed"))), validator.whole.train
    ours = runner.run(predict(validator, trial, Fold(rows, rows))).output[:, 0]
    exported = runner.run(final_model(validator.problem, trial))
    assert exported.predict(X)[validator.table.origin] == pytest.approx(ours)


@pytest.fixture
def running_total(monkeypatch):
    toy = Transform(function=lambda sample: stock.method("cumsum", 1), whole_rows=True)
    monkeypatch.setitem(TRANSFORMS._methods, "running_total", toy)


def test_a_transform_of_whole_rows_gets_the_files_order_and_reads_every_column(running_total):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 4)), columns=list("dbca"))
    model = SubspaceEnsembleRegressor(k=1, model="linear(alpha=0)", transforms="running_total")
    model.fit(X, y := X["d"] + X["b"])
    assert model.members_[0]["features"] == ["b"]
    assert model.features_ == list("abcd")
    assert model.predict(X[list("abcd")]) == pytest.approx(y)
    with pytest.raises(UserError, match="reads every numeric column"):
        model.set_params(max_features=2).fit(X, y)
