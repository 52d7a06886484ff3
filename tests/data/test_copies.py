"""Copies of a row stay in one fold. Repeats that come about by chance are left alone."""

import numpy as np
import pandas as pd
import pytest
from helpers import quick_search
from sklearn.model_selection import KFold

pytestmark = pytest.mark.filterwarnings("ignore")
MEMORISER = {"n_trials": None, "designs": [{"model": "knn(neighbors=1)"}], "folds": 4}


def oversampled(levels=None):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 10)) if levels is None else random.integers(0, levels, (300, 10))
    y = (np.arange(300) < 60).astype(int)
    rows = random.permutation(np.append(np.arange(300), random.integers(0, 60, 180)))
    return pd.DataFrame(X[rows]).add_prefix("x"), y[rows]


def mentions_copies(search):
    return any("copies" in note for note in search.summary_["notes"])


@pytest.mark.parametrize(
    ("levels", "settings"),
    [
        (None, {"estimate": "nested"}),
        (None, {"estimate": "bootstrap"}),
        (4, {"estimate": "holdout"}),
        (None, {"estimate": "bootstrap", "cv": KFold(4, shuffle=True, random_state=0)}),
    ],
)
def test_oversampled_noise_is_chance(levels, settings):
    search = quick_search(**MEMORISER | settings).fit(*oversampled(levels))
    assert search.best_score_ < 0.62
    assert search.estimate_["score"] < 0.65
    assert mentions_copies(search)


def test_copies_under_other_group_names_join_their_groups():
    X, y = oversampled()
    groups = np.where(y == 1, 1000 + np.arange(len(y)), np.arange(len(y)) // 3)
    assert quick_search(**MEMORISER).fit(X, y, groups=groups).best_score_ < 0.62


def test_a_table_of_numbers_stacked_on_itself():
    random = np.random.default_rng(0)
    X, y = np.tile(random.normal(size=(80, 5)), (2, 1)), np.tile(random.normal(size=80), 2)
    assert quick_search("regression", scoring="r2", **MEMORISER).fit(X, y).best_score_ < 0


@pytest.mark.parametrize("columns", [3, 6, 14])
def test_chance_repeats_in_coarse_and_related_columns(columns):
    random = np.random.default_rng(0)
    common = random.normal(size=(1500, 1))
    X = (common + random.normal(size=(1500, columns)) > 0.5).astype(int)
    X[:, 0] = random.integers(0, 6, 1500)
    y = (common[:, 0] + random.normal(size=1500) > 0).astype(int)
    assert pd.DataFrame(X).duplicated().sum() > 100
    assert not mentions_copies(quick_search(n_trials=1, folds=2).fit(X, y))
