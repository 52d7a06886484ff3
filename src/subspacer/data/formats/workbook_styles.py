"""What calamine does not tell of an .xlsx sheet. openpyxl does, but takes ten times as long."""

import re
import warnings
import zipfile
from typing import IO, Any

Places = list[tuple[int, int]]

_PERCENT_STYLE = re.compile(rb'numFmtId="(9|10)"|formatCode="[^"]*%')
_LITERAL = re.compile(r'"[^"]*"|\\.')  # In a number format, these show a sign but do not scale.


def marked_cells(file: IO[bytes], title: str, rows: list[list[Any]]) -> tuple[Places, Places]:
    """The numbers that are shown as percentages, and the formulas that have no value yet."""
    if not (zipfile.is_zipfile(file) and _may_have_any(archive := zipfile.ZipFile(file))):
        return [], []
    from openpyxl import load_workbook

    percent, formulas = [], []
    with warnings.catch_warnings(action="ignore"):
        sheet = load_workbook(file, read_only=True)[title]
        sheet.reset_dimensions()  # Some programs state them wrongly.
        for row, (values, cells) in enumerate(zip(rows, sheet.iter_rows(), strict=False)):
            for column, (value, cell) in enumerate(zip(values, cells, strict=False)):
                if type(value) in (int, float) and "%" in _LITERAL.sub("", cell.number_format):
                    percent.append((row, column))
                if cell.data_type == "f":
                    formulas.append((row, column))
    # Libraries that write formulas leave their values empty, or 0.
    computed = {column for row, column in formulas if rows[row][column] not in ("", 0)}
    uncomputed = [
        place for place in formulas if place[1] not in computed or rows[place[0]][place[1]] == ""
    ]
    return percent, uncomputed if _awaits_computing(archive) else []


def _awaits_computing(archive: zipfile.ZipFile) -> bool:
    return b"fullCalcOnLoad" in archive.read("xl/workbook.xml")


def _may_have_any(archive: zipfile.ZipFile) -> bool:
    names = archive.namelist()
    if not {"xl/workbook.xml", "xl/styles.xml"} <= set(names):
        return False
    sheets = (archive.read(name) for name in names if name.startswith("xl/worksheets/"))
    return bool(_PERCENT_STYLE.search(archive.read("xl/styles.xml"))) or (
        _awaits_computing(archive) and any(b"</f>" in sheet for sheet in sheets)
    )
