import numpy as np
import pandas as pd
import pytest
from helpers import engine, noise

from subspacer.budget import Deadline
from subspacer.evidence import verdict
from subspacer.evidence.stability import stability_index, stable_features


def test_stability_index():
    assert stability_index([np.array(s) for s in ([0, 1], [0, 1], [0, 2])], 5) == pytest.approx(
        4 / 9
    )


def test_planted_columns_are_found():
    X, y = noise(0, 200, 1000)
    X[:, :10] += y[:, None]
    validator, runner, _ = engine(X, y, "binary")
    found = stable_features(validator.problem, runner, Deadline())
    assert len(set(found.stable) & set(range(10))) >= 9
    assert len(found.stable) <= 12


def test_too_few_strong_columns_are_not_called_none():
    X, y = noise(0, 100, 1000)
    X[:, :2] += 3 * y[:, None]
    validator, runner, _ = engine(X, y, "binary")
    found = stable_features(validator.problem, runner, Deadline())
    assert not found.stable
    assert "too few to rule out luck" in verdict.on_features(found, [])


@pytest.mark.parametrize("values", ["normal", "mostly zero"])
def test_ties_do_not_make_the_first_columns_stable(values):
    """On so few rows, small trees leave most columns with the same importance of zero."""
    X, y = noise(0, 24, 6000)
    if values == "mostly zero":
        X = np.eye(24)[:, np.arange(6000) % 24]
    validator, runner, _ = engine(X, y, "binary")
    assert stable_features(validator.problem, runner, Deadline()).stable == []


def stable_among(X, y, **roles):
    validator, runner, _ = engine(X, y, "regression", **roles)
    return validator.table.named(stable_features(validator.problem, runner, Deadline()).stable)


def test_columns_that_only_drift_are_seldom_stable():
    """Decoys without the drift let ten or more through on each of these tables."""
    listed = []
    for subjects in (1, 2, 12):
        random, rows = np.random.default_rng(subjects), np.arange(240)
        walks = random.normal(size=(240 // subjects, 51)).cumsum(axis=0).repeat(subjects, axis=0)
        walks += random.normal(size=walks.shape)
        X = pd.DataFrame(walks[:, 1:]).add_prefix("x").assign(t=rows // subjects)
        groups = rows % subjects if subjects > 1 else None
        listed += stable_among(X, walks[:, 0], time="t", groups=groups)
    assert len(listed) < 6


def test_real_causes_are_stable_in_time_and_within_groups():
    X, _ = noise(0, 240, 50)
    y = X[:, :5].sum(axis=1)
    X = pd.DataFrame(X).add_prefix("x").assign(t=np.arange(240))
    for roles in ({"time": "t"}, {"groups": np.arange(240) // 4}):
        stable = stable_among(X, y, **roles)
        assert set(stable) >= {f"x{n}" for n in range(5)}
        assert len(stable) <= 6
