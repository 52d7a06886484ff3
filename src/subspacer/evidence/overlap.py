"""Whether an outside table holds rows that the model was trained on."""

import numpy as np
import pandas as pd

from subspacer.data.table import Table
from subspacer.matrices import dense

MOST_COLUMNS = 200  # Enough to tell rows apart.


def _keys(values: np.ndarray, y: np.ndarray) -> pd.Series:
    """In single precision, since a file that was written again may have lost its last digits."""
    with np.errstate(over="ignore"):
        cells = np.column_stack([values, y]).astype(np.float32) + 0.0  # Adding 0 turns -0 into 0.
    return pd.util.hash_pandas_object(pd.DataFrame(cells).fillna(np.inf), index=False)


def repeated_rows(training: Table, positions: np.ndarray, values: np.ndarray, y: np.ndarray) -> int:
    """How many outside rows are training rows, or 0 if chance explains the matches.

    `values` holds the training columns at `positions`.
    """
    step = len(positions) // MOST_COLUMNS + 1
    before = _keys(dense(training.values[:, positions[::step]]), training.y)
    now = _keys(dense(values[:, ::step]), y)
    if np.array_equal(np.sort(before), np.sort(now)):
        return len(now)
    # On coarse columns a new row matches by chance, as often as a training row matches another.
    usual, matches = before.duplicated(keep=False).mean(), int(now.isin(before).sum())
    noise = (len(now) * usual * (1 - usual) * (1 + 2 * len(now) / len(before))) ** 0.5
    return matches if matches > len(now) * usual + 3 * noise else 0
