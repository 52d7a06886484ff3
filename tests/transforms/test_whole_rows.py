"""The transforms of counts and of spectra, against their definitions."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import quick_search, seeds
from hypothesis import given
from scipy.signal import savgol_filter
from sklearn.feature_extraction.text import TfidfTransformer

from subspacer import SubspaceEnsembleRegressor
from subspacer.sample import Sample
from subspacer.transforms import TRANSFORMS
from subspacer.transforms.look import look_at


def applied(name, X, new=None, **options):
    fitted = TRANSFORMS[name].function(Sample(X, None, None, 0, 0, None, None), **options)
    return fitted.transform(X if new is None else new)


def counts(seed=0):
    return np.random.default_rng(seed).poisson(0.8, (30, 60)).astype(float)


def spectra(seed=0):
    random = np.random.default_rng(seed)
    peaks = np.exp(-np.square((np.arange(80) - np.array([[20], [45], [60]])) / 6))
    amounts = random.uniform(1, 2, (60, 3))
    return amounts @ peaks, amounts, random


@given(seeds)
def test_counts_match_their_definitions_in_any_unit(seed):
    X = counts(seed)
    logs = np.log1p(X)
    idf = TfidfTransformer().fit(X).idf_
    expected = {
        "share": X / X.sum(axis=1, keepdims=True),
        "clr": logs - logs.mean(axis=1, keepdims=True),
        "tfidf": logs * idf / np.linalg.norm(logs * idf, axis=1, keepdims=True),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(applied(name, X * 1e-4), values, atol=1e-9)


def test_an_empty_row_has_shares_of_zero_and_negative_counts_are_refused():
    assert not applied("share", counts(), np.zeros((1, 60)), log=True).any()
    with pytest.raises(Exception, match="some values are negative"):
        SubspaceEnsembleRegressor(transforms="clr").fit(counts() - 1, np.arange(30.0))


@pytest.mark.parametrize(("name", "options"), [("snv", {}), ("msc", {}), ("savgol", {"snv": True})])
def test_scatter_and_a_baseline_are_taken_out(name, options):
    X, _, random = spectra()
    scattered = X * random.uniform(0.5, 2, (60, 1)) + random.normal(size=(60, 1))
    np.testing.assert_allclose(
        applied(name, X, scattered, **options), applied(name, X, **options), atol=1e-9
    )


def test_a_derivative_is_scipys_and_a_gap_does_not_spread():
    X = spectra()[0]
    np.testing.assert_allclose(
        applied("savgol", X, derivative=2, window=7), savgol_filter(X, 7, 2, 2)
    )
    X[3, 40] = np.nan
    assert np.isfinite(applied("savgol", X, snv=True)).all()


def test_the_look_tells_spectra_from_counts_and_from_plain_columns():
    plain = np.random.default_rng(0).normal(size=(40, 80))
    wavy = spectra()[0]
    looks = [look_at(X, np.arange(X.shape[1]), []) for X in (wavy, counts(), plain)]
    assert [(look.spectra, look.counts) for look in looks] == [(1, 0), (0, 1), (0, 0)]


def test_a_resumed_study_keeps_its_order_of_wavelengths():
    X, amounts, random = spectra()
    X, y = pd.DataFrame(X).add_prefix("w"), amounts[:, 0] + random.normal(0, 0.2, 60)
    designs = [{"model": "linear", "transforms": f"savgol(window={n})"} for n in (5, 9)]
    search = quick_search("regression", name="s", n_trials=None, designs=designs, folds=2)
    expected = search.fit(X, y).predict(X)
    next(Path("mlruns/studies").glob("*/best.pkl")).unlink()
    np.testing.assert_allclose(search.fit(X[sorted(X)], y).predict(X), expected)


def test_replicate_scans_do_not_talk_kernel_ridge_out_of_its_penalty():
    random, group = np.random.default_rng(0), np.arange(240) // 4
    X = random.normal(size=(60, 5))[group] + 1e-3 * random.normal(size=(240, 5))
    y = X[:, 0] + random.normal(size=60)[group]
    model = SubspaceEnsembleRegressor(model="kernel_ridge(alpha=auto)").fit(X, y, groups=group)
    new = random.normal(size=(500, 5))
    assert np.square(model.predict(new) - new[:, 0]).mean() < 0.5
