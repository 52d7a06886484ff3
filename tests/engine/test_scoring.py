"""How the predictions of several folds become one score."""

import numpy as np
import pandas as pd
import pytest
from helpers import numeric, quick_search
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

pytestmark = pytest.mark.filterwarnings("ignore")
LINEAR = {"n_trials": None, "designs": [{"model": "linear"}], "calibrate": False}


def test_leave_one_out_rmse_is_over_all_rows():
    X, y = numeric("regression", rows=20, columns=4)
    plain = cross_val_predict(make_pipeline(StandardScaler(), Ridge()), X, y, cv=LeaveOneOut())
    search = quick_search("regression", cv=LeaveOneOut(), **LINEAR).fit(X, y)
    assert -search.best_score_ == pytest.approx(root_mean_squared_error(y, plain))


def test_auc_with_one_label_per_group():
    X, y = numeric(rows=40)
    groups = y * 100 + np.arange(40) % 5
    model, cv = make_pipeline(StandardScaler(), LogisticRegression()), LeaveOneGroupOut()
    plain = cross_val_predict(model, X, y, groups=groups, cv=cv, method="predict_proba")
    search = quick_search(cv=cv, **LINEAR).fit(X, y, groups=groups)
    assert search.best_score_ == pytest.approx(roc_auc_score(y, plain[:, 1]))


@pytest.mark.parametrize(
    ("scoring", "estimate"),
    [("roc_auc", "bootstrap"), ("average_precision", "bootstrap"), ("neg_log_loss", "nested")],
)
def test_a_rising_base_rate_is_no_skill(scoring, estimate):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(2400, 4))).add_prefix("x").assign(t=np.arange(2400) // 8)
    y = random.random(2400) < np.linspace(0.05, 0.8, 2400)
    search = quick_search(
        time="t", scoring=scoring, estimate=estimate, models=["linear"], n_trials=2, folds=4
    ).fit(X, y)
    assert search.estimate_["score"] < search.summary_["baselines"]["dummy"] + 0.04
    assert search.summary_["comparisons"]["dummy"]["low"] < 0
    assert "beats" not in " ".join(search.summary_["verdict"])
