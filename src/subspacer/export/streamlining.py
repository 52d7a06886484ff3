"""Fitted scikit-learn steps as plain stock functions.

For one row, nearly all of a step's time goes into checking its input. The reader has done that.
Any step that is not known here is called as it is.
"""

import operator
from functools import partial
from operator import itemgetter, methodcaller
from typing import Any

import numpy as np
from scipy.special import softmax

from subspacer import stock
from subspacer.data.encoding import MOST_DUMMIES
from subspacer.stock.functions import Function, combine, compose, constant, each, fork, identity

# SciPy's `expit` has no module, so a pickle would look for it in any that has imported it.
_logistic_curve = compose(np.negative, partial(np.logaddexp, 0), np.negative, np.exp)
_two_classes = compose(fork(partial(np.subtract, 1), identity), np.column_stack)


def _then(operation: Any, operand: Any) -> Function:
    return combine(operation, identity, constant(operand))


def _columns(places: Any) -> Function:
    return itemgetter((slice(None), places))


def streamline_members(holder: Any) -> None:
    """The members stay in place, to be looked at. Only the way that they are called changes."""
    if getattr(holder, "voting", "soft") == "soft":
        holder.transform = streamlined(holder)


def streamlined(step: Any, method: str = "transform", *, dense: bool = True) -> Function:
    """What `getattr(step, method)` does to an array. With `dense`, it is never a sparse one."""
    known = _KNOWN.get((type(step).__name__, method)) if dense else None
    return (known and known(step, method)) or stock.calling(step, method)


def _pipeline(step: Any, method: str) -> Function:
    *first, last = (part for _, part in step.steps)
    return compose(*map(streamlined, first), streamlined(last, method))


def _union(step: Any, method: str) -> Function:
    return compose(fork(*(streamlined(part) for _, part in step.transformer_list)), np.hstack)


def _function(step: Any, method: str) -> Function | None:
    return partial(step.func, **step.kw_args) if step.kw_args else step.func


def _scaler(step: Any, method: str) -> Function | None:
    if not (step.with_mean and step.with_std):
        return None
    return compose(_then(operator.sub, step.mean_), _then(operator.truediv, step.scale_))


def _imputer(step: Any, method: str) -> Function | None:
    if not (step.add_indicator and step.keep_empty_features):
        return None
    filled = combine(np.where, np.isnan, constant(step.statistics_), identity)
    return compose(fork(filled, compose(_columns(step.indicator_.features_), np.isnan)), np.hstack)


def _dummies(step: Any, method: str) -> Function | None:
    rare = step.max_categories != MOST_DUMMIES or any(
        c is not None for c in step.infrequent_categories_
    )
    if rare:
        return None
    places = np.repeat(np.arange(len(step.categories_)), [*map(len, step.categories_)])
    codes = np.nan_to_num(np.concatenate(step.categories_), nan=-1)
    gapless = combine(np.where, np.isnan, constant(-1.0), identity)
    return compose(
        gapless, _columns(places), partial(np.equal, codes), methodcaller("astype", float)
    )


def _linear(step: Any, method: str) -> Function:
    return compose(_then(np.dot, step.coef_.T), partial(np.add, step.intercept_))


def _logistic(step: Any, method: str) -> Function:
    link = (
        compose(_logistic_curve, _two_classes) if len(step.coef_) == 1 else partial(softmax, axis=1)
    )
    return compose(_linear(step, method), link)


def _lightgbm(step: Any, method: str) -> Function:
    predict = partial(type(step.booster_).predict, step.booster_, num_threads=1)
    return compose(predict, _two_classes) if getattr(step, "n_classes_", 0) == 2 else predict


def _forest(step: Any, method: str) -> Function:
    trees = [one.tree_ for one in getattr(step, "estimators_", [step])]
    ask = compose(
        partial(np.asarray, dtype=np.float32, order="C"), partial(methodcaller, "predict")
    )
    shape = (-1,) if method == "predict" else (-1, step.n_classes_)
    total = compose(ask, combine(map, identity, constant(trees)), sum)
    return compose(total, _then(operator.truediv, len(trees)), methodcaller("reshape", shape))


def _kernel_ridge(step: Any, method: str) -> Function | None:
    """The squared distances come from one product with the training rows."""
    if step.kernel != "rbf":
        return None
    lengths = compose(np.square, methodcaller("sum", axis=1, keepdims=True))
    products = compose(
        np.transpose, partial(np.dot, step.X_fit_), np.transpose, partial(np.multiply, -2)
    )
    squares = compose(combine(np.add, products, lengths), partial(np.add, lengths(step.X_fit_).T))
    kernel = compose(squares, partial(np.multiply, -step.gamma), np.exp)
    return compose(kernel, _then(np.dot, step.dual_coef_))


def _held(step: Any, method: str) -> Function:
    if hasattr(step, "stack_method_"):
        one = streamlined(step.estimators_[0], step.stack_method_[0])
        return compose(fork(one), np.column_stack)
    classes = type(step).__name__ == "VotingClassifier"
    outputs = fork(
        *(streamlined(e, "predict_proba" if classes else "predict") for e in step.estimators_)
    )
    if method != "transform":
        return compose(outputs, partial(np.mean, axis=0))
    return (
        compose(outputs, np.array) if classes else compose(outputs, each(np.ravel), np.column_stack)
    )


_TREES = ("RandomForest", "ExtraTrees", "DecisionTree")
_KNOWN: dict[tuple[str, str], Any] = {
    **{("Pipeline", method): _pipeline for method in ("transform", "predict", "predict_proba")},
    ("FeatureUnion", "transform"): _union,
    ("FunctionTransformer", "transform"): _function,
    ("StandardScaler", "transform"): _scaler,
    ("SimpleImputer", "transform"): _imputer,
    ("OneHotEncoder", "transform"): _dummies,
    **{(name, "predict"): _linear for name in ("LinearRegression", "Ridge", "Lasso", "ElasticNet")},
    ("LogisticRegression", "predict_proba"): _logistic,
    ("LGBMRegressor", "predict"): _lightgbm,
    ("LGBMClassifier", "predict_proba"): _lightgbm,
    **{(f"{name}Regressor", "predict"): _forest for name in _TREES},
    **{(f"{name}Classifier", "predict_proba"): _forest for name in _TREES},
    ("KernelRidge", "predict"): _kernel_ridge,
    ("StackingRegressor", "transform"): _held,
    **{("VotingRegressor", method): _held for method in ("transform", "predict")},
    **{("VotingClassifier", method): _held for method in ("transform", "predict_proba")},
}
