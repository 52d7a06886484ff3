import numpy as np
import pytest
from helpers import engine, mixed, sample_of, seeds
from hypothesis import given
from sklearn.impute import SimpleImputer

from subspacer.data.encoding import fit_encoding
from subspacer.design import View


@given(seeds)
def test_imputer(seed):
    values = sample_of(seed, 2).X
    values[np.random.default_rng(seed).random(values.shape) < np.linspace(0, 1, 8)] = np.nan
    plain = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True).fit(
        values
    )
    encoding, _ = fit_encoding(values, np.array(["numeric"] * 8), "none", may_meet_gaps=True)
    fresh = np.vstack([values, np.full(8, np.nan)])
    np.testing.assert_allclose(encoding.transformer.transform(fresh), plain.transform(fresh))


@pytest.mark.parametrize("scale", ["none", "standard", "robust", "native"])
def test_slicing_an_encoded_fold_equals_encoding_the_slice(scale):
    validator, _, _ = engine(*mixed(), "binary")
    columns, fold = np.array([0, 1, 3]), validator.folds[0]
    sliced, direct = (
        validator.worker.encode(fold, columns, View(scale)),
        validator.worker._encode(fold, columns, View(scale)),
    )
    np.testing.assert_allclose(sliced.test, direct.test, atol=1e-12)
    assert (sliced.sources == direct.sources).all()
