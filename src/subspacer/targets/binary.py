"""A target of two classes, one of which is the positive one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier

from subspacer.errors import UserError
from subspacer.metrics import Metric
from subspacer.records import Combiner, Threshold
from subspacer.targets import thresholds
from subspacer.targets.calibration import FLOOR, SLOPES, softened
from subspacer.targets.classes import Classes
from subspacer.targets.measures import (
    DecisionPoint,
    Statistic,
    brier_score,
    detection_rates,
    logistic_calibration,
    net_benefits,
    predictive_values,
    weighted_mean,
)
from subspacer.targets.outputs import MemberTraits, OutOfFold, Predictions


@dataclass(frozen=True)
class Binary(Classes):
    """`positive` is the code of the class that binary metrics and the threshold are about.

    `rule` is the setting that decides the threshold, if one was given, with its value.
    """

    default_scoring, takes = "roc_auc", thresholds.RULES

    positive: int = 1
    rule: tuple[str, Any] | None = None

    def configured(self, settings: Mapping[str, Any]) -> Self:
        given = [(name, settings[name]) for name in self.takes if settings.get(name) is not None]
        if given[1:]:
            raise UserError(
                f"`{given[0][0]}` and `{given[1][0]}` both set the threshold. Give one."
            )
        return replace(super().configured(settings), rule=given[0] if given else None)

    @property
    def options(self) -> dict[str, Any]:
        return {"rule": list(self.rule)} if self.rule else {}

    @property
    def needs_probabilities(self) -> bool:
        return self.rule is not None

    @property
    def positive_class(self) -> Any:
        return self.classes[self.positive]

    def residuals(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        return super().residuals(outputs, y)[..., 1:]  # The other column only mirrors this one.

    def error_weights(self, usual: np.ndarray) -> np.ndarray:
        return np.linalg.norm(super().error_weights(usual), axis=1, keepdims=True)

    def most_folds(self, y: np.ndarray) -> int:
        return int(np.bincount(y).min())

    def rarest_count(self, y: np.ndarray, unit: np.ndarray) -> int:
        if not self.metric.rare_class_matters:
            return super().rarest_count(y, unit)
        return min(len(np.unique(unit[y == code])) for code in np.unique(y))

    def contrasts(self, y: np.ndarray) -> np.ndarray:
        return self.ideal(y)[:, [self.positive]]

    def more_of(self, contrast: int) -> str:
        return f"more often {self.positive_class}"

    @property
    def _tunes_threshold(self) -> bool:
        own_on_labels = self.metric.name == "custom" and self.metric.reads == "labels"
        return bool(self.rule or self.metric.of_counts or own_on_labels)

    @property
    def score_needs_calibration(self) -> bool:
        tuned = self._tunes_threshold and self.metric.reads == "labels"
        return super().score_needs_calibration or tuned

    def _reading(self, reads: Any) -> Metric:
        return self.metric if self.metric.reads == "ranks" else replace(self.metric, reads=reads)

    def _for_metric(self, y: np.ndarray, output: np.ndarray, labels: Any) -> tuple[Any, Any]:
        y, read = super()._for_metric(y, output, labels)
        if not self.metric.two_classes:
            return y, read
        return y == self.positive, read == self.positive if read.ndim == 1 else self.ranked(read)

    @property
    def _codes_for_scorers(self) -> np.ndarray:
        """scikit-learn's named scorers take 1 for the positive class."""
        return (np.arange(2) == self.positive).astype(int)

    @property
    def _reference_class(self) -> int:
        return 1 - self.positive

    def ranked(self, output: np.ndarray) -> np.ndarray:
        return output[:, self.positive]

    def _plotted_classes(self, y: np.ndarray) -> Sequence[int]:
        return [self.positive]

    def measures(
        self, y: np.ndarray, predicted: Predictions, shares: np.ndarray
    ) -> Iterator[Statistic]:
        hit, called = y == self.positive, self.labels_of(predicted) == self.positive
        yield from detection_rates(hit, called, shares, self.positive_class)
        yield from predictive_values(hit, called, shares, self.positive_class)
        yield replace(weighted_mean("flagged_share", called, shares), among=shares, is_rate=True)
        if self.rule and self.rule[0] == "costs":
            yield weighted_mean("cost", thresholds.row_costs(hit, called, self.rule[1]), shares)
        if self.has_probabilities(predicted.output):
            chance = self.ranked(predicted.output)
            yield brier_score(hit, chance, shares)
            yield from logistic_calibration(hit, chance, shares)

    def decision_curve(
        self, y: np.ndarray, output: np.ndarray, shares: np.ndarray
    ) -> Iterable[DecisionPoint]:
        if not self.has_probabilities(output):
            return ()
        return net_benefits(y == self.positive, self.ranked(output), shares)

    def adjusts(self, traits: MemberTraits, calibrate: bool) -> bool:
        return super().adjusts(traits, calibrate) or self._tunes_threshold

    def rescale(self, output: np.ndarray, slope: Any, *shifts: float) -> np.ndarray:
        """Multiply the log-odds by `slope`, and add the shift."""
        logs = slope * np.log(output + FLOOR)
        second = expit(logs[..., 1] - logs[..., 0] + sum(shifts))
        return np.stack([1 - second, second], axis=-1)

    def _on_logarithms(self, slope: float) -> np.ndarray:
        return np.array([[-slope, slope]])

    def adjusted(
        self, combiner: Combiner, pooled: OutOfFold, traits: MemberTraits, calibrate: bool
    ) -> Combiner:
        by_likeliest, shift = self.metric.reads == "labels" and not self._tunes_threshold, 0.0
        if calibrate:
            slope = float(self.fit_slopes(pooled)[0])
            # A shift parts the labels from the likeliest class, so it is made only where needed.
            if not by_likeliest or traits.margins.any():
                slope, shift = _fit_line(pooled, slope)
            combiner = replace(combiner, calibration=(slope, shift))
            pooled = replace(pooled, outputs=self.rescale(pooled.outputs, slope, shift))
        if self._tunes_threshold:
            return replace(combiner, threshold=self.fit_threshold(pooled))
        if by_likeliest and shift:  # The cut at which the labels stay as they were.
            return replace(combiner, threshold=float(expit(shift if self.positive else -shift)))
        return combiner

    def fit_threshold(self, held: OutOfFold) -> float:
        """The cut on the positive class's probability, for a single output."""
        output, hit = held.outputs[0], held.y == self.positive
        chance = self.ranked(output)
        if not np.ptp(chance) or hit.all() or not hit.any():
            return self.first_threshold or 0.5
        if self.rule:
            return thresholds.by_rule(*self.rule, hit, chance, held.shares, held.repeats)
        cuts = thresholds.Cuts.of(hit, chance, held.shares)
        if self.metric.of_counts:
            return cuts.best(self.metric.of_counts)
        return cuts.searched(
            lambda cut: self.score(held.y, output, held.weights, self.decide(output, cut))
        )

    @property
    def first_threshold(self) -> float | None:
        return thresholds.without_rows(*self.rule) if self.rule else None

    def decide(self, output: np.ndarray, threshold: Threshold = None) -> np.ndarray:
        if threshold is None:
            return super().decide(output)
        return np.where(self.ranked(output) >= threshold, self.positive, 1 - self.positive)

    def _deciding(self, head: Any, threshold: Threshold) -> Any:
        return FixedThresholdClassifier(
            FrozenEstimator(head),
            threshold=threshold,
            pos_label=self.positive_class,
            response_method="predict_proba",
        ).fit(np.zeros((2, 2)), np.array(self.classes))


def _fit_line(held: OutOfFold, slope: float) -> tuple[float, float]:
    """The slope and shift of the log-odds with the least log loss, by Newton's method."""
    logs = np.log(held.outputs[0] + FLOOR)
    X = np.column_stack([logs[:, 1] - logs[:, 0], np.ones(len(logs))])
    wanted, shares, line = softened(held)[:, 1], held.shares, np.array([slope, 0.0])
    for _ in range(8):
        chance = expit(X @ line)
        hessian = (X.T * (shares * chance * (1 - chance))) @ X + 1e-6 * np.eye(2)
        gradient = X.T @ (shares * (chance - wanted))
        step = np.linalg.solve(hessian, gradient)
        if not SLOPES[0] <= line[0] - step[0] <= SLOPES[1]:
            step[0] = line[0] - np.clip(line[0] - step[0], *SLOPES)
            step[1] = (gradient[1] - hessian[1, 0] * step[0]) / hessian[1, 1]
        line -= step / max(1.0, abs(step).max())
    return float(line[0]), float(line[1])
