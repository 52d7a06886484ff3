"""Inner products of a fold's rows, shared by members whose columns begin alike."""

import numpy as np

from subspacer.models.row_space import RowSpace

BLOCK = 64


def shared_prefix(count: int) -> int:
    """How many of that many ranked columns have their products taken from a shorter subset.

    The split depends on the count alone. So the sums are rounded alike whatever was computed
    before, and a resumed study repeats exactly.
    """
    if count <= BLOCK:
        return 0
    lowest_bit = count & -count
    return count - (count % BLOCK or min(lowest_bit, count // 2))


def products(train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Training rows then test rows, each against all training rows and, last, against itself."""
    against_training = np.vstack([train @ train.T, test @ train.T])
    lengths = np.append(against_training.diagonal(), np.einsum("ij,ij->i", test, test))
    return np.column_stack([against_training, lengths])


def in_row_space(products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Training and test rows in the training rows' space, with a last column for what is left."""
    count = products.shape[1] - 1
    space = RowSpace(products[:count, :count])
    test = space.place(products[count:, :count])
    outside = np.sqrt(np.maximum(products[count:, count] - (test**2).sum(axis=1), 0))
    return np.column_stack([space.rows, np.zeros(count)]), np.column_stack([test, outside])
