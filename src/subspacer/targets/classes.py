"""What targets of two classes and of more have in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import calibration_curve
from sklearn.ensemble import VotingClassifier
from sklearn.metrics import confusion_matrix, roc_curve

from subspacer import stock
from subspacer.errors import UserError, listing
from subspacer.metrics import Metric, Weights
from subspacer.records import Combiner, Threshold
from subspacer.sampling import evenly_spaced
from subspacer.stock.answers import probability_column
from subspacer.targets import calibration
from subspacer.targets.base import Target
from subspacer.targets.outputs import MemberTraits, OutOfFold, Predictions

SATURATED = 1e-9  # Below this probability, its logarithm has lost its last digits.
FEW_ROWS, NEAR_IN_RANK = 5, 0.97
LEAST_WEIGHED = 0.005
MOST_GUESSED, CURVE_POINTS = 10, 200


@dataclass(frozen=True)
class Classes(Target):
    kind, nominal = "classification", True
    smooth_scoring, any_scoring = "neg_log_loss", "accuracy"

    @property
    def width(self) -> int:
        return len(self.classes)

    def ideal(self, y: np.ndarray) -> np.ndarray:
        return np.eye(self.width)[y]

    def error_weights(self, usual: np.ndarray) -> np.ndarray:
        """Pearson's: an error in a small probability counts for more."""
        return (usual + LEAST_WEIGHED) ** -0.5

    def strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def take(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The codes are numbered anew, without the classes that these rows lack."""
        seen = np.bincount(y) > 0
        return (seen.cumsum() - 1)[y], np.flatnonzero(seen)

    def is_complete(self, y: np.ndarray) -> bool:
        return len(np.unique(y)) == self.width

    def check(self, y: np.ndarray) -> list[str]:
        if (counts := np.bincount(y)).max() < 2:
            raise UserError(f"Every row of {self.name!r} is a class of its own. Check `target`.")
        rare = [f"{self.classes[c]!r} ({counts[c]})" for c in np.flatnonzero(counts < FEW_ROWS)]
        return [f"Rare classes, missing from some folds: {listing(rare)}."] if rare else []

    def model_ladders(self, y: np.ndarray) -> dict[str, tuple[Any, ...]]:
        uneven = np.ptp(np.bincount(y)) > 1
        return {"balanced": (False, True)} if uneven and self.metric.rewards_balance else {}

    def screening_rows(self, y: np.ndarray, size: int) -> np.ndarray:
        place_in_class = pd.Series(y).groupby(y).cumcount().to_numpy()
        return np.flatnonzero(place_in_class < max(size // self.width, 10))

    def is_near_copy(self, values: np.ndarray, y: np.ndarray) -> bool:
        code = self.take(y)[0]
        class_means = np.bincount(code, rankdata(values)) / np.bincount(code)
        return bool(class_means[code].var() >= NEAR_IN_RANK * rankdata(y).var())

    def _tried_metric(self) -> Metric:
        y = np.arange(4 * self.width) % self.width
        model, truth = self.replayed(y, self.ideal(y), None)
        self.call_scorer(model, truth, None)
        return self._reading("probabilities" if model.gave_probabilities else "labels")

    @abstractmethod
    def _reading(self, reads: Any) -> Metric:
        """The metric, given that its scorer asked for this."""

    def _for_metric(self, y: np.ndarray, output: np.ndarray, labels: Any) -> tuple[Any, Any]:
        if self.metric.reads != "labels":
            return y, output
        return y, self.decide(output) if labels is None else labels

    def replayed(self, y: np.ndarray, output: np.ndarray, labels: Any) -> tuple[Any, np.ndarray]:
        # A user's own scorer sees the user's labels.
        names = np.array(self.classes) if self.metric.scorer else self._codes_for_scorers
        labels, order = self.decide(output) if labels is None else labels, np.argsort(names)
        return _Replay(names[order], names[labels], output[:, order]), names[y]

    @property
    def _codes_for_scorers(self) -> np.ndarray:
        return np.arange(self.width)

    def blind_guesses(self, y: np.ndarray) -> Iterator[np.ndarray]:
        if self.metric.reads != "labels":
            yield np.full((len(y), self.width), 1 / self.width)
            return
        for code in np.argsort(-np.bincount(y))[:MOST_GUESSED]:
            yield self.ideal(np.full(len(y), code))
        # Labels as if drawn from the classes' shares, without the luck of any one draw.
        labels, ordered = np.empty_like(y), np.sort(y)
        for code in np.unique(y):
            rows = np.flatnonzero(y == code)
            labels[rows] = ordered[((np.arange(len(rows)) + 0.5) * len(y) / len(rows)).astype(int)]
        yield self.ideal(labels)

    def has_probabilities(self, output: np.ndarray) -> bool:
        """The output of a hard vote only marks a class."""
        return not np.isin(output, (0, 1)).all()

    def labels_of(self, predicted: Predictions) -> np.ndarray:
        return self.decide(predicted.output) if predicted.labels is None else predicted.labels

    def diagnostics(
        self, y: np.ndarray, output: np.ndarray, weights: Weights, labels: Any
    ) -> dict[str, Any]:
        curves, only_labels = [], not self.has_probabilities(output)
        for code in [] if only_labels else self._plotted_classes(y):
            hit, chance = y == code, output[:, code].clip(0, 1)
            if hit.any() and not hit.all():
                rates = roc_curve(hit, chance, sample_weight=weights)[:2]
                bins = int(np.clip(len(y) // 20, 3, 10))
                observed, stated = calibration_curve(hit, chance, n_bins=bins, strategy="quantile")
                curves.append(
                    {
                        "label": str(self.classes[code]),
                        "roc": [evenly_spaced(rate, CURVE_POINTS) for rate in rates],
                        "calibration": [stated.tolist(), observed.tolist()],
                    }
                )
        labels = self.decide(output) if labels is None else labels
        matrix = confusion_matrix(y, labels, labels=range(self.width)).tolist()
        return {"classes": [*map(str, self.classes)], "confusion": matrix, "curves": curves}

    @abstractmethod
    def _plotted_classes(self, y: np.ndarray) -> Sequence[int]: ...

    def adjusts(self, traits: MemberTraits, calibrate: bool) -> bool:
        return calibrate or bool(traits.margins.any())

    def fit_slopes(self, held: OutOfFold) -> np.ndarray:
        return calibration.fit_slopes(held)

    def rescale_steps(self, slope: float) -> stock.Steps:
        head = self.linear_model(self._on_logarithms(slope), np.zeros(self.fits_per_model))
        return [("logarithm", calibration.logarithm()), ("calibrate", head)]

    @abstractmethod
    def _on_logarithms(self, slope: float) -> np.ndarray:
        """The coefficients with which a logistic model does what `rescale` does."""

    def final_steps(self, combiner: Combiner) -> stock.Steps:
        if combiner.hard:
            return [("predict", stock.largest_of(self.classes))]
        slope, *shifts = combiner.calibration or (1.0,)
        intercept = shifts if any(shifts) else np.zeros(self.fits_per_model)
        head = stock.linear_head(self._on_logarithms(slope), intercept, self.classes)
        if combiner.threshold is not None:
            head = self._deciding(head, combiner.threshold)
        return [("logarithm", calibration.logarithm(bool(combiner.calibration))), ("predict", head)]

    @abstractmethod
    def _deciding(self, head: Any, threshold: Threshold) -> Any:
        """The stock classifier that gives `head`'s probabilities, and labels as `decide` does."""

    def misfit(self, y: np.ndarray, output: np.ndarray) -> np.ndarray:
        return 1 - output[np.arange(len(y)), y]

    def output_of(self, estimator: Any, X: Any, present: np.ndarray | None = None) -> np.ndarray:
        if present is None or len(present) == self.width:
            return np.asarray(estimator.predict_proba(X), dtype=float)
        output = np.zeros((len(X), self.width))
        output[:, present] = estimator.predict_proba(X)
        return output

    def linear_model(self, coef: Any, intercept: Any) -> Any:
        return stock.linear_head(coef, intercept, range(self.width))

    def side_by_side(
        self, members: Sequence[tuple[str, Any, Any]]
    ) -> tuple[Any, Callable[..., Any]]:
        holder = VotingClassifier([], voting="soft", flatten_transform=False)
        return stock.holding(holder, members), methodcaller("astype", float, copy=False)

    def linear_predictors(self, output: np.ndarray) -> dict[str, np.ndarray]:
        logs, base = np.log(np.where(output > SATURATED, output, np.nan)), self._reference_class
        return {
            f"log-odds of class {label} against {self.classes[base]}": logs[:, code] - logs[:, base]
            for code, label in enumerate(self.classes)
            if code != base
        }

    @property
    def _reference_class(self) -> int:
        return 0

    def truth_columns(self, y: np.ndarray) -> dict[str, np.ndarray]:
        return {"actual": np.array(self.classes)[y]}

    def prediction_columns(self, predicted: Predictions) -> dict[str, np.ndarray]:
        output = predicted.output
        codes = self.decide(output) if predicted.labels is None else predicted.labels
        chances = {probability_column(c): output[:, code] for code, c in enumerate(self.classes)}
        return {"prediction": np.array(self.classes)[codes], **chances}

    def read_labels(self, values: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.classes, values)


class _Replay(ClassifierMixin, BaseEstimator):
    """Stands in for a model, so that any scikit-learn scorer can score cached predictions."""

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
