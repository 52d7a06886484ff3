"""Tables that Python code hands over."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from subspacer.data import limits
from subspacer.data.column import Column
from subspacer.data.grid import RawTable, named
from subspacer.data.new_rows import locate
from subspacer.data.sparse_tables import MOST_DENSE_CELLS, with_matrix
from subspacer.errors import UserError


def from_python(X: Any) -> RawTable:
    """A pandas or Polars frame, an array or a sparse matrix. Unlabelled columns are x0, x1..."""
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if sparse.issparse(X):
        X = check_array(X, accept_sparse=True, ensure_all_finite=False)
        names = _numbered(X.shape[1])
        raw = with_matrix(pd.DataFrame(index=range(X.shape[0])), X, list(names))
        return replace(raw, sources=names)
    if isinstance(X, pd.DataFrame):
        frame = X.reset_index(drop=True)
        if X.size > MOST_DENSE_CELLS and (zeros := np.array([*map(_is_sparse, X.dtypes)])).any():
            some = frame.loc[:, zeros]
            return with_matrix(frame.loc[:, ~zeros], some.sparse.to_coo(), some.columns.tolist())
        limits.check_shape(*X.shape)
        if not frame.columns.equals(pd.RangeIndex(frame.shape[1])):
            return named(frame, frame.columns.tolist())
    else:
        array = check_array(X, dtype=None, ensure_all_finite=False)
        limits.check_shape(*array.shape)
        frame = pd.DataFrame(array, copy=False)
        frame = frame.infer_objects() if array.dtype == np.dtype(object) else frame
    names = _numbered(frame.shape[1])
    return RawTable(frame.set_axis(list(names), axis=1), sources=names)


def _numbered(width: int) -> dict[str, int]:
    return {f"x{position}": position for position in range(width)}


def _is_sparse(dtype: Any) -> bool:
    return isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0


def _labelling(X: Any) -> str:
    """How the columns are labelled: "none", "positions" (0, 1, 2...), "text" or "other"."""
    if not hasattr(X, "columns"):
        return "none"
    labels = X.columns.tolist() if isinstance(X, pd.DataFrame) else list(X.columns)
    if labels == list(range(len(labels))):
        return "positions"
    return "text" if all(isinstance(label, str) for label in labels) else "other"


@dataclass(frozen=True)
class Layout:
    """The columns of the table that an estimator was fitted on."""

    names: list[str]
    sources: dict[str, Any]
    labelling: str

    @classmethod
    def of(cls, X: Any, raw: RawTable) -> Layout:
        return cls(raw.names.tolist(), raw.sources, _labelling(X))

    def by_position(self, X: Any) -> bool:
        """Whether new columns go by position: only if one side has no labels to compare."""
        labelling = _labelling(X)
        if labelling == "text" and self.labelling in ("none", "positions"):
            return {*self.names, *map(str, self.sources.values())}.isdisjoint(X.columns)
        return labelling == "none" or (labelling, self.labelling) == ("positions", "text")

    def in_order(self, X: pd.DataFrame) -> pd.DataFrame:
        """A new frame's columns in the order of training."""
        if self.by_position(X):
            return X
        raw = from_python(X)
        names = locate(raw, [Column(name, source=self.sources.get(name)) for name in self.names])
        return X.iloc[:, raw.frame.columns.get_indexer(names)]

    def relabelled(self, X: Any, owner: str) -> tuple[Any, RawTable]:
        """Columns that go by position: as the model takes them, and as a table to check."""
        if (width := len((raw := from_python(X)).names)) != len(self.names):
            raise UserError(
                f"X has {width} features, but {owner} is expecting {len(self.names)} features "
                "as input."
            )
        if not raw.block:
            return (frame := raw.frame.set_axis(self.names, axis=1)), RawTable(frame)
        if not sparse.issparse(X):
            return X.set_axis(self.names, axis=1), raw
        if self.labelling == "none":
            return X, raw
        return pd.DataFrame.sparse.from_spmatrix(X, columns=self.names), raw
