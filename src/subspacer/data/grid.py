"""From a grid of cells to a table: its header, its names, and the lines that are not rows."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from subspacer.data.cells import as_text, is_number
from subspacer.data.options import TableOptions
from subspacer.errors import UserError, listing, suggest

UNNAMED = "Unnamed: "
TOTAL_WORDS = ("total", "totals", "grand total", "sum", "subtotal")


@dataclass(frozen=True)
class SparseBlock:
    """Columns of numbers that would be too large as a dense array."""

    names: list[str]
    matrix: sparse.csc_array


@dataclass
class RawTable:
    """Cells under distinct names, before their kinds are known.

    Attributes
    ----------
    sources
        The label of each column whose name had to be tidied, as pandas would show it.
    place
        What the frame's index counts: "line" in a file, else "row".
    decimal
        The decimal mark that the file shows, if it shows one.
    key
        The column that joined a labels file to the table.
    block
        Further columns, which follow those of the frame.
    """

    frame: pd.DataFrame
    sources: dict[str, Any] = field(default_factory=dict)
    place: str = "row"
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)
    key: str | None = None
    block: SparseBlock | None = None

    @property
    def names(self) -> pd.Index:
        own = self.frame.columns
        return own.append(pd.Index(self.block.names)) if self.block else own

    def find(self, wanted: str | int, setting: str, noun: str = "column") -> str:
        """The column of this name (in any letter case) or position."""
        names, text = self.names, as_text(wanted)
        if isinstance(wanted, str) and text in names:
            return text
        alike = [name for name in names if name.casefold() == text.casefold()]
        if isinstance(wanted, str) and len(alike) == 1:
            return alike[0]
        if not is_position(wanted):
            raise UserError(f"`{setting}` names no {noun}: {wanted!r}. {suggest(wanted, names)}")
        if not -len(names) <= int(text) < len(names):
            raise UserError(
                f"`{setting}` is position {text}, but positions run from 0 to {len(names) - 1}; "
                f"-1 is the last {noun}."
            )
        return names[int(text)]


def is_position(wanted: object) -> bool:
    return str(wanted).removeprefix("-").isdecimal()


def named(frame: pd.DataFrame, labels: Sequence[Any], **details: Any) -> RawTable:
    """Give the columns distinct, unpadded names. A second `a` becomes `a.1`, as in pandas."""
    texts = [as_text(label) for label in labels]
    raw, taken = RawTable(frame, **details), set(texts)
    names: list[str] = []
    repeats: Counter[str] = Counter()
    for position, (label, text) in enumerate(zip(labels, texts, strict=True)):
        name = text or f"{UNNAMED}{position}"
        if text and repeats[text]:
            while (name := f"{text}.{repeats[text]}") in taken:
                repeats[text] += 1
            raw.notes.append(f"Two columns are named {text!r}; the later one is called {name!r}.")
        elif text and label != name:
            raw.sources[name] = label
        repeats[text] += 1
        names.append(name)
    raw.frame = frame.set_axis(pd.Index(names, dtype=object), axis=1)
    return raw


def find_header(
    head: Sequence[Sequence[str]], options: TableOptions, known: Collection[str]
) -> tuple[int, bool]:
    """The index of the table's first line, and whether that line holds the names."""
    if options.header not in (None, True, False):
        if options.header > len(head):
            raise UserError(f"`header` is line {options.header}, which is past the file's start.")
        return options.header - 1, True
    cells = [[text for text in map(as_text, row) if text] for row in head]
    if not any(cells):
        raise UserError("The file holds no table.")
    usual = np.median([len(row) for row in cells if len(row) > 1] or [1])
    wanted = {as_text(name).casefold() for name in known}
    hits = [
        len(wanted & {cell.casefold() for cell in row}) * (len(row) > usual / 2) for row in cells
    ]
    if options.header is not False and any(hits):
        return int(np.argmax(hits)), True
    full = [n for n, row in enumerate(cells) if len(row) >= max(0.75 * usual, min(usual, 2))]
    if options.header is False:
        return next(n for n, row in enumerate(cells) if len(row) >= min(usual, 2)), False
    first = cells[full[0]]
    if options.header is None and sum(map(is_number, first)) > len(first) / 2:
        raise UserError(
            f"Line {full[0] + 1} holds numbers where column names are expected. If the file has "
            "no header, pass --no-header and give `target` as a position (-1 is the last column). "
            f"If these are the names, pass --header {full[0] + 1}."
        )
    return full[0], True


