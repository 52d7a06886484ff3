"""Users' own score functions, selectors and estimators as selectors."""

import inspect
from typing import Any

import numpy as np

from subspacer.sample import Sample, fit_weighted, seeded_clone
from subspacer.selectors import Scores, Selector
from subspacer.selectors.importance import by_importance


def own_selector(given: Any) -> Selector:
    def from_function(sample: Sample) -> Scores:
        accepted = inspect.signature(given).parameters
        offered = {"random_state": sample.seed, "sample_weight": sample.weights}
        result = given(sample.X, sample.y, **{k: v for k, v in offered.items() if k in accepted})
        if isinstance(result, tuple):  # Scores and p-values, as from `f_classif`.
            return Scores(np.asarray(result[0]), np.asarray(result[1]) < 0.05)
        return Scores(np.asarray(result), np.asarray(result) > 0)

    def from_selector(sample: Sample) -> Scores:
        fitted = fit_weighted(seeded_clone(given, sample.seed), sample.X, sample.y, sample.weights)
        kept = fitted.get_support()
        values = getattr(fitted, "scores_", -getattr(fitted, "ranking_", -1.0 * kept))
        return Scores(np.asarray(values, dtype=float), kept)

    def from_estimator(sample: Sample) -> Scores:
        return by_importance(sample, seeded_clone(given, sample.seed))

    if not hasattr(given, "fit"):
        return Selector(function=from_function, raw_target=True)
    function = from_selector if hasattr(given, "get_support") else from_estimator
    return Selector(function=function, raw_target=True)
