"""Sensitivity, specificity, calibration and net benefit of held-out predictions, with intervals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from subspacer.data.folds import units
from subspacer.engine.scoring import Scorer
from subspacer.records import Measure, NetBenefit, Performance
from subspacer.targets.measures import Statistic, effective_size
from subspacer.targets.outputs import Predictions


def performance(
    scorer: Scorer, predicted: Predictions, counts: Sequence[np.ndarray], widening: float = 1.0
) -> Performance:
    """`counts` are the resamples from `draws`, and `widening` multiplies every margin."""
    target, y = scorer.target, scorer.y
    weights = np.ones(len(y)) if scorer.weights is None else scorer.weights
    shares, taken, unit = (
        weights / weights.sum(),
        np.array(counts),
        units(scorer.table, scorer.rows),
    )
    reach = float(stdtrit(max(unit.max(), 3), 0.975)) * widening
    predicted = replace(predicted, output=predicted.output.astype(float))

    def with_interval(found: Statistic) -> Measure:
        # Unlike `@`, einsum makes no copy of the counts as floats.
        error = max(np.einsum("dn,n->d", taken, found.influence).std(), found.least_error)
        low, high = found.value - reach * max(error, found.least_fall), found.value + reach * error
        if found.among is not None:
            low, high = _wilson(found.value, _size(found, found.among, error, unit), reach)
        return Measure(found.name, float(found.value), float(low), float(high), found.of_class)

    measures, undefined = [], []
    for found in target.measures(y, predicted, shares):
        if np.isfinite(found.value):
            measures.append(with_interval(found))
        elif found.name not in undefined:
            undefined.append(found.name)
    points = [
        (
            point.threshold,
            (net := with_interval(point.model)).value,
            net.low,
            net.high,
            point.treat_all,
        )
        for point in target.decision_curve(y, predicted.output, shares)
    ]
    curve = NetBenefit(*zip(*points, strict=True)) if points else None
    return Performance(tuple(measures), curve, tuple(undefined))


def _size(found: Statistic, among: np.ndarray, error: float, unit: np.ndarray) -> float:
    """How many independent rows would give a share with this standard error."""
    spread = found.value * (1 - found.value)
    if spread < 1e-12 or error < 1e-12:
        # The resamples are all alike, so assume the worst: a group is worth a single row.
        return effective_size(np.bincount(unit, among))
    return min(spread / error**2, effective_size(among) if found.is_rate else np.inf)


def _wilson(share: float, size: float, reach: float) -> tuple[float, float]:
    """Wilson's interval, which stays between 0 and 1 and has a width even there."""
    pull = reach**2 / size
    centre, half = share + pull / 2, (pull * max(share * (1 - share), 0) + pull**2 / 4) ** 0.5
    low, high = (centre - half) / (1 + pull), (centre + half) / (1 + pull)
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))
