"""A target of three or more classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from subspacer import stock
from subspacer.metrics import Metric
from subspacer.records import Combiner, Threshold
from subspacer.targets.calibration import FLOOR, softened, thinned
from subspacer.targets.classes import Classes
from subspacer.targets.measures import Statistic, detection_rates
from subspacer.targets.outputs import MemberTraits, OutOfFold, Predictions

MOST_PLOTTED = 8


@dataclass(frozen=True)
class Multiclass(Classes):
    default_scoring = "neg_log_loss"

    @property
    def fits_per_model(self) -> int:
        return self.width

    def more_of(self, contrast: int) -> str:
        return f"more often {self.classes[contrast]}"

    def _reading(self, reads: Any) -> Metric:
        # Average precision also has a form for many classes, which is left to scikit-learn.
        function = None if self.metric.two_classes else self.metric.function
        return replace(self.metric, reads=reads, function=function)

    def _plotted_classes(self, y: np.ndarray) -> Sequence[int]:
        commonest = np.argsort(-np.bincount(y, minlength=self.width), kind="stable")
        return sorted(commonest[:MOST_PLOTTED].tolist())

    def measures(
        self, y: np.ndarray, predicted: Predictions, shares: np.ndarray
    ) -> Iterator[Statistic]:
        labels = self.labels_of(predicted)
        for code, name in enumerate(self.classes):
            yield from detection_rates(y == code, labels == code, shares, name)

    def rescale(self, output: np.ndarray, slope: Any, *shifts: float) -> np.ndarray:
        """Multiply the log-probabilities by `slope`, and add each class's shift."""
        logs = slope * np.log(output + FLOOR)
        return softmax(logs + shifts if any(shifts) else logs, axis=-1)

    def _on_logarithms(self, slope: float) -> np.ndarray:
        return slope * np.eye(self.width)

    def adjusted(
        self, combiner: Combiner, pooled: OutOfFold, traits: MemberTraits, calibrate: bool
    ) -> Combiner:
        """A shift per class is much to learn, so it is kept for members with class weights."""
        if not calibrate:
            return combiner
        if not traits.balanced:
            return replace(combiner, calibration=(float(self.fit_slopes(pooled)[0]), 0.0))
        pooled = thinned(pooled)
        shifted = self.rescale(pooled.outputs, 1.0, *self._fit_shifts(pooled, 1.0))
        slope = float(self.fit_slopes(replace(pooled, outputs=shifted))[0])
        shifts = self._fit_shifts(pooled, slope)
        # Dividing by these undoes the shifts, so that the labels stay as they were.
        threshold = tuple(softmax(shifts).tolist()) if self.metric.reads == "labels" else None
        return replace(combiner, calibration=(slope, *shifts), threshold=threshold)

    def _fit_shifts(self, held: OutOfFold, slope: float) -> list[float]:
        """The shifts at which each class's mean probability is its share of the rows."""
        wanted, shifts = held.shares @ softened(held), np.zeros(self.width)
        for _ in range(30):
            shifts += np.log(wanted / (held.shares @ self.rescale(held.outputs[0], slope, *shifts)))
        return shifts.tolist()

    def decide(self, output: np.ndarray, threshold: Threshold = None) -> np.ndarray:
        return super().decide(output if threshold is None else output / threshold)

    def _deciding(self, head: Any, threshold: Threshold) -> Any:
        # No stock classifier has a threshold per class, so it borrows an unshifted `predict`.
        head.predict = stock.linear_head(head.coef_, np.zeros(self.width), self.classes).predict
        return head
