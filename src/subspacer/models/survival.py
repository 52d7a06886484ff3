"""Models of a survival outcome: Cox's, plain and boosted.

For such a target `linear`, `lasso` and `lightgbm` are these. Any other model learns the rows'
rank scores as numbers, which makes a forest one that splits as Peto's Wilcoxon test would.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeFloat
from sklearn.base import is_regressor
from sklearn.linear_model import ElasticNet

from subspacer.catalogue import log_ladder
from subspacer.cox import fit_cox
from subspacer.design import Spec
from subspacer.hazards import RiskSets, structured
from subspacer.matrices import moments
from subspacer.models import MODELS, Model
from subspacer.models.boosting import patience
from subspacer.sample import Sample, fit_weighted


def _fit_cox(model: Any, sample: Sample) -> None:
    """`model` is a scikit-learn linear model, which only holds the penalty and the result."""
    alpha, share = getattr(model, "alpha", 0.0), getattr(model, "l1_ratio", 0.0)
    # As in scikit-learn, a penalty with a lasso in it is per row.
    penalty = np.full(sample.X.shape[1], alpha * (len(sample.y) if share else 1.0))
    penalty[sample.kept] = 0
    coef = fit_cox(
        sample.X, RiskSets(sample.outcome, sample.weights), penalty * (1 - share), penalty * share
    )
    model.coef_, model.n_features_in_ = coef, len(coef)
    model.intercept_ = -float(moments(sample.X)[0] @ coef)


@MODELS.add(
    only="survival",
    takes_sparse=True,
    raw_target=True,
    ladders={"alpha": log_ladder(-3, 1, 3)[:-1], "l1_ratio": (0.02, 0.1, 0.5, 0.9)},
    seconds=lambda size, spec: 0.02 + 1e-5 * size.rows + 2e-8 * size.cells,
)
def cox(
    sample: Sample,
    alpha: NonNegativeFloat = 0.01,
    l1_ratio: Annotated[float, Field(gt=0, le=1)] = 0.5,
) -> Any:
    """Cox's model with an elastic net, whose `alpha` is per row."""
    return ElasticNet(alpha, l1_ratio=l1_ratio)


def _objective(sample: Sample) -> Callable[..., tuple[np.ndarray, np.ndarray]]:
    sets = RiskSets(sample.outcome, sample.weights)

    def slope_and_curvature(_: np.ndarray, risks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        expected = sets.expected(risks)
        return sets.weights * (expected - sets.events), sets.weights * expected

    return slope_and_curvature


def _boost(model: Any, sample: Sample, **keywords: Any) -> None:
    from lightgbm.basic import LightGBMError

    try:
        model.set_params(objective=_objective(sample), metric="None")
        model.fit(sample.X, sample.y, **keywords)
    except LightGBMError as error:
        if "num_features" not in str(error):
            raise
        # No column can be split, which LightGBM accepts only with one of its own objectives.
        model.set_params(objective="regression").fit(sample.X, 0 * sample.y, **keywords)
    model.set_params(objective="regression")  # Our function must not end up in the pickle.


def _stop_boosting(model: Any, train: Sample, check: Sample) -> int:
    from lightgbm import early_stopping

    sets, stop = (
        RiskSets(check.outcome, check.weights),
        early_stopping(patience(model.learning_rate), verbose=False),
    )

    def loss(_: np.ndarray, risks: np.ndarray) -> tuple[str, float, bool]:
        return "partial likelihood", sets.loss(risks)[0], False

    _boost(model, train, eval_X=check.X, eval_y=check.y, eval_metric=loss, callbacks=[stop])
    return model.best_iteration_


def _fit_own(model: Any, sample: Sample) -> None:
    """A user's regressor gets the rank scores, and any other model the outcome itself."""
    assert sample.outcome is not None
    y = sample.y if is_regressor(model) else structured(sample.outcome)
    fit_weighted(model, sample.X, y, sample.weights)


def has_own_form(spec: Spec) -> bool:
    """`loss=squared` asks for the quick fit on the rank scores."""
    return spec.name in ("linear", "lasso", "cox", "lightgbm") and spec.get("loss") != "squared"


def for_survival(model: Model, spec: Spec) -> Model:
    if spec.name not in MODELS:
        return replace(model, fit=_fit_own)
    if not has_own_form(spec):
        return model
    if spec.name == "lightgbm":
        return replace(model, fit=_boost, stop_early=_stop_boosting)
    return replace(model, fit=_fit_cox)
