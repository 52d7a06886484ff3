"""The estimate, the splits behind it, and the feature list."""

from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from helpers import engine, mixed, numeric, quick_search
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from subspacer.budget import Deadline
from subspacer.data.folds import Fold, make_folds, set_aside
from subspacer.engine.ensembles import evaluate
from subspacer.engine.scoring import Scorer
from subspacer.evidence import verdict
from subspacer.evidence.intervals import Resampled, draws, interval
from subspacer.evidence.stability import stability_index, stable_features
from subspacer.records import Trial
from subspacer.search.racing import race_against
from subspacer.targets.outputs import Predictions


def noise(seed, rows=80, columns=5000):
    return np.random.default_rng(seed).normal(size=(rows, columns)), np.arange(rows) % 2


def test_noise_is_reported_as_chance():
    runs = [
        quick_search(
            n_trials=4, estimate=None, models=["linear"], k_range=(1, 50), voting="soft"
        ).fit(*noise(seed))
        for seed in range(5)
    ]
    assert {run.estimate_["method"] for run in runs} == {"nested"}
    assert np.mean([run.estimate_["score"] for run in runs]) == pytest.approx(0.5, abs=0.08)
    assert sum("no better than chance" in " ".join(run.summary_["verdict"]) for run in runs) >= 4
    assert sum(not run.stable_features_ for run in runs) >= 4


