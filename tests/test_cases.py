"""Inputs that break tools of this kind."""

import json
import os
import pickle
import signal
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import engine, mixed, numeric, quick_search, table_from
from sklearn.naive_bayes import GaussianNB

from subspacer import SubspaceEnsembleClassifier, SubspaceSearchClassifier
from subspacer.data.guards import check_table
from subspacer.errors import FitError, UserError
from subspacer.export import bundle

pytestmark = pytest.mark.filterwarnings("ignore")


def both_ways(model, X):
    """The estimator's output, which its stock pickle must give too."""
    output = model.predict_proba(X)
    np.testing.assert_allclose(
        pickle.loads(pickle.dumps(model.estimator_)).predict_proba(X), output
    )
    assert np.isfinite(output).all()
    return output


@pytest.fixture(scope="module")
def fitted():
    X, y = mixed()
    X["code"] = np.where(y == "yes", "01", np.where(X["x2"] > 0, "01", "02"))
    return SubspaceEnsembleClassifier(model=["linear", "lightgbm(rounds=9)"]).fit(X, y), X


@pytest.mark.parametrize("rarest", [2, 1])
def test_rare_class(rarest):
    X, y = numeric(rows=100 + rarest)
    y = np.append(y[:100], [2] * rarest)
    search = quick_search(
        folds=5, n_trials=10, models=["linear", "svc", "lightgbm"], estimate="nested"
    ).fit(X, y)
    assert search.summary_["trials"]["failed"] == 0
    assert f"2 ({rarest})" in search.summary_["notes"][0]
    assert search.predict_proba(X).shape == (len(y), 3)


def test_awkward_column_names():
    X, y = numeric(columns=9)
    X.columns = ["a:b", "a,b", "x[0]", "β", "a__b", "=1+1", "<script>", "twin", "twin"]
    model = SubspaceEnsembleClassifier(model=["lightgbm(rounds=5)", "linear"]).fit(X, y)
    assert set(model.features_) == {*X.columns, "twin.1"}
    assert model.score(X, y) > 0.7


def test_unseen_category(fitted):
    model, X = fitted
    np.testing.assert_allclose(
        both_ways(model, X.assign(colour="mauve")), both_ways(model, X.assign(colour=None))
    )


def test_one_row_reordered_levels_and_codes(fitted):
    model, X = fitted
    batch = both_ways(model, X)
    np.testing.assert_allclose(both_ways(model, X[4:5]), batch[4:5])
    levels = pd.CategoricalDtype(["red", "green", "blue"])
    for same in (
        X.astype({"colour": levels}),
        X.astype({"code": int}),
        X.assign(born=pd.to_datetime(X["born"])),
    ):
        np.testing.assert_allclose(both_ways(model, same), batch)


def test_columns_reordered_added_or_missing(fitted):
    model, X = fitted
    np.testing.assert_allclose(
        both_ways(model, X[X.columns[::-1]].assign(extra=1)), both_ways(model, X)
    )
    for predictor in (model, model.estimator_):
        with pytest.raises((UserError, KeyError), match="x2"):
            predictor.predict(X.drop(columns="x2"))


def test_gaps_that_first_appear_at_predict():
    X, y = numeric()
    model = SubspaceEnsembleClassifier(model="linear").fit(X, y)
    expected = both_ways(model, X[:2].assign(x0=X["x0"].median()))
    for gap in (np.nan, None, np.inf, -1e300):
        np.testing.assert_allclose(both_ways(model, X[:2].assign(x0=gap)), expected)


def test_infinite_and_huge_are_missing_in_training_too():
    X, y = numeric()
    outputs = []
    for gap in (np.nan, np.inf, 1e300):
        X.loc[:4, "x0"] = gap
        outputs.append(both_ways(SubspaceEnsembleClassifier(model="linear").fit(X, y), X))
    np.testing.assert_array_equal(outputs[0], outputs[1])
    np.testing.assert_array_equal(outputs[0], outputs[2])


def read(frame, **options):
    frame.to_csv("t.csv", index=False)
    table = table_from("t.csv", target="y", **options)
    return table, check_table(table)


def test_empty_targets_are_counted():
    X, y = numeric()
    table, _ = read(X.assign(y=np.where(np.arange(120) < 7, np.nan, y)))
    assert len(table.y) == 113
    assert "7 rows with an empty target" in table.notes[0]


@pytest.mark.parametrize(("y", "message"), [("a", "only one class"), (2.5, "constant")])
def test_nothing_to_learn(y, message):
    with pytest.raises(UserError, match=message):
        read(numeric()[0].assign(y=y))


