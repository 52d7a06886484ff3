"""The best score that can be had without reading a single column."""

from collections.abc import Iterator, Sequence

import numpy as np

from subspacer.data.folds import Fold
from subspacer.engine.scoring import Scorer
from subspacer.targets.outputs import Predictions

RECENT_SHARES = (0.3, 0.1)


def chance(scorer: Scorer, folds: Sequence[Fold]) -> Predictions:
    """The best of several blind guesses. Always saying "yes" has a good F1, for one."""
    guesses = list(_guesses(scorer, folds))
    return guesses[int(np.nan_to_num([*map(scorer, guesses)], nan=-np.inf).argmax())]


def _guesses(scorer: Scorer, folds: Sequence[Fold]) -> Iterator[Predictions]:
    table, sizes = scorer.table, [len(fold.test) for fold in folds]
    # Where the target drifts, its latest level is a better guess than its mean.
    for share in (1, *RECENT_SHARES * scorer.in_time):
        trained = [fold.train[-max(1, round(share * len(fold.train))) :] for fold in folds]
        for guess in scorer.target.learned_guesses:
            by_fold = [guess(table.y[rows], table.weights_at(rows)) for rows in trained]
            yield Predictions(np.repeat(by_fold, sizes, axis=0))
    yield from map(Predictions, scorer.target.blind_guesses(scorer.y))
