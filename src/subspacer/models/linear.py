"""Linear models."""

from typing import Any

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge, RidgeClassifier

from subspacer.catalogue import log_ladder
from subspacer.models import MODELS, row_space
from subspacer.sample import Sample, fit_weighted


def _fit_linear(model: Any, sample: Sample) -> None:
    """Ridge regression turns a wide table by itself; logistic regression does not."""
    X, y = sample.X, sample.y
    if not (isinstance(model, LogisticRegression) and row_space.pays_off(*X.shape) and X.any()):
        fit_weighted(model, X, y, sample.weights)
        return
    space = row_space.RowSpace(X @ X.T)
    fit_weighted(model, space.rows, y, sample.weights)
    model.coef_, model.n_features_in_ = space.in_columns(model.coef_, X), X.shape[1]


@MODELS.add(
    euclidean=True,
    fit=_fit_linear,
    ladders={"alpha": log_ladder(-4, 4)},
    seconds=lambda size, spec: 2e-3 + 3e-8 * size.cells * size.outputs**0.7,
)
def linear(sample: Sample, alpha: float = 1.0, loss: str = "log") -> Any:
    """Logistic or ridge regression; `alpha=0` is unpenalised. `loss="squared"` is quicker."""
    if not sample.classes:
        return Ridge(alpha) if alpha else LinearRegression()
    if loss == "squared":
        return RidgeClassifier(alpha)
    return LogisticRegression(C=1 / alpha if alpha else np.inf, max_iter=300)


@MODELS.add(
    ladders={"alpha": log_ladder(-4, 0, 3)[:-2]},
    most_rows=100_000,
    seconds=lambda size, spec: 2e-3 + 2e-7 * size.cells * size.outputs**2,
)
def lasso(sample: Sample, alpha: float = 0.01) -> Any:
    """L1 regression, or L1 logistic regression with the same penalty per row."""
    if not sample.classes:
        return Lasso(alpha)
    solver, tol = ("liblinear", 1e-4) if sample.classes == 2 else ("saga", 1e-2)
    C = 1 / (alpha * len(sample.y))
    return LogisticRegression(C=C, l1_ratio=1, solver=solver, tol=tol, random_state=sample.seed)


@MODELS.add(
    euclidean=True,
    regresses=True,
    margins=True,
    ladders={"components": (1, 2, 3, 4, 6, 8, 11, 15, 20, 30)},
    seconds=lambda size, spec: (
        2e-3 + 1e-8 * size.cells * spec.get("components", 5) * size.outputs**1.5
    ),
)
def pls(sample: Sample, components: int = 5) -> Any:
    """Partial least squares."""
    rows, columns = sample.X.shape
    varying = int((sample.X[0] != sample.X).any(axis=0).sum())
    return PLSRegression(max(1, min(components, rows - 1, columns, varying)), scale=False)
