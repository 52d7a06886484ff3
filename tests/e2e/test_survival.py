import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cohort, predict_without_subspacer, scikit_survival, subspacer

from subspacer import SubspaceEnsembleSurvival, SubspaceSearchRegressor, SubspaceSearchSurvival
from subspacer.errors import UserError
from subspacer.hazards import signed, structured

QUICK = {"n_trials": 3, "n_jobs": 1, "models": ["linear"], "selectors": ["anova"], "repeats": 1}


def as_array(y):
    return structured(signed(y["time"].to_numpy(), y["event"].to_numpy()))


def test_a_study_from_the_file_to_predictions_and_an_outside_test():
    for name, seed in (("cohort", 0), ("outside", 1)):
        X, y = cohort(seed=seed)
        X.assign(months=y["time"], died=y["event"].astype(int)).to_csv(f"{name}.csv", index=False)
    run = "run cohort.csv --target months --n-trials 3 --models linear --repeats 1 --n-jobs 1"
    assert "looks like survival" in subspacer(run, status=2).stderr
    found = subspacer(f"{run} --event died --keep x4 --horizons 5,12.5 --json")
    assert (found["task"], found["scoring"]) == ("survival", "concordance")
    assert 0.68 < found["estimate"]["score"] < 0.82
    assert found["baselines"]["dummy"] == 0.5 and found["baselines"]["kept"] < 0.58
    assert {entry["feature"] for entry in found["signature"]} == {"x0", "x1"}
    assert found["panel"]["hazard_ratios"]["x0"] == pytest.approx(np.e, rel=0.3)
    assert not found["notes"]
    (report,) = Path("mlruns/studies").glob("*/report.html")
    assert "Survival by predicted risk" in report.read_text("utf-8")
    subspacer("export -o best.pkl")
    subspacer("predict best.pkl outside.csv -o out.csv")
    written, model = pd.read_csv("out.csv"), pickle.loads(Path("best.pkl").read_bytes())
    assert list(written) == ["prediction", "survival_5", "survival_12.5"]
    assert written.iloc[:, 1:].to_numpy() == pytest.approx(model.predict_survival(X))
    outside = subspacer("evaluate best.pkl outside.csv --no-baselines --json")
    assert outside["score"] == pytest.approx(found["estimate"]["score"], abs=0.06)
    subspacer("refit outside.csv -o next.pkl")
    assert pickle.loads(Path("next.pkl").read_bytes()).horizons_ == [5, 12.5]


@pytest.mark.parametrize(
    "design",
    [
        {"selectors": "score_test", "model": ["linear", "lightgbm(rounds=30)"], "voting": "greedy"},
        {"selectors": "cox_lasso", "model": ["cox", "lasso"], "voting": "stacking"},
        {"selectors": "boosting", "model": "random_forest(trees=10, leaf=9)", "voting": "weighted"},
    ],
)
def test_each_method_finds_the_columns_and_exports_true_survival(design):
    (X, y), (new, truth) = cohort(400), cohort(500, seed=1)
    model = SubspaceEnsembleSurvival(k=2, folds=3, **design).fit(X, as_array(y))
    assert model.features_ == ["x0", "x1"]
    assert model.score(new, truth) > 0.7
    true_survival = np.exp(-np.outer(np.exp(new["x0"] - 0.7 * new["x1"]), [0.3, 1.0]))
    assert abs(model.predict_survival(new, [3, 10]) - true_survival).mean() < 0.08
    stored = pickle.dumps(model.estimator_)
    (theirs,) = predict_without_subspacer([(stored, new, "predict_survival")])
    assert theirs == pytest.approx(model.predict_survival(new))


def test_kept_columns_are_not_penalised():
    X, y = cohort(60, 150)
    model = SubspaceEnsembleSurvival(model="linear(alpha=1e7)", keep=["x0"]).fit(X, y)
    assert np.corrcoef(model.predict(X), X["x0"])[0, 1] > 0.999


def test_boosting_stops_early_on_the_partial_likelihood():
    X, y = cohort(3900)
    design = [{"model": "lightgbm(learning_rate=0.3)"}]
    search = SubspaceSearchSurvival(designs=design, folds=3, n_jobs=1, estimate="none").fit(X, y)
    assert 2 < search.study_.trials[0].user_attrs["record"]["members"][0]["rounds"] < 100


def test_noise_scores_as_chance_and_names_nothing():
    X, y = cohort(120, 300, seed=1)
    search = SubspaceSearchSurvival(**QUICK).fit(X.drop(columns=["x0", "x1"]), y)
    assert search.estimate_["low"] < 0.5 < search.estimate_["high"]
    assert search.stable_features_ == search.signature_ == []


def test_the_integrated_brier_score_is_scikit_survivals():
    metrics = scikit_survival("metrics")
    X, y = cohort(tied=True)
    y["time"] += 1
    grid = np.unique(np.quantile(y["time"][y["event"]], np.linspace(0.1, 0.9, 9)))
    search = SubspaceSearchSurvival(scoring="neg_integrated_brier_score", horizons=grid, **QUICK)
    held = search.fit(X, y).held_out_
    survival, outcome = held.filter(regex="^survival_"), as_array(y)
    expected = metrics.integrated_brier_score(outcome, outcome, survival, grid)
    assert -search.estimate_["score"] == pytest.approx(expected)
    assert search.summary_["comparisons"]["dummy"]["low"] > 0


def test_a_regressor_asks_about_an_event_column():
    X, y = cohort()
    with pytest.raises(UserError, match="SubspaceSearchSurvival"):
        SubspaceSearchRegressor(**QUICK).fit(X.assign(status=y["event"]), y["time"])


def test_times_without_censoring_do_not_resume_a_regression_on_them():
    X, y = cohort()
    SubspaceSearchRegressor(name="s", estimate="none", **QUICK).fit(X, y["time"])
    with pytest.raises(UserError, match="has changed"):
        SubspaceSearchSurvival(name="s", estimate="none", **QUICK).fit(X, y.assign(event=True))


def test_boosting_on_a_column_too_rare_to_split_gives_one_risk():
    _, y = cohort()
    X = np.arange(len(y))[:, None] < 2
    assert np.ptp(SubspaceEnsembleSurvival(model="lightgbm").fit(X * 1.0, y).predict(X * 1.0)) == 0
