"""What an exported model can answer beside `predict`.

This file imports nothing of Subspacer's, since MLflow serves the model with a copy of it.
"""

import math
import pickle
from typing import Any

import numpy as np
import pandas as pd

SMALLEST_SCALE = 0.02  # Of an interval, against the usual one.
probability_column, survival_column = "probability_{}".format, "survival_{:.12g}".format


def survival_at(risks: np.ndarray, baseline_hazard: Any, times: Any) -> np.ndarray:
    """Rows by times. `baseline_hazard` has some times, and the cumulative hazard at each."""
    knots, hazard = baseline_hazard
    hazard = np.interp(np.atleast_1d(np.asarray(times, dtype=float)), knots, hazard, left=0)
    return np.exp(-np.outer(np.exp(risks.clip(max=500)), hazard))


def survival(model: Any, X: Any, times: Any = None) -> np.ndarray:
    times = model.horizons_ if times is None else times
    return survival_at(model.predict(X), model[-1].baseline_hazard_, times)


def _largest_misfit(model: Any, level: float, *, of_classes: bool) -> float:
    """The conformal quantile of the held-out misfits."""
    if not hasattr(model, "conformal_") or (model.conformal_["bounds"] is None) != of_classes:
        raise ValueError(
            "This model has no prediction intervals or sets. They are for numbers and for classes "
            "with probabilities. Write an older model anew with `subspacer export`."
        )
    scores = model.conformal_["scores"]
    if not 0 < level <= (most := len(scores) / (len(scores) + 1)):
        raise ValueError(
            f"The level must be above 0 and at most {int(most * 1000) / 1000}, such as 0.9."
        )
    return float(scores[math.ceil(level * (len(scores) + 1) - 1e-9) - 1])


def interval(model: Any, X: Any, level: float = 0.9) -> np.ndarray:
    """Each row's lower and upper end."""
    reach, parts = _largest_misfit(model, level, of_classes=False), model.conformal_
    predicted, scale = model[1:].predict(values := model[0].transform(X)), np.ones(1)
    if "forest" in parts:
        known = [values[:, parts["columns"]]] if len(parts["columns"]) else []
        scale = (
            parts["forest"].predict(np.column_stack([predicted, *known])).clip(SMALLEST_SCALE)
            ** parts["power"]
        )
    return (predicted[:, None] + np.outer(reach * scale, [-1, 1])).clip(*parts["bounds"])


def prediction_set(model: Any, X: Any, level: float = 0.9) -> np.ndarray:
    """For each row and class, whether the class is in the row's set."""
    reach = _largest_misfit(model, level, of_classes=True)
    return 1 - model.predict_proba(X) <= reach + 1e-12


def with_interval(model: Any, X: Any, level: float) -> dict[str, Any]:
    """The columns that hold an interval or, for classes, a set."""
    if not hasattr(model, "predict_proba"):
        return dict(zip(("lower", "upper"), interval(model, X, level).T, strict=True))
    names = np.array([*map(str, model.classes_)])
    return {"prediction_set": [";".join(names[row]) for row in prediction_set(model, X, level)]}


class Served:
    """The model as MLflow serves it. `params` ask for more than the prediction."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def get_raw_model(self) -> Any:
        return self.model

    def predict(self, X: Any, params: dict[str, Any] | None = None) -> Any:
        model, asked = self.model, params or {}
        columns: dict[str, Any] = {}
        if (times := list(asked.get("times", ()))) or asked.get("probabilities"):
            columns |= self._probabilities(X, times)
        if level := asked.get("interval"):
            columns |= with_interval(model, X, level)
        predicted = model.predict(X)
        return pd.DataFrame({"prediction": predicted} | columns) if columns else predicted

    def _probabilities(self, X: Any, times: list[float]) -> dict[str, np.ndarray]:
        model = self.model
        if hasattr(model, "horizons_"):
            names = map(survival_column, times := times or model.horizons_)
            return dict(zip(names, survival(model, X, times).T, strict=True))
        if not hasattr(model, "predict_proba"):
            raise ValueError("This model has no probabilities: it is for numbers, or a hard vote.")
        names = map(probability_column, model.classes_)
        return dict(zip(names, model.predict_proba(X).T, strict=True))


def _load_pyfunc(path: str) -> Served:
    """MLflow's entry point."""
    with open(path, "rb") as file:
        return Served(pickle.load(file))
