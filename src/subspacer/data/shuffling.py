"""Shuffling the target so that it loses its tie to the columns, and nothing else.

It must stay as alike within groups and drift as much, or luck would favour the real target.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import fft
from scipy.stats import rankdata

from subspacer.data.table import Table


def with_shuffled_target(table: Table, random: np.random.Generator) -> Table:
    """Each row's weight moves with its target value."""
    timed, rows = table.times is not None, np.arange(len(table.y))
    group = np.zeros_like(rows) if timed else rows
    if table.groups is not None:
        group = pd.factorize(table.groups)[0]  # Numbered in the order of their first times.
    donors = _drifting(table.y, group, random) if timed else _by_group(group, random)
    return replace(table, y=table.y[donors], weights=table.weights_at(donors))


def _by_group(group: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each group takes all its values from one other group, beginning anywhere in it."""
    sizes, by_group = np.bincount(group), np.argsort(group, kind="stable")
    starts = sizes.cumsum() - sizes
    along = (np.argsort(by_group) - starts[group]) / sizes[group]
    donor, turn = random.permutation(len(sizes))[group], random.random(len(sizes))[group]
    return by_group[starts[donor] + ((along + turn) % 1 * sizes[donor]).astype(int)]


def _drifting(y: np.ndarray, group: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The values in the order of a redrawn series. Group means are redrawn apart."""

    def redrawn(series: np.ndarray) -> np.ndarray:
        """With as much trend and as many swings: each cosine's sign is drawn anew."""
        return fft.idct(fft.dct(series) * random.choice([-1, 1], len(series)))

    ranks = rankdata(y)
    means = np.bincount(group, ranks) / np.bincount(group)
    series = redrawn(means)[group] + redrawn(ranks - means[group])
    return np.argsort(y, kind="stable")[series.argsort().argsort()]
