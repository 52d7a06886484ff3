"""A column of text or mixed cells: its kind, and its cells as numbers, dates or categories."""

import datetime
from functools import cached_property

import numpy as np
import pandas as pd

from subspacer.data import cells, quantities
from subspacer.data.column import Column
from subspacer.data.grid import RawTable
from subspacer.data.options import TableOptions
from subspacer.errors import UserError, listing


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

    @cached_property
    def filled(self) -> list[str]:
        return [text for text, valued in zip(self.texts, self.valued, strict=True) if valued]

    @cached_property
    def probe(self) -> list[str]:
        return self.filled[:: max(1, len(self.filled) // 200)]

    @cached_property
    def limits(self) -> tuple[str, ...]:
        found = (quantities.LIMIT.fullmatch(text) for text in self.filled)
        return tuple(sorted({limit[0] for limit in found if limit and cells.is_number(limit[2])}))

    @cached_property
    def clock(self) -> str:
        """How its durations or clock times are written, if that is what it holds."""
        if self.raw.frame[self.name].dtype.kind == "m":
            return quantities.HOURS_FIRST
        timed = sum(not np.isnan(quantities.as_seconds(text)) for text in self.probe)
        return quantities.clock_of(self.filled) if 2 * timed > len(self.probe) else ""

    def numbers(self, learned: str | None = None, clock: str = "") -> tuple[np.ndarray, str]:
        """The values, and the decimal mark that was used. `clock` admits durations."""

        def number(text: str, mark: str) -> float:
            value = cells.as_number(text, mark)
            if clock and self.clock:  # Among durations, a bare 48 does not show its unit.
                return 0.0 if value == 0 else quantities.as_seconds(text, clock)
            value = quantities.as_limit(text, mark) if np.isnan(value) else value
            if np.isnan(value) and clock:
                return quantities.as_seconds(text, clock)
            return cells.TRUTH.get(text.lower(), value)

        def parsed(mark: str) -> np.ndarray:
            pairs = zip(self.distinct, self.texts, strict=True)
            return np.array([number(t, mark if isinstance(c, str) else ".") for c, t in pairs])

        written = [t for c, t in zip(self.distinct, self.texts, strict=True) if isinstance(c, str)]
        shown = (text.lstrip("<>=\u2264\u2265 ") for text in written[:2000])
        mark = self.options.decimal or cells.decimal_mark_shown([*shown])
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
        # A workbook may hold real dates in some rows, and text in the others.
        typed = np.array([isinstance(cell, datetime.date) for cell in self.distinct], dtype=bool)
        written = np.array(self.texts, dtype=object)[~typed]
        dated = [text for text in written if cells.looks_like_date(text)] or self.texts
        formats = list(dict.fromkeys([*([learned] if learned else []), *cells.date_formats(dated)]))
        probe = dated[:: max(1, len(dated) // 200)]
        formats = [f for f in formats if not np.isnan(cells.as_days(probe, f)).all()] or ["ISO8601"]
        readings = {f: cells.as_days(self.texts, f) for f in formats}
        if typed.any():
            real = cells.as_days(np.where(typed, self.distinct.to_numpy(object), None))
            readings = {f: np.where(typed, real, days) for f, days in readings.items()}
        most = max(map(self.share, readings.values()))
        best = [f for f in formats if self.share(readings[f]) == most]
        if self.options.dayfirst is not None or learned in best:
            dayfirst = self.options.dayfirst
        if dayfirst is not None:
            best = [f for f in best if f.startswith("%d") == dayfirst][:1] or best
        clash = np.flatnonzero(abs(readings[best[0]] - readings[best[-1]]) > 0)
        if len(clash) and best[0] != learned and most > 0.9:
            raise UserError(
                f"{self.where(int(clash[0]))} holds {self.texts[clash[0]]!r}, and no date in it "
                "shows whether the day or the month comes first. Set `dayfirst` to true or false."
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
        filled, probe = self.filled, self.probe
        if isinstance(self.raw.frame[self.name].dtype, pd.CategoricalDtype) or not filled:
            return "categorical"
        if np.mean([cells.looks_like_date(text) for text in probe]) >= 0.5:
            return "date" if self.share(self.days()[0]) >= 0.3 else "categorical"
        if not (self.clock or any(map(cells.is_number, probe))) or self._holds_codes():
            return "categorical"
        values = self.numbers(clock=self.clock)[0]
        odd, share = np.flatnonzero(self.valued & np.isnan(values)), self.share(values)
        if len(filled) <= 12:  # Grades such as 1, 2, ">2" and "never" are categories.
            bare = self.share(np.where(np.isin(self.texts, self.limits), np.nan, values))
            enough = len(filled) - len(self.limits) >= 2
            if not len(odd) and (enough or bare >= 0.5):
                return "numeric"
            lone_word = self.counts[odd].sum() <= 1 < bare * 2
            return "numeric" if (bare >= 0.9 or lone_word) and not self.clock else "categorical"
        words = len({self.texts[n].lstrip("~= ").strip("0123456789.,") for n in odd})
        return "numeric" if share >= 0.9 or (words <= 3 and share >= 0.5) else "categorical"

    def _holds_codes(self) -> bool:
        """Digits with a leading zero, or too many for a float, unless they count nanoseconds."""
        if not all(text.isdigit() for text in self.probe):
            return False
        if any(map(cells.is_padded_code, self.filled)):
            return True
        if not any(cells.is_too_long_for_float(t) and t[-3:] != "000" for t in self.filled):
            return False
        merged = len({*map(cells.as_number, self.filled)}) < len({*self.filled})
        return merged or 2 * len(self.filled) <= self.counts[self.valued].sum()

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
