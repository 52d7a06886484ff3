"""A cheap look at a table's columns, which decides the transforms to try. It sees no target."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import skew

from subspacer.matrices import dense, extremes

SEEN_ROWS, SEEN_COLUMNS = 300, 600
MANY_LEVELS = 100  # Beyond this, dummies for the commonest levels may miss most of a column.
MANY_COLUMNS, FEWEST_WAVELENGTHS = 50, 30


@dataclass(frozen=True)
class Look:
    """
    Attributes
    ----------
    rows, numbers, categories, most_levels
        How many rows, numeric and categorical columns there are, and the most levels of one.
    skewed
        Many of the numeric columns are never negative and have a long tail.
    counts
        The columns are many, never negative and often zero, as counts of words or microbes are.
    spectra
        Nearly every column closely follows its neighbour in the file.
    """

    rows: int
    numbers: int
    categories: int
    most_levels: int
    skewed: bool = False
    counts: bool = False
    spectra: bool = False


def look_at(values: np.ndarray, numeric: np.ndarray, levels: list[int]) -> Look:
    """`numeric` are positions in `values`, in the file's order. `levels` counts each category's."""
    sizes = values.shape[0], len(numeric), len(levels), max(levels, default=0)
    if not len(numeric):
        return Look(*sizes)
    rows = np.arange(0, sizes[0], max(1, sizes[0] // SEEN_ROWS))
    places = np.arange(0, len(numeric), max(1, len(numeric) // SEEN_COLUMNS))
    some, following = (
        np.nan_to_num(
            dense(values[np.ix_(rows, numeric[(places + step).clip(0, len(numeric) - 1)])])
        )
        for step in (0, 1)
    )
    varied = some[:, (some != some[0]).any(axis=0)]
    tailed = (skew(varied / abs(varied).max(axis=0)) > 1.5) & (varied.min(axis=0) >= 0)
    # The transforms of counts refuse a negative value anywhere, so all columns are checked.
    counts = len(numeric) >= MANY_COLUMNS and (some == 0).mean() > 0.2 and some.min() >= 0
    counts = counts and extremes(values)[0][numeric].min() >= 0
    smooth = (
        len(numeric) >= FEWEST_WAVELENGTHS and (_correlations(some, following) > 0.9).mean() > 0.8
    )
    return Look(*sizes, bool(tailed.sum() > 0.3 * len(tailed)), bool(counts), bool(smooth))


def _correlations(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        left, right = ((part - part.mean(axis=0)) / part.std(axis=0) for part in (left, right))
        return (left * right).mean(axis=0)
