"""Reading new rows with the names and kinds that training learned."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from subspacer.data import cells
from subspacer.data.column import PERCENT, Column
from subspacer.data.columns import blank_out, copy_numbers, plain_numbers, text_values
from subspacer.data.grid import RawTable
from subspacer.data.options import TableOptions
from subspacer.data.sparse_tables import MOST_DENSE_CELLS, dense_part, joined_to_block
from subspacer.data.text_column import TextColumn
from subspacer.errors import UserError, listing
from subspacer.matrices import Matrix

Ranges = Mapping[str, Sequence[float]]  # Training's lowest, mean and highest value, by column.

LARGEST_FRACTION = 1.5
FEW_ROWS = 100  # Up to here, the time goes into handling columns and not cells.

# A gap would not do, since it may stand for the category `None`.
_UNSEEN = "<a category that training never saw>"


class LackingColumns(UserError):
    def __init__(self, names: list[str]) -> None:
        super().__init__(f"The model needs columns that this table lacks: {listing(names)}.")
        self.names = names

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.names,)


def aliases(columns: Sequence[Column]) -> dict[str, str]:
    """Each column's name, under the keys of the other names that it may come with."""
    return {
        cells.name_key(text): column.name
        for column in columns
        for text in {column.name, cells.as_text(column.label)}
    }


def locate(raw: RawTable, columns: Sequence[Column]) -> list[str]:
    """Each column's name in this table: its own, or else another spelling of it."""
    names, present = [column.name for column in columns], raw.names.tolist()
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
        raise LackingColumns(absent)
    return [found[name] for name in names]


def read_columns(
    raw: RawTable, columns: Sequence[Column], options: TableOptions, ranges: Ranges
) -> Matrix:
    """One column of floats for each of `columns`. Many columns of a sparse table stay sparse."""
    names = locate(raw, columns)
    if raw.block:
        own = [n for n, name in enumerate(names) if name in raw.frame]
        if len(raw.frame) * len(names) > MOST_DENSE_CELLS:
            beside = read_columns(replace(raw, block=None), [columns[n] for n in own], options, {})
            return joined_to_block(raw, [names[n] for n in own], np.nan_to_num(beside), names)
        raw = dense_part(raw, names)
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
    for position, (name, column) in enumerate(
        zip(names, columns, strict=True) if raw.percentages else ()
    ):
        if name in raw.percentages and _held_fractions(column, ranges.get(column.name)):
            values[:, position] /= 100
    return values


def _held_fractions(column: Column, trained: Sequence[float] | None) -> bool:
    """Whether training had 0.12 for 12%, as pandas reads it from a workbook."""
    plain = column.kind == "numeric" and column.style is None and column.unit != PERCENT
    return plain and (trained is None or max(map(abs, trained)) <= LARGEST_FRACTION)


def _read(text: TextColumn, column: Column, trained: Sequence[float] | None) -> np.ndarray:
    if column.kind == "numeric":
        return _numbers(text, column, trained)
    if column.kind == "date":
        filled = np.flatnonzero(text.valued)
        if len(filled) and all(cells.BARE_NUMBER.fullmatch(text.texts[n]) for n in filled):
            return _days_in_digits(text, column.style)
    return text_values(text, column, None)[1]


def _numbers(text: TextColumn, column: Column, trained: Sequence[float] | None) -> np.ndarray:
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
            f"{text.where(int(odd[0]))} holds the number {text.texts[odd[0]]}, where training had "
            "dates. Write it as a date, such as 2024-01-15."
        )
    return days[text.rows]


def tidy_frame(values: Matrix, columns: Sequence[Column]) -> pd.DataFrame:
    """The values of `read_columns` as plain cells: floats, dates and the levels' own texts."""
    if sparse.issparse(values):
        return pd.DataFrame.sparse.from_spmatrix(values, columns=[c.name for c in columns])
    frame = pd.DataFrame(values, columns=[column.name for column in columns], copy=False)
    others = {}
    for column, numbers in zip(columns, values.T, strict=True):
        if column.kind == "date":
            others[column.name] = cells.from_days(numbers)
        elif column.kind == "categorical":
            codes = np.nan_to_num(numbers, nan=len(column.levels)).astype(int)
            others[column.name] = pd.Categorical.from_codes(codes, [*column.levels, _UNSEEN])
    return pd.concat([frame.drop(columns=list(others)), pd.DataFrame(others, frame.index)], axis=1)
