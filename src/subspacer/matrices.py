"""Arithmetic that takes dense and sparse arrays alike."""

from typing import Any

import numpy as np
from scipy import sparse

Matrix = Any  # A NumPy array, or one of SciPy's sparse arrays.


def dense(X: Matrix) -> np.ndarray:
    return X.toarray() if sparse.issparse(X) else X


def size_in_bytes(X: Matrix) -> int:
    return X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes


def moments(X: Matrix, shares: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance. `shares` are row weights that average 1."""
    shares = (np.ones(X.shape[0]) if shares is None else shares) / X.shape[0]
    if sparse.issparse(X):
        mean, squares = shares @ X, shares @ X**2
        return mean, np.where(squares > mean**2 * (1 + 1e-9), squares - mean**2, 0.0)
    shifted = X - X[0]  # So that a constant column has no rounding error.
    shifted -= (mean := shares @ shifted)
    return mean + X[0], np.einsum("i,ij,ij->j", shares, shifted, shifted)


def covariances(X: Matrix, others: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Of each column of `others`, in rows, with each column of `X` over its standard deviation."""
    mean, variance = moments(X, shares)
    centred = (others - shares @ others / len(shares)).T * shares / len(shares)
    products = centred @ (X if sparse.issparse(X) else X - mean)
    return products / np.where(variance > 0, np.sqrt(variance), np.inf)


def extremes(X: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each column's lowest and highest value, gaps aside."""
    if sparse.issparse(X):
        return dense(X.min(axis=0)).ravel(), dense(X.max(axis=0)).ravel()
    return np.fmin.reduce(X), np.fmax.reduce(X)


def smallest_positive(X: Matrix) -> np.ndarray:
    """For each column; NaN where there is none."""
    if not sparse.issparse(X):
        return np.fmin.reduce(np.where(X > 0, X, np.nan))
    cells, found = X.tocoo(), np.full(X.shape[1], np.nan)
    np.fmin.at(found, cells.col, np.where(cells.data > 0, cells.data, np.nan))
    return found