@pytest.mark.parametrize("labels", [[False, True], ["b", "a"], [-1, 7]])
@pytest.mark.parametrize("voting", ["hard", "soft", "stacking"])
def test_labels_come_back_unchanged(labels, voting):
    X, y = numeric()
    y = np.array(labels)[y]
    predicted = (
        SubspaceEnsembleClassifier(model="knn", voting=voting).fit(X, y).estimator_.predict(X)
    )
    assert predicted.dtype.kind == y.dtype.kind
    assert (predicted == y).all()
    assert set(read(X.assign(y=y))[0].target.classes) == set(labels)


def test_integer_target_with_many_values_is_regression():
    X, y = numeric("regression")
    assert read(X.assign(y=y.round().astype(int)))[0].target.kind == "regression"


def test_ids_row_numbers_and_constants_are_ignored():
    X, y = numeric()
    n = np.random.default_rng(0).permutation(120)
    table, _ = read(
        X.assign(y=y, ref=[f"r{i}" for i in n], row=range(120), order_id=n * 7, price=n * 7, one=1)
    )
    reasons = {column.name: column.reason.split(":")[0] for column in table.ignored}
    assert reasons == {"ref": "id", "row": "row number", "order_id": "id", "one": "constant"}


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_target_in_disguise(task):
    X, y = numeric(task)
    recoded = np.exp(y / 200) if task == "regression" else np.array(["q", "p", "r"])[y]
    for leak in (y, recoded):
        with pytest.raises(UserError, match="'leak' is the target in disguise"):
            read(X.assign(y=y, leak=leak))
        assert not read(X.assign(y=y, leak=leak), drop="leak")[1]
        assert not read(X.assign(y=y, leak=leak), keep="leak")[1]
    near = y + np.random.default_rng(0).normal(0, 0.01 * y.std(), len(y))
    assert "Almost the same as the target: 'near'" in read(X.assign(y=y, near=near))[1][0]


def test_repeated_subject_id():
    X, y = numeric()
    frame = X.assign(y=y, patient_id=np.arange(120) // 3)
    with pytest.raises(UserError, match=r"'patient_id'.*`group`"):
        read(frame)
    assert "patient_id" not in read(frame, group="patient_id")[0].names
    assert "patient_id" not in read(frame, drop="patient_id")[0].names


@pytest.mark.parametrize("code", [-200, -999])
def test_spike_in_the_target(code):
    X, _ = numeric()
    frame = X.assign(y=np.where(np.arange(120) < 9, code, np.linspace(1, 60, 120)))
    with pytest.raises(UserError, match=f"--na-values={code}"):
        read(frame)
    assert len(read(frame, na_values=str(code))[0].y) == 111
    assert len(read(frame, trust_target=True)[0].y) == 120


class Troublesome(GaussianNB):
    def __init__(self, trouble="raise"):
        super().__init__()
        self.trouble = trouble

    def fit(self, X, y):
        if self.trouble == "hang":
            time.sleep(600)
        if self.trouble == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        raise MemoryError("no room") if self.trouble == "memory" else RuntimeError("boom")


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        ("hang", "no result after"),
        ("die", "process died"),
        ("memory", "no room"),
        ("raise", "boom"),
    ],
)
def test_a_bad_fit_fails_only_its_trial(trouble, reason):
    designs = [{"model": "linear"}, {"model": Troublesome(trouble)}, {"model": "tree"}]
    search = quick_search(n_trials=None, designs=designs, folds=2, fit_timeout=2, n_jobs=2).fit(
        *numeric()
    )
    records = [trial.user_attrs["record"] for trial in search.study_.trials]
    assert [record["state"] for record in records] == ["complete", "failed", "complete"]
    assert reason in records[1]["reason"]


def test_a_budget_ends_a_run_that_has_a_hung_fit():
    models = [Troublesome("hang"), "linear"]
    search = quick_search(n_trials=None, time_budget=6, models=models, folds=3).fit(
        *numeric(rows=20_000)
    )
    assert search.summary_["trials"]["complete"] > 0
    assert {member["model"] for member in search.members_} == {"linear"}
    assert search.study_.trials[-1].value is not None
    assert any("Troublesome" in t.user_attrs["record"]["reason"] for t in search.study_.trials)


def test_a_failure_does_not_end_a_timed_search():
    search = quick_search(n_trials=9, time_budget=200, models=["linear", Troublesome()]).fit(
        *numeric()
    )
    assert search.summary_["trials"]["failed"] > 0
    assert sum(search.summary_["trials"].values()) == 9


def test_a_metric_that_breaks_on_some_folds_fails_the_trial():
    X, y = numeric("regression")
    designs = [{"model": "linear"}, {"model": "tree"}]

    def of_logarithms(model, X, y):
        return -abs(np.log(model.predict(X) / y)).mean() if model.predict(X).all() else np.nan

    search = quick_search("regression", n_trials=None, designs=designs, scoring=of_logarithms)
    assert search.fit(X, np.exp(y / 100)).summary_["trials"] == {
        "complete": 1,
        "pruned": 0,
        "failed": 1,
    }


