"""Numbers that are written with more than digits: detection limits, durations and clock times."""

import re

import numpy as np

from subspacer.data.cells import as_number

# `<1.15` is read as a hair under 1.15. That keeps its order, and tells it from a measured 1.15.
LIMIT = re.compile(r"([<>\u2264\u2265])=? ?(.+)")
SIDES = {"<": -1.0, "\u2264": -1.0, ">": 1.0, "\u2265": 1.0}
HAIR, LEAST_HAIR = 1e-9, 1e-30

# What a time of two parts, such as 12:30, may mean.
HOURS_FIRST, MINUTES_FIRST = "h:mm", "m:ss"
CLOCKS = (HOURS_FIRST, MINUTES_FIRST)
TWO_PARTS = re.compile(r"(?<![\d:])(\d+):([0-5]\d(?:\.\d+)?)$")
_AMOUNT = r"(\d+(?:\.\d+)?) ?"
DURATION = re.compile(
    r"(?=-?\d)(?![\d.]+ ?m$)"  # Alone, `5m` may be metres or months.
    rf"(?:{_AMOUNT}w(?:eeks?)? ?)?(?:(-?\d+(?:\.\d+)?) ?d(?:ays?)?,? ?\+?)?"
    rf"(?:{_AMOUNT}h(?:ours?|rs?)? ?)?(?:{_AMOUNT}m(?:in(?:ute)?s?)? ?)?"
    rf"(?:{_AMOUNT}s(?:ec(?:ond)?s?)?)?"
)
SECONDS = np.array([604_800.0, 86_400, 3600, 60, 1])  # In each of `DURATION`'s groups.


def _respellings(two_parts: str) -> list[tuple[re.Pattern[str], str]]:
    return [
        (re.compile(r"^12(:[\d:.]+ ?[AaPp][Mm])$"), r"0\1"),
        (re.compile(r"^(\d+:[\d:.]+) ?[Pp][Mm]$"), r"0.5d \1"),
        (re.compile(r"^(\d+:[\d:.]+) ?[Aa][Mm]$"), r"\1"),
        (re.compile(r"(?<![\d:])(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$"), r"\1h\2m\3s"),
        (TWO_PARTS, two_parts),
        (  # ISO 8601, as in PT1H30M.
            re.compile(r"^P(?:(\d+)D)?T(?=\d)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?$"),
            r"0\1d0\2h0\3m0\4s",
        ),
    ]


# In this order, they bring every spelling into the one that `DURATION` matches.
RESPELLINGS = {HOURS_FIRST: _respellings(r"\1h\2m"), MINUTES_FIRST: _respellings(r"\1m\2s")}


def as_limit(text: str, decimal: str = ".") -> float:
    """NaN if the text is no limit."""
    if not (found := LIMIT.fullmatch(text)):
        return np.nan
    limit = as_number(found[2], decimal)
    return limit + SIDES[found[1]] * (abs(limit) * HAIR + LEAST_HAIR)


def as_seconds(text: str, clock: str = HOURS_FIRST) -> float:
    """A duration, or a clock time since midnight. NaN if the text is neither."""
    for pattern, replacement in RESPELLINGS[clock]:
        text = pattern.sub(replacement, text)
    found = DURATION.fullmatch(text)
    return float(SECONDS @ [*map(float, found.groups("0"))]) if found else np.nan


def clock_of(texts: list[str]) -> str:
    """How these times are written; nothing if they are ratios, such as 70:30 or 1:40."""
    short = [found for text in texts if (found := TWO_PARTS.fullmatch(text))]
    if not short:
        return HOURS_FIRST
    shares = all(int(found[1]) + float(found[2]) == 100 for found in short)
    if len(short) == len(texts) and (shares or {found[1] for found in short} == {"1"}):
        return ""
    if any("." in found[2] for found in short):
        return MINUTES_FIRST
    # Race times such as 58:12 and 1:02:40 leave out hours of 0, so the short ones are the quicker.
    full = [text for text in texts if re.fullmatch(r"\d+:\d\d:\d\d(\.\d+)?", text)]
    hours, firsts = [int(text.split(":")[0]) for text in full], [int(found[1]) for found in short]
    raced = full and min(hours) > 0 and (max(firsts) > 23 or 2 * max(hours) < min(firsts))
    return MINUTES_FIRST if raced else HOURS_FIRST
