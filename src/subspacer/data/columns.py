"""Each column's kind, and its cells as numbers.

Every kind becomes one column of floats with NaN for a missing cell: the number itself, the
position of a category among the levels, or days since 1970.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from subspacer.data import cells
from subspacer.data.grid import RawTable
from subspacer.data.options import TableOptions
from subspacer.errors import UserError, listing


@dataclass(frozen=True)
class Column:
    """
    Attributes
    ----------
    kind
        numeric, categorical, date or ignored.
    source
        The column's label in the user's frame, where that differs from its name.
    style
        The decimal mark or date format that its text was read with.
    dayfirst
        Training's setting of that name, for new dates that `style` does not fit.
    as_category
        Whether it came in pandas' dtype `category`.
    """

    name: str
    kind: str = "numeric"
    missing: int = 0
    reason: str = ""
    source: Any = None
    levels: Sequence[str] = ()
    style: str | None = None
    dayfirst: bool | None = None
    as_category: bool = False

    @property
    def label(self) -> Any:
        """What the user's frame called it. JSON stores a tuple as a list."""
        source = tuple(self.source) if isinstance(self.source, list) else self.source
        return self.name if source is None else source

    @property
    def gap_text(self) -> str:
        """pandas reads the category `None` as missing. If training had no gaps, a gap is that."""
        return "" if self.missing else "None"

    def to_json(self) -> dict[str, Any]:
        """Only what differs from the defaults, since there may be 50,000 columns."""
        own = vars(self)
        return {name: own[name] for name, default in _DEFAULTS if own[name] != default}

    @cached_property
    def codes(self) -> dict[Any, int]:
        """Each level's code, under every value that another reader may have made of its text."""
        codes: dict[Any, int] = {level: code for code, level in enumerate(self.levels)}
        for level, code in list(codes.items()):
            word, number = level.lower(), cells.as_number(level)
            forms: list[Any] = [] if np.isnan(number) else [number, cells.as_text(number)]
            if word in cells.YES_NO_WORDS:
                forms += [word, *([cells.TRUTH[word]] if word in cells.TRUTH else [])]
            forms.append(level.removesuffix(" 00:00:00"))  # As pandas writes whole days to a file.
            for form in forms:
                codes.setdefault(form, code)
        return codes


_DEFAULTS = [(field.name, field.default) for field in fields(Column)]


