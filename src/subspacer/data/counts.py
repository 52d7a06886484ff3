"""Telling a target of counts or scores from one of class codes, as both are small integers."""

import re

import numpy as np

_CLASS_NAME = re.compile(r"(?i)(?<![a-z])(class|label|category|type|species|digit|cluster|code)$")
_COUNT_NAME = re.compile(r"(?i)(?<![a-z])counts?$|^(n|num|number|count)[\W_]")


def may_be_count(name: str, values: np.ndarray) -> bool:
    """Whether whole numbers with few distinct values may be amounts instead of classes."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < 3 or _CLASS_NAME.search(name):
        return False
    if _COUNT_NAME.search(name):
        return True
    if len(levels) < 4:
        return False
    codes = np.ptp(levels) == len(levels) - 1 and levels[0] in (0, 1)
    if codes and np.ptp(counts) <= 1 < counts.min():  # Only a design gives equal numbers.
        return False
    if np.median(counts) < 4 or (len(levels) > 6 and levels[0] > 1):
        return True
    steps = (levels - levels[0]) / np.diff(levels).min()
    histogram = np.bincount(steps.astype(int), counts) if steps[-1] < 100 else counts
    # Counts often pile up at zero, and at a cap such as "10 or more".
    inner = histogram[1:-1] if len(levels) > 6 else histogram[int(levels[0] == 0) :]
    return _has_one_peak(inner) and (len(levels) > 10 or _tapers(counts))


def _has_one_peak(histogram: np.ndarray) -> bool:
    """Within sampling noise, which is about 0.5 in the square root of any frequency."""
    roots = np.sqrt(histogram)
    walls = np.minimum(np.maximum.accumulate(roots), np.maximum.accumulate(roots[::-1])[::-1])
    return bool((walls - roots <= 2 + 0.1 * walls).all())


def _tapers(counts: np.ndarray) -> bool:
    """Whether frequencies fall away from the peak by degrees. One rare class is not enough."""
    shares = counts / counts.max()
    tails = [(shares[0], shares[1]), (shares[-1], shares[-2])]
    thin_tail = any(end < 0.6 and inner < 0.6 and min(end, inner) < 0.3 for end, inner in tails)
    return bool(thin_tail or max(shares[0], shares[-1]) < 0.5)
