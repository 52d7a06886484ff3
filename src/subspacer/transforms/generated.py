"""Columns that are made of two or three strong ones, and splines."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from operator import itemgetter

import numpy as np

from subspacer.catalogue import Count, Size, TwoOrMore
from subspacer.design import Spec
from subspacer.sample import Sample
from subspacer.sampling import sample_rows
from subspacer.stock.functions import combine, compose, fork
from subspacer.transforms import TRANSFORMS, Added
from subspacer.transforms.categories import level_counts, over_group_means, target, target_means

BEST_NUMBERS, BEST_CATEGORIES, BEST_OF_THREE, BEST_FOR_GROUPS = 10, 8, 6, 3
SCREENED_ROWS, MOST_CROSS_KEYS = 6000, 1e15
MOST_ROWS, MOST_CELLS = 300_000, 5_000_000  # Beyond these, the final fit would take gigabytes.
OPERATIONS = (np.add, np.subtract, np.multiply, np.divide)
Pair = tuple[np.ufunc, int, int]


def _gains(sample: Sample, X: np.ndarray, categorical: list[int], share: float) -> np.ndarray:
    """Each column's gain in a quick LightGBM, on a sample of the rows."""
    from lightgbm import Dataset, train

    rows = sample_rows(sample.y if sample.classes else np.zeros(len(X), int), SCREENED_ROWS)[0]
    options = {"num_leaves": 12, "learning_rate": 0.15, "max_bin": 63, "feature_fraction": share}
    options |= {"min_data_in_leaf": max(2, min(20, len(rows) // 30)), "seed": sample.seed}
    fixed = {"num_threads": 1, "verbose": -1, "force_col_wise": True}
    commonest = np.argsort(-sample.targets.sum(axis=0), kind="stable")[:3]
    gains = np.zeros(X.shape[1])
    for y in sample.targets.T[commonest]:
        data = Dataset(
            X[rows], y[rows], weight=sample.shares[rows], categorical_feature=categorical
        )
        gains += train(options | fixed, data, 50 // len(commonest)).feature_importance("gain")
    return gains


def _arithmetic(X: np.ndarray, pairs: Sequence[Pair]) -> Added:
    def columns(operation: np.ufunc, side: int) -> itemgetter:  # type: ignore[type-arg]
        return itemgetter((slice(None), [pair[side] for pair in pairs if pair[0] is operation]))

    parts = (combine(each, columns(each, 1), columns(each, 2)) for each in OPERATIONS)
    function = compose(fork(*parts), np.hstack)
    return Added(function, function(X), np.array([pair[1:] for pair in pairs]))


def _only(added: Added, wanted: np.ndarray) -> Added:
    function = compose(added.function, itemgetter((slice(None), np.flatnonzero(wanted).tolist())))
    return Added(function, added.train[:, wanted], added.sources[wanted])


def _joined(parts: Sequence[Added]) -> Added:
    return Added(
        compose(fork(*(part.function for part in parts)), np.hstack),
        np.hstack([part.train for part in parts]),
        np.vstack([part.sources for part in parts]),
        [column for part in parts for column in part.replaced],
    )


def _generated_seconds(size: Size, spec: Spec) -> float:
    return 0.05 + 5e-5 * min(size.rows, SCREENED_ROWS) + 5e-6 * size.rows


@TRANSFORMS.add(
    adds=True,
    joint=True,
    suits=lambda look: (
        2 <= look.numbers + look.categories <= 300 and look.rows <= MOST_ROWS and not look.spectra
    ),
    ladders={"most": (5, 15, 40)},
    seconds=_generated_seconds,
)
def generated(sample: Sample, most: Count = 40) -> Added | None:
    """What `target` adds, and the `most` generated columns with the highest gain in boosted trees.

    Candidates are sums, differences, products and ratios of the strongest numbers; target means of
    crossed categories; and a number over its mean in a category's level.
    """
    X, width, always = sample.X, sample.X.shape[1], target(sample)
    base, sources, replaced = X.copy(), np.arange(width), always.replaced if always else []
    if always:
        base, sources = np.hstack([base, always.train]), np.append(sources, always.sources[:, 0])
        base[:, replaced] = 0
    gains = np.bincount(sources, _gains(sample, base, sample.categorical, 0.7))
    best = [column for column in np.argsort(-gains, kind="stable").tolist() if gains[column] > 0]
    counts = level_counts(sample)
    numbers = [column for column in best if column not in counts][:BEST_NUMBERS]
    categories = [column for column in best if column in counts][:BEST_CATEGORIES]
    pairs = [(each, *two) for each in OPERATIONS for two in combinations(numbers, 2)]
    crosses = [*combinations(categories, 2), *combinations(categories[:BEST_OF_THREE], 3)]
    crosses = [c for c in crosses if np.prod(np.nanmax(X[:, c], axis=0) + 4) < MOST_CROSS_KEYS]
    parts = [_arithmetic(X, pairs)] if pairs else []
    parts += [target_means(sample, crosses, counts=False)] if crosses else []
    if numbers and categories:
        parts.append(
            over_group_means(sample, numbers[:BEST_FOR_GROUPS], categories[:BEST_FOR_GROUPS])
        )
    if not parts:
        return always
    found = _joined(parts)
    candidates = np.where(np.isfinite(found.train), found.train, np.nan)
    gains = _gains(sample, np.hstack([base, candidates]), sample.categorical, 0.3)[base.shape[1] :]
    wanted = np.isin(np.arange(len(gains)), np.argsort(-gains, kind="stable")[:most])
    return _joined([*filter(None, [always]), _only(found, wanted)])


@TRANSFORMS.add(
    adds=True,
    suits=lambda look: 0 < look.numbers <= min(100, MOST_CELLS / look.rows) and not look.spectra,
    ladders={"knots": (3, 5, 8)},
    seconds=lambda size, spec: 5e-3 + 3e-7 * size.cells,
)
def splines(sample: Sample, knots: TwoOrMore = 5) -> Added | None:
    """Beside each number, lines that bend at its quantiles, so that a linear model can curve."""
    numbers = np.setdiff1d(np.arange(sample.X.shape[1]), sample.categorical)
    bends = []
    for column in numbers.tolist():
        if len(values := sample.X[~np.isnan(sample.X[:, column]), column]):
            at = np.unique(np.quantile(values, np.linspace(0, 1, knots + 2), method="nearest"))
            bends += [(column, low, at[-1]) for low in at[1:-1]]
    if not bends:
        return None
    columns, low, high = (np.array(part) for part in zip(*bends, strict=True))
    pick = itemgetter((slice(None), columns.tolist()))
    function = compose(pick, partial(np.clip, a_min=low, a_max=high))
    return Added(function, function(sample.X), np.column_stack([columns, columns]))
