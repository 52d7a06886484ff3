"""A resumed study keeps its folds, wherever the rows now stand in the file."""

import numpy as np
import pandas as pd
import pytest
from helpers import quick_search

pytestmark = pytest.mark.filterwarnings("ignore")


def scores(search):
    return [trial.value for trial in search.study_.trials]


def test_an_added_row_without_a_label_does_not_split_groups():
    random, subject = np.random.default_rng(0), np.arange(180) // 3
    X = pd.DataFrame(random.normal(size=(60, 8))[subject] + random.normal(0, 0.05, (180, 8)))
    X, y = X.add_prefix("x").assign(who=subject), pd.Series(subject % 2, dtype=float)
    settings = {"name": "s", "group": "who", "models": ["knn"]}
    quick_search(n_trials=1, **settings).fit(X, y)
    X, y = pd.concat([X[:1], X], ignore_index=True), pd.concat([y[:1] * np.nan, y])
    assert max(scores(quick_search(n_trials=4, **settings).fit(X, y))) < 0.75


def test_a_file_sorted_another_way_does_not_train_on_the_future():
    walk = np.random.default_rng(0).normal(size=(200, 4)).cumsum(axis=0)
    X = pd.DataFrame(walk[:, 1:]).add_prefix("x").assign(t=range(200))
    settings = {"time": "t", "models": ["knn"]}
    calm = quick_search("regression", n_trials=3, **settings).fit(X, walk[:, 0])
    quick_search("regression", n_trials=1, name="s", **settings).fit(X, walk[:, 0])
    resumed = quick_search("regression", n_trials=3, name="s", **settings)
    assert scores(resumed.fit(X[::-1], walk[::-1, 0])) == scores(calm)
