"""The panel, its equation and its story, through a whole search."""

import numpy as np
import pandas as pd
import pytest
from helpers import noise, quick_search
from scipy.special import logit
from sklearn.metrics import roc_auc_score

pytestmark = pytest.mark.filterwarnings("ignore")


def fitted(X, y, task="regression", **settings):
    return quick_search(task, estimate=None, models=["linear"], n_trials=3, **settings).fit(X, y)


def test_two_causes_give_a_panel_of_two_and_their_equation_in_own_units():
    X = pd.DataFrame(noise(0, 150, 200)[0]).add_prefix("x")
    X["x3"] = 100 * X["x3"] + 500
    y = 7 + 0.02 * X["x3"] - 3 * X["x8"] + np.random.default_rng(1).normal(0, 0.5, 150)
    search = fitted(X, y)
    panel = search.panel_
    assert (
        sorted(panel["features"]) == sorted(e["feature"] for e in search.signature_) == ["x3", "x8"]
    )
    (equation,) = panel["equations"]
    assert equation["coefficients"] == pytest.approx({"x3": 0.02, "x8": -3}, rel=0.05)
    by_hand = equation["intercept"] + X[["x3", "x8"]] @ pd.Series(equation["coefficients"])
    assert search.panel_estimator_.predict(X[["x8", "x3"]]) == pytest.approx(by_hand)
    assert panel["estimate"]["low"] < -0.5 < panel["estimate"]["high"]
    assert dict(panel["curve"])[1] < -1.5 < dict(panel["curve"])[2]
    assert search.summary_["verdict"][0].startswith("2 of 200 columns reach an error (RMSE) of 0.")


def test_the_equation_of_a_calibrated_classifier_with_counts_levels_and_gaps():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"n": random.poisson(np.exp(2 * random.normal(size=500))).astype(float)})
    X["site"] = random.choice(["a", "b"], 500)
    y = np.log1p(X["n"]) + 2 * (X["site"] == "b") + random.logistic(size=500) > 2
    X.loc[::10, "n"] = np.nan
    search = fitted(X, y, "binary", positive_class=False)
    (equation,) = search.panel_["equations"]
    terms = {
        "ln(1 + n)": np.log1p(X["n"]).fillna(0),
        "[n is missing]": X["n"].isna(),
        "[site is b]": X["site"] == "b",
    }
    by_hand = equation["intercept"] + sum(c * terms[t] for t, c in equation["coefficients"].items())
    chance = search.panel_estimator_.predict_proba(X)[:, 0]
    usual = abs(by_hand) < 3
    assert equation["left"] == "log-odds of class False against True"
    assert logit(chance[usual]) == pytest.approx(by_hand[usual], abs=0.01)
    assert "Every column helps" in " ".join(search.summary_["verdict"])


def test_on_noise_the_panel_scores_as_chance_and_is_not_advertised():
    runs = [fitted(*noise(seed, 60, 400), "binary") for seed in range(3)]
    assert np.mean([run.panel_["estimate"]["score"] for run in runs]) < 0.62
    assert not any("panel" in " ".join(run.summary_["verdict"]) for run in runs)


@pytest.mark.parametrize("effect", [0, 1])
def test_the_added_value_of_a_marker_over_the_kept_columns(effect):
    X = pd.DataFrame(noise(0, 300, 6)[0], columns=["age", "marker", *"abcd"])
    y = 2 * X["age"] + effect * X["marker"] + np.random.default_rng(1).normal(size=300)
    search = fitted(X, y, keep=["age"])
    assert search.panel_["features"] == ["age", "marker"][: 1 + effect]
    for comparisons in (search.summary_["comparisons"], search.panel_["comparisons"]):
        assert (comparisons["kept"]["low"] > 0) == effect


def test_held_out_predictions_are_in_the_files_order_and_give_the_estimates():
    X, y = noise(0, 100, 5)
    labels = np.array(["ill", "well"])[y]
    search = fitted(X + y[:, None], labels, "binary", max_features=2)
    held = search.held_out_
    assert held["row"].tolist() == [*range(1, 101)]
    assert held["actual"].tolist() == labels.tolist()
    assert len(search.panel_["features"]) <= 2
    for prefix, estimate in (("", search.estimate_), ("panel_", search.panel_["estimate"])):
        folds = [part for _, part in held.groupby("fold")]
        scores = [roc_auc_score(f["actual"], f[f"{prefix}probability_well"]) for f in folds]
        assert np.mean(scores) == pytest.approx(estimate["score"])
