import numpy as np
import pytest
from helpers import mixed

from subspacer import SubspaceEnsembleClassifier, SubspaceEnsembleRegressor


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_the_plain_functions_give_what_the_members_do(task):
    X, y = mixed(task)
    models = ["linear", "lasso", "tree", "extra_trees(trees=3)", "lightgbm(rounds=5)", "svc"]
    models += ["kernel_ridge(scale=mixed)", "mlp(units=3, seeds=2)"]
    kind = SubspaceEnsembleRegressor if task == "regression" else SubspaceEnsembleClassifier
    model = kind(model=models, folds=2).fit(X, y).estimator_
    holder = model["members"]
    for rows in (X, X[:1]):
        encoded = model[:2].transform(rows)
        np.testing.assert_allclose(
            holder.transform(encoded), type(holder).transform(holder, encoded), atol=1e-9
        )
