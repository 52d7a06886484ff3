"""A column's cells as numbers, in stock parts. Each public function reads one pandas Series.

Training reads cells with `data.cells` and `data.quantities`, which a pickle cannot import. These
share their patterns, and tests/export/test_reader.py holds the two to the same values.
"""

import functools
import itertools
import operator
import re
import unicodedata
from collections.abc import Sequence
from functools import partial
from operator import attrgetter, itemgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd

from subspacer.data import cells, quantities
from subspacer.data.column import Column
from subspacer.stock.functions import (
    Function,
    among,
    combine,
    compose,
    constant,
    each,
    first_that,
    fork,
    identity,
    refuse,
    when,
)

# While a column is being read, NaN marks a cell that is not understood, and this an empty one.
_EMPTY = np.inf
_floats = partial(np.array, dtype=float)
_complete = compose(np.isnan, np.any, operator.not_)
_name = attrgetter("name")


def _sub(pattern: str, replacement: str) -> Function:
    return partial(re.compile(pattern).sub, replacement)


def _is_a(*types: type) -> Function:
    return combine(isinstance, identity, constant(types))


def _translated(table: dict[Any, Any]) -> Function:
    """`table.get(x, x)`"""
    return combine(table.get, identity, identity)


_is_text = _is_a(str)
_tidied = compose(
    str.strip, partial(unicodedata.normalize, "NFC"), methodcaller("replace", "\u00a0", " ")
)
_whole = when(_is_a(float, np.floating), when(methodcaller("is_integer"), int))
_is_gap = compose(pd.isna, partial(operator.is_, True))
as_text = when(_is_text, _tidied, when(_is_gap, constant(""), compose(_whole, str, _tidied)))


def _as_number(decimal: str) -> Function:
    return compose(
        partial(cells.UNITS.sub, ""),
        methodcaller("replace", "\u2212", "-"),
        _sub(r"(?s)\A(?:\((.*)\)|(.*)-)\Z", r"-\1\2"),
        when(
            cells.NUMBER[decimal].fullmatch,
            compose(methodcaller("translate", cells.GROUPING[decimal]), float),
            when(cells.INFINITY.fullmatch, constant(np.inf), constant(np.nan)),
        ),
    )


def _or_else(first: Function, second: Function) -> Function:
    """The first reading, or the second where that gives NaN."""
    return compose(
        fork(first, identity),
        when(compose(itemgetter(0), np.isnan), compose(itemgetter(1), second), itemgetter(0)),
    )


def _as_limit(decimal: str) -> Function:
    side = compose(itemgetter(1), quantities.SIDES.get)
    limit = compose(itemgetter(2), _as_number(decimal))
    hair = compose(
        limit,
        abs,
        partial(operator.mul, quantities.HAIR),
        partial(operator.add, quantities.LEAST_HAIR),
    )
    value = combine(operator.add, limit, combine(operator.mul, side, hair))
    return compose(quantities.LIMIT.fullmatch, when(bool, value, constant(np.nan)))


def _as_seconds(clock: str) -> Function:
    respell = (partial(pattern.sub, new) for pattern, new in quantities.RESPELLINGS[clock])
    total = compose(methodcaller("groups", "0"), each(float), partial(np.dot, quantities.SECONDS))
    return compose(*respell, quantities.DURATION.fullmatch, when(bool, total, constant(np.nan)))


_truth = compose(str.lower, cells.TRUTH.get)
_number = {mark: _as_number(mark) for mark in ".,"}
_word_key = when(compose(str.lower, among(cells.YES_NO_WORDS)), str.lower)


def _by_distinct_cell(read: Function) -> Function:
    """Read each distinct cell once, and give every row its cell's value."""
    factorized = fork(partial(pd.factorize, use_na_sentinel=False), _name)
    rows, distinct = (compose(itemgetter(0), itemgetter(n)) for n in (0, 1))
    series = combine(pd.Series, distinct, constant(None), constant(None), itemgetter(1))
    once = compose(factorized, combine(np.take, compose(series, read, _floats), rows))
    return when(compose(len, among({1})), compose(read, _floats), once)


def _first_unread(reading: Function) -> Function:
    return compose(combine(itertools.compress, identity, compose(reading, np.isnan)), next)


def _absent(na_values: Sequence[str]) -> Function:
    return among({*cells.MISSING, *cells.MISSING_AMONG_NUMBERS, *na_values})


