"""Reading new rows with the names and kinds that training learned."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from subspacer.data import cells
from subspacer.data.columns import (
    Column,
    TextColumn,
    blank_out,
    copy_numbers,
    plain_numbers,
    text_values,
)
from subspacer.data.grid import RawTable
from subspacer.data.options import TableOptions
from subspacer.errors import UserError, listing

Ranges = Mapping[str, Sequence[float]]  # Training's lowest, mean and highest value, by column.

FEW_ROWS = 100  # Up to here, the time goes into handling columns and not cells.

# A gap would not do, since it may stand for the category `None`.
_UNSEEN = "<a category that training never saw>"


def aliases(columns: Sequence[Column]) -> dict[str, str]:
    """Each column's name, under the keys of the other names that it may come with."""
    return {
        cells.name_key(text): column.name
        for column in columns
        for text in {column.name, cells.as_text(column.label)}
    }


def locate(raw: RawTable, columns: Sequence[Column]) -> list[str]:
    """Each column's name in this table: its own, or else another spelling of it."""
    names, present = [column.name for column in columns], raw.frame.columns.tolist()
    if set(present).issuperset(names):
        return names
    known, wanted = aliases(columns), set(names)
    found = {
        known.get(cells.name_key(cells.as_text(label))): name
        for name in present
        if name not in wanted
        for label in (name, raw.sources.get(name, name))
    } | {name: name for name in present}
    if absent := [repr(name) for name in names if name not in found]:
        raise UserError(f"The model needs columns that this table lacks: {listing(absent)}.")
    return [found[name] for name in names]


def read_columns(
    raw: RawTable, columns: Sequence[Column], options: TableOptions, ranges: Ranges
) -> np.ndarray:
    """One column of floats for each of `columns`."""
    names = locate(raw, columns)
    values = np.empty((len(raw.frame), len(columns)), order="F")
    plain, blocks = plain_numbers(raw, names), {}
    for position, (name, column) in enumerate(zip(names, columns, strict=True)):
        if plain[name] and column.kind == "numeric":
            blocks[name] = position
        else:
            text, here = TextColumn(raw, name, options), replace(column, name=name)
            values[:, position] = _read(text, here, ranges.get(column.name))
    copy_numbers(values, raw, blocks)
    blank_out(values, columns, options)
    return values


def _read(text: TextColumn, column: Column, trained: Sequence[float] | None) -> np.ndarray:
    if column.kind == "numeric":
        return _numbers(text, column, trained)
    if column.kind == "date":
        filled = np.flatnonzero(text.valued)
        if len(filled) and all(cells.BARE_NUMBER.fullmatch(text.texts[n]) for n in filled):
            return _days_in_digits(text, column.style)
    return text_values(text, column, None)[1]


def _numbers(text: TextColumn, column: Column, trained: Sequence[float] | None) -> np.ndarray:
    truths = {word: cells.as_text(number) for word, number in cells.TRUTH.items()}
    text.texts = [truths.get(cell.lower(), cell) for cell in text.texts]
    values = text_values(text, column, None)[1]
    learned = column.style or "."
    if trained is None or text.raw.decimal in (None, learned):
        return values
    # Training and the rest of this file disagree on the decimal mark. If every cell is like
    # `1,250`, the two readings differ a thousandfold, and the size of training's values decides.
    text.raw = replace(text.raw, decimal=learned)
    as_learned, usual = text.numbers()[0][text.rows], np.abs(trained).max()

    def distance(reading: np.ndarray) -> float:
        largest = np.abs(reading[np.isfinite(reading)]).max(initial=0)
        return abs(np.log(largest / usual)) if largest and usual else 0.0

    fits = np.array_equal(np.isnan(as_learned), np.isnan(values))
    return as_learned if fits and distance(as_learned) <= distance(values) else values


def _days_in_digits(text: TextColumn, style: str | None) -> np.ndarray:
    """Only dates such as 20240115. A count of seconds or days does not show its unit or start."""
    if style and cells.is_digits_format(style):
        days = cells.as_days(text.texts, style)
    else:
        compact = [cell if cells.COMPACT_DATE.fullmatch(cell) else "" for cell in text.texts]
        days = cells.as_days(compact, "%Y%m%d")
    if len(odd := np.flatnonzero(text.valued & np.isnan(days))):
        raise UserError(
            f"{text.where(odd[0])} holds the number {text.texts[odd[0]]}, where training had "
            "dates. Write it as a date, such as 2024-01-15."
        )
    return days[text.rows]


def tidy_frame(values: np.ndarray, columns: Sequence[Column]) -> pd.DataFrame:
    """The values of `read_columns` as plain cells: floats, dates and the levels' own texts."""
    frame = pd.DataFrame(values, columns=[column.name for column in columns], copy=False)
    others = {}
    for column, numbers in zip(columns, values.T, strict=True):
        if column.kind == "date":
            others[column.name] = cells.from_days(numbers)
        elif column.kind == "categorical":
            codes = np.nan_to_num(numbers, nan=len(column.levels)).astype(int)
            others[column.name] = pd.Categorical.from_codes(codes, [*column.levels, _UNSEEN])
    return pd.concat([frame.drop(columns=list(others)), pd.DataFrame(others, frame.index)], axis=1)
