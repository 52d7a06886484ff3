import numpy as np
import pytest
from helpers import numeric, quick_search


def test_intervals_cover_and_widen_where_the_error_does():
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (4000, 3))
    noisy = X[:, 1] > 0
    y = X[:, 0] + random.normal(size=4000) * np.where(noisy, 0.8, 0.2)
    search = quick_search("regression", models=["linear"], n_trials=1).fit(X[:1000], y[:1000])
    for level in (0.5, 0.9):
        low, high = search.predict_interval(X[1000:], level).T
        inside = (low <= y[1000:]) & (y[1000:] <= high)
        assert inside.mean() == pytest.approx(level, abs=0.04)
    assert inside[noisy[1000:]].mean() > 0.84
    assert (high - low)[noisy[1000:]].mean() > 2 * (high - low)[~noisy[1000:]].mean()


def test_sets_cover_and_a_level_beyond_the_rows_is_refused():
    X, y = numeric("multiclass", rows=3000)
    search = quick_search("multiclass", models=["linear"], n_trials=1).fit(X[:600], y[:600])
    mask = search.predict_set(X[600:])
    assert mask[np.arange(2400), y[600:]].mean() == pytest.approx(0.9, abs=0.03)
    assert mask.sum(axis=1).mean() < 2.3
    with pytest.raises(ValueError, match=r"at most 0\.998"):
        search.predict_set(X, 0.9999)


def test_intervals_cover_new_groups():
    random = np.random.default_rng(0)
    group = np.arange(6000) // 10
    X = random.normal(size=(600, 4))[group]
    y = X[:, 0] + random.normal(size=600)[group] + 0.1 * random.normal(size=6000)
    search = quick_search("regression", models=["linear"], n_trials=1)
    low, high = search.fit(X[:1500], y[:1500], groups=group[:1500]).predict_interval(X[1500:]).T
    assert np.mean((low <= y[1500:]) & (y[1500:] <= high)) > 0.85
