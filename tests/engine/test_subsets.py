import numpy as np
import pytest
from helpers import engine, numeric

from subspacer import SubspaceSearchClassifier

pytestmark = pytest.mark.filterwarnings("ignore")


def test_cap_on_a_wide_table():
    X, y = numeric(rows=60, columns=5000)
    search = SubspaceSearchClassifier(
        n_trials=16,
        max_features=10,
        keep=["x7"],
        selectors=["anova", "variance", "random"],
        models=["linear", "knn"],
        estimate="none",
        repeats=1,
    ).fit(X, y)
    for trial in search.study_.trials:
        assert trial.user_attrs["record"]["state"] != "failed"
        assert trial.user_attrs["record"]["n_features"] <= 10
    assert all("x7" in member["features"] for member in search.members_)
    assert len(search.best_estimator_.predict(X[search.features_])) == 60


def test_cap_holds_in_every_fold():
    from subspacer.engine.subsets import subsets

    design = {"selectors": ["anova", "random", "variance"], "k": [4, 9]}
    validator, runner, (fixed,) = engine(
        *numeric(columns=50), "binary", designs=[design], max_features=10
    )
    for columns in runner.run(subsets(validator.problem, fixed.members, validator.folds)):
        assert len(np.unique(np.concatenate(columns))) == 10
