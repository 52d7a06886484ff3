"""Taking a sample of rows. Every sample comes from here, so that none loses a rare class."""

import numpy as np

ENOUGH_RARE_ROWS = 100


def sample_rows(
    strata: np.ndarray, size: int, seed: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """About `size` positions in ascending order, and the weights that restore the strata's shares.

    A rare stratum gets more than its share: all its rows, up to a quarter of an even split.
    Without a seed the rows are evenly spaced.
    """
    if len(strata) <= size:
        return np.arange(len(strata)), np.ones(len(strata))
    counts, random = np.bincount(strata), np.random.default_rng(seed)
    least = max(2, size // (4 * int(np.count_nonzero(counts))))
    taken = np.minimum(np.maximum(np.round(counts * size / len(strata)), least), counts)
    parts = []
    for stratum in np.flatnonzero(counts):
        rows, count = np.flatnonzero(strata == stratum), int(taken[stratum])
        evenly = np.arange(count) * len(rows) // count
        parts.append(rows[evenly] if seed is None else random.choice(rows, count, replace=False))
    chosen = np.sort(np.concatenate(parts))
    weights = counts[strata[chosen]] / taken[strata[chosen]]
    return chosen, weights / weights.mean()


def size_with_enough_rare_rows(strata: np.ndarray, size: int) -> int:
    """A sample that must keep the true shares of two strata grows until it holds the rarer."""
    counts = np.bincount(strata)
    if np.count_nonzero(counts) == 2:
        size = max(size, len(strata) * ENOUGH_RARE_ROWS // int(counts[counts > 0].min()))
    return min(size, len(strata))


def evenly_spaced(values: np.ndarray, most: int) -> list[float]:
    """Points for a plot, from the first value to the last."""
    return values[np.unique(np.linspace(0, len(values) - 1, most).round().astype(int))].tolist()