def tidied(body: pd.DataFrame, labels: Sequence[Any] | None, options: TableOptions) -> RawTable:
    """The table in a file's body, whose index holds line numbers. Nothing goes unreported."""
    body = body.drop(index=list(options.skip_lines), errors="ignore")
    filled = body.notna().to_numpy().copy()
    for position in np.flatnonzero([dtype.kind == "O" for dtype in body.dtypes]):
        codes, distinct = pd.factorize(body.iloc[:, position])
        filled[:, position] = np.array([*(as_text(cell) != "" for cell in distinct), False])[codes]
    given = [*([] if labels is None else labels), *[""] * body.shape[1]][: body.shape[1]]
    if labels is not None:
        _refuse_overflow(body, filled, given)
    columns = filled.any(axis=0) | np.array([as_text(label) != "" for label in given], dtype=bool)
    if labels is None:  # Positions are the only names, so an empty column must hold its place.
        columns[: len(columns) - columns[::-1].argmax()] = True
    rows = filled.any(axis=1)
    if not rows.any():
        raise UserError("The file has no rows below its header.")
    if options.keep_empty_rows:
        rows[: np.flatnonzero(rows)[-1]] = True
    if not (rows.all() and columns.all()):
        body, filled = body.loc[rows, columns], filled[np.ix_(rows, columns)]
    kept = (
        np.flatnonzero(columns).tolist()
        if labels is None
        else [*np.array(given, dtype=object)[columns]]
    )
    raw = named(body, kept, place="line")
    if (stray := _stray_lines(raw.frame, filled, kept)).any():
        raw.notes.append(
            f"Skipped as titles, headers or totals: line {listing(body.index[stray])}."
        )
        raw.frame = raw.frame[~stray]
    return raw


def _refuse_overflow(body: pd.DataFrame, filled: np.ndarray, labels: Sequence[Any]) -> None:
    width = max((n + 1 for n, label in enumerate(labels) if as_text(label)), default=0)
    over = filled[:, width:].any(axis=1)
    if over.any() and not over.all():
        raise UserError(
            f"Line {body.index[over][0]} has more cells than the header has names ({width}). "
            "Quote any cell that holds the separator, set `separator` or `header`, "
            "or leave the line out with `skip_lines`."
        )


def _stray_lines(frame: pd.DataFrame, filled: np.ndarray, labels: Sequence[Any]) -> np.ndarray:
    first = frame.iloc[:, 0]
    stray = np.zeros(len(frame), dtype=bool)
    if first.dtype.kind != "O" or frame.shape[1] < 2:
        return stray
    codes, distinct = pd.factorize(first, use_na_sentinel=False)
    texts = np.array([as_text(cell) for cell in distinct], dtype=object)[codes]
    header = [as_text(label) for label in labels]
    for row in np.flatnonzero(texts == header[0]):
        stray[row] = [as_text(cell) for cell in frame.iloc[row]] == header
    alone = filled[:, 0] & (filled.sum(axis=1) == 1)
    others = texts[~alone & ~stray & filled[:, 0]][:100]
    if len(others) and np.mean([is_number(text) for text in others]) > 0.9:
        stray[alone] = [not is_number(text) for text in texts[alone]]
    stray[alone] |= np.array([text.startswith("#") for text in texts[alone]], dtype=bool)
    stray[-1] |= texts[-1].lower().rstrip(":") in TOTAL_WORDS and (texts == texts[-1]).sum() == 1
    return stray
