"""The one way in which held-out predictions become a score: for trials, the estimate, its
resamples and the baselines alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from subspacer.data.folds import Fold, follow_in_time
from subspacer.data.table import Table
from subspacer.metrics import dense_ranks


@dataclass(frozen=True)
class Predictions:
    """Outputs for the test rows of some folds, one fold after another.

    `labels` are the class codes that were decided on, where those are not just the likeliest.
    """

    output: np.ndarray
    labels: np.ndarray | None = None

    def __getitem__(self, rows: np.ndarray | slice) -> "Predictions":
        return Predictions(self.output[rows], None if self.labels is None else self.labels[rows])

    @classmethod
    def joined(cls, parts: Sequence["Predictions"]) -> "Predictions":
        labels = [part.output.argmax(1) if part.labels is None else part.labels for part in parts]
        return cls(np.concatenate([part.output for part in parts]), np.concatenate(labels))


class Scorer:
    """Scores predictions for the test rows of these folds, pooled or fold by fold."""

    def __init__(self, table: Table, folds: Sequence[Fold]) -> None:
        self.table, self.task = table, table.task
        self.rows = np.concatenate([fold.test for fold in folds])
        self.y, self.weights = table.y[self.rows], table.weights_at(self.rows)
        ends = np.cumsum([len(fold.test) for fold in folds]).tolist()
        self.parts = [slice(*span) for span in zip([0, *ends], ends, strict=False)]
        self.in_time = follow_in_time(table, folds)
        self._scored = self._parts_to_score()

    def _parts_to_score(self) -> list[tuple[slice, float]]:
        """The stretches of rows that are scored alone, each with its weight in the mean."""
        rule, pooled = self.task.metric.folds, [(slice(None), 1.0)]
        if rule == "pool" or (rule == "apart_in_time" and not self.in_time):
            return pooled
        varied = [part for part in self.parts if len(self.y[part]) and np.ptp(self.y[part])]
        if not self.in_time:
            # As in leave-one-out, or with one label per group: most folds have no score alone.
            return [(part, 1.0) for part in varied] if 2 * len(varied) > len(self.parts) else pooled
        # A stretch of time with three events says less than one with thirty.
        counts = [np.bincount(self.task.strata(self.y[part])) for part in varied]
        sizes = [float(count.sum() - count.max() or count.sum()) for count in counts]
        return list(zip(varied, sizes, strict=True)) or pooled

    def __call__(self, predicted: Predictions) -> float:
        """NaN where the metric is undefined."""
        return self.of_resamples(predicted)(None)

    def of_resamples(self, predicted: Predictions) -> Callable[[np.ndarray | None], float]:
        """The score as a function of how many times each row is taken."""
        task, output = self.task, predicted.output
        if task.metric.reads == "ranks":
            ranks = np.empty(len(output), dtype=np.intp)
            for part, _ in self._scored:
                ranks[part] = dense_ranks(output[part, task.positive])
            predicted = Predictions(np.column_stack([ranks, ranks]))

        def score(counts: np.ndarray | None) -> float:
            scores = np.array([self._alone(predicted, part, counts) for part, _ in self._scored])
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

    def _alone(self, predicted: Predictions, part: slice, counts: np.ndarray | None) -> float:
        rows: np.ndarray | slice = part
        if counts is not None:
            rows = np.repeat(np.arange(*part.indices(len(counts))), counts[part])
        weights, some = None if self.weights is None else self.weights[rows], predicted[rows]
        return self.task.score(self.y[rows], some.output, weights, some.labels)
