"""An edit to a user's own code is never answered from the cache."""

import importlib
import sys
from pathlib import Path

import pytest
from helpers import numeric, quick_search

from subspacer.errors import UserError

CODE = """
import numpy as np
from sklearn.naive_bayes import GaussianNB

COLUMN = {}

def helper(X):
    return np.arange(X.shape[1]) == COLUMN

def selector(X, y):
    return helper(X) * 1.0

class Model(GaussianNB):
    def fit(self, X, y):
        return super().fit(X * helper(X), y)

def scorer(model, X, y):
    return (model.predict(X) == y).mean() + COLUMN
"""


@pytest.fixture
def edited(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def load(column):
        Path("mine.py").write_text(CODE.format(column))
        sys.modules.pop("mine", None)
        importlib.invalidate_caches()
        return importlib.import_module("mine")

    yield load
    sys.modules.pop("mine", None)


def test_an_edited_selector_is_run_anew(edited):
    for column in (1, 4):
        design = {"selectors": edited(column).selector, "k": 1}
        search = quick_search(name=f"s{column}", n_trials=None, designs=[design]).fit(*numeric())
        assert search.features_ == [f"x{column}"]


@pytest.mark.parametrize("role", ["models", "scoring"])
def test_a_study_resumes_only_with_the_same_code(edited, role):
    def run(module):
        own = [module.Model()] if role == "models" else module.scorer
        return quick_search(name="s", n_trials=1, **{role: own}).fit(*numeric())

    assert run(edited(1)).best_score_ == run(edited(1)).best_score_
    with pytest.raises(UserError, match=f"has changed: `{role}`"):
        run(edited(2))
