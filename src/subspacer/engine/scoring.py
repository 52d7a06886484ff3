"""The one way in which held-out predictions become a score: for trials, the estimate, its
resamples and the baselines alike."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np

from subspacer.data.folds import Fold, follow_in_time
from subspacer.data.table import Table
from subspacer.metrics import Weights, dense_ranks
from subspacer.targets.outputs import Predictions


class Scorer:
    """Scores predictions for the test rows of these folds, pooled or fold by fold."""

    def __init__(self, table: Table, folds: Sequence[Fold]) -> None:
        self.table, self.target = table, table.target
        self.rows = np.concatenate([fold.test for fold in folds])
        self.y, self.weights = table.y[self.rows], table.weights_at(self.rows)
        ends = np.cumsum([len(fold.test) for fold in folds]).tolist()
        self.parts = [slice(*span) for span in zip([0, *ends], ends, strict=False)]
        self.in_time = follow_in_time(table, folds)
        self._scored = self._parts_to_score()

    @cached_property
    def scorable_folds(self) -> np.ndarray:
        """The folds on which the metric has a value for perfect predictions."""
        return ~np.isnan(self.by_fold(Predictions(self.target.ideal(self.y))))

    def _parts_to_score(self) -> list[tuple[slice, float]]:
        """The stretches of rows that are scored alone, each with its weight in the mean."""
        rule, pooled = self.target.metric.folds, [(slice(None), 1.0)]
        if rule == "pool" or (rule == "apart_in_time" and not self.in_time):
            return pooled
        varied = [part for part in self.parts if len(self.y[part]) and np.ptp(self.y[part])]
        if not self.in_time:
            # As in leave-one-out, or with one label per group: most folds have no score alone.
            return [(part, 1.0) for part in varied] if 2 * len(varied) > len(self.parts) else pooled
        # A stretch of time with three events says less than one with thirty.
        counts = [np.bincount(self.target.strata(self.y[part])) for part in varied]
        sizes = [float(count.sum() - count.max() or count.sum()) for count in counts]
        return list(zip(varied, sizes, strict=True)) or pooled

    def __call__(self, predicted: Predictions) -> float:
        """NaN where the metric is undefined."""
        return self.of_resamples(predicted)(None)

    def of_resamples(self, predicted: Predictions) -> Callable[[np.ndarray | None], float]:
        """The score as a function of how many times each row is taken."""
        target, output = self.target, predicted.output
        if target.metric.reads == "ranks":
            ranks = np.empty(len(output), dtype=np.intp)
            for part, _ in self._scored:
                ranks[part] = dense_ranks(target.ranked(output[part]))
            predicted = Predictions(np.column_stack([ranks, ranks]))

        parts = [self._prepared(predicted, part) for part, _ in self._scored]

        def score(counts: np.ndarray | None) -> float:
            scores = np.array([alone(counts) for alone in parts])
            weights = np.array([weight for _, weight in self._scored])[~np.isnan(scores)]
            return (
                float(scores[~np.isnan(scores)] @ weights / weights.sum())
                if len(weights)
                else np.nan
            )

        return score

    def by_fold(self, predicted: Predictions) -> np.ndarray:
        """Each fold's own score, as `cross_val_score` gives it."""
        return np.array([self._alone(predicted, part, None) for part in self.parts])

    def _prepared(self, predicted: Predictions, part: slice) -> Callable[[Weights], float]:
        if not (prepare := self.target.metric.prepare):
            return partial(self._alone, predicted, part)
        by_weights = prepare(self.y[part], predicted.output[part, 0])
        own = np.ones(len(self.y[part])) if self.weights is None else self.weights[part]
        return lambda counts: by_weights(own if counts is None else own * counts[part])

    def _alone(self, predicted: Predictions, part: slice, counts: np.ndarray | None) -> float:
        rows: np.ndarray | slice = part
        if counts is not None:
            rows = np.repeat(np.arange(*part.indices(len(counts))), counts[part])
        weights, some = None if self.weights is None else self.weights[rows], predicted[rows]
        return self.target.score(self.y[rows], some.output, weights, some.labels)
