"""The numbers behind the report's plots of held-out predictions."""

from typing import Any

import numpy as np
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, roc_curve

from subspacer.engine.scoring import Predictions, Scorer

MOST_POINTS = 1500
MOST_CURVES = 8


def _thinned(values: np.ndarray, most: int) -> list[float]:
    return values[np.unique(np.linspace(0, len(values) - 1, most).round().astype(int))].tolist()


def diagnostics(scorer: Scorer, held: Predictions, *, probabilities: bool) -> dict[str, Any]:
    task, y, weights = scorer.task, scorer.y, scorer.weights
    if not task.classes:
        predicted = held.output[:, 0]
        return {"predicted": _thinned(predicted, MOST_POINTS), "actual": _thinned(y, MOST_POINTS)}
    labels = task.decide(held.output) if held.labels is None else held.labels
    commonest = np.argsort(-np.bincount(y, minlength=task.width), kind="stable")[:MOST_CURVES]
    curves = []
    for code in [] if not probabilities else [task.positive] if task.binary else sorted(commonest):
        hit, chance = y == code, held.output[:, code].clip(0, 1)
        if hit.any() and not hit.all():
            false, true, _ = roc_curve(hit, chance, sample_weight=weights)
            bins = int(np.clip(len(y) // 20, 3, 10))
            observed, stated = calibration_curve(hit, chance, n_bins=bins, strategy="quantile")
            curves.append(
                {
                    "label": str(task.classes[code]),
                    "roc": [_thinned(false, 200), _thinned(true, 200)],
                    "calibration": [stated.tolist(), observed.tolist()],
                }
            )
    matrix = confusion_matrix(y, labels, labels=range(task.width))
    return {"classes": [*map(str, task.classes)], "confusion": matrix.tolist(), "curves": curves}
