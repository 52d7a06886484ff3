"""What users should hear about new rows before they trust the predictions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from subspacer.data import cells
from subspacer.data.column import Column
from subspacer.data.grid import RawTable
from subspacer.data.new_rows import FEW_ROWS, Ranges, locate, read_columns
from subspacer.data.options import TableOptions
from subspacer.data.table import Table
from subspacer.data.text_column import TextColumn
from subspacer.errors import listing, readable
from subspacer.matrices import extremes

# A value is far out when it lies this many widths of the training range beyond that range.
FAR_WIDTHS, FAR_WIDTHS_OF_DATES = 10, 3
FEWEST_FAR_DAYS = 5 * 365  # New rows are nearly always later than those of training.
# Unseen categories are named from this share of the rows, or this many rows of one category.
UNSEEN_SHARE, UNSEEN_REPEATS = 0.1, 5


def training_ranges(table: Table, features: np.ndarray) -> dict[str, list[float]]:
    """The lowest, mean and highest value of each of these columns that holds numbers or dates."""
    features = features[table.kinds[features] != "categorical"]
    lows, highs = (end[features] for end in extremes(table.values))
    sample = table.values[:: len(table.y) // 5000 + 1, features]
    means = (sample if sparse.issparse(sample) else pd.DataFrame(sample, copy=False)).mean(axis=0)
    means = np.fmin(np.fmax(np.asarray(means), lows), highs)
    found = zip(features, np.column_stack([lows, means, highs]).tolist(), strict=True)
    return {table.names[n]: numbers for n, numbers in found if numbers[0] <= numbers[2]}


def checked_values(
    raw: RawTable, columns: Sequence[Column], options: TableOptions, ranges: Ranges
) -> tuple[np.ndarray, list[str]]:
    """The new rows' values, and notes on them. A cell that cannot be read is an error."""
    values = read_columns(raw, columns, options, ranges)
    if raw.block:  # Its cells are numbers, and a rare word's range says little.
        return values, []
    notes = [
        note
        for position, name in enumerate(locate(raw, columns))
        if columns[position].kind == "categorical"
        for note in _unseen(TextColumn(raw, name, options), columns[position], values[:, position])
    ]
    return values, notes + _far_out(raw, columns, values, ranges)


def notes_on(
    raw: RawTable, columns: Sequence[Column], options: TableOptions, ranges: Ranges
) -> list[str]:
    """The notes of `checked_values`, without copying the columns of ordinary numbers."""
    if raw.block:
        return []
    frame = raw.frame[locate(raw, columns)]
    numeric = np.array([column.kind == "numeric" for column in columns])
    fine = numeric & [dtype.kind in "iuf" for dtype in frame.dtypes]
    numbers = frame.loc[:, fine].to_numpy(dtype=float, na_value=np.nan)
    fine[fine] = ~_any_beyond(numbers, _limits(columns, ranges)[:, fine])
    if len(frame) <= FEW_ROWS:  # Reading a column of text takes far longer than these look-ups.
        others, texts = np.flatnonzero(~numeric).tolist(), frame.loc[:, ~numeric].to_numpy(object)
        fine[others] = [
            *map(_has_only_known_levels, (columns[n] for n in others), texts.T, strict=True)
        ]
    doubtful = [columns[n] for n in np.flatnonzero(~fine).tolist()]
    return checked_values(raw, doubtful, options, ranges)[1] if doubtful else []


def _has_only_known_levels(column: Column, some: np.ndarray) -> bool:
    known = (c in column.codes if isinstance(c, str) else pd.isna(c) is True for c in some)
    return column.kind == "categorical" and all(known)


def _unseen(text: TextColumn, column: Column, codes: np.ndarray) -> list[str]:
    filled = np.array([cell != "" for cell in text.texts], dtype=bool)
    counts = np.bincount(text.rows[np.isnan(codes)], minlength=len(filled)) * filled
    common = counts.sum() > UNSEEN_SHARE * text.counts[filled].sum()
    if not common and counts.max(initial=0) < UNSEEN_REPEATS:
        return []
    unseen = dict.fromkeys(repr(text.texts[n]) for n in np.argsort(-counts) if counts[n])
    return [
        f"Column {column.name!r} holds categories that training never saw, in {counts.sum():,} of "
        f"{len(codes):,} rows: {listing(unseen, 4)}. They count as missing. If the column was "
        f"recoded, change it back to {listing(map(repr, column.levels), 4)}."
    ]


def _limits(columns: Sequence[Column], ranges: Ranges) -> np.ndarray:
    """Each column's lowest and highest ordinary value, in two rows. NaN where it has no range."""
    low, mean, high = np.array([ranges.get(column.name, (np.nan,) * 3) for column in columns]).T
    width = np.where(high > low, high - low, np.maximum(abs(high), 1))
    # New values of a skewed column often pass its largest so far, so it gets up to tenfold room.
    near = np.minimum(mean - low, high - mean).clip(width / 101)
    margin = np.where(
        [column.kind == "date" for column in columns],
        np.maximum(FAR_WIDTHS_OF_DATES * (high - low), FEWEST_FAR_DAYS),
        FAR_WIDTHS * width * np.sqrt(width / near - 1),
    )
    return np.array([low - margin, high + margin])


def _any_beyond(values: np.ndarray, limits: np.ndarray) -> np.ndarray:
    lows, highs = (end.reduce(values, initial=np.nan) for end in (np.fmin, np.fmax))
    return (lows < limits[0]) | (highs > limits[1])


def _far_out(
    raw: RawTable, columns: Sequence[Column], values: np.ndarray, ranges: Ranges
) -> list[str]:
    limits = _limits(columns, ranges)
    if not (suspects := np.flatnonzero(_any_beyond(values, limits)).tolist()):
        return []
    values = values[:, suspects]
    far = (values < limits[0, suspects]) | (values > limits[1, suspects])
    rows, first = raw.frame.index[far.any(axis=1)], columns[suspects[0]]
    low, _, high = ranges[first.name]
    shown = as_date if first.kind == "date" else readable
    return [
        f"Values far outside the training range are in {len(rows):,} of {len(values):,} rows "
        f"({raw.place} {listing(rows, 5)}), in {listing(repr(columns[n].name) for n in suspects)}. "
        f"For example, {first.name!r} holds {shown(values[far[:, 0], 0][0])} and ran from "
        f"{shown(low)} to {shown(high)}. Do not trust the predictions for these rows; check them "
        "for other units, typing errors and codes for missing values."
    ]


def as_date(days: float) -> str:
    return str(cells.from_days(np.array(days)).astype("datetime64[D]"))
