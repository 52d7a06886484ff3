"""The best score that can be had without reading a single column."""

from collections.abc import Iterator, Sequence

import numpy as np

from subspacer.data.folds import Fold
from subspacer.engine.scoring import Predictions, Scorer

MOST_GUESSED_CLASSES = 10
RECENT_SHARES = (0.3, 0.1)


def chance(scorer: Scorer, folds: Sequence[Fold]) -> Predictions:
    """The best of several blind guesses. Always saying "yes" has a good F1, for one."""
    guesses = list(_guesses(scorer, folds))
    return guesses[int(np.nan_to_num([*map(scorer, guesses)], nan=-np.inf).argmax())]


def _guesses(scorer: Scorer, folds: Sequence[Fold]) -> Iterator[Predictions]:
    table, task, y = scorer.table, scorer.task, scorer.y
    sizes = [len(fold.test) for fold in folds]
    # Where the target drifts, its latest level is a better guess than its mean.
    for share in (1, *RECENT_SHARES * scorer.in_time):
        trained = [fold.train[-max(1, round(share * len(fold.train))) :] for fold in folds]
        means = [np.average(task.ideal(table.y[r]), 0, table.weights_at(r)) for r in trained]
        yield Predictions(np.repeat(means, sizes, axis=0))
        if not task.classes:
            medians = [
                np.quantile(table.y[r], [0.5], weights=table.weights_at(r), method="inverted_cdf")
                for r in trained
            ]
            yield Predictions(np.repeat(medians, sizes, axis=0))
    if task.reads == "labels":
        for code in np.argsort(-np.bincount(y))[:MOST_GUESSED_CLASSES]:
            yield Predictions(task.ideal(np.full(len(y), code)))
        yield Predictions(task.ideal(_in_proportion(y)))
    elif task.classes:
        yield Predictions(np.full((len(y), task.width), 1 / task.width))


def _in_proportion(y: np.ndarray) -> np.ndarray:
    """Labels as if drawn from the classes' shares, without the luck of any one draw."""
    labels, ordered = np.empty_like(y), np.sort(y)
    for code in np.unique(y):
        rows = np.flatnonzero(y == code)
        labels[rows] = ordered[((np.arange(len(rows)) + 0.5) * len(y) / len(rows)).astype(int)]
    return labels
