"""Each column's kind, and its cells as numbers.

Every kind becomes one column of floats with NaN for a missing cell: the number itself, the
position of a category among the levels, or days since 1970.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from subspacer.data import cells
from subspacer.data.column import PERCENT, Column
from subspacer.data.grid import RawTable
from subspacer.data.options import TableOptions
from subspacer.data.quantities import CLOCKS
from subspacer.data.text_column import TextColumn
from subspacer.errors import UserError

BLOCK_CELLS = 500_000  # Small enough to stay in the processor's cache.


def text_values(
    text: TextColumn, column: Column, used: np.ndarray | None
) -> tuple[Column, np.ndarray]:
    if column.kind == "categorical":
        return column, text.coded(column)
    if column.kind == "numeric":
        if (series := text.raw.frame[column.name]).dtype.kind == "m" and column.unit in CLOCKS:
            return column, series.dt.total_seconds().to_numpy(float, na_value=np.nan)
        clock, noun = (column.unit, "times") if column.unit in CLOCKS else ("", "numbers")
        values, mark = text.numbers(column.style, clock)
        return replace(column, style=mark), text.strict(values, noun, used)
    if text.raw.frame[column.name].dtype.kind == "M":
        return column, cells.as_days(text.raw.frame[column.name])
    days, style = text.days(column.style, column.dayfirst)
    return replace(column, style=style), text.strict(days, "dates", used)


def plain_numbers(raw: RawTable, names: Sequence[str]) -> dict[str, bool]:
    """Which of these columns need no parsing. All reading of columns starts here."""
    for name in sorted(raw.unreadable.keys() & names):
        raise UserError(raw.unreadable[name])
    dtypes = dict(zip(raw.frame.columns.tolist(), raw.frame.dtypes.tolist(), strict=True))
    return {name: dtypes[name].kind in "iuf" for name in names}


def _long_integers(raw: RawTable, names: Sequence[str]) -> list[str]:
    whole = raw.frame.select_dtypes("integer")
    whole = whole[whole.columns.intersection(names)] if whole.shape[1] else whole
    return whole.columns[whole.max().to_numpy(float, na_value=0) > cells.EXACT_INTEGERS].tolist()


def copy_numbers(values: np.ndarray, raw: RawTable, positions: dict[str, int]) -> None:
    """Copy numeric columns in blocks: one by one, 20,000 of them would take seconds."""
    here, there = raw.frame.columns.get_indexer(list(positions)), np.array([*positions.values()])
    step = _block_width(values)
    for start in range(0, len(here), step):
        block = raw.frame.take(here[start : start + step], axis=1)
        values[:, there[start : start + step]] = block.to_numpy(dtype=float, na_value=np.nan)


def _block_width(values: np.ndarray) -> int:
    return max(1, BLOCK_CELLS // max(1, len(values)))


def blank_out(values: np.ndarray, columns: Sequence[Column], options: TableOptions) -> None:
    codes = cells.missing_numbers(options.na_values)
    step = _block_width(values)
    numeric = np.array([column.kind == "numeric" for column in columns], dtype=bool)
    for start in range(0, len(columns), step):
        block = values[:, start : start + step]
        absent = abs(block) >= cells.HUGE
        for code in codes:
            absent |= block == code
        if absent.any():
            block[absent & numeric[start : start + step]] = np.nan


def _of_text(text: TextColumn, column: Column, kind: str | None) -> Column:
    dtype = text.raw.frame[column.name].dtype
    kind = kind or {"M": "date", "m": "numeric"}.get(dtype.kind) or text.kind()
    column = replace(column, kind=kind, style=None, as_category=dtype == "category")
    if kind == "numeric":
        return replace(column, unit=column.unit or text.clock, limits=text.limits)
    if kind == "date":
        return replace(column, dayfirst=text.options.dayfirst)
    return replace(column, levels=text.levels())


def learn_columns(
    raw: RawTable, names: Sequence[str], options: TableOptions, used: np.ndarray | None = None
) -> tuple[list[Column], np.ndarray]:
    """Decide the kinds of these columns and read them. `used` marks the rows that matter."""
    values = np.empty((len(raw.frame), len(names)), order="F")
    plain, blocks, columns = plain_numbers(raw, names), {}, []
    plain |= dict.fromkeys(_long_integers(raw, names), False)
    for position, name in enumerate(names):
        kind = options.kinds.get(name)
        column = Column(
            name,
            source=raw.sources.get(name),
            style=options.decimal,
            unit=PERCENT * (name in raw.percentages),
            annotation=raw.annotations.get(name, ""),
        )
        if plain[name] and kind in (None, "numeric"):
            blocks[name] = position
        else:
            text = TextColumn(raw, name, options)
            column, values[:, position] = text_values(text, _of_text(text, column, kind), used)
        columns.append(column)
    copy_numbers(values, raw, blocks)
    blank_out(values, columns, options)
    gaps = np.isnan(values).sum(axis=0).tolist()
    return [replace(c, missing=n) if n else c for c, n in zip(columns, gaps, strict=True)], values
