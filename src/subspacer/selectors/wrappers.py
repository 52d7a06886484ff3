"""Selectors that fit a model over and over: backward elimination and forward selection."""

from typing import Any, Literal

import numpy as np
from pydantic import PositiveFloat
from sklearn.base import clone

from subspacer.catalogue import Count, Folds, Inner, Size
from subspacer.design import Spec
from subspacer.sample import Sample, Split, fit_weighted
from subspacer.selectors import SELECTORS, Scores, in_order
from subspacer.selectors.importance import importances

MOST_SINGLE_STEPS = 100
# As `rfe` is used when nobody names it: on a linear model it is quick and far better.
QUICK_RFE = "rfe(estimator=linear(alpha=100, loss=squared), step=0.2)"


def _weights(sample: Sample, rows: np.ndarray) -> np.ndarray | None:
    return None if sample.weights is None else sample.weights[rows]


def _fit(sample: Sample, model: Any, rows: np.ndarray, columns: Any) -> Any:
    return fit_weighted(
        model, sample.X[np.ix_(rows, columns)], sample.y[rows], _weights(sample, rows)
    )


def _score(sample: Sample, model: Any, rows: np.ndarray, columns: Any) -> float:
    """Accuracy, or the negative squared error."""
    predicted, y = model.predict(sample.X[np.ix_(rows, columns)]).ravel(), sample.y[rows]
    merit = predicted == y if sample.classes else -((predicted - y) ** 2)
    return float(np.average(merit, weights=_weights(sample, rows)))


def _eliminate(
    sample: Sample, model: Any, step: float | str, split: Split
) -> tuple[np.ndarray, dict[int, float]]:
    """The columns from last to first survivor, and the held-out score at each size."""
    train, test = split
    left = np.arange(sample.X.shape[1])
    dropped: list[int] = []
    scores = {}
    while len(left):
        if len(left) > 1 or len(test):
            fitted = _fit(sample, model, train, left)
            weakest = np.argsort(importances(fitted)[::-1], kind="stable")
            weakest = len(left) - 1 - weakest  # On a tie the later column goes first.
            if len(test):
                scores[len(left)] = _score(sample, fitted, test, left)
        else:
            weakest = np.arange(1)
        if isinstance(step, str):
            count = max(1, min(len(left) // 4, len(left) - MOST_SINGLE_STEPS))
        else:
            count = int(step) if step >= 1 else max(1, int(step * len(left)))
        leaving = weakest[: min(count, max(1, len(left) - 1))]
        dropped += left[leaving].tolist()
        left = np.delete(left, leaving)
    return np.array(dropped[::-1]), scores


def _rfe_seconds(size: Size, spec: Spec) -> float:
    per_cell = 6e-7 if spec.get("estimator", "tree") == "tree" else 5e-8 * size.outputs
    step = spec.get("step", "auto")
    if step != "auto" and step < 1:
        return 1e-3 * np.log(size.columns + 1) / step + per_cell * size.cells / step
    steps = min(size.columns, MOST_SINGLE_STEPS) if step == "auto" else size.columns / step
    return steps * 1e-3 + per_cell * size.rows * (steps**2 / 2 + 4 * size.columns)


@SELECTORS.add(
    scale="standard", most_columns=10_000, most_rows=5000, sizing="cv", seconds=_rfe_seconds
)
def rfe(
    sample: Sample,
    estimator: Inner = "tree",
    step: PositiveFloat | Literal["auto"] = "auto",
    cv: bool = False,
) -> Scores:
    """Recursive elimination.

    `step` is a count, a share of the columns left, or "auto": a quarter at a time down to 100
    columns, then one by one. The natural size is the one that scores best in inner folds.
    """
    model, rows = sample.build(estimator), np.arange(len(sample.y))
    order, _ = _eliminate(sample, model, step, (rows, rows[:0]))
    values = in_order(order, np.zeros(len(order)))
    if not cv:
        return Scores(values)
    curves = [_eliminate(sample, model, step, split)[1] for split in sample.splits(5)]
    best = max(sorted(curves[0]), key=lambda size: sum(curve[size] for curve in curves))
    return Scores(values, np.isin(np.arange(len(order)), order[:best]))


@SELECTORS.add(
    scale="standard",
    most_columns=100,
    most_rows=2000,
    seconds=lambda size, spec: 3 * size.columns * min(size.columns, 20) * (1e-3 + 1e-6 * size.rows),
)
def sequential(
    sample: Sample, estimator: Inner = "linear", depth: Count = 20, folds: Folds = 3
) -> Scores:
    """Forward selection by inner folds, for `depth` steps. The rest follow by their last try."""
    model, splits = clone(sample.build(estimator)), sample.splits(folds)
    merit = np.zeros(sample.X.shape[1])
    order: list[int] = []
    curve = []
    for _ in range(min(depth, len(merit))):
        others = np.setdiff1d(np.arange(len(merit)), order)
        for candidate in others:
            columns = sorted([*order, candidate])
            merit[candidate] = sum(
                _score(sample, _fit(sample, model, train, columns), test, columns)
                for train, test in splits
            )
        order.append(int(others[merit[others].argmax()]))
        curve.append(merit[order[-1]])
    size = 1 + int(np.argmax(np.diff([*curve, -np.inf]) <= 0))
    return Scores(in_order(order, merit), np.isin(np.arange(len(merit)), order[:size]))
