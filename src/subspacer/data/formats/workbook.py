"""Excel and OpenDocument workbooks."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from subspacer.data import limits
from subspacer.data.cells import as_text
from subspacer.data.formats.text import inner_suffix, plain_file
from subspacer.data.formats.workbook_styles import Places, marked_cells
from subspacer.data.grid import RawTable, tidied
from subspacer.data.headers import Header, find_header
from subspacer.data.options import TableOptions
from subspacer.errors import UserError, listing

Ranges = list[tuple[tuple[int, int], tuple[int, int]]]

QUICKLY_READ_CELLS = 2_000_000
LEAST_FILLED_SHARE = 0.01
_STRAY_CELL = (
    "Delete any stray cell far from the table (Ctrl+End goes to the last one), "
    "or copy the table to a new sheet."
)


def read_workbook(path: Path, options: TableOptions, known: Collection[str]) -> RawTable:
    """The cells as the sheet shows them, but at full precision."""
    with plain_file(path) as file:
        try:
            book = CalamineWorkbook.from_filelike(file)
        except CalamineError as error:
            raise ValueError(str(error)) from error
        merges = inner_suffix(path) != ".ods"  # calamine cannot tell them there.
        sheet = _chosen_sheet(book, path, options.sheet, merges)
        _check_size(sheet)
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
        percent, uncomputed = marked_cells(file, sheet.name, rows)
    ranges = sheet.merged_cell_ranges if merges else []
    _fill_down(rows, ranges)
    head = [[*map(as_text, row)] for row in rows[:200]]
    header = find_header(head, options, known)
    _fill_across(rows, ranges)
    if options.header in (None, True) and (lowest := _under_group_titles(header, ranges)):
        rows[lowest] = [
            own or above for own, above in zip(rows[lowest], rows[header.start], strict=True)
        ]
        header = find_header(head, replace(options, header=lowest + 1), known)
    _to_percentages(rows, percent, header.body)
    body = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object)[header.body :]
    raw = tidied(body, rows[header.start] if header.has_names else None, options)
    raw.frame = raw.frame.where(raw.frame != "").infer_objects()
    header.record(raw, options)
    names = dict(zip(raw.positions, raw.frame, strict=True))
    raw.percentages = {names[n] for row, n in percent if row >= header.body and n in names}
    for row, n in uncomputed:
        if n in names and names[n] not in raw.unreadable and row + 1 in raw.frame.index:
            raw.unreadable[names[n]] = (
                f"Column {names[n]!r} has formulas that were never computed, as in line {row + 1}. "
                "Open the workbook in Excel or LibreOffice and save it, or `drop` the column."
            )
    return raw


def _fill_down(rows: list[list[Any]], ranges: Ranges) -> None:
    """Only the first cell of a merged range holds its value."""
    for (top, left), (bottom, _) in ranges:
        for row in rows[top + 1 : bottom + 1] if left < len(rows[0]) else ():
            row[left] = rows[top][left]


def _fill_across(rows: list[list[Any]], ranges: Ranges) -> None:
    """A range that is alone in its row is a title, and stays one cell."""
    for (top, left), (bottom, right) in ranges:
        for row in rows[top : bottom + 1] if left < right else ():
            if len(row) - row.count("") > 1:
                row[left : right + 1] = row[left : left + 1] * len(row[left : right + 1])


def _under_group_titles(header: Header, ranges: Ranges) -> int:
    """A header of two rows has titles for groups of columns above, and the names below."""
    start = header.start
    own = [(bottom, right > left) for (top, left), (bottom, right) in ranges if top == start]
    lowest = max([start + bool(header.subheaders), *(bottom for bottom, _ in own)])
    return lowest if lowest > start and any(wide for _, wide in own) else 0


def _to_percentages(rows: list[list[Any]], percent: Places, body: int) -> None:
    """Pasted rows often lack the format. They are scaled too, if they look like fractions."""
    shown: defaultdict[int, set[int]] = defaultdict(set)
    for row, column in percent:
        shown[column].add(row)
    for column, own in shown.items():
        if max(own) >= body:
            largest = max(1, *(abs(rows[row][column]) for row in own))
            rest = [n for n in range(body, len(rows)) if type(rows[n][column]) in (int, float)]
            own = own.union(rest) if all(abs(rows[n][column]) <= largest for n in rest) else own
        for row in own:
            rows[row][column] = float(f"{rows[row][column] * 100:.15g}")


def _chosen_sheet(
    book: CalamineWorkbook, path: Path, wanted: str | int | None, merges: bool
) -> CalamineSheet:
    if wanted is not None:
        titles = RawTable(pd.DataFrame(columns=book.sheet_names))
        return _load(book, titles.find(wanted, "sheet", "sheet"), merges)
    filled: list[CalamineSheet] = []
    for shown in (True, False):  # Hidden sheets count only if the others are empty.
        some = (
            s.name for s in book.sheets_metadata if (s.visible == SheetVisibleEnum.Visible) == shown
        )
        filled = filled or [sheet for title in some if (sheet := _load(book, title, merges)).height]
    if len(filled) != 1:
        names = listing(sheet.name for sheet in filled)
        raise UserError(f"{path} has {len(filled)} filled sheets: {names}. Set `sheet`.")
    return filled[0]


def _load(book: CalamineWorkbook, title: str, merges: bool) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(title, load_merged_cells=merges)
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