def numbers(decimal: str | None, unit: str, na_values: Sequence[str]) -> Function:
    """Read with the decimal mark that fits all cells; if both do, with training's `decimal`."""

    def cell(mark: str) -> Function:
        timed = [_as_seconds(unit)] if unit in quantities.CLOCKS else []
        value = functools.reduce(_or_else, [_number[mark], _as_limit(mark), *timed])
        value = when(compose(str.lower, among(cells.TRUTH)), _truth, value)
        return compose(as_text, when(_absent(na_values), constant(_EMPTY), value))

    point = compose(each(cell(".")), _floats)
    comma = compose(each(when(_is_text, cell(","), cell("."))), _floats)
    readings = (comma, point) if decimal == "," else (point, comma)
    unread = refuse(
        "Column {!r} holds text among its numbers: {!r}. Mend it, or make it a gap.",
        _name,
        _first_unread(readings[0]),
    )
    read = first_that(_complete, *readings, unread)
    if decimal is None:
        has_comma = compose(each(str, methodcaller("count", ",")), any)
        both_fit = compose(fork(point, comma), _complete)
        unclear = refuse(
            "The commas in column {!r} may be decimal or thousands separators. Pass numbers.", _name
        )
        read = when(has_comma, when(both_fit, unclear, read), read)
    return _by_distinct_cell(read)


def codes(column: Column, na_values: Sequence[str]) -> Function:
    """A category that training never saw counts as missing."""
    known = column.codes
    gaps = dict.fromkeys([*cells.MISSING, *na_values], column.gap_text)
    key = compose(as_text, _translated(gaps), _word_key, when(among(known), identity, _number["."]))
    return _by_distinct_cell(each(key, known.get))


def _since_1970(date_format: str | None) -> Function:
    return compose(
        partial(pd.to_datetime, format=date_format, errors="coerce", utc=True),
        methodcaller("sub", cells.EPOCH),
        methodcaller("div", cells.DAY),
        methodcaller("to_numpy", dtype=float),
    )


def _reading(date_format: str, *respell: Function) -> Function:
    """From the texts of a column, where an empty cell is "", to its days."""
    parsed = compose(each(identity, *respell), pd.Series, _since_1970(date_format))
    return combine(np.where, methodcaller("eq", ""), constant(_EMPTY), parsed)


def _reordered(pattern: str, year_month_day: str) -> Function:
    """A reading that puts three numbers into ISO order, and leaves month names to pandas."""
    short_year = r"^(?:(\d\d?[- /.][A-Za-z]{3}[- /.])%s\b|%s(?=-\d\d?-\d\d?\b))"
    early, late = r"([0-5]\d|6[0-8])", r"(69|[7-9]\d)"  # The centuries of strptime's %y.
    return _reading(
        "mixed",
        when(cells.DATE_LIKE.fullmatch, identity, constant("")),
        _sub(pattern, year_month_day),
        _sub(short_year % (early, early), r"\g<1>20\2\3"),
        _sub(short_year % (late, late), r"\g<1>19\2\3"),
    )


_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d\d|\d{4})\b"
_day_first = _reordered(_YEAR_LAST, r"\3-\2-\1")
_month_first = _reordered(_YEAR_LAST, r"\3-\1-\2")
_year_first = _reordered(r"^(?!\d\d-\d\d?-\d\d?\b)\d\d?[-/.]\d.*", "")


_UNREAD_DATE = refuse(
    "Column {!r} holds {!r}, which is unlike the dates of training. Convert the column with "
    "pandas.to_datetime.",
    _name,
    _first_unread(_day_first),
)
_UNCLEAR_DATES = refuse(
    "No date in column {!r} shows whether the day or the month comes first. Convert the column "
    "with pandas.to_datetime.",
    _name,
)


def _only_meaning() -> Function:
    """The reading that fits all cells. If several do, they must agree."""
    meanings = compose(
        fork(_day_first, _month_first, _year_first), partial(filter, _complete), each(tuple), set
    )
    found, texts = itemgetter(0), itemgetter(1)
    refusal = when(found, compose(texts, _UNCLEAR_DATES), compose(texts, _UNREAD_DATE))
    return compose(
        fork(meanings, identity),
        when(compose(found, len, among({1})), compose(found, iter, next), refusal),
    )


def _in_digits(style: str | None) -> Function:
    """Only dates such as 20240115. A count of seconds or days does not show its unit or start."""
    if style and cells.is_digits_format(style):
        reading = _reading(style)
    else:
        reading = _reading("%Y%m%d", when(cells.COMPACT_DATE.fullmatch, identity, constant("")))
    return first_that(_complete, reading, _UNREAD_DATE)


def days(column: Column, na_values: Sequence[str]) -> Function:
    """Read text as training did; failing that, in any spelling that has only one meaning."""
    learned = map(_reading, dict.fromkeys([column.style or "ISO8601", "ISO8601"]))
    preferred = {None: [], True: [_day_first], False: [_month_first]}[column.dayfirst]
    read = when(
        compose(partial(filter, None), partial(map, cells.BARE_NUMBER.fullmatch), all),
        _in_digits(column.style),
        first_that(_complete, *learned, *preferred, _only_meaning()),
    )
    texts = each(as_text, when(_absent(na_values), constant("")))
    series = combine(pd.Series, texts, constant(None), constant(object), _name)
    from_text = compose(
        _by_distinct_cell(compose(series, read)),
        combine(np.where, np.isinf, constant(np.nan), identity),
    )
    return when(compose(attrgetter("dtype.kind"), among("M")), _since_1970(None), from_text)
