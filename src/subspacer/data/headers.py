"""Which of a file's first lines holds the column names, and which further lines are no rows."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from subspacer.data import cells
from subspacer.data.cells import as_text, is_number
from subspacer.data.grid import RawTable, is_position, skipped_note
from subspacer.data.options import TableOptions
from subspacer.data.quantities import as_limit, as_seconds
from subspacer.errors import UserError
from subspacer.files import digest

Head = Sequence[Sequence[str]]

MOST_SUBHEADERS = 3
FEWEST_ON_AXIS = 10  # Numbers in order, before they are taken for wavelengths or the like.
PROBED_ROWS, PROBED_COLUMNS = 30, 300


@dataclass(frozen=True)
class Header:
    """
    Attributes
    ----------
    start
        The index of the table's first line.
    has_names
        Whether that line holds the names.
    subheaders
        The digest of each line between the names and the first row, by its line number.
    """

    start: int
    has_names: bool
    subheaders: dict[int, str] = field(default_factory=dict)

    @property
    def body(self) -> int:
        """The index of the first row."""
        return max(self.subheaders, default=self.start + self.has_names)

    def record(self, raw: RawTable, options: TableOptions) -> None:
        if unasked := [line for line in self.subheaders if line not in options.skip_lines]:
            raw.notes.insert(0, skipped_note(unasked))
        if self.subheaders:
            raw.reading["subheaders"] = list(self.subheaders.values())


def find_header(head: Head, options: TableOptions, known: Collection[str]) -> Header:
    """`known` holds names that the header is expected to have."""
    start, has_names = _first_line(head, options, known)
    if not has_names or options.features_in_rows:
        return Header(start, has_names)
    return Header(start, True, _subheaders(head, start, options))


def _first_line(head: Head, options: TableOptions, known: Collection[str]) -> tuple[int, bool]:
    if options.header not in (None, True, False):
        if options.header > len(head):
            raise UserError(f"`header` is line {options.header}, which is past the file's start.")
        return options.header - 1, True
    rows = [[*filter(None, map(as_text, row))] for row in head]
    if not any(rows):
        raise UserError("The file holds no table.")
    usual = np.median([len(row) for row in rows if len(row) > 1 and row[0][0] != "#"] or [1])
    wanted = {as_text(name).casefold() for name in known}
    hits = [
        len(wanted.intersection(map(str.casefold, row))) * (len(row) > usual / 2) for row in rows
    ]
    # With features in rows the names are those of samples, and a gene may be called like one.
    if options.header is not False and max(hits) >= (3 if options.features_in_rows else 1):
        return int(np.argmax(hits)), True
    if options.header is False:
        return next(n for n, row in enumerate(rows) if len(row) >= min(usual, 2)), False
    full = [n for n, row in enumerate(rows) if len(row) >= max(0.75 * usual, min(usual, 2))]
    # Of full lines that start with `#`, only the last can be the header, as `#OTU ID` is.
    while (
        len(full) > 1 and rows[full[0]][0][0] == "#" and _is_comment(*(rows[n] for n in full[:2]))
    ):
        del full[0]
    first = rows[full[0]]
    if options.header is None and sum(map(is_number, first)) > len(first) / 2:
        below = _numbers(head[full[0] + 1 :][:PROBED_ROWS], len(head[full[0]]))
        if not _is_axis(_numbers([head[full[0]]], len(head[full[0]]))[0], below):
            raise UserError(_numbers_for_names(full[0] + 1, options.target))
    return full[0], True


def _is_comment(line: list[str], following: list[str]) -> bool:
    if following[0].startswith("#q2:"):
        return False
    worded = line[0].startswith(("# ", "##")) and not any(map(is_number, following))
    return worded or (following[0][0] == "#" and not any(map(is_number, following)))


def _numbers_for_names(line: int, target: str | int | None) -> str:
    lacking = (
        "" if target is None or is_position(target) else f"`target` names no column: {target!r}. "
    )
    return (
        f"{lacking}Line {line} holds numbers where column names are expected. If the file has "
        "no header, pass --no-header and give `target` as a position (-1 is the last column). "
        f"If these are the names, pass --header {line}."
    )


def _probed(rows: Head, width: int) -> np.ndarray:
    """The texts of some columns, evenly spread."""
    places = range(0, width, width // PROBED_COLUMNS + 1)
    texts = [[as_text(row[n]) if n < len(row) else "" for n in places] for row in rows]
    return np.array(texts, dtype=object).reshape(len(rows), len(places))


def _value(text: str) -> float:
    for read in (cells.as_number, lambda t: cells.as_number(t, ","), as_limit, as_seconds):
        if not np.isnan(value := read(text)):
            return value
    return np.nan


def _numbers(rows: Head, width: int) -> np.ndarray:
    return np.vectorize(_value, [float])(_probed(rows, width))


def _is_ordered(line: np.ndarray) -> bool:
    """Whether its numbers rise or fall throughout, but for a few steps between detectors."""
    steps = np.sign(np.diff(line[np.isfinite(line)]))
    most, fewest = sorted([(steps > 0).sum(), (steps < 0).sum()], reverse=True)
    return bool(most >= max(FEWEST_ON_AXIS - 1, len(steps) / 2) and fewest <= len(steps) // 20)


def _is_axis(line: np.ndarray, below: np.ndarray) -> bool:
    """Whether a line of numbers is in order, as wavelengths are, and the rows below are not."""
    return _is_ordered(line) and 2 * sum(map(_is_ordered, below)) <= len(below) > 0


def _subheaders(head: Head, start: int, options: TableOptions) -> dict[int, str]:
    lines = [n for n in range(start + 1, len(head)) if any(map(as_text, head[n]))][:PROBED_ROWS]
    rows, width, found = [head[n] for n in lines], len(head[start]), {}
    texts = _probed(rows, width)
    texts[np.isin(texts, [*cells.MISSING, *options.na_values])] = ""
    numbers, names = _numbers(rows, width), _numbers([head[start]], width)[0]
    kinds = [options.kinds.get(name) for name in _probed([head[start]], width)[0]]
    coded = np.array(kinds, dtype=object) == "categorical"
    for n, line in enumerate(lines[:MOST_SUBHEADERS]):
        name = digest(*(text for text in map(as_text, head[line]) if text))[:8]
        if not (
            line + 1 in options.skip_lines
            or name in options.subheaders
            or _holds_units(texts[n:], numbers[n:], coded)
            or _is_second_axis(names, numbers[n], numbers[n + 1 :])
        ):
            break
        found[line + 1] = name
    return found


def _holds_units(texts: np.ndarray, numbers: np.ndarray, coded: np.ndarray) -> bool:
    """Whether the first of these rows has words above numbers, and nothing that a row would."""
    if len(texts) < 2 or not np.isnan(numbers[0]).all():
        return False
    valued = (texts != "") & ~np.isin(texts, cells.MISSING_AMONG_NUMBERS)
    numeric = (2 * np.isfinite(numbers[1:]).sum(axis=0) > valued[1:].sum(axis=0)) & ~coded
    shapes = np.vectorize(partial(re.sub, r"\d+", "0"), [object])(texts)  # P1 is like P2.
    recurs = ((shapes[1:] == shapes[0]).any(axis=0) & valued[0]).any()
    data = any(cells.looks_like_date(t) or cells.NO_RESULT.fullmatch(t) for t in texts[0])
    words = (valued[0] & numeric).sum()
    return not (recurs or data) and words >= (2 if valued[0][~numeric].any() else 1)


def _is_second_axis(names: np.ndarray, line: np.ndarray, below: np.ndarray) -> bool:
    """Whether it is in order, and either far from all rows or the names in another unit."""
    if not (_is_ordered(line) and np.isfinite(below).any()):
        return False
    known = np.isfinite(line)
    low, high = np.nanquantile(below[np.isfinite(below)], [0.01, 0.99])
    if np.mean(abs(line[known] - (low + high) / 2) > 5 * (high - low)) >= 0.9:
        return True
    known &= np.isfinite(names) & (names != 0)
    if not (_is_axis(line, below) and _is_ordered(names[known]) and np.ptp(line[known])):
        return False
    forms = names[known], 1 / names[known]
    return max(abs(np.corrcoef(form, line[known])[0, 1]) for form in forms) > 0.9999
