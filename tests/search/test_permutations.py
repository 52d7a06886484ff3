import numpy as np
import pytest
from helpers import engine, noise, quick_search
from sklearn.model_selection import TimeSeriesSplit

from subspacer.data.shuffling import with_shuffled_target


def p_value(X, y, count=9):
    search = quick_search(models=["linear"], n_trials=2, permutations=count).fit(X, y)
    assert f"of {count} searches scored as well" in " ".join(search.summary_["verdict"])
    return search.summary_["p_value"]


def test_signal_beats_every_shuffle_and_noise_does_not():
    X, y = noise(0, 60, 20)
    assert p_value(X + y[:, None], y) == pytest.approx(0.1)
    assert np.mean([p_value(*noise(seed, 60, 20)) for seed in range(4)]) > 0.25


def test_a_shuffle_keeps_groups_alike_and_drift_slow():
    X, random = noise(0, 200, 2)[0], np.random.default_rng(0)
    table = engine(X, np.arange(200) // 4 % 2, "binary", groups=np.arange(200) // 4)[0].table
    shuffled = with_shuffled_target(table, random)
    assert (shuffled.y != table.y).any()
    assert len({*zip(shuffled.groups, shuffled.y, strict=True)}) == 50
    X[:, 1] = np.arange(200)
    table = engine(X, X[:, 0].cumsum(), "regression", time="x1")[0].table
    y = with_shuffled_target(table, random).y
    assert sorted(y) == sorted(table.y)
    assert np.corrcoef(y[1:], y[:-1])[0, 1] > 0.8


def test_a_splitter_in_time_gets_no_p_value_from_plain_shuffles():
    search = quick_search(n_trials=1, permutations=3, cv=TimeSeriesSplit(3))
    with pytest.warns(UserWarning, match="needs `time`"):
        assert search.fit(*noise(0, 60, 3)).summary_["p_value"] is None
