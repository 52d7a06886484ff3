import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import mixed, numeric, quick_search
from scipy import sparse
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from subspacer import (
    SubspaceEnsembleClassifier,
    SubspaceEnsembleRegressor,
    SubspaceSearchClassifier,
    SubspaceSelector,
)
from subspacer.errors import UserError
from subspacer.estimators.results import cv_results
from subspacer.records import Trial

pytestmark = pytest.mark.filterwarnings("ignore")


def expected_failures(estimator):
    if isinstance(estimator, SubspaceEnsembleRegressor | SubspaceSelector):
        return {}
    reason = "a repeated row is another row to the folds and the scaler; a weight is not"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_checks(
    [
        SubspaceEnsembleClassifier(k=[1, "all"], model=["tree", "linear"]),
        SubspaceEnsembleRegressor(k=[1, "all"]),
        SubspaceSelector(k=2),
        quick_search(n_trials=1, folds=2, models=["linear"]),
        quick_search("regression", n_trials=1, folds=2, models=["linear"]),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_parameters_are_the_settings():
    params = SubspaceSearchClassifier(k_range=(1, 3)).get_params()
    assert (params["k_range"], params["random_state"], params["calibrate"]) == ((1, 3), 0, True)
    assert {"cv", "time_budget", "group", "storage"} <= params.keys()
    assert not {"data", "target", "separator"} & params.keys()
    with pytest.raises(UserError, match="time_budget"):
        SubspaceSearchClassifier(time_buget=1)


def test_frames_arrays_and_sparse_matrices_agree():
    X, y = numeric()
    forms = [
        X,
        pl.from_pandas(X),
        X.to_numpy(),
        sparse.csr_array(X.to_numpy()),
        X.to_numpy().tolist(),
    ]
    outputs = [
        SubspaceEnsembleClassifier(k=[2, 3], model="linear").fit(f, y).predict_proba(f)
        for f in forms
    ]
    for output in outputs:
        np.testing.assert_allclose(output, outputs[0])


def test_column_order_and_index_change_nothing():
    X, y = mixed()
    shuffled = X[X.columns[::-1]].set_axis(np.arange(len(X))[::-1])
    first, second = quick_search().fit(X, y), quick_search().fit(shuffled, y)
    assert first.members_ == second.members_
    np.testing.assert_array_equal(first.predict_proba(X), second.predict_proba(X))


def test_a_script_gets_results_as_from_scikit_learn_and_no_files_or_output(tmp_path, capsys):
    search = quick_search().fit(*numeric())
    assert not list(tmp_path.iterdir()) and not any(capsys.readouterr())
    best = pd.DataFrame(search.cv_results_).loc[search.best_index_]
    assert (best["rank_test_score"], best["params"]) == (1, search.best_params_)
    assert best["mean_test_score"] == search.best_score_
    assert best["selection_score"] == search.study_.best_value
    assert best["param_design"] == search.summary_["best"]["design"]
    splits = [best[f"split{n}_test_score"] for n in range(search.n_splits_)]
    assert best["std_test_score"] == pytest.approx(np.std(splits))

    first = Trial.from_json(search.study_.trials[0].user_attrs["record"])
    pruned = Trial(first.design, "optuna", number=1, state="pruned", fold_scores=(0.1,))
    pool = replace(first, number=2, score=0.2, selection_score=2.0)
    results = pd.DataFrame(cv_results([first, pruned, pool], pool, 6))
    assert results["rank_test_score"].tolist() == [2, 3, 1]
    assert results.filter(regex="^(split|mean|std|selection)").loc[1].isna().all()


def test_fitted_estimators_show_a_short_summary():
    X, y = numeric("regression", columns=60)
    X, y = X.add_prefix("<script>"), pd.Series(y, name="<script>")
    search = quick_search("regression", n_trials=1)
    ensemble = SubspaceEnsembleRegressor(k=range(1, 61), model="linear")
    expected = {search: "CV RMSE", ensemble: "60 members", SubspaceSelector(k=2): "2 of 60"}
    for estimator, words in expected.items():
        assert "Not fitted" in estimator._repr_html_()
        html = estimator.fit(X, y)._repr_html_()
        assert estimator._repr_mimebundle_()["text/html"] == html
        assert words in html and "&lt;script&gt;" in html and len(html) < 8000
        assert "<script" not in html and "neg_" not in html
    for nested in (make_pipeline(search), ensemble.estimator_):
        assert len(nested._repr_html_()) < 300_000


def test_the_progress_bar_shows_in_a_notebook_or_if_asked(monkeypatch, capsys):
    X, y = numeric()
    quick_search(n_trials=1, verbose=1).fit(X, y)
    assert "1 trials" in capsys.readouterr().err
    with pytest.raises(UserError, match="verbose"):
        quick_search(verbose="yes").fit(X, y)

    lines = []

    def display(bundle, **options):
        lines.append(bundle["text/plain"])
        return SimpleNamespace(update=display)

    monkeypatch.setattr("subspacer.progress.in_notebook", lambda: True)
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    quick_search(n_trials=1, verbose=0).fit(X, y)
    cross_val_score(quick_search(n_trials=1), X, y, cv=2)
    assert not lines
    quick_search(n_trials=1).fit(X, y)
    assert lines[0].startswith("starting") and lines[-1].startswith("done")
    assert not any(capsys.readouterr())


@pytest.mark.parametrize(
    "cv",
    [
        3,
        KFold(3),
        ShuffleSplit(1, test_size=0.3, random_state=0),
        [(np.arange(80), np.arange(80, 120))],
    ],
)
def test_own_splitter(cv):
    search = quick_search(cv=cv, n_trials=6, estimate="bootstrap").fit(*numeric())
    assert len(search.study_.best_trial.user_attrs["record"]["fold_scores"]) in (1, 3)
    assert search.estimate_["score"] > 0.6


def test_own_splitter_must_respect_groups():
    X, y = numeric()
    groups = np.arange(len(y)) % 20
    assert quick_search(cv=GroupKFold(3)).fit(X, y, groups=groups).best_score_ > 0.6
    with pytest.raises(UserError, match="both sides"):
        quick_search(cv=KFold(3)).fit(X, y, groups=groups)


def test_own_scorer_sees_the_users_labels():
    X, y = mixed()
    design = {"n_trials": None, "designs": [{"model": "linear", "voting": "hard"}]}
    own = quick_search(scoring=make_scorer(f1_score, pos_label="no"), **design).fit(X, y)
    assert (
        own.best_score_
        == quick_search(scoring="f1", positive_class="no", **design).fit(X, y).best_score_
    )
    assert not hasattr(own, "predict_proba")


def test_limits_bind_every_trial():
    limits = {"selectors": ["lasso"], "models": ["svc"], "voting": ["weighted"], "spacing": "odd"}
    search = quick_search(
        n_trials=12, k_range=(3, 5), svc_c=2, lasso_alpha=(0.01, 0.02), **limits
    ).fit(*numeric())
    for trial in search.study_.trials:
        design = trial.user_attrs["record"]["design"]
        assert design["voting"] == "weighted"
        for selector, k, model, *_ in design["members"]:
            assert selector.startswith("lasso(alpha=0.0") and 3 <= k <= 5
            assert model.startswith("svc(C=2")
