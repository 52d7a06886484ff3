"""A target that is a number."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata, skew
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import VotingRegressor

from subspacer import stock
from subspacer.metrics import Metric, Weights
from subspacer.records import Combiner
from subspacer.sampling import evenly_spaced
from subspacer.stock.functions import compose
from subspacer.targets.base import Guess, Target
from subspacer.targets.measures import Statistic, linear_calibration
from subspacer.targets.outputs import Predictions

RARE_SHARE = 0.1
NEAR_IN_RANK, NEAR_IN_VALUE = 0.97, 0.92  # Squared correlations.
PLOTTED_POINTS = 1500


@dataclass(frozen=True)
class Regression(Target):
    """`bounds` are what predictions are kept within."""

    kind, nominal = "regression", False
    default_scoring = "neg_root_mean_squared_error"
    smooth_scoring, any_scoring = "neg_mean_squared_error", "r2"

    bounds: tuple[float, float] = (-np.inf, np.inf)

    @property
    def width(self) -> int:
        return 1

    def ideal(self, y: np.ndarray) -> np.ndarray:
        return y[:, None]

    def strata(self, y: np.ndarray) -> np.ndarray:
        """Whether a row is off the one value that nearly all have, as a claim is among zeros."""
        if not len(y):
            return y.astype(np.intp)
        unusual = y != np.median(y[:: max(1, len(y) // 1000)])
        return (unusual * (unusual.mean() < RARE_SHARE)).astype(np.intp)

    def take(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return y, np.zeros(0, dtype=int)

    def learned_from(self, y: np.ndarray) -> Self:
        """A number that never changes sign is not predicted to."""
        if y.min() < 0:
            return replace(self, bounds=(-np.inf, np.inf if y.max() > 0 else 0.0))
        floor = min(y[y > 0].min(), y.mean() / 100) if self.metric.needs_positive else 0.0
        return replace(self, bounds=(float(floor), np.inf))

    def unit(self, y: np.ndarray) -> float:
        return 10 ** (round(3 * np.log10(y.std())) / 3)

    def model_ladders(self, y: np.ndarray) -> dict[str, tuple[Any, ...]]:
        return {"log_target": (False, True)} if y.min() > 0 and skew(y) > 0.5 else {}

    def more_of(self, contrast: int) -> str:
        return f"higher {self.name}"

    def screening_rows(self, y: np.ndarray, size: int) -> np.ndarray:
        if len(y) <= size:
            return np.arange(len(y))
        end = size // 40
        ends = np.argpartition(y, [end, -end])
        return np.unique([*range(size - 2 * end), *ends[:end], *ends[-end:]])

    def is_near_copy(self, values: np.ndarray, y: np.ndarray) -> bool:
        in_rank = np.corrcoef(rankdata(values), rankdata(y))[0, 1]
        return bool(
            in_rank**2 >= NEAR_IN_RANK or np.corrcoef(values, y)[0, 1] ** 2 >= NEAR_IN_VALUE
        )

    def _tried_metric(self) -> Metric:
        y = np.arange(1.0, 9.0)
        self.call_scorer(*self.replayed(y, self.ideal(y), None), None)
        return self.metric

    def _for_metric(self, y: np.ndarray, output: np.ndarray, labels: Any) -> tuple[Any, Any]:
        return y, output[:, 0]

    def replayed(self, y: np.ndarray, output: np.ndarray, labels: Any) -> tuple[Any, np.ndarray]:
        return _Replay(output[:, 0]), y

    @property
    def learned_guesses(self) -> Sequence[Guess]:
        def median(y: np.ndarray, weights: Weights) -> np.ndarray:
            return np.quantile(y, [0.5], weights=weights, method="inverted_cdf")

        return [*super().learned_guesses, median]

    def has_heavy_tails(self, y: np.ndarray, output: np.ndarray) -> bool:
        errors = abs(y - output[:, 0])
        squares = (errors / (errors.max() or 1)) ** 2
        # How many rows the sum is worth: a third of them where errors are normal.
        return bool(0 < squares.sum() ** 2 < (squares**2).sum() * min(len(errors) / 10, 100))

    def diagnostics(
        self, y: np.ndarray, output: np.ndarray, weights: Weights, labels: Any
    ) -> dict[str, Any]:
        points = {"predicted": output[:, 0], "actual": y}
        return {name: evenly_spaced(values, PLOTTED_POINTS) for name, values in points.items()}

    def measures(
        self, y: np.ndarray, predicted: Predictions, shares: np.ndarray
    ) -> list[Statistic]:
        return linear_calibration(y, predicted.output[:, 0], shares)

    def bounded(self, output: np.ndarray) -> np.ndarray:
        return output.clip(*self.bounds)

    def linear_predictors(self, output: np.ndarray) -> dict[str, np.ndarray]:
        return {self.name: output[:, 0]}

    def final_steps(self, combiner: Combiner) -> stock.Steps:
        bound = [("bound", stock.method("clip", *self.bounds))]
        return [
            *bound * np.isfinite(self.bounds).any().item(),
            ("predict", self.linear_model([[1]], [0])),
        ]

    def misfit(self, y: np.ndarray, output: np.ndarray) -> np.ndarray | None:
        return abs(y - output[:, 0])

    def output_of(self, estimator: Any, X: Any, present: np.ndarray | None = None) -> np.ndarray:
        return np.asarray(estimator.predict(X), dtype=float).reshape(-1, 1)

    def linear_model(self, coef: Any, intercept: Any) -> Any:
        return stock.linear_head(coef, intercept)

    def side_by_side(
        self, members: Sequence[tuple[str, Any, Any]]
    ) -> tuple[Any, Callable[..., Any]]:
        shape = compose(
            methodcaller("astype", float), np.transpose, partial(np.expand_dims, axis=2)
        )
        return stock.holding(VotingRegressor([]), members), shape


class _Replay(RegressorMixin, BaseEstimator):
    """Stands in for a model, so that any scikit-learn scorer can score cached predictions."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    def predict(self, X: object) -> np.ndarray:
        return self.values
