"""The training rows of one fit, as a selector or model sees them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.validation import has_fit_parameter

from subspacer.design import Spec
from subspacer.errors import UserError
from subspacer.units import shift_and_scale

Split = tuple[np.ndarray, np.ndarray]
Shared = Callable[[object, Callable[[], np.ndarray]], np.ndarray]


@dataclass(frozen=True)
class Sample:
    """Encoded training rows.

    Attributes
    ----------
    X
        Numbers, one row for each training row.
    y
        Class codes 0..classes-1, all of them present, or numbers.
    classes
        How many classes there are; 0 for regression.
    weights
        Row weights that average 1, if the rows have any.
    seed
        For anything random.
    splits
        Gives that many inner folds, which honour groups and time. Takes `shuffle=False`.
    categorical
        The columns of `X` that hold category codes.
    sources
        For a selector, the table column behind each column of `X`. Dummies share theirs.
    dependent
        Whether the rows have groups or a time order, so that single rows cannot be left out.
    outcome
        The target's own values, where `y` holds only numbers that stand in for them.
    kept
        For a model, the columns of `X` that come from those in `keep`.
    shared
        Takes a name and a way to make an array, which it may keep for others on the same rows.

    Examples
    --------
    >>> def forest(sample):
    ...     kind = sample.pick(RandomForestClassifier, RandomForestRegressor)
    ...     return kind(random_state=sample.seed)
    """

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    classes: int
    seed: int
    splits: Callable[..., list[Split]]
    builder: Callable[[Sample, str | Spec], Any]
    categorical: list[int] = field(default_factory=list)
    shared: Shared = field(default=lambda name, make: make())
    sources: np.ndarray | None = None
    dependent: bool = False
    outcome: np.ndarray | None = None
    kept: list[int] = field(default_factory=list)

    def at(self, rows: np.ndarray) -> Sample:
        weights, outcome = (None if a is None else a[rows] for a in (self.weights, self.outcome))
        return replace(self, X=self.X[rows], y=self.y[rows], weights=weights, outcome=outcome)

    def build(self, model: str | Spec) -> Any:
        """The unfitted estimator for a model's name or spec."""
        return self.builder(self, model)

    def splits_if_any(self, count: int) -> list[Split]:
        """No folds where the rows are all of one group or one time."""
        try:
            return self.splits(count)
        except UserError:
            return []

    def pick(self, classifier: Any, regressor: Any) -> Any:
        """The one of the two that suits the target."""
        return classifier if self.classes else regressor

    @property
    def has_one_class(self) -> bool:
        return self.classes == 1

    def in_ordinary_units(self) -> Sample:
        """With the target rescaled, if it is in extreme units. Class codes never are."""
        shift, scale = shift_and_scale(self.y)
        return self if (shift, scale) == (0, 1) else replace(self, y=(self.y - shift) / scale)

    @property
    def targets(self) -> np.ndarray:
        """The target as columns of numbers: one for two classes or regression, else one each."""
        return np.eye(self.classes)[self.y] if self.classes > 2 else self.y[:, None].astype(float)

    @property
    def shares(self) -> np.ndarray:
        """Row weights that average 1."""
        return np.ones(len(self.y)) if self.weights is None else self.weights / self.weights.mean()


def weight_argument(estimator: Any) -> str | None:
    """The keyword by which the estimator's `fit` takes row weights, if it does."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_argument(last)
        return inner and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def fit_weighted(estimator: Any, X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> Any:
    """Fit with row weights; an estimator that takes none gets rows repeated in proportion."""
    is_tree = type(estimator) in (DecisionTreeClassifier, DecisionTreeRegressor)
    if is_tree and isinstance(X, np.ndarray) and np.isfinite(X).all():
        # A study fits thousands of small trees, and their checks take a fifth of the time.
        return estimator.fit(np.asfortranarray(X, np.float32), y, weights, check_input=False)
    if weights is not None and (argument := weight_argument(estimator)):
        return estimator.fit(X, y, **{argument: weights})
    return estimator.fit(*in_proportion(X, y, weights))


def in_proportion(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows, each repeated about as often as it weighs."""
    if weights is None:
        return X, y
    reach = np.cumsum(weights)
    rows = np.searchsorted(reach, (np.arange(len(y)) + 0.5) * reach[-1] / len(y))
    if y.dtype.kind == "i":
        rows = np.append(rows, np.flatnonzero(~np.isin(y, y[rows])))  # Lose no class.
    return X[rows], y[rows]


def seeded_clone(estimator: Any, seed: int) -> Any:
    """A fresh copy in which every seed that the user left open is set."""
    copy = clone(estimator)
    params = copy.get_params()
    open_seeds = [key for key in params if key.endswith("random_state") and params[key] is None]
    return copy.set_params(**dict.fromkeys(open_seeds, seed))
