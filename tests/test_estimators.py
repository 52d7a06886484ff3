import numpy as np
import polars as pl
import pytest
from helpers import mixed, numeric, quick_search
from scipy import sparse
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

from subspacer import (
    SubspaceEnsembleClassifier,
    SubspaceEnsembleRegressor,
    SubspaceSearchClassifier,
    SubspaceSelector,
)
from subspacer.errors import UserError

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


def test_nothing_is_written_without_a_name(tmp_path):
    search = quick_search().fit(*numeric())
    assert not list(tmp_path.iterdir())
    assert search.best_score_ == search.study_.best_value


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
        for selector, k, model in design["members"]:
            assert selector.startswith("lasso(alpha=0.0") and 3 <= k <= 5
            assert model.startswith("svc(C=2")
