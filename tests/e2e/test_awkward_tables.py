"""Inputs that break tools of this kind."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import mixed, numeric, quick_search, read

from subspacer import SubspaceEnsembleClassifier
from subspacer.errors import FitError, UserError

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
        folds=3, n_trials=5, models=["linear", "svc", "lightgbm(rounds=10)"], estimate="nested"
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


def test_pickle_reads_what_pandas_makes_of_padding_and_none():
    X, y = mixed()
    X = X[["x0", "colour"]].fillna("None")
    Path("t.csv").write_text(X.to_csv(index=False).replace(",", ", "))
    X.to_csv("plain.csv", index=False)
    model = SubspaceEnsembleClassifier(model="linear").fit(X, y)
    for path in ("t.csv", "plain.csv"):
        np.testing.assert_allclose(both_ways(model, pd.read_csv(path)), both_ways(model, X))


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