def test_pickle_reads_what_pandas_makes_of_padding_and_none():
    X, y = mixed()
    X = X[["x0", "colour"]].fillna("None")
    Path("t.csv").write_text(X.to_csv(index=False).replace(",", ", "))
    X.to_csv("plain.csv", index=False)
    model = SubspaceEnsembleClassifier(model="linear").fit(X, y)
    for path in ("t.csv", "plain.csv"):
        np.testing.assert_allclose(both_ways(model, pd.read_csv(path)), both_ways(model, X))


def test_every_trial_fails():
    with pytest.raises(UserError, match=r"Every trial failed.*boom"):
        quick_search(models=[Troublesome()], name="doomed").fit(*numeric())
    assert not list(Path().rglob("best.pkl"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "newer Subspacer"),
        ({"libraries": {"scikit-learn": "0.1"}}, "scikit-learn 0.1.*export"),
    ],
)
def test_manifest_is_checked_before_the_pickle_is_opened(change, message):
    Path("m.pkl").write_bytes(b"not a pickle")
    Path("m.pkl.json").write_text(
        json.dumps({"format": 1, "subspacer": "9", "libraries": {}} | change)
    )
    with pytest.raises(UserError, match=message):
        bundle.load(Path("m.pkl"))


def test_same_seed_same_study_whatever_the_workers():
    X, y = mixed()
    np.random.seed(5)
    runs = [
        quick_search(
            n_trials=20, n_jobs=n, selectors=["anova", "rfe"], estimate="nested", folds=2
        ).fit(X, y)
        for n in (1, 3)
    ]
    assert np.random.random() == np.random.RandomState(5).random()
    assert [(t.params, t.value) for t in runs[0].study_.trials] == [
        (t.params, t.value) for t in runs[1].study_.trials
    ]
    assert runs[0].estimate_ == runs[1].estimate_
    np.testing.assert_array_equal(runs[0].predict_proba(X), runs[1].predict_proba(X))


@pytest.mark.parametrize("scoring", ["roc_auc", "neg_log_loss"])
def test_svc_and_hard_voting_with_a_metric_on_probabilities(scoring):
    X, y = numeric()
    search = quick_search(models=["svc"], scoring=scoring, n_trials=12).fit(X, y)
    assert search.best_score_ > {"roc_auc": 0.8, "neg_log_loss": -0.55}[scoring]
    assert "hard" not in search.study_.trials[0].distributions["voting"].choices
    with pytest.raises(UserError, match="no probabilities"):
        quick_search(voting="hard", scoring=scoring).fit(X, y)


def test_one_feature_large_k_and_an_empty_lasso():
    X, y = numeric()
    assert SubspaceEnsembleClassifier(k=50).fit(X[["x0"]], y).members_[0]["k"] == 1
    assert quick_search(selectors=None).fit(X[["x0"]], y).summary_["trials"]["failed"] == 0
    model = SubspaceEnsembleClassifier(["lasso(alpha=99)", "anova"], k="auto").fit(X, y)
    assert [member["selector"] for member in model.members_] == ["anova"]
    assert SubspaceEnsembleClassifier("lasso(alpha=99)", k=3).fit(X, y).members_[0]["k"] == 3
    with pytest.raises(FitError, match="no member"):
        SubspaceEnsembleClassifier("lasso(alpha=99)", k="auto").fit(X, y)


def test_cap_on_a_wide_table():
    X, y = numeric(rows=60, columns=5000)
    search = SubspaceSearchClassifier(
        n_trials=16,
        max_features=10,
        keep=["x7"],
        selectors=["anova", "variance", "random"],
        models=["linear", "knn"],
        estimate="none",
        repeats=1,
    ).fit(X, y)
    for trial in search.study_.trials:
        assert trial.user_attrs["record"]["state"] != "failed"
        assert trial.user_attrs["record"]["n_features"] <= 10
    assert all("x7" in member["features"] for member in search.members_)
    assert len(search.best_estimator_.predict(X[search.features_])) == 60


def test_cap_holds_in_every_fold():
    from subspacer.engine.subsets import subsets

    design = {"selectors": ["anova", "random", "variance"], "k": [4, 9]}
    validator, runner, (fixed,) = engine(
        *numeric(columns=50), "binary", designs=[design], max_features=10
    )
    for columns in runner.run(subsets(validator.problem, fixed.members, validator.folds)):
        assert len(np.unique(np.concatenate(columns))) == 10
