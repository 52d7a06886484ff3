"""Finding rows that are copies of one another, as oversampling or a faulty join leaves them.

A copy in the training rows gives away its twin's answer, so copies are treated as a group.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from subspacer.data.table import Table
from subspacer.matrices import Matrix

CELLS_AT_ONCE = 2_000_000
FINE_ENOUGH = 0.05  # Columns on which two rows agree this seldom are enough to tell copies apart.
HARMLESS_SHARE = 0.02
USUAL_COPIES, FEWEST_ORIGINALS = 5, 30


def with_copies_grouped(table: Table) -> Table:
    """With `time`, copies share their time, which already keeps them in one fold."""
    if table.times is not None or (original := _originals(table)) is None:
        return table
    rows = np.arange(len(original))
    group = rows if table.groups is None else pd.factorize(table.groups)[0]
    if not (strays := int((group != group[original]).sum())):
        return table
    links = sparse.coo_array((np.ones(len(rows)), (group, group[original])), (len(rows),) * 2)
    note = (
        f"{strays:,} rows are copies of others, so each stays in the same fold as its original. "
        "They still count as rows: if you oversampled, scores and probabilities are for that mix."
    )
    merged = connected_components(links, directed=False)[1][group]
    return replace(table, groups=merged.astype(float), notes=(*table.notes, note))


def row_hashes(values: Matrix, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A number per row that adds up over columns, and is equal only for equal cells."""
    if sparse.issparse(values):
        cells = values[:, columns].tocsr()[rows]
        salt = pd.util.hash_array(columns) | np.uint64(1)
        hashes = (pd.util.hash_array(cells.data), cells.indices, cells.indptr)
        return sparse.csr_array(hashes, cells.shape) @ salt
    total = np.zeros(len(rows), dtype=np.uint64)
    for some in np.array_split(columns, 1 + len(rows) * len(columns) // CELLS_AT_ONCE):
        cells = values.T[np.ix_(some, rows)]
        salt = pd.util.hash_array(some)[:, None] | np.uint64(1)
        total += (pd.util.hash_array(cells.ravel()).reshape(cells.shape) * salt).sum(axis=0)
    return total


def _repeats(keys: np.ndarray) -> int:
    return len(keys) - len(pd.unique(keys))


def _originals(table: Table) -> np.ndarray | None:
    """For each row, the first row that it is a copy of, or itself. None if there are no copies."""
    values = table.values
    rows, columns = np.arange(len(table.y)), np.arange(values.shape[1])
    if not _repeats(row_hashes(values, rows, columns[:: max(1, len(columns) // 4)])):
        return None
    keys = row_hashes(values, rows, columns)
    _, first, pattern, sizes = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    if len(first) == len(rows) or not _beyond_chance(table, keys, first):
        return None
    agrees = table.y == table.y[first[pattern]]
    if np.median(sizes) > USUAL_COPIES and not (agrees.all() and len(first) >= FEWEST_ORIGINALS):
        return None  # A few patterns, each met many times: new rows will show the same ones.
    # So will a crowd with mixed targets, such as the rows in which every count is zero.
    crowd = (sizes > USUAL_COPIES) & (np.bincount(pattern, ~agrees) > 0)
    return np.where(crowd[pattern], rows, first[pattern])


def _beyond_chance(table: Table, keys: np.ndarray, distinct: np.ndarray) -> bool:
    """Shuffling the finest columns breaks up copies, but leaves as many repeats by chance."""
    values, rows, random = table.values, np.arange(len(keys)), np.random.default_rng(0)
    candidates = random.permutation(values.shape[1])[:200]
    if table.is_sparse:  # Shuffling rare words would change hardly any row.
        candidates = np.argsort(-np.diff(table.by_column.indptr), kind="stable")[:200]
    some = table.cells(random.permutation(distinct)[:2000], candidates)
    counts = (np.unique(column, return_counts=True)[1] for column in some.T)
    agreement = np.array([((count / len(some)) ** 2).sum() for count in counts])
    order = np.argsort(agreement, kind="stable")
    enough = 1 + int((np.cumprod(agreement[order]) > FINE_ENOUGH).sum())
    finest = row_hashes(values, rows, candidates[order[: min(enough, -(-len(order) // 2))]])
    strata = table.target.strata(table.y)
    for stratum in np.unique(strata):  # Oversampling copies the rows of one class only.
        among = strata == stratum
        by_chance = _repeats(keys[among] - finest[among] + random.permutation(finest[among]))
        found, left = _repeats(keys[among]), among.sum() - by_chance
        doubt = min(2 * by_chance, left / 2) + 3 * by_chance**0.5
        if found - by_chance > max(doubt, HARMLESS_SHARE * among.sum(), 2):
            return True
    return False
