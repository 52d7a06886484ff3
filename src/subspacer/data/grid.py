"""From a grid of cells to a table: its names, and the lines that are not rows."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from subspacer.data.cells import as_text, is_number
from subspacer.data.options import TableOptions
from subspacer.errors import UserError, listing, suggest

UNNAMED = "Unnamed: "
MOST_NOTES = 3
COMMENT_STARTS = ("# ", "##", "#q2:")  # Unlike `#12` or `#ff0000`, these start no value.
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
        The column of sample names, where predictions could not be matched to them without it.
    aside
        Columns that are no features unless `keep` or `kinds` names them, each with the reason.
    annotations
        What the file says of a column beside its name, such as a gene symbol.
    percentages
        The columns that a workbook shows as 12% and stores as 0.12. They hold 12.
    unreadable
        For a column that cannot be read, the error to give if it is needed.
    weights
        The column that the file's format declares to be row weights.
    features
        How many of the first columns were the rows of a file with features in rows.
    positions
        Where the file has each column, counting the empty ones.
    reading
        Fields of `TableOptions` that may serve for the next file like this one.
    block
        Further columns, which follow those of the frame.
    """

    frame: pd.DataFrame
    sources: dict[str, Any] = field(default_factory=dict)
    place: str = "row"
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)
    key: str | None = None
    aside: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    percentages: Collection[str] = ()
    unreadable: dict[str, str] = field(default_factory=dict)
    weights: str | None = None
    features: int = 0
    positions: Sequence[int] = ()
    reading: dict[str, Any] = field(default_factory=dict)
    block: SparseBlock | None = None

    @property
    def names(self) -> pd.Index:
        own = self.frame.columns
        return own.append(pd.Index(self.block.names)) if self.block else own

    def target_choices(self) -> str:
        if not self.reading.get("features_in_rows"):
            return f"Choose from: {listing(self.frame, 25)}."
        others = [name for name in self.frame.columns[self.features :] if name != self.key]
        offer = f"Choose from {listing(others, 25)}, or give" if others else "Give"
        return f"{offer} --labels a file that has it, with a row for each sample."

    def find(self, wanted: str | int, setting: str, noun: str = "column") -> str:
        """The column of this name (in any letter case) or position."""
        names, text = self.names, as_text(wanted)
        if isinstance(wanted, str) and text in names:
            return text
        alike = [name for name in names if name.casefold() == text.casefold()]
        if isinstance(wanted, str) and len(alike) == 1:
            return alike[0]
        if not is_position(wanted):
            hint = suggest(wanted, names)
            if "," in text and all(part.strip() in names for part in text.split(",")):
                hint = f"`{setting}` takes one {noun}: run a study for each."
            elif setting == "target" and self.reading.get("features_in_rows"):
                hint = self.target_choices()
            raise UserError(f"`{setting}` names no {noun}: {wanted!r}. {hint}")
        if not -len(names) <= int(text) < len(names):
            raise UserError(
                f"`{setting}` is position {text}, but positions run from 0 to {len(names) - 1}; "
                f"-1 is the last {noun}."
            )
        return names[int(text)]


def is_position(wanted: object) -> bool:
    return str(wanted).removeprefix("-").isdecimal()


def unused_name(name: str, taken: Collection[Any]) -> str:
    """For a column that we add to the file's."""
    return unused_name(f"{name}_", taken) if name in taken else name


def named(frame: pd.DataFrame, labels: Sequence[Any], **details: Any) -> RawTable:
    """Give the columns distinct, unpadded names. A second `a` becomes `a.1`, as in pandas."""
    texts = [as_text(label) for label in labels]
    raw, taken = RawTable(frame, **details), set(texts)
    names: list[str] = []
    repeats: Counter[str] = Counter()
    twins = []
    for position, (label, text) in enumerate(zip(labels, texts, strict=True)):
        name = text or f"{UNNAMED}{position}"
        if text and repeats[text]:
            while (name := f"{text}.{repeats[text]}") in taken:
                repeats[text] += 1
            twins.append(f"Two columns are named {text!r}; the later one is called {name!r}.")
        elif text and label != name:
            raw.sources[name] = label
        repeats[text] += 1
        names.append(name)
    if len(twins) > MOST_NOTES:
        twins[1:] = [f"{len(twins) - 1:,} more repeated names were numbered in the same way."]
    raw.notes += twins
    raw.frame = frame.set_axis(pd.Index(names, dtype=object), axis=1)
    return raw


def tidied(body: pd.DataFrame, labels: Sequence[Any] | None, options: TableOptions) -> RawTable:
    """The table in a file's body, whose index holds line numbers. Nothing goes unreported."""
    if options.skip_lines:  # `drop` copies the table, even if it drops nothing.
        body = body.drop(index=list(options.skip_lines), errors="ignore")
    filled = body.notna().to_numpy().copy()
    for position in np.flatnonzero([dtype.kind == "O" for dtype in body.dtypes]):
        filled[:, position] = _texts(body.iloc[:, position]) != ""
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
    raw = named(body, kept, place="line", positions=np.flatnonzero(columns).tolist())
    if (stray := _stray_lines(raw.frame, filled, kept)).any():
        raw.notes.append(skipped_note(body.index[stray]))
        raw.frame = raw.frame[~stray]
    return raw


def _texts(column: pd.Series) -> pd.Series:
    """Each cell's text without padding."""
    if isinstance(column.dtype, pd.StringDtype):
        return column.str.strip().fillna("")
    codes, distinct = pd.factorize(column)
    return pd.Series([*map(as_text, distinct), ""], dtype=str).take(codes)


def skipped_note(lines: Iterable[int]) -> str:
    return f"Skipped as titles, headers, comments or totals: line {listing(lines)}."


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
    texts = (own := _texts(first)).to_numpy(object)
    header = [as_text(label) for label in labels]
    for row in np.flatnonzero(texts == header[0]):
        stray[row] = [as_text(cell) for cell in frame.iloc[row]] == header
    alone = filled[:, 0] & (filled.sum(axis=1) == 1)
    others = texts[~alone & ~stray & filled[:, 0]][:100]
    if len(others) and np.mean([is_number(text) for text in others]) > 0.9:
        stray[alone] = [not is_number(text) for text in texts[alone]]
    stray[alone] |= np.array([text.startswith("#") for text in texts[alone]], dtype=bool)
    comments = own.str.startswith(COMMENT_STARTS).to_numpy(bool)
    stray |= comments & (comments.mean() < 0.2 or comments.sum() == 1)
    stray[-1] |= texts[-1].lower().rstrip(":") in TOTAL_WORDS and (texts == texts[-1]).sum() == 1
    return stray
