"""Whatever changes a fit changes the key under which it is cached."""

import numpy as np
import pytest
from helpers import engine, numeric

from subspacer.engine import problem

X, y = numeric()


def key(X=X, y=y, **settings):
    return engine(X, y, "binary", **settings)[0].problem.key


@pytest.mark.parametrize(
    "change",
    [
        {"X": X.mask(X.iloc[3, 2] == X, 0.5)},
        {"y": np.roll(y, 1)},
        {"weights": np.arange(1.0, 121)},
        {"groups": np.arange(120) // 2},
        {"keep": ["x1"]},
        {"random_state": 1},
    ],
    ids=lambda change: next(iter(change)),
)
def test_other_input_has_another_key(change):
    assert key(**change) != key()


def test_an_upgraded_library_has_another_key(monkeypatch):
    before, versions = key(), problem.library_versions()
    monkeypatch.setattr(problem, "library_versions", lambda: versions | {"numpy": "99"})
    assert key() != before


def test_what_changes_no_fit_keeps_the_key():
    assert key(X.copy(), time_budget=3, scoring="f1", n_jobs=2) == key()
