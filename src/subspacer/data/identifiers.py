"""Columns that name their rows instead of measuring them: serial numbers, codes, free text.

That nearly all values differ is enough for text. Prices and gene counts often all differ too, so
whole numbers need a second sign: their name, too few repeats for chance, or the look of a code.
"""

import re
from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln, pdtr, xlogy

from subspacer.data.cells import EXACT_INTEGERS
from subspacer.data.column import Column
from subspacer.data.grid import UNNAMED

ALL_DIFFER = "id: every value is different"
MOST_DIFFER = "id: nearly every value is different"
DISTINCT_TEXTS, DISTINCT_NUMBERS = 0.8, 0.9  # The least share of distinct values in an id.
FEWEST_ROWS = 20  # To tell an id by its values alone.
MOST_IDS = 20  # More columns of one sort than this are measurements, such as counts or ranks.
FALSE_ALARMS = 1e-3  # The accepted chance, for a whole table, of taking a measurement for an id.
FLAT = 4  # The `_flatness` from which values count as evenly spread.

_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|index|key|uid|uuid))$|[a-z](Id|ID)$|^(?i:id)[^a-z]")
_GENE_NAME = re.compile(r"(?i)id\d+")
_CODE_WORDS = re.compile(
    r"(?<![a-z])(no|nr|num|number|code|serial|ref|reference|identifier|accession|barcode|account"
    r"|policy|employee|badge|ticket|invoice|order|record|case|sample|phone|ssn|mrn|sku)$"
)
_MEASURE_WORDS = re.compile(
    r"\b(price|cost|amount|value|salary|wage|income|revenue|sale|spend|balance|budget|profit|fee"
    r"|pay|premium|debt|limit|cap|gdp|usd|eur|total|sum|count|read|population|mileage|mile|km"
    r"|odometer|distance|area|size|length|height|weight|volume|byte|dose|temperature|score"
    r"|age|year|month|week|day|date|time|timestamp|epoch|duration|hour|minute|second)s?\b"
    r"|^(n|num|number) "
)


def identifier_reasons(columns: Sequence[Column], values: np.ndarray) -> dict[int, str]:
    """The reason for each column that is an id, by its position."""
    kinds = np.array([column.kind for column in columns])
    texts = np.flatnonzero(kinds == "categorical").tolist()
    found = [position for position in texts if _is_free_text(values[:, position])]
    head = values[:50]
    bare = np.array([column.kind == "numeric" and not column.unit for column in columns], bool)
    whole = np.flatnonzero(bare & ~(head > np.floor(head)).any(axis=0))
    found += _numbers_that_are_ids(columns, values, whole)
    return {n: MOST_DIFFER if _has_repeats(values[:, n]) else ALL_DIFFER for n in found}


def _filled(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]


def _has_repeats(values: np.ndarray) -> bool:
    return bool((np.diff(np.sort(values)) == 0).any())


def _enough(filled: np.ndarray | int, rows: int) -> np.ndarray | bool:
    """Whether a column has enough filled cells for their being different to mean something."""
    return filled > min(rows / 2, 50)


def _is_free_text(codes: np.ndarray) -> bool:
    counts = np.sort(np.bincount(_filled(codes).astype(np.intp)))
    counts = counts[counts > 0]
    if len(counts) > FEWEST_ROWS and counts[-1] < counts.sum() / 2:
        counts = counts[:-1]  # The commonest text may be a filler, such as "no comment".
    return bool(
        _enough(int(counts.sum()), len(codes)) and len(counts) >= DISTINCT_TEXTS * counts.sum()
    )


