"""Small computations made of stock objects, so that a pickle of them loads without Subspacer."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter, methodcaller
from types import MethodType
from typing import Any

import numpy as np
import sklearn
from sklearn.base import BaseEstimator
from sklearn.ensemble import StackingRegressor, VotingClassifier, VotingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Perceptron
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, LabelEncoder

from subspacer.stock.functions import combine, constant

Steps = list[tuple[str, Any]]
_HOLDERS = (BaseEstimator, MethodType, list, tuple)


def settings() -> Any:
    """scikit-learn's global options, whatever the user's program has set them to."""
    return sklearn.config_context(transform_output="default", enable_metadata_routing=False)


def pin_output(root: Any) -> Any:
    """Make the transformers within give arrays, as in training, whatever `set_config` says later.

    `set_output` would miss fitted parts and bound methods, and undo what a user has chosen.
    """
    waiting, seen = [root], set()
    while waiting:
        if id(part := waiting.pop()) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, BaseEstimator):
            if hasattr(type(part), "set_output"):
                vars(part).setdefault("_sklearn_output_config", {"transform": "default"})
            inner: Any = vars(part).values()
        elif isinstance(part, MethodType):
            inner = [part.__self__]
        else:
            inner = part if isinstance(part, list | tuple) else ()
        waiting += [item for item in inner if isinstance(item, _HOLDERS)]
    return root


def call(function: Callable[..., Any], **keywords: Any) -> FunctionTransformer:
    return pin_output(FunctionTransformer(function, kw_args=keywords or None))


def method(name: str, /, *arguments: Any, **keywords: Any) -> FunctionTransformer:
    return call(methodcaller(name, *arguments, **keywords))


def calling(estimator: Any, name: str) -> Callable[[Any], Any]:
    """An estimator's method, in a form that a plain pickle can hold."""
    return combine(operator.call, partial(methodcaller, name), constant(estimator))


def take(columns: Any) -> FunctionTransformer:
    """Pick columns of an array by position."""
    listed = np.asarray(columns, dtype=int).tolist()
    if listed and listed == list(range(listed[0], listed[-1] + 1)):  # A slice copies nothing.
        return call(itemgetter((slice(None), slice(listed[0], listed[-1] + 1))))
    return call(itemgetter((slice(None), listed)))


def chain(*steps: Any) -> Pipeline:
    return pin_output(Pipeline([(f"step{number}", step) for number, step in enumerate(steps)]))


def side_by_side(transformers: list[Any]) -> FeatureUnion:
    return pin_output(FeatureUnion([(f"part{n}", part) for n, part in enumerate(transformers)]))


def linear_head(coef: Any, intercept: Any, classes: Any = ()) -> Any:
    """A linear model with given coefficients: logistic over `classes`, or else a regression."""
    coef, intercept = np.array(coef, dtype=float), np.array(intercept, dtype=float)
    if len(classes):
        head = LogisticRegression()
        head.classes_, head.coef_, head.intercept_ = np.asarray(classes), coef, intercept
    else:
        head = LinearRegression()
        head.coef_, head.intercept_ = coef[0], intercept[0]
    head.n_features_in_ = coef.shape[1]
    return head


def largest_of(classes: Any) -> Perceptron:
    """A classifier without probabilities that names the largest column, or the first of equals."""
    head = Perceptron()
    head.classes_, head.n_features_in_ = np.asarray(classes), len(classes)
    head.coef_ = np.array([[-1.0, 1.0]]) if len(classes) == 2 else np.eye(len(classes))
    head.intercept_ = np.zeros(len(head.coef_))
    return head


def opaque(function: Callable[[Any], Any]) -> FunctionTransformer:
    """A step that prints as one short line, however much is inside it.

    scikit-learn prints every nested part several times over, which takes minutes for a large
    model. With its only argument excluded, `vectorize` just calls the function.
    """
    return call(np.vectorize(pin_output(function), excluded={0}, doc=""))


def holding(holder: Any, fitted: Sequence[tuple[str, Any, Any]]) -> Any:
    """Put fitted estimators into a voting or stacking estimator, whose `transform` calls each.

    Each comes as (name, what to print for it, estimator), and is found in `named_estimators_`.
    """
    holder.estimators = [(name, shown) for name, shown, _ in fitted]
    holder.estimators_ = [estimator for _, _, estimator in fitted]
    holder.named_estimators_ = {name: estimator for name, _, estimator in fitted}
    return pin_output(holder)


def mean_of(estimators: Sequence[Any], classes: int) -> Any:
    """The mean of fitted regressors, or of classifiers' probabilities for codes below `classes`."""
    holder = VotingClassifier([], voting="soft") if classes else VotingRegressor([])
    if classes:
        holder.le_, holder.classes_ = LabelEncoder().fit(range(classes)), np.arange(classes)
    return holding(holder, [(f"copy{n}", one, one) for n, one in enumerate(estimators)])


def output_of(estimator: Any, method: str) -> StackingRegressor:
    """A transformer that gives a fitted estimator's `predict` or `decision_function` as columns."""
    holder = holding(StackingRegressor([]), [("model", estimator, estimator)])
    holder.stack_method_ = [method]
    return holder
