"""The associated columns and the signature, against planted truth."""

import numpy as np
import pandas as pd
import pytest
from helpers import engine, noise
from scipy.signal import lfilter

from subspacer.budget import Deadline
from subspacer.evidence.association import associations
from subspacer.evidence.feature_lists import feature_lists


def frame(rows, columns, seed=0):
    return pd.DataFrame(noise(seed, rows, columns)[0]).add_prefix("x")


def runner_for(X, y, **roles):
    return engine(X, y, "regression" if np.asarray(y).dtype.kind == "f" else "binary", **roles)[1]


def lists(X, y, **roles):
    """The associated columns, and the signature's entries by their first column."""
    runner = runner_for(X, y, **roles)
    found = feature_lists(runner, 0.1, Deadline(), Deadline())
    return set(runner.problem.table.named(found.stable)), {e.feature: e for e in found.signature}


def noisy(signal, size=0.5):
    return signal + np.random.default_rng(9).normal(0, size, len(signal))


@pytest.mark.parametrize("cuts", [None, [0], [1.6], [-0.5, 0.5]])
def test_one_cause_among_thousands(cuts):
    y = noisy((X := frame(150, 2000))["x77"])
    stable, signature = lists(X, y if cuts is None else np.digitize(y, cuts))
    assert "x77" in stable
    assert len(stable) <= 2
    assert [*signature] == ["x77"]


def test_a_bystander_is_associated_and_a_twin_is_a_stand_in():
    X = frame(200, 300)
    y = noisy(X["x0"] + X["x1"])
    stable, signature = lists(X.assign(x2=X["x0"] + 0.7 * X["x2"], x9=3 * X["x1"]), y)
    assert stable >= {"x0", "x1", "x2", "x9"}
    assert sorted(sorted([e.feature, *e.stand_ins]) for e in signature.values()) == [
        ["x0"],
        ["x1", "x9"],
    ]


def test_a_curve_and_a_product_without_main_effects():
    X = frame(300, 200)
    stable, signature = lists(X, noisy(3 * np.exp(-(X["x5"] ** 2)) + X["x6"] * X["x7"]))
    assert {*signature} == {"x5", "x6", "x7"} <= stable


def test_neighbouring_wavelengths_are_a_band():
    X = pd.DataFrame(lfilter([1], [1, -0.999], noise(0, 80, 400)[0])[:, 200:])
    X.columns = [f"{nm}nm" for nm in range(900, 1100)]  # By name, 1000nm would follow 100nm.
    (entry,) = lists(X, noisy(X["1000nm"], 5))[1].values()
    first, last = (int(name[:-2]) for name in entry.band)
    assert 960 < first <= 1000 <= last < 1040


def test_a_proxy_of_a_kept_column_adds_nothing():
    X = frame(200, 50)
    y = noisy(X["x0"] + X["x0"] ** 2 + X["x1"])
    stable, signature = lists(X.assign(x2=X["x0"] + 0.3 * X["x2"]), y, keep=["x0"])
    assert [*signature] == ["x1"]
    assert "x2" in stable


def test_many_levels_and_gaps():
    X, random = frame(1200, 5), np.random.default_rng(1)
    codes = random.integers(400, size=(1200, 2))
    y = noisy(random.normal(size=400)[codes[:, 0]] + (X["x1"] > 1))
    X[["zip", "idle"]] = np.char.add("v", codes.astype(str))
    X["x0"] = X["x0"].mask(X.pop("x1") > 1)
    assert {*lists(X, y)[1]} == {"zip", "x0"}


def test_causes_are_found_within_groups_and_among_random_walks():
    X = frame(240, 50)
    y = noisy(X["x0"] + X["x1"])
    assert {*lists(X, y, groups=np.arange(240) // 4)[1]} == {"x0", "x1"}
    assert {*lists(X.cumsum().assign(t=range(240)), y.cumsum(), time="t")[1]} == {"x0", "x1"}


def unrelated(kind, seed):
    random, X = np.random.default_rng(seed), frame(200, 1500, seed + 100)
    y, group = random.normal(size=200), random.choice(40, 200, p=random.dirichlet(np.ones(40)))
    counts = pd.DataFrame(random.poisson(np.exp(2 * X - 2)))
    return {
        "plain": (X, y, {}),
        "counts and a rare class": (counts, (y > 1.5).astype(int), {}),
        "counts and a skewed target": (counts, np.exp(2 * y), {}),
        "groups": (X.iloc[group].reset_index(drop=True) + 0.3 * X, y[group], {"groups": group}),
        "walks": (X.cumsum().assign(t=range(200)), y.cumsum(), {"time": "t"}),
        "trends": (
            X.add(np.arange(200) / 30, axis=0).assign(t=range(200)),
            y + np.arange(200) / 30,
            {"time": "t"},
        ),
        "weights": (X, y, {"weights": random.lognormal(0, 1, 200)}),
    }[kind]


@pytest.mark.parametrize(
    "kind",
    [
        "plain",
        "counts and a rare class",
        "counts and a skewed target",
        "groups",
        "walks",
        "trends",
        "weights",
    ],
)
def test_small_p_values_are_as_rare_on_noise_as_they_claim(kind):
    def p_values(seed):
        X, y, roles = unrelated(kind, seed)
        runner = runner_for(X, y, **roles)
        return runner.run(associations(runner.problem, Deadline(), 1)).p_values

    p = np.concatenate([*map(p_values, range(4))])
    assert 0.001 < (p < 0.05).mean() < 0.065
    assert (p < 0.001).mean() < 0.0025


def test_ties_and_few_rows_give_no_list():
    assert lists(np.eye(24)[:, np.arange(600) % 24], np.arange(24) % 2) == (set(), {})
