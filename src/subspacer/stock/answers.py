"""What an exported model can answer beside `predict`.

This file imports nothing of Subspacer's, since MLflow serves the model with a copy of it.
"""

from typing import Any

import numpy as np


def survival_at(risks: np.ndarray, baseline_hazard: Any, times: Any) -> np.ndarray:
    """Rows by times. `baseline_hazard` has some times, and the cumulative hazard at each."""
    knots, hazard = baseline_hazard
    hazard = np.interp(np.atleast_1d(np.asarray(times, dtype=float)), knots, hazard, left=0)
    return np.exp(-np.outer(np.exp(risks.clip(max=500)), hazard))


def survival(model: Any, X: Any, times: Any = None) -> np.ndarray:
    times = model.horizons_ if times is None else times
    return survival_at(model.predict(X), model[-1].baseline_hazard_, times)
