"""Columns that cannot help a model: empty ones, constants and identifiers."""

import re
from collections.abc import Sequence

import numpy as np

from subspacer.data.columns import Column
from subspacer.data.grid import UNNAMED

_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|index|key|uid|uuid))$|[a-z](Id|ID)$|^(?i:id)[^a-z]")


def reasons_to_ignore(columns: Sequence[Column], values: np.ndarray) -> list[str]:
    """For each column, why it cannot help a model, or nothing."""
    if not values.size:
        return [""] * len(columns)
    lows, highs, rows = np.fmin.reduce(values), np.fmax.reduce(values), len(values)
    gaps = np.isnan(values).sum(axis=0)

    def reason(column: Column, position: int) -> str:
        if gaps[position] == rows:
            return "empty"
        if lows[position] == highs[position] and not gaps[position]:
            return "constant"
        counts_up = column.kind == "numeric" and highs[position] - lows[position] == rows - 1
        if counts_up and (np.diff(values[:, position]) == 1).all() and rows >= 20:
            return "row number"
        id_like = column.name.startswith(UNNAMED) or _ID_NAME.search(column.name)
        if column.kind == "categorical" or (column.kind == "numeric" and id_like):
            filled = values[:, position][~np.isnan(values[:, position])]
            distinct = len(np.unique(filled)) == len(filled) > rows / 2
            if distinct and (filled % 1 == 0).all():
                return "id: every value is different"
        return ""

    return [reason(column, position) for position, column in enumerate(columns)]
