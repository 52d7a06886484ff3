import numpy as np
import pandas as pd
import pytest
from helpers import engine, noise, numeric, quick_search
from scipy.stats import binomtest

from subspacer.data.folds import Fold
from subspacer.engine.scoring import Scorer
from subspacer.evidence.intervals import Resampled, draws, interval
from subspacer.targets.outputs import Predictions

pytestmark = pytest.mark.filterwarnings("ignore")
LINEAR = {"n_trials": None, "designs": [{"model": "linear"}], "folds": 3}


def test_three_positives_give_an_interval_within_the_bounds():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 4))).add_prefix("x")
    y = np.isin(np.arange(600), [40, 280, 520])
    search = quick_search(estimate="nested", time="t", **LINEAR).fit(X.assign(t=range(600)), y)
    assert 0 <= search.estimate_["low"] < 0.5 < search.estimate_["high"] <= 1


def test_a_ratio_may_exceed_one():
    search = quick_search(estimate="holdout", scoring="positive_likelihood_ratio", **LINEAR)
    estimate = search.fit(*numeric(rows=1000)).estimate_
    assert 1 < estimate["low"] < estimate["score"] < estimate["high"]


def test_a_flawless_score_on_few_positives_is_not_certain():
    X, y = np.random.default_rng(0).normal(size=(600, 3)), np.arange(600) < 6
    X[y, 0] += 9
    estimate = quick_search(estimate="nested", keep="x0", **LINEAR).fit(X, y).estimate_
    assert estimate["score"] == 1
    assert estimate["low"] < 0.9


@pytest.mark.parametrize("heavy", [False, True])
def test_a_heavy_tail_is_pointed_out(heavy):
    X, y = numeric("regression", rows=600)
    y = np.exp(2 * y / y.std()) if heavy else y
    search = quick_search("regression", estimate="bootstrap", **LINEAR)
    assert any("heavy tail" in note for note in search.fit(X, y).summary_["notes"]) == heavy


def test_the_interval_of_an_accuracy_reaches_down_to_wilsons_bound():
    table = engine(*noise(0, 40, 3), "binary", scoring="accuracy")[0].table
    rows, labels = np.arange(40), np.where(np.arange(40) < 6, 1 - table.y, table.y)
    scorer = Scorer(table, [Fold(rows[:0], rows)])
    found = Resampled.of(scorer, Predictions(table.target.ideal(labels)), list(draws(scorer, 0)))
    wilson = binomtest(34, 40).proportion_ci(method="wilson")
    assert interval(scorer, found)[0] == pytest.approx(wilson.low, abs=0.015)


def test_the_estimate_allows_for_a_target_that_keeps_climbing():
    X = np.column_stack([noise(0, 1400, 2)[0], np.arange(1400)])
    y = X[:, 0] + np.random.default_rng(1).normal(size=1400) + X[:, 2] / 300
    search = quick_search(
        "regression", time="x2", estimate="bootstrap", models=["linear"], voting="soft"
    )
    search.fit(X[:1200], y[:1200])
    later = -(((search.predict(X[1200:]) - y[1200:]) ** 2).mean() ** 0.5)
    assert search.best_score_ > later + 0.5
    assert search.estimate_["score"] == pytest.approx(later, abs=0.3)
