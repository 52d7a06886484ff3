"""The task: its labels, and the metric that scores arrays of predictions.

An *output* has one row per table row: class probabilities, or one column of predicted values.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from subspacer.errors import UserError, describe, suggest
from subspacer.metrics import Metric, Reads, Weights, named_metric, own_metric
from subspacer.records import Threshold

UNBOUNDED = (-np.inf, np.inf)


@dataclass(frozen=True)
class Task:
    """`classes` holds the user's labels in sorted order, and is empty for regression."""

    classes: tuple[Any, ...] = ()
    positive: int = 1
    scoring: str = ""
    reads: Reads = "values"
    scorer: Callable[..., float] | None = None

    @property
    def kind(self) -> str:
        return "classification" if self.classes else "regression"

    @property
    def width(self) -> int:
        return len(self.classes) or 1

    @property
    def binary(self) -> bool:
        return len(self.classes) == 2

    @cached_property
    def metric(self) -> Metric:
        if self.scoring == "custom":
            return own_metric(self.reads)
        metric = named_metric(self.scoring)
        # Average precision also has a form for many classes, which is left to scikit-learn.
        many = metric.two_classes and len(self.classes) > 2
        return replace(metric, reads=self.reads, function=None) if many else metric

    @property
    def tunes_threshold(self) -> bool:
        return self.binary and self.metric.of_counts is not None

    def strata(self, y: np.ndarray) -> np.ndarray:
        """Codes for the kinds of row that every sample needs: the classes, or else whether a
        number is off the one value that nearly all rows have, as a claim is among zeros."""
        if self.classes or not len(y):
            return y.astype(np.intp, copy=False)
        unusual = y != np.median(y[:: max(1, len(y) // 1000)])
        return (unusual * (unusual.mean() < 0.1)).astype(np.intp)

    def bounds(self, y: np.ndarray) -> tuple[float, float]:
        """What predictions stay within: a number that never changes sign is not predicted to."""
        if self.classes or y.min() < 0 < y.max():
            return UNBOUNDED
        if y.min() < 0:
            return -np.inf, 0.0
        return float(min(y[y > 0].min(), y.mean() / 100)) * self.metric.needs_positive, np.inf

    def scored_by(self, scoring: str | Callable[..., float] | None) -> "Task":
        """This task with its metric, after a trial call has shown that the two fit."""
        by_width = {1: "neg_root_mean_squared_error", 2: "roc_auc"}
        scoring = scoring or by_width.get(self.width, "neg_log_loss")
        if callable(scoring):
            task = replace(self, scoring="custom", scorer=scoring)
        elif scoring not in get_scorer_names():
            raise UserError(f"Unknown scoring {scoring!r}. {suggest(scoring, get_scorer_names())}")
        elif (named_metric(scoring).reads == "values") == bool(self.classes):
            raise UserError(
                f"The scoring {scoring!r} does not suit {self.kind}. Change `scoring` or `task`."
            )
        else:
            task = replace(self, scoring=scoring)
        y = np.arange(4 * self.width) % self.width if self.classes else np.arange(1.0, 9.0)
        try:
            replay, _ = task._call_scorer(y, task.ideal(y), None, None)
        except Exception as error:
            raise UserError(
                f"The scoring {task.scoring!r} does not suit this target ({describe(error)}). "
                "With more than two classes try neg_log_loss, roc_auc_ovr or f1_macro."
            ) from error
        if not self.classes:
            return task
        if self.binary and not task.scorer and task.metric.reads == "ranks":
            return replace(task, reads="ranks")
        return replace(task, reads="probabilities" if replay.gave_probabilities else "labels")

    def ideal(self, y: np.ndarray) -> np.ndarray:
        """The output of a perfect model."""
        return np.eye(self.width)[y] if self.classes else y[:, None]

    def decide(self, output: np.ndarray, threshold: Threshold = None) -> np.ndarray:
        if threshold is None:
            return output.argmax(axis=-1)
        if isinstance(threshold, tuple):
            return (output / threshold).argmax(axis=-1)
        return np.where(output[:, self.positive] >= threshold, self.positive, 1 - self.positive)

    def score(
        self,
        y: np.ndarray,
        output: np.ndarray,
        weights: Weights = None,
        labels: np.ndarray | None = None,
    ) -> float:
        """Greater is better. NaN where the metric is undefined, as AUC is for one class."""
        if not len(y) or (weights is not None and not weights.any()):
            return np.nan
        if (metric := self.metric).function:
            read = output[:, 0] if metric.reads == "values" else output
            if metric.reads == "labels":
                read = self.decide(output) if labels is None else labels
            if metric.two_classes:
                y = y == self.positive
                read = read == self.positive if read.ndim == 1 else read[:, self.positive]
            return metric.function(y, read, weights)
        try:
            return self._call_scorer(y, output, weights, labels)[1]
        except ValueError:
            return np.nan

    def _call_scorer(
        self, y: np.ndarray, output: np.ndarray, weights: Weights, labels: np.ndarray | None
    ) -> tuple[Any, float]:
        replay: Any = _ReplayedValues(output[:, 0])
        if self.classes:
            # Named scorers take 1 for the positive class; a user's own sees the user's labels.
            names = np.array(self.classes) if self.scorer else np.arange(self.width)
            if self.binary and self.positive == 0 and not self.scorer:
                names = names[::-1]
            labels = self.decide(output) if labels is None else labels
            order = np.argsort(names)
            replay, y = _ReplayedClasses(names[order], names[labels], output[:, order]), names[y]
        extra = {} if weights is None else {"sample_weight": weights}
        with warnings.catch_warnings(action="ignore"):
            scorer = self.scorer or get_scorer(self.scoring)
            return replay, float(scorer(replay, np.zeros((len(y), 1)), y, **extra))


class _ReplayedValues(RegressorMixin, BaseEstimator):
    """Stands in for a model, so that any scikit-learn scorer can score cached predictions."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    def predict(self, X: object) -> np.ndarray:
        return self.values


class _ReplayedClasses(ClassifierMixin, BaseEstimator):
    gave_probabilities = False

    def __init__(self, classes: np.ndarray, labels: np.ndarray, output: np.ndarray) -> None:
        self.classes = self.classes_ = classes
        self.labels = labels
        self.output = output

    def predict(self, X: object) -> np.ndarray:
        return self.labels

    def predict_proba(self, X: object) -> np.ndarray:
        self.gave_probabilities = True
        return self.output
