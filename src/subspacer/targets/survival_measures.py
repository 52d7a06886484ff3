"""What a paper reports of held-out risks: Brier scores, calibration and risk groups."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from subspacer.hazards import RiskSets, Weights
from subspacer.sampling import evenly_spaced
from subspacer.targets.measures import SLOPE, Statistic, effective_size, weighted_mean

GROUPS = ("lowest third of risk", "middle third", "highest third of risk")
CURVE_POINTS, ROWS_PER_BIN = 200, 40


def brier(name: str, terms: np.ndarray, shares: np.ndarray, when: str | None = None) -> Statistic:
    found = weighted_mean(name, terms, shares)
    return replace(found, among=shares if found.value < 1 else None, of_class=when)


def calibration_slope(
    y: np.ndarray, risks: np.ndarray, slope: float, shares: np.ndarray
) -> Statistic:
    """`slope` is the Cox coefficient of the risks."""
    sets, x = RiskSets(y, shares), risks - shares @ risks
    information = float(sets.score_and_information(x, slope * x)[1])
    # Risks that hardly vary would give a slope of any size.
    if not information * effective_size(shares) > 0.04:
        return Statistic(SLOPE)
    influence = -sets.loss(slope * x)[1] * x / information
    return Statistic(SLOPE, slope, influence, (information * effective_size(shares)) ** -0.5)


def _groups(by: np.ndarray, count: int) -> list[np.ndarray]:
    return [rows for rows in np.array_split(np.argsort(by, kind="stable"), count) if len(rows)]


def risk_groups(y: np.ndarray, risks: np.ndarray, weights: Weights) -> Iterator[dict[str, Any]]:
    """The Kaplan-Meier curve of each third of the rows."""
    for label, rows in zip(GROUPS, _groups(risks, len(GROUPS)), strict=False):
        sets = RiskSets(y[rows], None if weights is None else weights[rows])
        times = np.array(evenly_spaced(sets.times, CURVE_POINTS))
        yield {
            "label": f"{label} ({len(rows):,} rows, {sets.events.sum():,} events)",
            "times": [0.0, *times.tolist()],
            "survival": [1.0, *sets.kaplan_meier(times).tolist()],
        }


def calibration_at(
    time: float, y: np.ndarray, survival: np.ndarray, weights: Weights
) -> dict[str, Any]:
    """Predicted survival against Kaplan and Meier's, in groups that were followed that long."""
    predicted, observed = [], []
    for rows in _groups(survival, int(np.clip(len(y) // ROWS_PER_BIN, 3, 8))):
        sets = RiskSets(y[rows], None if weights is None else weights[rows])
        (seen,) = sets.kaplan_meier(np.array([time])).tolist()
        if sets.times[-1] >= time or seen == 0:
            predicted.append(float(np.average(survival[rows], weights=sets.weights)))
            observed.append(seen)
    return {"time": time, "predicted": predicted, "observed": observed}
