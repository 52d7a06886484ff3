import numpy as np
import pytest
from helpers import mixed, noise, quick_search
from sklearn.metrics import get_scorer


def test_noise_is_reported_as_chance():
    runs = [
        quick_search(
            n_trials=4, estimate=None, models=["linear"], k_range=(1, 50), voting="soft", folds=3
        ).fit(*noise(seed, columns=500))
        for seed in range(5)
    ]
    assert {run.estimate_["method"] for run in runs} == {"nested"}
    assert np.mean([run.estimate_["score"] for run in runs]) == pytest.approx(0.5, abs=0.08)
    assert sum("no better than chance" in " ".join(run.summary_["verdict"]) for run in runs) >= 4
    assert sum(not run.stable_features_ for run in runs) >= 4


def test_near_copies_need_their_group():
    X, y = (np.repeat(part, 3, axis=0) for part in noise(0, 60, 30))
    X += np.random.default_rng(1).normal(0, 0.05, X.shape)
    search = quick_search(models=["knn"], estimate="nested", n_trials=2, folds=3)
    assert search.fit(X, y).estimate_["score"] > 0.9
    assert search.fit(X, y, groups=np.arange(180) // 3).estimate_["low"] < 0.5
    assert not search.stable_features_


@pytest.mark.parametrize("method", ["nested", "bootstrap", "holdout"])
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_every_method_gives_an_interval_and_baselines(method, task):
    (X, y), rows = mixed(task, 2000), 400 if method == "holdout" else 150
    search = quick_search(task, estimate=method, n_trials=5, folds=3).fit(X[:rows], y[:rows])
    estimate, baselines = search.estimate_, search.summary_["baselines"]
    assert estimate["method"] == method
    fresh = get_scorer(search.summary_["scoring"])(search, X[rows:], y[rows:])
    assert estimate["low"] <= fresh <= estimate["high"]
    assert baselines["dummy"] < min(
        estimate["score"], baselines["linear"], baselines["boosted_trees"]
    )
    assert "not for the future" in " ".join(search.summary_["verdict"])


def test_a_time_column_runs_through_every_stage():
    search = quick_search(
        time="born", estimate="nested", n_trials=6, voting=["stacking", "greedy"]
    ).fit(*mixed(rows=200))
    assert "born" not in search.features_
    assert search.estimate_["score"] > 0.6
    assert "future" not in " ".join(search.summary_["verdict"])
