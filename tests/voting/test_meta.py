import numpy as np
import pandas as pd
import pytest
from helpers import quick_search

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("estimate", ["holdout", "nested"])
def test_passed_through_columns_keep_their_coefficients_on_other_folds(estimate):
    """Beside the one strong column, each set of rows picks other noise, some of it categories."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(200, 30))).add_prefix("x")
    X = X.assign(**{f"c{n}": random.choice(list("abcde"[: n % 4 + 2]), 200) for n in range(12)})
    y = 5 * X["x15"] + random.normal(size=200)
    design = {"k": 6, "model": "dummy", "voting": "stacking(passthrough=true)"}
    search = quick_search(
        "regression", n_trials=None, designs=[design], estimate=estimate, scoring="r2", folds=2
    ).fit(X, y)
    assert search.estimate_["score"] > 0.9
    assert search.feature_table_.set_index("feature")["importance"]["x15"] > 1