class TextColumn:
    """A column's distinct texts, and which of them each row holds."""

    def __init__(self, raw: RawTable, name: str, options: TableOptions) -> None:
        self.raw, self.name, self.options = raw, name, options
        try:
            self.rows, self.distinct = pd.factorize(raw.frame[name], use_na_sentinel=False)
        except TypeError as error:
            raise TypeError(
                f"In column {name!r}, the argument must be a string or a number, not a container."
            ) from error
        absent = {*cells.MISSING, *options.na_values}
        self.texts = ["" if (t := cells.as_text(cell)) in absent else t for cell in self.distinct]
        self.counts = np.bincount(self.rows, minlength=len(self.texts))

    @cached_property
    def valued(self) -> np.ndarray:
        """Which texts should parse, if this is a column of numbers or dates."""
        return np.array([t not in ("", *cells.MISSING_AMONG_NUMBERS) for t in self.texts], bool)

    def numbers(self, learned: str | None = None) -> tuple[np.ndarray, str]:
        def parsed(mark: str) -> np.ndarray:
            return np.array(
                [
                    cells.as_number(text, mark if isinstance(cell, str) else ".")
                    for cell, text in zip(self.distinct, self.texts, strict=True)
                ]
            )

        written = [t for c, t in zip(self.distinct, self.texts, strict=True) if isinstance(c, str)]
        mark = self.options.decimal or cells.decimal_mark_shown(written[:2000])
        if mark := mark or self.raw.decimal or learned:
            return parsed(mark), mark
        values = parsed(".")
        differs = np.flatnonzero(~np.isnan(values) & (values != parsed(",")))
        # In a frame or workbook, `1.234` has no separator beside it to cast doubt on it.
        doubts = [int(n) for n in differs if self.raw.place == "line" or "," in self.texts[n]]
        if doubts and self.share(values) > 0.9:
            raise UserError(
                f"{self.where(doubts[0])} holds {self.texts[doubts[0]]!r}, where the mark may "
                "be a decimal or a thousands separator. Set `decimal` to '.' or ','."
            )
        return values, "."

    def days(
        self, learned: str | None = None, dayfirst: bool | None = None
    ) -> tuple[np.ndarray, str | None]:
        """`learned` and `dayfirst` are training's. They settle what the cells leave open."""
        dated = [text for text in self.texts if cells.looks_like_date(text)] or self.texts
        formats = list(dict.fromkeys([*([learned] if learned else []), *cells.date_formats(dated)]))
        probe = dated[:: max(1, len(dated) // 200)]
        formats = [f for f in formats if not np.isnan(cells.as_days(probe, f)).all()] or ["ISO8601"]
        readings = {f: cells.as_days(self.texts, f) for f in formats}
        most = max(map(self.share, readings.values()))
        best = [f for f in formats if self.share(readings[f]) == most]
        if self.options.dayfirst is not None or learned in best:
            dayfirst = self.options.dayfirst
        if dayfirst is not None:
            best = [f for f in best if f.startswith("%d") == dayfirst][:1] or best
        clash = np.flatnonzero(abs(readings[best[0]] - readings[best[-1]]) > 0)
        if len(clash) and best[0] != learned and most > 0.9:
            raise UserError(
                f"{self.where(clash[0])} holds {self.texts[clash[0]]!r}, and no date in it shows "
                "whether the day or the month comes first. Set `dayfirst` to true or false."
            )
        return readings[best[0]], best[0]

    def share(self, values: np.ndarray) -> float:
        """The share of the filled cells that have parsed."""
        return self.counts[~np.isnan(values)].sum() / max(self.counts[self.valued].sum(), 1)

    def where(self, text: int) -> str:
        place = self.raw.frame.index[np.argmax(self.rows == text)]
        return f"Column {self.name!r}, {self.raw.place} {place},"

    def strict(self, values: np.ndarray, noun: str, used: np.ndarray | None = None) -> np.ndarray:
        """The values by row. An odd cell in a row that is used stops the reading."""
        odd = (self.valued & np.isnan(values))[self.rows]
        odd = self.rows[odd if used is None else odd & used]
        if len(odd):
            shown = listing((repr(self.texts[text]) for text in pd.unique(odd)), 4)
            raise UserError(
                f"{self.where(odd[0])} holds text among its {noun}: {shown} ({len(odd)} in all). "
                "List it in `na_values` to treat it as missing, leave its line out with "
                f"`skip_lines`, or set `kinds` to '{self.name}=categorical'."
            )
        return values[self.rows]

    def kind(self) -> str:
        filled = [text for text, valued in zip(self.texts, self.valued, strict=True) if valued]
        probe = filled[:: max(1, len(filled) // 200)]
        if isinstance(self.raw.frame[self.name].dtype, pd.CategoricalDtype) or not filled:
            return "categorical"
        if np.mean([cells.looks_like_date(text) for text in probe]) >= 0.5:
            return "date" if self.share(self.days()[0]) >= 0.3 else "categorical"
        if not any(map(cells.is_number, probe)):
            return "categorical"
        if any(map(cells.is_padded_code, filled)) and all(text.isdigit() for text in probe):
            return "categorical"
        values = self.numbers()[0]
        odd, share = np.flatnonzero(self.valued & np.isnan(values)), self.share(values)
        words = len({self.texts[n].lstrip("<>~=\u2264\u2265 ").strip("0123456789.,") for n in odd})
        # Grades such as 1, 2, 3 and "4+" are categories; a few words among many values are not.
        few_words = words <= 3 and len(filled) > 12 and share >= 0.5
        odd_cells = self.counts[odd].sum()
        return (
            "numeric" if share >= 0.9 or few_words or odd_cells <= 1 < share * 2 else "categorical"
        )

    def levels(self) -> tuple[str, ...]:
        """The categories in order, each in its commonest spelling."""
        commonest = {cells.word_key(self.texts[n]): self.texts[n] for n in self.counts.argsort()}
        commonest.pop("", None)
        return tuple(commonest[key] for key in sorted(commonest))

    def coded(self, column: Column) -> np.ndarray:
        """A category that training never saw counts as missing."""
        known = column.codes

        def code(text: str) -> float:
            found = known.get(cells.word_key(text) or column.gap_text)
            return known.get(cells.as_number(text), np.nan) if found is None else found

        return np.array([code(text) for text in self.texts], dtype=float)[self.rows]


def text_values(
    text: TextColumn, column: Column, used: np.ndarray | None
) -> tuple[Column, np.ndarray]:
    if column.kind == "categorical":
        return column, text.coded(column)
    if column.kind == "numeric":
        values, mark = text.numbers(column.style)
        return replace(column, style=mark), text.strict(values, "numbers", used)
    if text.raw.frame[column.name].dtype.kind == "M":
        return column, cells.as_days(text.raw.frame[column.name])
    days, style = text.days(column.style, column.dayfirst)
    return replace(column, style=style), text.strict(days, "dates", used)


def plain_numbers(raw: RawTable, names: Sequence[str]) -> dict[str, bool]:
    dtypes = raw.frame.dtypes.to_dict()
    return {name: dtypes[name].kind in "iuf" for name in names}


def copy_numbers(values: np.ndarray, raw: RawTable, positions: dict[str, int]) -> None:
    """Copy numeric columns in blocks: one by one, 20,000 of them would take seconds."""
    names, step = list(positions), max(1, 5_000_000 // max(1, len(values)))
    for start in range(0, len(names), step):
        block = names[start : start + step]
        numbers = raw.frame[block].to_numpy(dtype=float, na_value=np.nan)
        values[:, [positions[name] for name in block]] = numbers


def blank_out(values: np.ndarray, columns: Sequence[Column], options: TableOptions) -> None:
    codes = cells.missing_numbers(options.na_values)
    step = max(1, 5_000_000 // max(1, len(values)))
    numeric = np.array([column.kind == "numeric" for column in columns], dtype=bool)
    for start in range(0, len(columns), step):
        block = values[:, start : start + step]
        absent = (abs(block) >= cells.HUGE) | np.isin(block, codes)
        block[absent & numeric[start : start + step]] = np.nan


def learn_columns(
    raw: RawTable, names: Sequence[str], options: TableOptions, used: np.ndarray | None = None
) -> tuple[list[Column], np.ndarray]:
    """Decide the kinds of these columns and read them. `used` marks the rows that matter."""
    values = np.empty((len(raw.frame), len(names)), order="F")
    plain, blocks, columns = plain_numbers(raw, names), {}, []
    for position, name in enumerate(names):
        kind = options.kinds.get(name)
        source = raw.sources.get(name)
        if plain[name] and kind in (None, "numeric"):
            column = Column(name, source=source, style=options.decimal)
            blocks[name] = position
        else:
            text = TextColumn(raw, name, options)
            kind = kind or ("date" if raw.frame[name].dtype.kind == "M" else text.kind())
            levels = text.levels() if kind == "categorical" else ()
            dayfirst = options.dayfirst if kind == "date" else None
            column = Column(name, kind, source=source, levels=levels, dayfirst=dayfirst)
            if isinstance(raw.frame[name].dtype, pd.CategoricalDtype):
                column = replace(column, as_category=True)
            column, values[:, position] = text_values(text, column, used)
        columns.append(column)
    copy_numbers(values, raw, blocks)
    blank_out(values, columns, options)
    gaps = np.isnan(values).sum(axis=0).tolist()
    return [replace(c, missing=n) if n else c for c, n in zip(columns, gaps, strict=True)], values
