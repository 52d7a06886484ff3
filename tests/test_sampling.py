"""Every sample of rows keeps a rare class."""

import numpy as np
import pytest
from helpers import quick_search

from subspacer import SubspaceSelector

pytestmark = pytest.mark.filterwarnings("ignore")


def rare(rows, positives, columns=6):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    level = X[:, 2] + X[:, 4] + 0.7 * random.normal(size=rows)
    return X, level >= np.sort(level)[-positives]


def test_the_feature_evidence_sees_a_rare_class():
    search = quick_search(
        n_trials=None, designs=[{"model": "linear"}], estimate="holdout", folds=2
    ).fit(*rare(60_000, 60))
    assert set(search.stable_features_) == {"x2", "x4"}
    table = search.feature_table_.set_index("feature")
    assert set(table["importance"].nlargest(2).index) == {"x2", "x4"}
    assert table.loc["x2", "direction"] == "higher: more often True"


def test_a_selector_that_samples_sees_a_rare_class():
    selector = SubspaceSelector("extra_trees(trees=20)", k=2).fit(*rare(200_000, 30, 12))
    assert selector.get_feature_names_out().tolist() == ["x2", "x4"]
