"""The exported model's first step: from a raw frame to the table's numbers, in stock parts.

This is the twin of `read_columns` for a frame that pandas has read. A test holds the two together.
"""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from subspacer import stock
from subspacer.data import cells
from subspacer.data.columns import Column


def stock_reader(columns: Sequence[Column], na_values: Sequence[str]) -> Any:
    parts, order = [], []
    for kind, make in (("numeric", _numbers), ("categorical", _codes)):
        if positions := [n for n, column in enumerate(columns) if column.kind == kind]:
            parts.append(make([columns[n] for n in positions], na_values))
            order += positions
    for position, column in enumerate(columns):
        if column.kind == "date":
            parts.append(_days(column, na_values))
            order.append(position)
    names = {f" {column.name}": column.name for column in columns}
    names |= {column.source: column.name for column in columns if column.source is not None}
    return stock.chain(
        stock.call(pd.DataFrame),
        stock.method("rename", columns=names),
        *([stock.side_by_side(parts), stock.take(np.argsort(order))] if len(parts) > 1 else parts),
    )


def _blank(na_values: Sequence[str]) -> Any:
    texts = [*cells.MISSING, *cells.MISSING_AMONG_NUMBERS, " ", *na_values]
    return stock.method("replace", texts, np.nan)


def _numbers(columns: Sequence[Column], na_values: Sequence[str]) -> Any:
    absent = [-cells.HUGE, cells.HUGE, *cells.missing_numbers(na_values)]
    return stock.chain(
        stock.call(itemgetter([column.name for column in columns])),
        stock.method("copy"),  # Merges the frame's blocks, which `replace` visits one by one.
        _blank(na_values),
        stock.method("to_numpy", dtype=float, na_value=np.nan),
        stock.call(np.clip, a_min=-cells.HUGE, a_max=cells.HUGE),
        stock.call(pd.DataFrame, copy=False),
        stock.method("replace", absent, np.nan),
        stock.method("to_numpy"),
    )


def _codes(columns: Sequence[Column], na_values: Sequence[str]) -> Any:
    return stock.chain(
        stock.call(itemgetter([column.name for column in columns])),
        stock.method("astype", object),
        # pandas reads the category `None` as missing. If training had no gaps, a gap is that.
        stock.method(
            "fillna", {c.name: "None" for c in columns if "None" in c.levels and not c.missing}
        ),
        stock.method("transform", {column.name: column.codes.get for column in columns}),
        stock.method("to_numpy", dtype=float, na_value=np.nan),
    )


def _days(column: Column, na_values: Sequence[str]) -> Any:
    return stock.chain(
        stock.call(itemgetter(column.name)),
        _blank(na_values),
        stock.call(pd.to_datetime, format=column.style, utc=True),
        stock.method("sub", cells.EPOCH),
        stock.method("div", cells.DAY),
        stock.method("to_frame"),
        stock.method("to_numpy", dtype=float),
    )
