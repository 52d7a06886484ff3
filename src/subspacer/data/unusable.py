"""Columns that cannot help a model: empty ones, constants and identifiers."""

from collections.abc import Sequence

import numpy as np

from subspacer.data.column import Column
from subspacer.data.identifiers import FEWEST_ROWS, identifier_reasons


def reasons_to_ignore(columns: Sequence[Column], values: np.ndarray, used: np.ndarray) -> list[str]:
    """For each column, why it cannot help a model, or nothing. `used` marks the labelled rows."""
    if not values.size:
        return [""] * len(columns)
    lows, highs, rows = np.fmin.reduce(values), np.fmax.reduce(values), len(values)
    gaps = np.isnan(values).sum(axis=0)
    ids = identifier_reasons(columns, values if used.all() else values[used])

    def reason(column: Column, position: int) -> str:
        if gaps[position] == rows:
            return "empty"
        if lows[position] == highs[position] and not gaps[position]:
            return "constant"
        counts_up = column.kind == "numeric" and highs[position] - lows[position] == rows - 1
        if counts_up and (np.diff(values[:, position]) == 1).all() and rows >= FEWEST_ROWS:
            return "row number"
        return ids.get(position, "")

    return [reason(column, position) for position, column in enumerate(columns)]
