"""Trees, and scikit-learn's ensembles of them."""

from typing import Any

import numpy as np
from pydantic import PositiveFloat
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from subspacer.catalogue import Count, Features, Inner, Size
from subspacer.design import Spec
from subspacer.models import MODELS
from subspacer.models.inner import fit_bag
from subspacer.sample import Sample

_FOREST_LADDERS = {"leaf": (1, 2, 3, 5, 8, 15, 30), "features": ("sqrt", 0.15, 0.3, 0.5, 0.75, 1.0)}


def _tree_seconds(size: Size, share: float | str = 1.0) -> float:
    columns = size.columns**0.5 if isinstance(share, str) else max(1, share * size.columns)
    return 4e-4 + 5e-8 * size.rows * columns * np.log2(size.rows + 1)


def _forest_seconds(size: Size, spec: Spec) -> float:
    one = _tree_seconds(size, spec.get("features", "sqrt"))
    return spec.get("trees", 100) * (4e-4 + one * (0.25 if spec.name == "extra_trees" else 0.6))


@MODELS.add(scale="auto", takes_sparse=True, seconds=lambda size, spec: _tree_seconds(size))
def tree(sample: Sample, depth: Count | None = None, leaf: Count = 1) -> Any:
    """A decision tree, unpruned by default."""
    model = sample.pick(DecisionTreeClassifier, DecisionTreeRegressor)
    return model(max_depth=depth, min_samples_leaf=leaf, random_state=sample.seed)


def _add_forest(name: str, classifier: Any, regressor: Any) -> None:
    def build(
        sample: Sample, trees: Count = 100, leaf: Count = 1, features: Features = "sqrt"
    ) -> Any:
        model = sample.pick(classifier, regressor)
        return model(trees, min_samples_leaf=leaf, max_features=features, random_state=sample.seed)

    build.__name__ = name
    traits = {"scale": "auto", "most_rows": 200_000, "takes_sparse": True}
    MODELS.add(**traits, ladders=_FOREST_LADDERS, seconds=_forest_seconds)(build)


_add_forest("random_forest", ensemble.RandomForestClassifier, ensemble.RandomForestRegressor)
_add_forest("extra_trees", ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor)


@MODELS.add(
    scale="auto",
    raw_target=True,
    fit=fit_bag,
    most_rows=200_000,
    seconds=lambda size, spec: spec.get("copies", 20) * _tree_seconds(size),
)
def bagging(sample: Sample, estimator: Inner = "tree", copies: Count = 20) -> Any:
    """Copies of any model, each on a bootstrap sample."""
    model = sample.pick(ensemble.BaggingClassifier, ensemble.BaggingRegressor)
    return model(sample.build(estimator), copies, random_state=sample.seed)


@MODELS.add(
    scale="auto",
    most_rows=50_000,
    ladders={"learning_rate": (0.1, 0.3, 1.0)},
    seconds=lambda size, spec: spec.get("rounds", 50) * (1e-3 + 1e-7 * size.cells),
)
def adaboost(sample: Sample, rounds: Count = 50, learning_rate: PositiveFloat = 1.0) -> Any:
    """AdaBoost over shallow trees."""
    model = sample.pick(ensemble.AdaBoostClassifier, ensemble.AdaBoostRegressor)
    return model(n_estimators=rounds, learning_rate=learning_rate, random_state=sample.seed)


@MODELS.add(
    scale="auto",
    most_rows=50_000,
    ladders={"learning_rate": (0.03, 0.05, 0.1, 0.2), "depth": (1, 2, 3, 4, 6)},
    seconds=lambda size, spec: (
        spec.get("rounds", 100) * size.outputs * (4e-4 + 5e-8 * spec.get("depth", 3) * size.cells)
    ),
)
def gradient_boosting(
    sample: Sample, rounds: Count = 100, learning_rate: PositiveFloat = 0.1, depth: Count = 3
) -> Any:
    """scikit-learn's gradient boosting."""
    model = sample.pick(ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
    return model(
        n_estimators=rounds, learning_rate=learning_rate, max_depth=depth, random_state=sample.seed
    )
