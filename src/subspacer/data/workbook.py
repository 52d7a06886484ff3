"""Excel and OpenDocument workbooks."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from subspacer.data import limits
from subspacer.data.cells import as_text
from subspacer.data.grid import RawTable, find_header, tidied
from subspacer.data.options import TableOptions
from subspacer.errors import UserError, listing

QUICKLY_READ_CELLS = 2_000_000
LEAST_FILLED_SHARE = 0.01
_STRAY_CELL = (
    "Delete any stray cell far from the table (Ctrl+End goes to the last one), "
    "or copy the table to a new sheet."
)


def read_workbook(path: Path, options: TableOptions, known: Collection[str]) -> RawTable:
    try:
        book = CalamineWorkbook.from_path(path)
    except CalamineError as error:
        raise ValueError(str(error)) from error
    sheet = _chosen_sheet(book, path, options.sheet)
    _check_size(sheet)
    rows = sheet.to_python(skip_empty_area=False)
    start, has_names = find_header([[*map(as_text, row)] for row in rows[:200]], options, known)
    body = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object)[start + has_names :]
    raw = tidied(body, rows[start] if has_names else None, options)
    raw.frame = raw.frame.where(raw.frame != "").infer_objects()
    return raw


def _chosen_sheet(book: CalamineWorkbook, path: Path, wanted: str | int | None) -> CalamineSheet:
    if wanted is not None:
        titles = RawTable(pd.DataFrame(columns=book.sheet_names))
        return _load(book, titles.find(wanted, "sheet", "sheet"))
    filled = [sheet for title in book.sheet_names if (sheet := _load(book, title)).height]
    if len(filled) != 1:
        names = listing(sheet.name for sheet in filled)
        raise UserError(f"{path} has {len(filled)} filled sheets: {names}. Set `sheet`.")
    return filled[0]


def _load(book: CalamineWorkbook, title: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(title)
    except CalamineError as error:
        raise UserError(
            f"Cannot read sheet {title!r}: {error}. {_STRAY_CELL} "
            "If the table is on another sheet, set `sheet`."
        ) from error


def _check_size(sheet: CalamineSheet) -> None:
    """Every empty cell up to the last filled one would become a Python object."""
    rows, columns = (last + 1 for last in sheet.end or (0, 0))
    if rows * columns > QUICKLY_READ_CELLS and _is_almost_empty(sheet, columns):
        raise UserError(
            f"Sheet {sheet.name!r} reaches row {rows:,} and column {columns:,}, but is almost "
            f"empty. {_STRAY_CELL}"
        )
    limits.check_shape(rows, columns)


def _is_almost_empty(sheet: CalamineSheet, columns: int) -> bool:
    filled, enough = 0, LEAST_FILLED_SHARE * sheet.height * columns
    for count, row in enumerate(sheet.iter_rows(), 1):
        filled += len(row) - row.count("")
        if filled > enough:
            return False
        if count * columns > max(QUICKLY_READ_CELLS, filled / LEAST_FILLED_SHARE):
            break
    return True
