"""Selectors that read the importances of a fitted model."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline

from subspacer.catalogue import Count, Features, Size
from subspacer.design import Spec
from subspacer.errors import UserError
from subspacer.sample import Sample, fit_weighted
from subspacer.selectors import SELECTORS, Scores

Cut = float | Annotated[str, Field(pattern=r"^(\d*\.?\d+ *\* *)?(mean|median)$")]


def importances(model: Any) -> np.ndarray:
    """The size of a fitted model's coefficients, or its importances."""
    model = getattr(model, "core_", model)
    if isinstance(model, Pipeline):
        return importances(model[-1])
    if isinstance(model, OneVsRestClassifier):
        return np.linalg.norm([importances(part) for part in model.estimators_], axis=0)
    if hasattr(model, "coef_"):
        return np.linalg.norm(np.atleast_2d(model.coef_), axis=0)
    if hasattr(model, "feature_importances_"):
        return np.asarray(model.feature_importances_, dtype=float)
    raise UserError(f"{type(model).__name__} has neither coefficients nor importances to rank by.")


def by_importance(sample: Sample, model: Any, threshold: Cut = "mean") -> Scores:
    """`threshold` is a number, "mean", "median", or a multiple such as "1.5*mean"."""
    values = importances(fit_weighted(model, sample.X, sample.y, sample.weights))
    if isinstance(threshold, str):
        factor, _, name = threshold.replace(" ", "").rpartition("*")
        threshold = float(factor or 1) * getattr(np, name)(values)
    return Scores(values, values >= threshold)


def _forest_seconds(size: Size, spec: Spec) -> float:
    per_tree = 5e-4 + 5e-8 * size.rows * size.columns**0.5 * np.log2(size.rows + 1)
    return spec.get("trees", 100) * per_tree * (1 if spec.name == "random_forest" else 0.3)


def _add_forest(name: str) -> None:
    def rank(
        sample: Sample,
        trees: Count = 100,
        threshold: Cut = "mean",
        features: Features = "sqrt",
        leaf: Count = 1,
    ) -> Scores:
        """Impurity importance in the forest model of the same name."""
        forest = Spec.of(name, trees=trees, features=features, leaf=leaf)
        return by_importance(sample, sample.build(forest), threshold)

    rank.__name__ = name
    SELECTORS.add(scale="auto", most_rows=5000, seconds=_forest_seconds)(rank)


_add_forest("extra_trees")
_add_forest("random_forest")


@SELECTORS.add(
    scale="auto",
    most_rows=20_000,
    most_columns=2000,
    seconds=lambda size, spec: 0.01 + (1e-4 * size.columns + 2e-7 * size.cells) * size.outputs,
)
def boosting(sample: Sample, rounds: Count = 60, threshold: Cut = "mean") -> Scores:
    """Total gain in LightGBM's trees."""
    spec = Spec.of("lightgbm", rounds=rounds, learning_rate=0.1, features=0.5, bins=31)
    return by_importance(sample, sample.build(spec), threshold)
