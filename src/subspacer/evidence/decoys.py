"""Decoys: copies of the columns that have lost their tie to the target, and nothing else.

They must be as lumpy as real columns and drift as much, or luck would favour the real ones.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import fft, sparse
from scipy.stats import rankdata

from subspacer.data.table import Table

DECOYS_AT_ONCE = 1000


def _shuffled(block: np.ndarray, group: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each group takes all its values from one other group, beginning anywhere in it."""
    sizes, by_group = np.bincount(group), np.argsort(group, kind="stable")
    starts = sizes.cumsum() - sizes
    along = (np.argsort(by_group) - starts[group]) / sizes[group]
    donor = random.random((len(block), len(sizes))).argsort(axis=1)[:, group]
    turn = random.random((len(block), len(sizes)))[:, group]
    places = by_group[starts[donor] + ((along + turn) % 1 * sizes[donor]).astype(int)]
    return np.take_along_axis(block, places, axis=1)


def _redrawn(series: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Other series with as much trend and as many swings: each cosine's sign is drawn anew."""
    return fft.idct(fft.dct(series) * random.choice([-1, 1], series.shape))


def _drifting(block: np.ndarray, group: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each column's own values, in the order of a redrawn series. Group means are redrawn apart."""
    ranks = rankdata(np.nan_to_num(block, nan=np.inf), axis=1)
    share = 1 / np.bincount(group)[group]
    means = ranks @ sparse.csr_array((share, (np.arange(len(group)), group)))
    series = _redrawn(means, random)[:, group] + _redrawn(ranks - means[:, group], random)
    return np.take_along_axis(np.sort(block), series.argsort().argsort(), axis=1)


def with_decoys(table: Table, rows: np.ndarray, copies: int, seed: int) -> Table:
    """These rows of the table, with `copies` decoys of each column after the real ones."""
    timed, random = table.times is not None, np.random.default_rng(seed)
    group = np.zeros_like(rows) if timed else np.arange(len(rows))
    if table.groups is not None:
        group = pd.factorize(table.groups[rows])[0]  # Numbered in the order of their first times.
    values = np.tile(table.values[rows].T, (1 + copies, 1))
    for start in range(len(table.columns), len(values), DECOYS_AT_ONCE):
        block = values[start : start + DECOYS_AT_ONCE]
        block[:] = (_drifting if timed else _shuffled)(block, group, random)
    return replace(
        table,
        values=values.T,
        columns=table.columns * (1 + copies),
        y=table.y[rows],
        groups=None if table.groups is None else table.groups[rows],
        times=None if table.times is None else table.times[rows],
        weights=table.weights_at(rows),
    )
