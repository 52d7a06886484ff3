"""Categories with many levels as numbers: the mean target and the count of each level."""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter, methodcaller

import numpy as np
import pandas as pd

from subspacer.sample import Sample
from subspacer.stock.functions import Function, combine, compose, fork
from subspacer.transforms import TRANSFORMS, Added

FEWEST_LEVELS, MOST_KEPT_LEVELS, MOST_TARGETS = 8, 32, 8
FOLDS, PRIOR_ROWS = 8, 4  # A level's mean is drawn towards the overall one by so many rows.
Cross = tuple[int, ...]


class Levels:
    """The levels of some crosses of categorical columns, numbered in one run.

    A single column is a cross too. A gap is a level, and -1 stands for one that training lacked.
    """

    def __init__(self, X: np.ndarray, crosses: Sequence[Cross]) -> None:
        columns = sorted({column for cross in crosses for column in cross})
        beyond = np.nan_to_num(X[:, columns]).max(axis=0) + 1
        digits = compose(
            itemgetter((slice(None), columns)),
            partial(np.nan_to_num, nan=-2),
            partial(np.clip, a_min=-2, a_max=beyond),
            partial(np.add, 2),
            methodcaller("astype", "int64"),
        )
        # Each cross's codes are the digits of one whole number, which also tells the cross.
        places = np.zeros((len(columns), len(crosses)), dtype=np.int64)
        for number, cross in enumerate(crosses):
            at = np.searchsorted(columns, cross)
            places[at, number] = np.cumprod([len(crosses), *(beyond[at[:-1]].astype(int) + 3)])
        numbered = compose(methodcaller("dot", places), partial(np.add, np.arange(len(crosses))))
        keys = compose(digits, numbered, np.ravel)
        codes, seen = pd.factorize(keys(X))
        self.count, self.train = len(seen), codes.reshape(len(X), len(crosses))
        find = partial(pd.Index.get_indexer, pd.Index(seen))
        self._of_rows = compose(keys, find, methodcaller("reshape", -1, len(crosses)))

    def sums(self, rows: np.ndarray | slice, values: np.ndarray) -> np.ndarray:
        """Of `values` in these training rows, by level. The last entry is for an unseen one."""
        weights = np.repeat(values[rows], self.train.shape[1])
        return np.bincount(self.train[rows].ravel(), weights, self.count + 1)

    def means(self, rows: np.ndarray | slice, values: np.ndarray, shares: np.ndarray) -> np.ndarray:
        prior = PRIOR_ROWS * np.average(values[rows], weights=shares[rows])
        return (self.sums(rows, values * shares) + prior) / (self.sums(rows, shares) + PRIOR_ROWS)

    def lookup(self, tables: Sequence[np.ndarray]) -> Function:
        """For new rows, each table's value for each cross."""
        by_table = fork(*(partial(np.take, table) for table in tables))
        return compose(self._of_rows, by_table, np.hstack)


def target_means(sample: Sample, crosses: Sequence[Cross], *, counts: bool) -> Added:
    """A training row gets the means of other folds, which honour groups and time."""
    levels, shares, splits = Levels(sample.X, crosses), sample.shares, sample.splits_if_any(FOLDS)
    commonest = np.argsort(-sample.targets.sum(axis=0), kind="stable")[:MOST_TARGETS]
    tables, train = [], []
    for target in sample.targets.T[commonest]:
        tables.append(levels.means(slice(None), target, shares))
        # The first rows in time have none before them, and get the overall mean.
        encoded = np.full(levels.train.shape, tables[-1][-1])
        for known, held in splits:
            # Each fold's own overall mean would tell of the rows that it leaves out.
            means = levels.means(known, target, shares)
            encoded[held] += means[levels.train[held]] - means[-1]
        train.append(encoded)
    if counts:
        seen = levels.sums(slice(None), np.ones(len(sample.y)))
        tables.append(np.log1p(seen))
        train.append(np.log(seen[levels.train]))  # As for a new row, its own is not counted.
    sources = np.array([(cross[0], cross[-1]) for cross in crosses] * len(tables))
    return Added(levels.lookup(tables), np.hstack(train), sources)


def over_group_means(sample: Sample, numbers: Sequence[int], groups: Sequence[int]) -> Added:
    """Each number divided by its mean in the row's level of each group."""
    levels, tables = Levels(sample.X, [(group,) for group in groups]), []
    for values in sample.X.T[list(numbers)]:
        tables.append(levels.means(slice(None), np.nan_to_num(values), 1e-12 + ~np.isnan(values)))
    own = itemgetter((slice(None), np.repeat(numbers, len(groups)).tolist()))
    function = combine(np.divide, own, levels.lookup(tables))
    return Added(function, function(sample.X), np.array([(n, g) for n in numbers for g in groups]))


def level_counts(sample: Sample) -> dict[int, int]:
    return {column: len(pd.unique(sample.X[:, column])) for column in sample.categorical}


@TRANSFORMS.add(
    adds=True,
    suits=lambda look: look.most_levels >= FEWEST_LEVELS,
    seconds=lambda size, spec: 3e-3 + 1e-6 * size.rows * size.outputs,
)
def target(sample: Sample) -> Added | None:
    """For a category of 8 levels or more. One of over 32 is replaced, and the others stay too."""
    counts = level_counts(sample)
    if not (crosses := [(column,) for column, count in counts.items() if count >= FEWEST_LEVELS]):
        return None
    added = target_means(sample, crosses, counts=True)
    added.replaced.extend(column for column, count in counts.items() if count > MOST_KEPT_LEVELS)
    return added