def _numbers_that_are_ids(
    columns: Sequence[Column], values: np.ndarray, positions: np.ndarray
) -> list[int]:
    candidates: list[int] = []
    patterned: set[int] = set()
    step = max(1, 500_000 // len(values))
    for start in range(0, len(positions), step):
        block = positions[start : start + step]
        ordered = np.sort(values[:, block], axis=0)
        filled = (~np.isnan(ordered)).sum(axis=0)
        repeats = (ordered[1:] == ordered[:-1]).sum(axis=0)
        varied = _enough(filled, len(values)) & (filled - repeats >= DISTINCT_NUMBERS * filled)
        varied[varied] = ~(ordered[:, varied] > np.floor(ordered[:, varied])).any(axis=0)
        block, ordered, filled = block[varied], ordered[:, varied], filled[varied]
        dealt = _are_dealt_out(ordered, filled, repeats[varied], FALSE_ALARMS / len(positions))
        candidates += block.tolist()
        coded = _are_long_codes(ordered, FLAT + np.log(len(positions)))
        patterned.update(block[(dealt | coded) & (filled >= FEWEST_ROWS)])
    crowded = len(candidates) > MOST_IDS
    if not crowded:
        patterned.update(n for n in candidates if _is_sparse_code(_filled(values[:, n])))
    elif len(patterned) > MOST_IDS:
        patterned.clear()
    return [n for n in candidates if _is_id(columns[n].name, values[:, n], n in patterned, crowded)]


def _is_id(name: str, values: np.ndarray, patterned: bool, crowded: bool) -> bool:
    """Weigh the column's name against what its values show."""
    if name.startswith(UNNAMED) or _ID_NAME.search(name):
        return patterned or not (crowded and _GENE_NAME.fullmatch(name))
    if not patterned and name[-1:].isdigit():  # Spares 50,000 numbered columns the work below.
        return False
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower().replace("#", " number")
    words = " ".join(re.findall("[a-z]+", spaced))
    if _CODE_WORDS.search(words):  # But `copy_number` is a count, so the values must agree.
        return patterned or _flatness(_filled(values)) > FLAT
    if not patterned or _MEASURE_WORDS.search(words):
        return False
    return not 1800 <= np.nanmin(values) < np.nanmax(values) <= 2050  # One row for each year.


def _are_dealt_out(
    ordered: np.ndarray, filled: np.ndarray, repeats: np.ndarray, chance: float
) -> np.ndarray:
    """Which sorted columns repeat far less often than measurements that lie so close would.

    This is the birthday problem: 300 measurements among 3,000 possible values give about 15
    repeats. It is asked of the whole range and, as serial numbers often come in blocks, locally.
    """
    some = np.diff(ordered[:: max(1, len(ordered) // 30)], axis=0)
    some = np.where(some < EXACT_INTEGERS, some, 0).astype(np.int64)
    unit = np.maximum(np.gcd.reduce(some, axis=0), 1)
    lag = 6
    spans = np.maximum((ordered[lag:] - ordered[:-lag]) / unit, lag)
    expected = np.nansum((lag - 1) / 2 / spans, axis=0)
    locally = (repeats < expected / 3) & (pdtr(repeats, expected) < chance)
    places = np.minimum((np.fmax.reduce(ordered) - ordered[0]) / unit + 1, 1e9)
    distinct, expected = filled - repeats, filled * (filled - 1) / 2 / places
    log_distinct = gammaln(places + 1) - gammaln(places - distinct + 1) - distinct * np.log(places)
    log_chance = log_distinct + xlogy(repeats, expected) - gammaln(repeats + 1)
    return locally | ((repeats < expected / 3) & (log_chance < np.log(chance)))


def _digits(values: np.ndarray) -> np.ndarray:
    return np.floor(np.log10(np.maximum(values, 1))) + 1


def _are_long_codes(ordered: np.ndarray, flat: float) -> np.ndarray:
    """Which sorted columns have nine digits or more, the same in every row, and no bell shape."""
    digits = _digits(ordered[0])
    long = (digits >= 9) & (digits == _digits(np.fmax.reduce(ordered)))
    long &= long.sum() <= MOST_IDS  # Intensities from a mass spectrometer are as long.
    long[long] = [_flatness(_filled(column)) > flat for column in ordered[:, long].T]
    return long


def _is_sparse_code(values: np.ndarray) -> bool:
    """Whether numbers lie evenly, and either rise down the file or have a code's many digits."""
    low, high = values.min(), values.max()
    wide = _digits(low) == _digits(high) >= 5 or (low >= 0 and 1e9 < high < EXACT_INTEGERS)
    rising = (np.diff(values) >= 0).all()
    if len(values) < FEWEST_ROWS or not (wide or rising) or not (values % 10).any():
        return False
    off_even = abs((np.sort(values) - low) / (high - low) - np.linspace(0, 1, len(values))).max()
    return bool(off_even < 2 / len(values) ** 0.5 and _flatness(values) > -np.log(FALSE_ALARMS))


def _flatness(values: np.ndarray) -> float:
    """The log likelihood ratio of a uniform distribution to a normal one."""
    bell_width = values.std() * np.sqrt(2 * np.pi * np.e)
    return float(len(values) * np.log(bell_width / np.ptp(values))) if bell_width else 0.0