def test_near_copies_need_their_group():
    X, y = (np.repeat(part, 3, axis=0) for part in noise(0, 60, 30))
    X += np.random.default_rng(1).normal(0, 0.05, X.shape)
    search = quick_search(models=["knn"], estimate="nested")
    assert search.fit(X, y).estimate_["score"] > 0.9
    assert search.fit(X, y, groups=np.arange(180) // 3).estimate_["low"] < 0.5
    assert not search.stable_features_


@given(st.integers(0, 999), st.booleans(), st.booleans(), st.sampled_from([3, 20]))
def test_no_split_mixes_groups_or_looks_ahead(seed, grouped, timed, group_size):
    X, y = numeric(rows=200)
    random = np.random.default_rng(seed)
    X = X.assign(g=random.permutation(200) // group_size, t=random.integers(0, 60, 200))
    validator, _, _ = engine(
        X,
        y,
        "binary",
        group="g" if grouped else None,
        time="t" if timed else None,
        random_state=seed,
    )
    table = validator.table
    splits = [
        (fold.train, fold.test)
        for fold in [*validator.folds, set_aside(table, validator.whole.train, 150, seed)]
    ]
    splits += [
        (validator.rows[lesson], f.test)
        for lesson, f in zip(validator.combiner_rows, validator.folds, strict=True)
    ]
    outer = validator.folds[-1]
    sample = validator.worker.sample(outer.train, table.values[outer.train])
    splits += [(outer.train[train], outer.train[test]) for train, test in sample.splits(3)]
    splits += [(fold.train, fold.test) for fold in make_folds(table, outer.train, 3, 2, seed)]
    for train, test in splits:
        assert not set(train) & set(test)
        if grouped:
            assert not set(table.groups[train]) & set(table.groups[test])
        if timed and len(train):
            assert table.times[train].max() < table.times[test].min()


class Spy(LogisticRegression):
    seen: ClassVar[list] = []

    def fit(self, X, y, sample_weight=None):
        Spy.seen.append(sample_weight)
        return super().fit(X, y, sample_weight)


def test_weights_reach_selectors_models_and_scores():
    random, y = np.random.default_rng(0), np.arange(200) % 2
    heavy = np.arange(200) < 60
    X = random.normal(size=(200, 2)) + 3 * y[:, None] * np.column_stack([heavy, ~heavy])
    design = {"k": 1, "model": Spy()}
    validator, runner, (fixed,) = engine(
        X, y, "binary", weights=np.where(heavy, 50.0, 1.0), designs=[design]
    )
    trial = runner.run(evaluate(validator, Trial(fixed, "fixed")))
    assert trial.members[0].columns == (0,)
    assert trial.score > 0.9
    assert [round(weights.max() / weights.min()) for weights in Spy.seen] == [50] * 4


@pytest.mark.parametrize("voting", ["greedy", "stacking", "blending", "weighted"])
def test_learned_votings_gain_nothing_on_noise(voting):
    design = {
        "selectors": [f"random(draw={n})" for n in range(30)],
        "k": 2,
        "model": "knn",
        "voting": voting,
    }
    scores = []
    for seed in range(3):
        validator, runner, (fixed,) = engine(*noise(seed, 150, 60), "binary", 3, designs=[design])
        scores.append(runner.run(evaluate(validator, Trial(fixed, "fixed"))).score)
    assert np.mean(scores) < 0.58


@pytest.mark.parametrize("method", ["nested", "bootstrap", "holdout"])
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_every_method_gives_an_interval_and_baselines(method, task):
    search = quick_search(task, estimate=method, n_trials=5, folds=3).fit(*mixed(task, 150))
    estimate, baselines = search.estimate_, search.summary_["baselines"]
    assert estimate["method"] == method
    assert estimate["low"] < estimate["score"] <= estimate["high"]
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


def test_stability_index():
    assert stability_index([np.array(s) for s in ([0, 1], [0, 1], [0, 2])], 5) == pytest.approx(
        4 / 9
    )


def test_planted_columns_are_found():
    X, y = noise(0, 200, 1000)
    X[:, :10] += y[:, None]
    validator, runner, _ = engine(X, y, "binary")
    found = stable_features(validator.problem, runner, Deadline())
    assert len(set(found.stable) & set(range(10))) >= 9
    assert len(found.stable) <= 12


def test_too_few_strong_columns_are_not_called_none():
    X, y = noise(0, 100, 1000)
    X[:, :2] += 3 * y[:, None]
    validator, runner, _ = engine(X, y, "binary")
    found = stable_features(validator.problem, runner, Deadline())
    assert not found.stable
    assert "too few to rule out luck" in verdict.on_features(found, [])


def test_feature_table():
    X, y = noise(0, 400, 4)
    X = pd.DataFrame(X, columns=["up", "down", "idle", "echo"])
    X = X.assign(up=X["up"] + 2 * y, down=X["down"] - y)
    X["echo"] = X["up"] + 0.3 * X["echo"]
    search = quick_search(estimate="bootstrap", n_trials=None, designs=[{"model": "linear"}]).fit(
        X, y
    )
    table = search.feature_table_.set_index("feature")
    assert set(search.stable_features_) == {"up", "down", "echo"}
    assert table.loc[["up", "down"], "direction"].tolist() == [
        "higher: more often 1",
        "lower: more often 1",
    ]
    assert table.loc["up", "stand_ins"] == "echo"
    assert table["importance"].idxmax() in ("up", "echo")
    assert table["rank anova"].idxmax() == table["importance"].idxmin() == "idle"


def test_threshold_and_calibration_are_inside_the_pickle():
    X, _ = noise(0, 2000, 3)
    y = np.where(X[:, 0] + np.random.default_rng(1).normal(size=2000) > 1.9, "ill", "well")
    design = {
        "n_trials": None,
        "designs": [{"model": "linear(loss=squared)"}],
        "scoring": "balanced_accuracy",
    }
    model = quick_search(**design).fit(X, y).best_estimator_
    assert model.predict_proba(X)[:, 0].mean() == pytest.approx((y == "ill").mean(), abs=0.02)
    assert (model.predict(X) == "ill").mean() > 1.3 * (y == "ill").mean()


def test_racing_stops_only_the_hopeless():
    go_on = race_against(Trial(None, "fixed", fold_scores=(0.90, 0.88, 0.91, 0.90, 0.89)))
    assert go_on(np.array([0.88, 0.87]))
    assert not go_on(np.array([0.6, 0.62]))


@pytest.mark.parametrize("values", ["normal", "mostly zero"])
def test_ties_do_not_make_the_first_columns_stable(values):
    """On so few rows, small trees leave most columns with the same importance of zero."""
    X, y = noise(0, 24, 6000)
    if values == "mostly zero":
        X = np.eye(24)[:, np.arange(6000) % 24]
    validator, runner, _ = engine(X, y, "binary")
    assert stable_features(validator.problem, runner, Deadline()).stable == []


def stable_among(X, y, **roles):
    validator, runner, _ = engine(X, y, "regression", **roles)
    return validator.table.named(stable_features(validator.problem, runner, Deadline()).stable)


def test_columns_that_only_drift_are_seldom_stable():
    """Decoys without the drift let ten or more through on each of these tables."""
    listed = []
    for subjects in (1, 2, 12):
        random, rows = np.random.default_rng(subjects), np.arange(240)
        walks = random.normal(size=(240 // subjects, 51)).cumsum(axis=0).repeat(subjects, axis=0)
        walks += random.normal(size=walks.shape)
        X = pd.DataFrame(walks[:, 1:]).add_prefix("x").assign(t=rows // subjects)
        groups = rows % subjects if subjects > 1 else None
        listed += stable_among(X, walks[:, 0], time="t", groups=groups)
    assert len(listed) < 6


def test_real_causes_are_stable_in_time_and_within_groups():
    X, _ = noise(0, 240, 50)
    y = X[:, :5].sum(axis=1)
    X = pd.DataFrame(X).add_prefix("x").assign(t=np.arange(240))
    for roles in ({"time": "t"}, {"groups": np.arange(240) // 4}):
        stable = stable_among(X, y, **roles)
        assert set(stable) >= {f"x{n}" for n in range(5)}
        assert len(stable) <= 6


def test_pls_beyond_the_rank_is_scored_and_exported_alike():
    X, y = noise(2, 1040, 4)
    X = np.tile(X + y[:, None], 50)
    design = {"designs": [{"model": "pls(components=20)"}], "n_trials": None}
    search = quick_search(**design).fit(X[:40], y[:40])
    fresh = roc_auc_score(y[40:], search.predict_proba(X[40:])[:, 1])
    assert fresh == pytest.approx(search.best_score_, abs=0.12)
    assert fresh > 0.85


def test_the_interval_of_an_accuracy_reaches_down_to_wilsons_bound():
    table = engine(*noise(0, 40, 3), "binary", scoring="accuracy")[0].table
    rows, labels = np.arange(40), np.where(np.arange(40) < 6, 1 - table.y, table.y)
    scorer = Scorer(table, [Fold(rows[:0], rows)])
    found = Resampled.of(scorer, Predictions(table.target.ideal(labels)), list(draws(scorer, 0)))
    wilson = binomtest(34, 40).proportion_ci(method="wilson")
    assert interval(scorer, found)[0] == pytest.approx(wilson.low, abs=0.015)
