"""Writing CSV files that are safe to open in a spreadsheet."""

from pathlib import Path
from typing import Any

import pandas as pd

from subspacer.data.cells import is_number
from subspacer.files import replacing


def _inert(cell: Any) -> Any:
    """A spreadsheet would run `=1+1`; a leading apostrophe makes it show as typed."""
    runs = isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@\t\r" and not is_number(cell)
    return f"'{cell}" if runs else cell


def as_plain_text(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.rename(columns=_inert)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            column = frame.iloc[:, position]
            frame.isetitem(position, column.map({cell: _inert(cell) for cell in column.unique()}))
    return frame


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    with replacing(path) as draft:
        as_plain_text(frame).to_csv(draft, index=False)
