import numpy as np
from helpers import quick_search
from sklearn.linear_model import LogisticRegression

from subspacer.study import definition


class Counting(LogisticRegression):
    def fit(self, X, y):
        self.rows_ = len(y)
        return super().fit(X, y)


def test_a_tall_table_is_searched_on_a_sample_scored_on_the_rest_and_fitted_whole(monkeypatch):
    monkeypatch.setattr(definition, "NOMINAL_CORE_SECONDS", 0.1)
    random = np.random.default_rng(0)
    X = random.normal(size=(12_000, 3))
    y = X[:, 0] + random.normal(size=len(X)) > 0
    search = quick_search(n_trials=1, models=[Counting()], estimate=None).fit(X, y)
    searched = search.summary_["search_rows"]
    assert searched == definition.FEWEST_SAMPLED_ROWS
    assert search.estimate_["method"] == "holdout"
    assert f"{len(y) - searched:,} rows that the search never saw" in search.estimate_["detail"]
    assert search.estimate_["low"] < 0.833 < search.estimate_["high"]  # The best possible AUC.
    members = search.best_estimator_["members"].named_estimators_
    assert {member["model"].rows_ for member in members.values()} == {len(y)}
