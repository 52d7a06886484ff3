"""A model inside another method, as in `bagging(estimator=svc)` or `rfe(estimator=pls)`.

It gets all that it gets alone: a scaled target, class weights, early stopping and so on.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from subspacer.design import Spec
from subspacer.models import Model, fitting
from subspacer.sample import Sample, Split

FAINT = 1e-6  # A class whose rows all weigh nothing would make most classifiers raise.


class _Inner(BaseEstimator):
    """Wraps `fitting.fit`. It never reaches an export, which holds `estimator_` in its place."""

    def __init__(self, fit_rows: Callable[..., fitting.Fitted], plain: Any) -> None:
        self.fit_rows = fit_rows
        self.plain = plain

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> Self:
        fitted = self.fit_rows(X, y, sample_weight)
        self.estimator_, self.core_ = fitted.estimator, fitted.core
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.estimator_.predict(X)


class _InnerRegressor(RegressorMixin, _Inner):
    pass


class _InnerClassifier(ClassifierMixin, _Inner):
    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        return super().fit(X, codes, sample_weight)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[self.estimator_.predict(X)]

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.estimator_.predict_proba(X)


def inner_model(model: Model, spec: Spec, sample: Sample) -> Any:
    """An unfitted estimator that may be fitted on any part of the sample."""
    plain = fitting.build(model, spec, replace(sample, categorical=[]))
    if not (spec.get("estimator") or fitting.does_more_than_build(model, spec, sample)):
        return plain

    def fit_rows(X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> fitting.Fitted:
        def every_nth(count: int) -> list[Split]:
            held = np.arange(len(y)) % count == 0
            return [(np.flatnonzero(~held), np.flatnonzero(held))]

        part = replace(
            sample,
            X=X,
            y=y,
            weights=None if weights is None else np.maximum(weights, FAINT),
            classes=sample.classes and int(y.max()) + 1,
            categorical=sample.categorical if X.shape[1] == sample.X.shape[1] else [],
            outcome=sample.outcome if np.array_equal(y, sample.y) else None,
            kept=[],
            splits=sample.splits if len(y) == len(sample.y) else every_nth,
        )
        return fitting.fit(model, spec, part)

    return sample.pick(_InnerClassifier, _InnerRegressor)(fit_rows, plain)


def fit_bag(bag: Any, sample: Sample) -> None:
    """Fit a bagging estimator, and leave only stock objects in it."""
    bag.fit(sample.X, sample.y, sample_weight=sample.weights)
    if isinstance(bag.estimator, _Inner):
        bag.estimators_ = [copy.estimator_ for copy in bag.estimators_]
        bag.estimator = bag.estimator_ = bag.estimators_[0]
