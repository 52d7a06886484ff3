"""Linear models."""

from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeFloat
from scipy import sparse
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge, RidgeClassifier

from subspacer.catalogue import Count, log_ladder
from subspacer.models import MODELS, row_space
from subspacer.sample import Sample, fit_weighted
from subspacer.units import shift_and_scale


def _fit_linear(model: Any, sample: Sample) -> None:
    """Ridge regression turns a wide table by itself; logistic regression does not."""
    X, y = sample.X, sample.y
    wide = row_space.pays_off(*X.shape) and not sparse.issparse(X)
    if not (isinstance(model, LogisticRegression) and wide and X.any()):
        fit_weighted(model, X, y, sample.weights)
        return
    space = row_space.RowSpace(X @ X.T)
    fit_weighted(model, space.rows, y, sample.weights)
    model.coef_, model.n_features_in_ = space.in_columns(model.coef_, X), X.shape[1]


@MODELS.add(
    euclidean=True,
    takes_sparse=True,
    fit=_fit_linear,
    ladders={"alpha": log_ladder(-4, 4)},
    seconds=lambda size, spec: 2e-3 + 3e-8 * size.cells * size.outputs**0.7,
)
def linear(
    sample: Sample, alpha: NonNegativeFloat = 1.0, loss: Literal["log", "squared"] = "log"
) -> Any:
    """Logistic or ridge regression; `alpha=0` is unpenalised. `loss="squared"` is quicker."""
    if not sample.classes:
        return Ridge(alpha) if alpha else LinearRegression()
    if loss == "squared":
        return RidgeClassifier(alpha)
    return LogisticRegression(alpha=alpha, max_iter=300)


@MODELS.add(
    ladders={"alpha": log_ladder(-4, 0, 3)[:-2]},
    most_rows=100_000,
    raw_target=True,
    takes_sparse=True,
    seconds=lambda size, spec: 2e-3 + 2e-7 * size.cells * size.outputs**2,
)
def lasso(sample: Sample, alpha: NonNegativeFloat | None = None) -> Any:
    """L1 regression, or L1 logistic regression with the same penalty per row."""
    if alpha is None:  # It is in the target's units, so the default follows extreme ones.
        alpha = 0.01 * float(shift_and_scale(sample.y)[1])
    if not sample.classes:
        return Lasso(alpha)
    # liblinear is deprecated, but its successor is many times slower on wide tables.
    solver, tol = ("liblinear", 1e-4) if sample.classes == 2 else ("saga", 1e-2)
    return LogisticRegression(
        alpha=alpha * len(sample.y), l1_ratio=1, solver=solver, tol=tol, random_state=sample.seed
    )


@MODELS.add(
    euclidean=True,
    regresses=True,
    margins=True,
    ladders={"components": (1, 2, 3, 4, 6, 8, 11, 15, 20, 30)},
    seconds=lambda size, spec: (
        2e-3 + 1e-8 * size.cells * spec.get("components", 5) * size.outputs**1.5
    ),
)
def pls(sample: Sample, components: Count = 5) -> Any:
    """Partial least squares."""
    return PLSRegression(max(1, _rank_up_to(components, sample.X)), scale=False)


def _rank_up_to(most: int, X: np.ndarray) -> int:
    """Components beyond the rank would be fitted to rounding error, and ruin the predictions."""
    shifted = X - X[0]
    reach = np.sqrt(np.einsum("ij,ij->j", shifted, shifted))
    # A few random mixtures of the columns have their rank, and cost less than all pairs.
    mixtures = np.random.default_rng(0).normal(size=(len(reach), min(most, *X.shape) + 5))
    sketch = shifted @ (mixtures / np.where(reach > 0, reach, np.inf)[:, None])
    return min(most, int(np.linalg.matrix_rank(sketch, rtol=row_space.NEGLIGIBLE)))
