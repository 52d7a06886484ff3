"""Rows of thousands of columns, turned so that they need no more coordinates than there are rows.

Turning keeps every distance and inner product with a training row. A model that sees nothing else
gives the same predictions from far fewer numbers.
"""

import numpy as np
from scipy.linalg import lapack, solve_triangular

FEWEST_COLUMNS = 128
NEGLIGIBLE = 1e-6  # A direction this much shorter than the longest is taken for rounding error.


def pays_off(rows: int, columns: int) -> bool:
    return columns >= max(2 * rows, FEWEST_COLUMNS)


class RowSpace:
    """The space that the training rows span, from their Gram matrix. `rows` are those, turned."""

    def __init__(self, gram: np.ndarray) -> None:
        # With pivoting, Cholesky's method copes with centred columns and repeated rows.
        factor, pivots, rank, _ = lapack.dpstrf(gram, NEGLIGIBLE**2 * gram.max(), lower=True)
        factor = np.tril(factor)[:, :rank]
        self.rows = factor[np.argsort(pivots)]
        self._anchors, self._triangle = pivots[:rank] - 1, factor[:rank]

    def place(self, products: np.ndarray) -> np.ndarray:
        """Coordinates for other vectors, from each one's inner products with the training rows."""
        return solve_triangular(self._triangle, products[:, self._anchors].T, lower=True).T

    def in_columns(self, coef: np.ndarray, X: np.ndarray) -> np.ndarray:
        """Coefficients on the turned rows, as coefficients on the columns of `X`."""
        mixture = solve_triangular(self._triangle, coef.T, lower=True, trans="T")
        return mixture.T @ X[self._anchors]
