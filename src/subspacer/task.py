"""The task: its labels, and the metric that scores arrays of predictions.

An *output* has one row per table row: class probabilities, or one column of predicted values.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from subspacer.errors import UserError, describe, suggest

Weights = np.ndarray | None
REGRESSION_PREFIXES = ("neg_me", "neg_root", "neg_max", "r2", "explained", "d2_absolute")
THRESHOLD_METRICS = ("f1", "f1_macro", "balanced_accuracy", "matthews_corrcoef", "jaccard")


@dataclass(frozen=True)
class Task:
    """`classes` holds the user's labels in sorted order, and is empty for regression."""

    classes: tuple[Any, ...] = ()
    positive: int = 1
    scoring: str = ""
    reads: Literal["labels", "ranks", "probabilities", "values"] = "values"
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

    @property
    def tunes_threshold(self) -> bool:
        return self.binary and self.scoring in THRESHOLD_METRICS

    def scored_by(self, scoring: str | Callable[..., float] | None) -> "Task":
        """This task with its metric, after a trial call has shown that the two fit."""
        by_width = {1: "neg_root_mean_squared_error", 2: "roc_auc"}
        scoring = scoring or by_width.get(self.width, "neg_log_loss")
        if callable(scoring):
            task = replace(self, scoring="custom", scorer=scoring)
        elif scoring not in get_scorer_names():
            raise UserError(f"Unknown scoring {scoring!r}. {suggest(scoring, get_scorer_names())}")
        elif scoring.startswith(REGRESSION_PREFIXES) == bool(self.classes):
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
        if task.scoring in ("roc_auc", "average_precision") and self.binary:
            return replace(task, reads="ranks")
        return replace(task, reads="probabilities" if replay.gave_probabilities else "labels")

    def ideal(self, y: np.ndarray) -> np.ndarray:
        """The output of a perfect model."""
        return np.eye(self.width)[y] if self.classes else y[:, None]

    def decide(self, output: np.ndarray, threshold: float | None = None) -> np.ndarray:
        if threshold is None:
            return output.argmax(axis=-1)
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
        if self.scoring == "accuracy":
            return _mean(y == (self.decide(output) if labels is None else labels), weights)
        if self.scoring in _ON_ARRAYS:
            return _ON_ARRAYS[self.scoring](y, output, weights)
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


def _mean(values: np.ndarray, weights: Weights) -> float:
    return float(
        values.sum() / len(values) if weights is None else values @ weights / weights.sum()
    )


def _auc(hit: np.ndarray, scores: np.ndarray, weights: Weights) -> float:
    weights = np.ones(len(hit)) if weights is None else weights
    level = np.unique(scores, return_inverse=True)[1]
    hits, misses = np.bincount(level, weights * hit), np.bincount(level, weights * ~hit)
    pairs = hits.sum() * misses.sum()
    return float(hits @ (misses.cumsum() - misses / 2) / pairs) if pairs else np.nan


def _auc_one_against_rest(y: np.ndarray, output: np.ndarray, weights: Weights) -> float:
    return float(np.mean([_auc(y == code, output[:, code], weights) for code in np.unique(y)]))


def _neg_log_loss(y: np.ndarray, output: np.ndarray, weights: Weights) -> float:
    eps = np.finfo(float).eps
    return _mean(np.log(np.clip(output[np.arange(len(y)), y], eps, 1 - eps)), weights)


def _squared_error(y: np.ndarray, output: np.ndarray, weights: Weights) -> float:
    return _mean((y - output[:, 0]) ** 2, weights)


def _r2(y: np.ndarray, output: np.ndarray, weights: Weights) -> float:
    spread = _mean((y - _mean(y, weights)) ** 2, weights)
    return 1 - _squared_error(y, output, weights) / spread if spread else np.nan


# A scikit-learn scorer spends about a millisecond on checks, and a study makes 100,000 calls.
_ON_ARRAYS: dict[str, Callable[[np.ndarray, np.ndarray, Weights], float]] = {
    "roc_auc": lambda y, output, weights: _auc(y == 1, output[:, 1], weights),
    "roc_auc_ovr": _auc_one_against_rest,
    "neg_log_loss": _neg_log_loss,
    "neg_mean_squared_error": lambda *arrays: -_squared_error(*arrays),
    "neg_root_mean_squared_error": lambda *arrays: -(_squared_error(*arrays) ** 0.5),
    "neg_mean_absolute_error": lambda y, output, weights: -_mean(abs(y - output[:, 0]), weights),
    "r2": _r2,
}
