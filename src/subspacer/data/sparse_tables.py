"""Tables that are mostly zeros and too large to be made dense, such as counts of words."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from subspacer.data import cells, limits
from subspacer.data.column import Column
from subspacer.data.columns import learn_columns
from subspacer.data.grid import RawTable, SparseBlock, named
from subspacer.data.options import TableOptions
from subspacer.errors import UserError, listing
from subspacer.matrices import dense, extremes

MOST_DENSE_CELLS, MOST_FILLED = 20_000_000, 0.2


def with_matrix(frame: pd.DataFrame, matrix: Any, labels: Sequence[Any]) -> RawTable:
    """The frame's columns and then the matrix's, which stays sparse if it is so and large."""
    rows, width = matrix.shape
    labels, usable = [*frame.columns, *labels], sparse.issparse(matrix)
    if usable:
        matrix = sparse.csc_array(matrix, dtype=float, copy=True)
        usable = matrix.nnz <= MOST_FILLED * rows * width and np.isfinite(matrix.data).all()
    if rows * width <= MOST_DENSE_CELLS or not usable:
        limits.check_shape(rows, len(labels))
        values = pd.DataFrame(dense(matrix), frame.index, copy=False)
        return named(pd.concat([frame, values], axis=1) if frame.shape[1] else values, labels)
    limits.check_shape(rows, len(labels), filled=matrix.nnz)
    raw = named(pd.DataFrame(np.empty((0, len(labels)))), labels)
    names, own = raw.frame.columns.tolist(), frame.shape[1]
    block = SparseBlock(names[own:], matrix)
    return replace(raw, frame=frame.set_axis(names[:own], axis=1), block=block)


def joined_to_block(
    raw: RawTable, own: list[str], values: np.ndarray, names: list[str]
) -> sparse.csc_array:
    """The columns `names`, from the block and from the `values` of the frame's `own` columns."""
    assert raw.block
    matrix = sparse.hstack([sparse.csc_array(values), raw.block.matrix], format="csc")
    return matrix[:, pd.Index([*own, *raw.block.names]).get_indexer(names)]


def dense_part(raw: RawTable, names: list[str]) -> RawTable:
    """The frame, with those of the block's columns that are named."""
    wanted = [name for name in names if name not in raw.frame]
    values = joined_to_block(raw, [], np.empty((len(raw.frame), 0)), wanted).toarray()
    frame = pd.concat([raw.frame, pd.DataFrame(values, raw.frame.index, wanted)], axis=1)
    return replace(raw, frame=frame, block=None)


def survey_block(
    raw: RawTable, names: list[str], options: TableOptions, used: np.ndarray, kept: Collection[str]
) -> tuple[list[Column], sparse.csc_array, list[Column]]:
    """These columns, their values in the used rows, and those of them that are of no use."""
    assert raw.block
    beside, values = learn_columns(raw, [n for n in names if n in raw.frame], options, used)
    odd = [c.name for c in beside if c.kind != "numeric" or c.missing]
    if odd := odd + [
        name for name, kind in options.kinds.items() if kind in ("categorical", "date")
    ]:
        raise UserError(
            f"A large sparse table holds only numbers without gaps, which {listing(odd)} is not. "
            "Turn it into such columns, or name it in `drop`."
        )
    if np.isin([0, *raw.block.matrix.data], cells.missing_numbers(options.na_values)).any():
        raise UserError("A large sparse table cannot have gaps. Leave `na_values` out.")
    matrix = joined_to_block(raw, [column.name for column in beside], values, names)
    matrix = matrix if used.all() else matrix[used]
    varies = np.not_equal(*extremes(matrix)) | [name in kept for name in names]
    columns = [
        Column(name, source=raw.sources.get(name), annotation=raw.annotations.get(name, ""))
        if wanted
        else Column(name, "ignored", 0, "constant")
        for name, wanted in zip(names, varies, strict=True)
    ]
    matrix = matrix[:, varies]
    matrix.sum_duplicates()  # One form for equal tables, since the digest is made of it.
    matrix.eliminate_zeros()
    matrix.indices, matrix.indptr = sparse.safely_cast_index_arrays(matrix, np.int32)
    return [c for c in columns if not c.reason], matrix, [c for c in columns if c.reason]
