"""Tables that Python code hands over."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from subspacer.data import limits
from subspacer.data.grid import RawTable, named


def from_python(X: Any) -> RawTable:
    """A pandas or Polars frame, an array or a sparse matrix. Unlabelled columns are x0, x1..."""
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if isinstance(X, pd.DataFrame):
        limits.check_shape(*X.shape)
        frame = X.reset_index(drop=True)
        if not frame.columns.equals(pd.RangeIndex(frame.shape[1])):
            return named(frame, frame.columns.tolist())
    else:
        array = check_array(X, accept_sparse=True, dtype=None, ensure_all_finite=False)
        limits.check_shape(*array.shape)
        frame = pd.DataFrame(array.toarray() if sparse.issparse(array) else array, copy=False)
        frame = frame.infer_objects() if array.dtype == np.dtype(object) else frame
    names = [f"x{position}" for position in range(frame.shape[1])]
    return RawTable(frame.set_axis(names, axis=1), sources={n: p for p, n in enumerate(names)})
