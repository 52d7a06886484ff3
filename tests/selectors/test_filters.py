import numpy as np
import pandas as pd
from helpers import sample_of, seeds
from hypothesis import given
from hypothesis import strategies as st
from sklearn import feature_selection as fs

from subspacer import SubspaceSelector
from subspacer.selectors import SELECTORS


def test_random_draws_a_category_as_often_as_any_column():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(60, 3)), columns=list("abc"))
    X["town"], y = [f"t{n % 20}" for n in range(60)], np.arange(60) // 30
    drawn = [SubspaceSelector(f"random(draw={n})", k=1).fit(X, y).support_[3] for n in range(60)]
    assert 0.1 < np.mean(drawn) < 0.4


@given(seeds, st.sampled_from([0, 2, 3]), st.booleans())
def test_mutual_info(seed, classes, tied):
    sample = sample_of(seed, classes, tied)
    plain = fs.mutual_info_classif if classes else fs.mutual_info_regression
    expected = plain(sample.X, sample.y, random_state=seed)
    np.testing.assert_allclose(
        SELECTORS["mutual_info"].function(sample).values, expected, atol=1e-9
    )


@given(seeds, st.sampled_from([0, 2, 3]))
def test_anova_and_its_rules(seed, classes):
    sample, plain = sample_of(seed, classes), fs.f_classif if classes else fs.f_regression
    for rule, select in {"fpr": fs.SelectFpr, "fdr": fs.SelectFdr, "fwe": fs.SelectFwe}.items():
        ours, theirs = (
            SELECTORS["anova"].function(sample, rule),
            select(plain).fit(sample.X, sample.y),
        )
        np.testing.assert_allclose(ours.values, theirs.scores_, rtol=1e-7, atol=1e-9)
        assert (ours.kept == theirs.get_support()).all()


@given(seeds)
def test_chi2_shifts_negative_columns(seed):
    sample = sample_of(seed, 3)
    expected = fs.chi2(sample.X - np.minimum(sample.X.min(axis=0), 0), sample.y)[0]
    np.testing.assert_allclose(SELECTORS["chi2"].function(sample).values, expected)
