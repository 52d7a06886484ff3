"""Linear discriminant analysis, at a cost that grows with the smaller side of the table."""

from typing import Any, Literal

import numpy as np
from scipy.linalg import solve
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.preprocessing import StandardScaler

from subspacer.catalogue import Share, Size
from subspacer.design import Spec
from subspacer.models import MODELS
from subspacer.sample import Sample, in_proportion


def _ledoit_wolf_shrinkage(centred: np.ndarray) -> float:
    """As scikit-learn's function of that name, from products of rows and not of columns."""
    rows, columns = centred.shape
    gram = centred @ centred.T
    squares, mean_variance = (gram**2).sum() / rows**2, gram.trace() / rows / columns
    noise = ((gram.diagonal() ** 2).mean() - squares) / rows
    distance = squares - columns * mean_variance**2
    return min(noise / distance, 1.0) if noise > 0 and distance > 0 else 0.0


def _shrunk(centred: np.ndarray, shrinkage: float | str) -> tuple[np.ndarray, np.ndarray]:
    """One class's scatter matrix as `factor.T @ factor + diag(diagonal)`."""
    scale = np.ones(centred.shape[1])
    if isinstance(shrinkage, str):
        scale = StandardScaler().fit(centred).scale_
        shrinkage = _ledoit_wolf_shrinkage(centred / scale)
    diagonal = shrinkage * ((centred / scale) ** 2).sum() / len(scale) * scale**2
    return centred * np.sqrt(1 - shrinkage), diagonal


def _fit(model: LinearDiscriminantAnalysis, sample: Sample) -> None:
    """scikit-learn inverts a matrix of columns by columns; Woodbury's identity needs only rows."""
    X, y = in_proportion(sample.X, sample.y, sample.weights)
    share = model.shrinkage
    valid = share == "auto" or (isinstance(share, int | float) and 0 < share <= 1)
    if not valid or X.shape[1] <= len(y):
        model.fit(X, y)
        return
    codes = np.arange(sample.classes)
    means = np.array([X[y == code].mean(axis=0) for code in codes])
    factors, diagonals = zip(*(_shrunk(X[y == c] - means[c], share) for c in codes), strict=True)
    factor, diagonal = np.vstack(factors), np.sum(diagonals, axis=0)
    # Classes of one or two rows leave nothing to shrink by, and the scatter stays singular.
    if not (diagonal > 1e-10 * (factor**2).sum(axis=0)).all():
        model.fit(X, y)
        return
    scaled = factor / diagonal
    inner = np.eye(len(y)) + scaled @ factor.T
    coef = len(y) * (means / diagonal - solve(inner, scaled @ means.T, assume_a="pos").T @ scaled)
    intercept = np.log(np.bincount(y) / len(y)) - (means * coef).sum(axis=1) / 2
    if sample.classes == 2:
        coef, intercept = np.diff(coef, axis=0), np.diff(intercept)
    model.classes_, model.n_features_in_ = codes, X.shape[1]
    model.coef_, model.intercept_ = coef, intercept


def _seconds(size: Size, spec: Spec) -> float:
    if size.columns > size.rows:
        return 1e-3 + size.cells * (2e-8 + 8e-11 * size.rows)
    return 2e-3 + (3e-10 * size.columns + 2e-10 * size.rows) * size.columns**2


@MODELS.add(
    only="classification",
    fit=_fit,
    ladders={"shrinkage": (0.001, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 0.95)},
    seconds=_seconds,
)
def lda(sample: Sample, shrinkage: Share | Literal[0, "auto"] = "auto") -> Any:
    """Linear discriminant analysis with a shrunk covariance."""
    return LinearDiscriminantAnalysis(solver="lsqr", shrinkage=shrinkage)
