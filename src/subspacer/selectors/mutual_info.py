"""Nearest-neighbour mutual information, for all columns at once.

The estimators are scikit-learn's (Ross 2014 for classes, Kraskov et al. 2004 for numbers), with the
same jitter. Each column is one-dimensional, so sorting finds what its search trees find.
"""

import numpy as np
from scipy.spatial import cKDTree
from scipy.special import digamma

from subspacer.catalogue import Count
from subspacer.sample import Sample
from subspacer.selectors import SELECTORS, Scores

CELLS_PER_BLOCK = 50_000  # Keeps the temporaries in the processor's cache.


@SELECTORS.add(scale="auto", most_rows=10_000, seconds=lambda size, spec: 1e-3 + 3e-7 * size.cells)
def mutual_info(sample: Sample, neighbors: Count = 3) -> Scores:
    """Mutual information between each column and the target."""
    random = np.random.RandomState(sample.seed)
    columns, y, shares = _jittered(sample.X, random), sample.y, sample.shares
    if sample.classes:
        paired = np.bincount(y)[y] > 1
        columns, y, shares, estimate = columns[paired], y[paired], shares[paired], _with_classes
    else:
        y, estimate = _jittered(y[:, None], random)[:, 0], _with_numbers
    if len(y) < 2:
        return Scores(np.zeros(sample.X.shape[1]), np.zeros(sample.X.shape[1], dtype=bool))
    step = max(1, CELLS_PER_BLOCK // len(y))
    blocks = (columns[:, start : start + step].T for start in range(0, columns.shape[1], step))
    by_row = (estimate(np.ascontiguousarray(block), y, neighbors) for block in blocks)
    values = np.concatenate([terms @ shares / shares.sum() for terms in by_row])
    values = np.maximum(values, 0).round(12)  # Rounding error must not break ties.
    return Scores(values, values > 0)


def _jittered(values: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    spread = values.std(axis=0)
    scaled = values / np.where(spread > 1e-14, spread, 1)
    noise = random.standard_normal(size=values.shape)
    return scaled + 1e-10 * np.maximum(1, abs(scaled).mean(axis=0)) * noise


def _with_classes(block: np.ndarray, y: np.ndarray, neighbors: int) -> np.ndarray:
    radius, terms = np.empty_like(block), np.empty(len(y))
    for code in np.unique(y):
        rows = np.flatnonzero(y == code)
        k = min(neighbors, len(rows) - 1)
        radius[:, rows] = _distance_to_neighbor(block[:, rows], k)
        terms[rows] = digamma(len(y)) + digamma(k) - digamma(len(rows))
    return terms - _digamma_of_counts(block, radius)


def _with_numbers(block: np.ndarray, y: np.ndarray, neighbors: int) -> np.ndarray:
    k = min(neighbors, len(y) - 1)
    radius = np.empty_like(block)
    for number, column in enumerate(block):
        points = np.column_stack([column, y])
        radius[number] = cKDTree(points).query(points, [k + 1], p=np.inf)[0][:, 0]
    around = _digamma_of_counts(block, radius)
    around += _digamma_of_counts(np.broadcast_to(y, block.shape), radius)
    return digamma(len(y)) + digamma(k) - around


def _distance_to_neighbor(block: np.ndarray, k: int) -> np.ndarray:
    """A point and its k nearest lie side by side once sorted: try each such window."""
    order = block.argsort(axis=1)
    ordered = np.take_along_axis(block, order, axis=1)
    nearest = np.full_like(ordered, np.inf)
    windows = ordered.shape[1] - k
    for place in range(k + 1):
        point = ordered[:, place : place + windows]
        reach = np.maximum(point - ordered[:, :windows], ordered[:, k:] - point)
        best = nearest[:, place : place + windows]
        np.minimum(best, reach, out=best)
    distance = np.empty_like(nearest)
    np.put_along_axis(distance, order, nearest, axis=1)
    return distance


def _digamma_of_counts(block: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """Digamma of the number of points strictly within each point's radius, itself included."""
    order = block.argsort(axis=1)
    ordered = np.take_along_axis(block, order, axis=1)
    # The neighbour that set the radius lies exactly on it, and adding the radius back rounds.
    reach = np.take_along_axis(radius, order, axis=1)
    reach = np.maximum(reach - 2 * np.spacing(abs(ordered) + reach), 0)
    lows, highs = ordered - reach, ordered + reach
    counts = np.empty(block.shape, dtype=np.intp)
    for number, column in enumerate(ordered):
        inside = column.searchsorted(highs[number], "right") - column.searchsorted(lows[number])
        counts[number, order[number]] = inside
    return digamma(np.arange(1, block.shape[1] + 1))[counts - 1]
