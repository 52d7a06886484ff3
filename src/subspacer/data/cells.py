"""What the text of a cell means: nothing, a number, a date or a word."""

import re
import unicodedata
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

MISSING = ("", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>")
# These may be real categories, so they mean "missing" only among numbers and dates.
MISSING_AMONG_NUMBERS = ("-", "--", ".", "\u2013", "\u2014", "None", "none", "na", "#DIV/0!")
YES_NO_WORDS = ("yes", "no", "true", "false")
TRUTH = {"false": 0.0, "true": 1.0}  # In a column of numbers.
EXACT_INTEGERS = 2**53  # Beyond this, a float cannot tell neighbouring whole numbers apart.
HUGE = 1e30  # From here on, infinity included, a number counts as missing.
EPOCH = pd.Timestamp(0, tz="UTC", unit="s")
DAY = pd.Timedelta(days=1)

# What labs write where there is no number. It may mean "too low", so the user must say.
NO_RESULT = re.compile(
    r"(?i)n[./]?[dqt]\.?|[<b]?l?lo?[dq]|bdl|missing|unknown|pending|filtered|undetermined|error"
)
UNITS = re.compile(r"[$€£¥]\s?|\s?[$€£¥%]$")
INFINITY = re.compile(r"[+-]*inf(inity)?", re.IGNORECASE | re.ASCII)
BARE_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?([eE][+-]?\d+)?")
COMPACT_DATE = re.compile(r"(19|20)\d{6}")
WHOLE_FLOAT = re.compile(r"^(-?\d+)\.0$")
DATE_LIKE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}([T ].*)?|\d{4}-\d\d"
    r"|(\w+,? )?(\d{1,2}\.?[- /][A-Za-z]{3,9}\.?|[A-Za-z]{3,9}\.? \d{1,2},?)[- /]\d{2,4}( .*)?"
)
_DIGITS = re.compile(r"(\d{1,18})")
_TWELVE_HOURS = re.compile(r"\b\d\d?((?::\d\d){1,2} ?)[AP]M\b")
_TWO_DIGIT_YEARS = [
    mark.join(parts)
    for mark in "/.- "
    for parts in (("%d", "%m", "%y"), ("%m", "%d", "%y"), ("%d", "%b", "%y"))
] + ["%y-%m-%d"]


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{thousands} '\u2019\u00a0\u202f]\d{{3}})+|\d+"
    return re.compile(rf"[+-]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?")


NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
GROUPING = {
    mark: str.maketrans({mark: "."} | dict.fromkeys(other + " '\u2019\u00a0\u202f"))
    for mark, other in (".,", ",.")
}


def as_text(value: Any) -> str:
    """A cell's text without padding. A whole number reads the same as an integer or a float."""
    if type(value) is str and value.isascii():
        return value.strip()
    if isinstance(value, float | np.floating):
        return (
            "" if np.isnan(value) else str(int(value)) if float(value).is_integer() else str(value)
        )
    text = "" if value is None or value is pd.NA or value is pd.NaT else str(value).strip()
    # Macs write accents as two characters, and web pages leave no-break spaces behind.
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def as_number(text: str, decimal: str = ".") -> float:
    """NaN if the text is no number with this decimal mark."""
    text = UNITS.sub("", text).replace("\u2212", "-")
    if text.startswith("(") and text.endswith(")"):  # An accountant's minus.
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    if NUMBER[decimal].fullmatch(text):
        return float(text.translate(GROUPING[decimal]))
    return np.inf if INFINITY.fullmatch(text) else np.nan


def is_number(text: str) -> bool:
    return not (np.isnan(as_number(text)) and np.isnan(as_number(text, ",")))


def is_padded_code(text: str) -> bool:
    """Whether digits start with a zero that a number would not have, as in `01`."""
    return len(text) > 1 and text[0] == "0" and text.isdigit()


def is_too_long_for_float(text: str) -> bool:
    """Whether these digits would change as a float."""
    return 15 < len(text) < 300 and text.isdecimal() and int(float(text)) != int(text)


def decimal_mark_shown(texts: Sequence[str]) -> str | None:
    """The decimal mark of most of the cells that can be read with only one."""
    marked = [text for text in texts if "." in text or "," in text]
    lead = sum(int(np.isnan(as_number(t, ","))) - int(np.isnan(as_number(t))) for t in marked)
    return None if lead == 0 else "." if lead > 0 else ","


def word_key(text: str) -> str:
    """Letter case means nothing in yes and no. Elsewhere it may: genotypes are `AA` and `Aa`."""
    return text.lower() if text.lower() in YES_NO_WORDS else text


def name_key(name: str) -> str:
    """What the spellings of one column name share: `Age` and `age`, or `1100.0` and `1100`."""
    return WHOLE_FLOAT.sub(r"\1", name.casefold())


def natural_order(name: str) -> tuple[list[Any], str]:
    """A sort key that puts `x2` before `x10`."""
    parts: list[Any] = _DIGITS.split(name.casefold())
    parts[1::2] = map(int, parts[1::2])
    return parts, name


def missing_numbers(na_values: Sequence[str]) -> list[float]:
    return [number for text in na_values if not np.isnan(number := as_number(text))]


def looks_like_date(text: str) -> bool:
    return bool(DATE_LIKE.fullmatch(text))


def is_digits_format(date_format: str) -> bool:
    """Whether dates in this format look like numbers, as `20240115` does."""
    return bool(re.fullmatch(r"(%[YymdHMS]\.?)+", date_format)) and date_format.count(".") < 2


def date_formats(texts: Sequence[str]) -> list[str]:
    """The formats that these dates may be written in."""
    formats: list[str | None] = ["ISO8601"] if re.match(r"\d{4}-", texts[0]) else []
    with warnings.catch_warnings(action="ignore"):
        for text in texts[:: max(1, len(texts) // 10)]:
            text = _TWELVE_HOURS.sub(r"09\1AM", text)  # pandas guesses no format for PM.
            for dayfirst in (False,) if text[:4].isdigit() else (False, True):
                formats.append(guess_datetime_format(text, dayfirst=dayfirst))
    both_lengths = [
        f and f.replace(*swap) for f in formats for swap in (("%B", "%b"), ("%b", "%B"))
    ]
    return [f for f in dict.fromkeys([*formats, *both_lengths, *_TWO_DIGIT_YEARS]) if f]


def as_days(dates: Any, date_format: str | None = None) -> np.ndarray:
    """Days since 1970, with NaN for what is no date in this format."""
    with suppress(ValueError):
        parsed = pd.to_datetime(pd.Series(dates), format=date_format, errors="coerce", utc=True)
        return ((parsed - EPOCH) / DAY).to_numpy(dtype=float)
    return np.full(len(dates), np.nan)


def from_days(days: np.ndarray) -> np.ndarray:
    """The inverse of `as_days`, to the microsecond and in UTC."""
    return np.round(days * (DAY / pd.Timedelta(microseconds=1))).astype("datetime64[us]")
