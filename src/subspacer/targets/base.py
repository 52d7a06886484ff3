"""What every kind of target answers, so that no other code has to ask which kind it has."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from subspacer.errors import UserError, describe, suggest
from subspacer.metrics import Metric, Weights, named_metric, own_metric
from subspacer.targets.measures import DecisionPoint, Statistic
from subspacer.targets.outputs import Predictions
from subspacer.targets.predicting import Predicting
from subspacer.targets.thresholds import RULES

OWN_SETTINGS = dict.fromkeys(RULES, "a target of two classes") | {"horizons": "a survival outcome"}
Scoring = str | Callable[..., float] | None
Guess = Callable[[np.ndarray, Weights], np.ndarray]


@dataclass(frozen=True)
class Target(Predicting):
    """The column to predict, and the metric that scores it.

    Its values, called `y` throughout, are in the table: class codes from 0, or numbers.

    Attributes
    ----------
    kind
        "classification" or "regression". A method names the kind that it serves in `only`.
    nominal
        Whether its values have no order.
    default_scoring, smooth_scoring, any_scoring
        Scorers' names: the default, one that is little noisy for tuning a baseline, and one that
        admits every voting.
    takes
        The settings that it has a use for, among `OWN_SETTINGS`.
    spares_kept
        Whether its linear models leave the `keep` columns unpenalised.
    ratio_name
        What the exponentials of a linear panel's coefficients are called, if they are reported.
        The panel is then always linear.
    baseline_names
        Its own words for the baselines.
    classes
        The user's labels in sorted order, if it has any.
    """

    kind: ClassVar[str]
    nominal: ClassVar[bool]
    default_scoring: ClassVar[str]
    smooth_scoring: ClassVar[str]
    any_scoring: ClassVar[str]
    takes: ClassVar[tuple[str, ...]] = ()
    spares_kept: ClassVar[bool] = False
    ratio_name: ClassVar[str] = ""
    baseline_names: ClassVar[Mapping[str, str]] = {}

    name: str = "target"
    chosen_metric: Metric | None = None
    classes: tuple[Any, ...] = ()

    # Its settings

    def configured(self, settings: Mapping[str, Any]) -> Self:
        for name, needs in OWN_SETTINGS.items():
            if settings.get(name) is not None and name not in self.takes:
                raise UserError(
                    f"`{name}` is for {needs}, which {self.name!r} is not. Leave it out."
                )
        return self

    @property
    def options(self) -> dict[str, Any]:
        """What `target_for` needs to make it again beside its classes, as JSON."""
        return {}

    @property
    def reading(self) -> dict[str, Any]:
        """The settings that another file needs, for the same target to be read from it."""
        return {}

    # Its values

    @property
    @abstractmethod
    def width(self) -> int:
        """How many columns an output has."""

    @property
    def fits_per_model(self) -> int:
        """How many outputs a model must learn, which its cost grows with."""
        return 1

    @property
    def positive_class(self) -> Any:
        return None

    @abstractmethod
    def ideal(self, y: np.ndarray) -> np.ndarray:
        """The output of a perfect model."""

    def residuals(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        return outputs - self.ideal(y)

    def row_losses(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        """A smooth loss for each row, which is less noisy than most metrics."""
        return np.square(self.residuals(outputs, y)).sum(axis=-1)

    def error_weights(self, usual: np.ndarray) -> np.ndarray | float:
        """Factors for residuals near this output, so that their squares follow the likelihood."""
        return 1.0

    @abstractmethod
    def strata(self, y: np.ndarray) -> np.ndarray:
        """Codes from 0 for the kinds of row that every fold and sample should have."""

    @abstractmethod
    def take(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some rows' values as a method gets them, and the classes that are present in them."""

    def outcome(self, y: np.ndarray) -> np.ndarray | None:
        """The values themselves, where `take` gives only numbers that stand in for them."""
        return None

    def is_complete(self, y: np.ndarray) -> bool:
        """Whether a model of these rows alone gives a whole output."""
        return True

    def learned_from(self, y: np.ndarray) -> Self:
        """This target with what it takes from the table's values as a whole."""
        return self

    def check(self, y: np.ndarray) -> list[str]:
        """Raise if a study cannot run on these values. Return what the user should know."""
        return []

    def most_folds(self, y: np.ndarray) -> int:
        """The most folds in which the default metric has a value on each."""
        return len(y)

    def rarest_count(self, y: np.ndarray, unit: np.ndarray) -> int:
        """How many resampling units limit the precision of the metric."""
        return int(unit.max() + 1)

    def unit(self, y: np.ndarray) -> float:
        """The size of its values, which a penalty in those units is scaled by."""
        return 1.0

    @abstractmethod
    def model_ladders(self, y: np.ndarray) -> dict[str, tuple[Any, ...]]:
        """The options of every model that the search should try for these values."""

    # Association with a column

    def contrasts(self, y: np.ndarray) -> np.ndarray:
        """Columns of numbers that a feature may rise or fall with."""
        return self.ideal(y)

    @abstractmethod
    def more_of(self, contrast: int) -> str:
        """In words, that this contrast is higher."""

    @abstractmethod
    def screening_rows(self, y: np.ndarray, size: int) -> np.ndarray:
        """About `size` of these shuffled rows, with those that would show a leak best."""

    @abstractmethod
    def is_near_copy(self, values: np.ndarray, y: np.ndarray) -> bool:
        """Whether a numeric column arranges the rows almost as the target does."""

    # Scoring

    @property
    def metric(self) -> Metric:
        return self.chosen_metric or named_metric(self.default_scoring)

    @property
    def score_needs_calibration(self) -> bool:
        return self.metric.reads == "probabilities"

    @property
    def needs_probabilities(self) -> bool:
        """Whether something else than the metric rules a hard vote out."""
        return False

    def scored_by(self, scoring: Scoring) -> Self:
        """This target with its metric, after a trial call has shown that the two fit."""
        scoring = scoring or self.default_scoring
        if callable(scoring):
            metric = own_metric("values", scoring)
        elif scoring not in get_scorer_names():
            raise UserError(f"Unknown scoring {scoring!r}. {suggest(scoring, get_scorer_names())}")
        elif ((metric := named_metric(scoring)).reads == "values") == self.nominal:
            raise UserError(
                f"The scoring {scoring!r} does not suit {self.kind}. Change `scoring` or `task`."
            )
        try:
            return replace(self, chosen_metric=replace(self, chosen_metric=metric)._tried_metric())
        except Exception as error:
            raise UserError(
                f"The scoring {metric.name!r} does not suit this target ({describe(error)}). "
                "With more than two classes try neg_log_loss, roc_auc_ovr or f1_macro."
            ) from error

    @abstractmethod
    def _tried_metric(self) -> Metric:
        """Call the scorer once. Returns the metric with what the call showed that it reads."""

    def score(
        self, y: np.ndarray, output: np.ndarray, weights: Weights = None, labels: Any = None
    ) -> float:
        """Greater is better. NaN where the metric is undefined, as AUC is for one class."""
        if not len(y) or (weights is not None and not weights.any()):
            return np.nan
        if function := self.metric.function:
            return function(*self._for_metric(y, output, labels), weights)
        try:
            return self.call_scorer(*self.replayed(y, output, labels), weights)
        except ValueError:
            return np.nan

    @abstractmethod
    def _for_metric(self, y: np.ndarray, output: np.ndarray, labels: Any) -> tuple[Any, Any]:
        """The truth and the predictions, as `Metric.function` takes them."""

    @abstractmethod
    def replayed(self, y: np.ndarray, output: np.ndarray, labels: Any) -> tuple[Any, np.ndarray]:
        """A stand-in model that repeats these predictions, and the truth as a scorer takes it."""

    def call_scorer(self, model: Any, y: np.ndarray, weights: Weights) -> float:
        extra = {} if weights is None else {"sample_weight": weights}
        with warnings.catch_warnings(action="ignore"):
            scorer = self.metric.scorer or get_scorer(self.metric.name)
            return float(scorer(model, np.zeros((len(y), 1)), y, **extra))

    def ranked(self, output: np.ndarray) -> np.ndarray:
        """What a metric on ranks puts in order."""
        return output[:, -1]

    @property
    def learned_guesses(self) -> Sequence[Guess]:
        """Ways to make one output row from training values alone, for the chance baseline."""
        return [lambda y, weights: np.average(self.ideal(y), 0, weights)]

    def blind_guesses(self, y: np.ndarray) -> Iterator[np.ndarray]:
        """Further outputs for these rows that read no column."""
        yield from ()

    def has_heavy_tails(self, y: np.ndarray, output: np.ndarray) -> bool:
        """Whether a few rows carry most of the error, so that resamples understate its spread."""
        return False

    @abstractmethod
    def diagnostics(
        self, y: np.ndarray, output: np.ndarray, weights: Weights, labels: Any
    ) -> dict[str, Any]:
        """The numbers behind the report's plots of held-out predictions, as JSON."""

    @abstractmethod
    def measures(
        self, y: np.ndarray, predicted: Predictions, shares: np.ndarray
    ) -> Iterable[Statistic]:
        """What a paper reports beside the score. `shares` are row weights that sum to 1."""

    def decision_curve(
        self, y: np.ndarray, output: np.ndarray, shares: np.ndarray
    ) -> Iterable[DecisionPoint]:
        """The net benefit at each threshold, if there is a single probability to act on."""
        return ()
