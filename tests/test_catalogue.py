"""Options are checked by value, and kept apart by type."""

import pytest
from helpers import numeric

from subspacer import SubspaceEnsembleClassifier
from subspacer.errors import UserError


@pytest.mark.parametrize(
    "design",
    [
        {"model": "linear(loss=banana)"},
        {"model": "lightgbm(rounds=many)"},
        {"model": "linear(balanced=maybe)"},
        {"model": "bagging(estimator=knn(neighbors=0))"},
        {"selectors": "anova(alpha=7)", "k": 2},
        {"selectors": "rfe(step=-1)", "k": 2},
        {"voting": "stacking(passthrough=sometimes)"},
    ],
)
def test_a_bad_value_is_refused(design):
    with pytest.raises(UserError, match="Bad value"):
        SubspaceEnsembleClassifier(**design).fit(*numeric())


def test_one_column_is_not_all_of_them():
    models = [f"random_forest(trees=3, features={features})" for features in ("1", "1.0")]
    assert len(SubspaceEnsembleClassifier(model=models).fit(*numeric()).members_) == 2
