"""Chance, the tuned baselines, and what the verdict makes of them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import numeric, quick_search

from subspacer.evidence.intervals import FOR_TWO_MODELS

pytestmark = pytest.mark.filterwarnings("ignore")
LINEAR = {"n_trials": None, "designs": [{"model": "linear"}], "folds": 3}


def noise(rows, columns, rate=0.5):
    random = np.random.default_rng(1)
    return random.normal(size=(rows, columns)), random.permutation(np.arange(rows) < rate * rows)


def verdict(search):
    return " ".join(search.summary_["verdict"])


@pytest.mark.parametrize(
    ("scoring", "best"), [("f1", 2 * 0.1 / 1.1), ("f1_macro", 0.5), ("precision", 0.1)]
)
def test_chance_is_the_best_blind_guess(scoring, best):
    search = quick_search(estimate="bootstrap", scoring=scoring, **LINEAR).fit(*noise(900, 4, 0.1))
    assert search.summary_["baselines"]["dummy"] == pytest.approx(best, abs=0.01)
    assert "no better than chance" in verdict(search)


def test_chance_for_absolute_error_is_the_median():
    X, _ = noise(900, 3)
    y = np.random.default_rng(0).exponential(size=900)
    search = quick_search("regression", estimate="bootstrap", scoring="neg_mean_absolute_error")
    best = abs(y - np.median(y)).mean()
    assert -search.fit(X, y).summary_["baselines"]["dummy"] == pytest.approx(best, rel=0.01)


def test_tuned_baselines_do_not_fall_below_chance_on_noise():
    search = quick_search(estimate="nested", scoring="neg_log_loss", **LINEAR).fit(*noise(150, 100))
    scores = search.summary_["baselines"]
    assert min(scores["linear"], scores["boosted_trees"]) > scores["dummy"] - 0.04
    assert "beats" not in verdict(search)


def test_a_weak_result_has_one_lower_end():
    search = quick_search(estimate="nested", **LINEAR).fit(*noise(100, 5))
    assert search.estimate_["low"] < 0.48
    assert "no better than chance (0.5)" in verdict(search)
    assert "reaches down to" not in verdict(search)


@pytest.mark.parametrize("method", ["nested", "bootstrap", "holdout"])
def test_comparisons_are_paired(method):
    """A curve that adds little beside the noise: only pairing can show the lead."""
    random = np.random.default_rng(0)
    X = random.normal(size=(2500 if method == "holdout" else 700, 3))
    y = X[:, 0] + 0.3 * X[:, 1] ** 2 + random.normal(size=len(X))
    design = LINEAR | {"designs": [{"model": "kernel_ridge(gamma=0.1)"}]}
    search = quick_search("regression", estimate=method, **design).fit(X, y)
    estimate, lead = search.estimate_, search.summary_["comparisons"]["linear"]
    linear = search.summary_["baselines"]["linear"]
    assert lead["difference"] == pytest.approx(estimate["score"] - linear)
    assert 0 < lead["low"] < lead["difference"] < lead["high"]
    assert (lead["high"] - lead["low"]) / FOR_TWO_MODELS < estimate["high"] - estimate["low"]
    assert "clearly beats a tuned linear model" in verdict(search)


def test_rare_events_in_time_get_folds_with_enough_of_them():
    random = np.random.default_rng(3)
    X = pd.DataFrame(random.normal(size=(6000, 4))).add_prefix("x")
    risk = np.exp(X["x0"]) * np.where(np.arange(6000) < 3000, 0.001, 0.02)
    y = random.random(6000) < risk
    search = quick_search(
        time="t", estimate="nested", scoring="average_precision", name="s", **LINEAR
    ).fit(X.assign(t=range(6000)), y)
    (folds,) = [pd.read_json(path) for path in Path().rglob("s-*/folds.json")]
    assert min(y[rows].sum() for side in ("train", "test") for rows in folds[side]) >= 10
    assert "no better than chance" not in verdict(search)
    scores = search.summary_["baselines"]
    assert scores["dummy"] < min(scores["linear"], scores["boosted_trees"])


def test_an_error_is_not_called_a_lack_of_time(monkeypatch, caplog):
    def broken(*_):
        raise RuntimeError("bad column")

    monkeypatch.setattr("subspacer.evidence.association.Association", broken)
    search = quick_search(estimate="bootstrap", **LINEAR).fit(*numeric())
    said = " ".join([*search.summary_["notes"], verdict(search)])
    assert "bad column" in said
    assert "time_budget" not in said
    assert "in broken" in caplog.text
    assert search.estimate_["score"] > 0.6
