"""How much each encoded column moves one member's own model, row by row.

Linear models and trees get their exact Shapley values. Kernel models and networks get integrated
gradients, and anything else Shapley values from two orders of its columns.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from subspacer import stock
from subspacer.export import tree_shap
from subspacer.matrices import dense

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(5)
# Points on the way from the mean row to another, each with its weight in the average.
PATH = list(zip((_NODES + 1) / 2, _WEIGHTS / 2, strict=True))
MOST_PLAYERS = 32
_TREES = ("RandomForest", "ExtraTrees", "DecisionTree")


class MemberEffects:
    """
    Attributes
    ----------
    places
        The encoded columns that the member reads.
    in_log_odds
        For classes, whether the effects are on the log-odds, and not on one class's probability.
    """

    def __init__(self, member: Pipeline, mean: np.ndarray, sources: np.ndarray) -> None:
        self.places = member[0].transform(np.arange(len(mean))[None])[0]
        self._member, self._mean, self._sources = member, mean[self.places], sources[self.places]
        self._steps, self._core = _parts(member[1:])
        core, name = self._core, type(self._core).__name__
        linear_steps = all(isinstance(step, StandardScaler | PCA) for step in self._steps)
        self._method: Callable[[np.ndarray, int], np.ndarray] = self._by_orders
        self.in_log_odds = False
        if linear_steps and (gradient := _gradient_of(core)):
            self._method, self.in_log_odds = partial(self._along_path, gradient), True
        elif name.startswith("LGBM") and not (self._steps or getattr(core, "linear_tree", False)):
            self._method, self.in_log_odds = self._of_boosting, True
        elif name.startswith(_TREES) and not self._steps:
            self._method, self._booster = (
                self._of_forest,
                cache(partial(tree_shap.as_booster, core)),
            )

    def __call__(self, encoded: np.ndarray, output: int) -> np.ndarray:
        """By row, output and column. `output` is the class that is explained, or 0."""
        return self._method(encoded[:, self.places], output)

    def _of_boosting(self, X: np.ndarray, output: int) -> np.ndarray:
        return tree_shap.contributions(self._core.booster_, X)

    def _of_forest(self, X: np.ndarray, output: int) -> np.ndarray:
        return tree_shap.contributions(self._booster(output), X.astype(np.float32).astype(float))

    def _along_path(
        self, gradient: Callable[..., np.ndarray], X: np.ndarray, output: int
    ) -> np.ndarray:
        both = np.vstack([self._mean, X])
        for step in self._steps:
            both = step.transform(both)
        start, way = both[0], both[1:] - both[0]
        path = [(1.0, 1.0)] if hasattr(self._core, "coef_") else PATH
        mean = sum(weight * gradient(start + at * way) for at, weight in path)
        for step in reversed(self._steps):
            if isinstance(step, PCA):
                mean = mean / np.sqrt(step.explained_variance_) @ step.components_
            else:
                mean = mean / step.scale_
        return mean * (X - self._mean)[:, None]

    def _by_orders(self, X: np.ndarray, output: int) -> np.ndarray:
        """Columns go from the mean row's values to the row's own, in one order and its reverse."""
        classes = hasattr(self._member, "predict_proba")
        predict = stock.calling(self._member[1:], "predict_proba" if classes else "predict")
        source, effects = np.unique(self._sources, return_inverse=True)[1], np.zeros(X.shape)
        for row, effect in zip(X, effects, strict=True):
            apart = np.nan_to_num(np.square(row - self._mean), nan=1.0) + 1e-300
            # The sources that are nearest to their means move together, if there are too many.
            player = (
                np.argsort(-np.bincount(source, apart)).argsort().clip(max=MOST_PLAYERS)[source]
            )
            before = player < np.arange(player.max() + 2)[:, None]
            found = predict(np.where(np.vstack([before, ~before]), row, self._mean))
            forth, back = np.diff(found.reshape(2, len(before), -1)[..., output])
            effect[:] = ((forth - back) / 2 / np.bincount(player, apart))[player] * apart
        return effects[:, None]


def _parts(estimator: Any) -> tuple[list[Any], Any]:
    """The steps before the model itself, and that model."""
    if isinstance(estimator, Pipeline):
        steps = [step for _, step in estimator.steps]
        first = next(n for n, step in enumerate(steps) if hasattr(type(step), "predict"))
        before, core = _parts(steps[first])
        return [*steps[:first], *before], core
    held = list(getattr(estimator, "named_estimators_", {}).values())
    return _parts(held[0]) if len(held) == 1 else ([], estimator)


def _gradient_of(core: Any) -> Callable[[np.ndarray], np.ndarray] | None:
    """The function from rows to the model's gradient there, by row, output and column."""
    if len(getattr(core, "n_support_", ())) > 2:  # Its outputs are for pairs of classes.
        return None
    if hasattr(core, "coef_"):
        return lambda X: np.atleast_2d(dense(core.coef_))[None]
    if hasattr(core, "coefs_") and core.activation in ("tanh", "relu"):
        return partial(_of_network, core)
    if getattr(core, "kernel", None) == "rbf" and isinstance(core.gamma, float):
        if hasattr(core, "X_fit_"):
            duals = core.dual_coef_.reshape(core.X_fit_.shape[0], -1).T
            return partial(_of_kernel, core.X_fit_, duals, core.gamma)
        return partial(_of_kernel, core.support_vectors_, core.dual_coef_, core.gamma)
    return None


def _of_kernel(rows: Any, duals: np.ndarray, gamma: float, X: np.ndarray) -> np.ndarray:
    squares = np.square(X).sum(axis=1)[:, None] - 2 * X @ rows.T + (rows**2).sum(axis=1)
    pulls = np.exp(-gamma * squares)[:, None] * duals
    towards = (pulls.reshape(-1, pulls.shape[2]) @ rows).reshape(len(X), len(duals), -1)
    return 2 * gamma * (towards - pulls.sum(axis=2, keepdims=True) * X[:, None])


def _of_network(network: Any, X: np.ndarray) -> np.ndarray:
    slopes = []
    for weights, shift in zip(network.coefs_[:-1], network.intercepts_, strict=False):
        X = X @ weights + shift
        X = np.tanh(X) if network.activation == "tanh" else X.clip(0)
        slopes.append(1 - X**2 if network.activation == "tanh" else X > 0)
    gradient = network.coefs_[-1].T[None]
    for weights, slope in zip(network.coefs_[-2::-1], slopes[::-1], strict=True):
        gradient = (gradient * slope[:, None]) @ weights.T
    return gradient
