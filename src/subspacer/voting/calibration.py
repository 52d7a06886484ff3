"""Calibrating probabilities, and choosing the decision threshold."""

from typing import Any

import numpy as np
from scipy.special import expit, softmax

from subspacer import stock
from subspacer.voting import Ballots

FLOOR = 1e-4  # Added before taking logarithms: forests and neighbours give exact zeros.
SLOPES = (0.05, 50.0)  # Always positive, so that calibration never turns an order round.
MOST_ROWS = 4000  # Plenty for one or two numbers.


def rescale(output: np.ndarray, slope: Any, shift: float = 0.0) -> np.ndarray:
    """Multiply log-probabilities by `slope`; with two classes, add `shift` to the log-odds."""
    logs = slope * np.log(output + FLOOR)
    if output.shape[-1] > 2:
        return softmax(logs, axis=-1)
    second = expit(logs[..., 1] - logs[..., 0] + shift)
    return np.stack([1 - second, second], axis=-1)


def rescaled(estimator: Any, classes: Any, slope: float, shift: float = 0.0) -> Any:
    """`rescale` on an estimator's probabilities, in stock parts."""
    binary = len(classes) == 2
    coef = [[-slope, slope]] if binary else slope * np.eye(len(classes))
    return stock.chain(
        stock.call(estimator.predict_proba),
        stock.method("astype", "float64"),
        stock.method("__add__", FLOOR),
        stock.call(np.log),
        stock.linear_head(coef, [shift] if binary else np.zeros(len(classes)), classes),
    )


def _thinned(ballots: Ballots) -> Ballots:
    return ballots.at(slice(None, None, max(1, len(ballots.y) // MOST_ROWS)))


def _softened(ballots: Ballots) -> np.ndarray:
    """Targets a little short of certain (Platt), or a flawless member gets an endless slope."""
    doubt = 1 / (len(ballots.y) + 2)
    return ballots.task.ideal(ballots.y) * (1 - doubt) + doubt / ballots.task.width


def fit_slopes(ballots: Ballots) -> np.ndarray:
    """The slope with the least log loss for each member, by Newton's method on all at once."""
    ballots = _thinned(ballots)
    # Classes come first: numpy reduces a short last axis slowly.
    logs = np.log(np.ascontiguousarray(ballots.outputs.transpose(2, 0, 1), np.float32) + FLOOR)
    logs -= logs.max(axis=0)
    shares = ballots.shares
    wanted = np.einsum("kmn,nk->m", logs, _softened(ballots) * shares[:, None])
    slopes = np.ones(len(wanted))
    for _ in range(8):
        odds = np.exp(logs * slopes.astype(np.float32)[:, None])
        total = odds.sum(axis=0)
        odds *= logs
        mean = odds.sum(axis=0) / total
        curvature = ((odds * logs).sum(axis=0) / total - mean**2) @ shares
        step = (mean @ shares - wanted) / np.maximum(curvature, 1e-9)
        before, slopes = slopes, np.clip(slopes - step, slopes / 2, slopes * 4).clip(*SLOPES)
        if abs(slopes / before - 1).max() < 0.02:
            break
    return slopes


def fit_calibration(ballots: Ballots) -> tuple[float, float]:
    """Slope and shift for a single output. No shift where it would move labels that are scored."""
    slope, task = float(fit_slopes(ballots)[0]), ballots.task
    if not task.binary or task.reads == "labels":
        return slope, 0.0
    logs = np.log(ballots.outputs[0] + FLOOR)
    X = np.column_stack([logs[:, 1] - logs[:, 0], np.ones(len(logs))])
    wanted, shares, line = _softened(ballots)[:, 1], ballots.shares, np.array([slope, 0.0])
    for _ in range(8):
        chance = expit(X @ line)
        hessian = (X.T * (shares * chance * (1 - chance))) @ X + 1e-6 * np.eye(2)
        gradient = X.T @ (shares * (chance - wanted))
        step = np.linalg.solve(hessian, gradient)
        if not SLOPES[0] <= line[0] - step[0] <= SLOPES[1]:
            step[0] = line[0] - np.clip(line[0] - step[0], *SLOPES)
            step[1] = (gradient[1] - hessian[1, 0] * step[0]) / hessian[1, 1]
        line -= step / max(1.0, abs(step).max())
    return float(line[0]), float(line[1])


def fit_threshold(ballots: Ballots) -> float:
    """The cut on the positive class's probability that scores best, for a single output."""
    task = ballots.task
    levels, level = np.unique(ballots.outputs[0, :, task.positive], return_inverse=True)
    hit = ballots.y == task.positive
    if len(levels) < 2 or hit.all() or not hit.any():
        return 0.5
    hits, misses = (np.bincount(level, ballots.shares * side) for side in (hit, ~hit))
    fn, tn = hits.cumsum()[:-1], misses.cumsum()[:-1]
    tp, fp = hits.sum() - fn, misses.sum() - tn
    with np.errstate(all="ignore"):
        merit = {
            "f1": tp / (2 * tp + fp + fn),
            "jaccard": tp / (tp + fp + fn),
            "f1_macro": tp / (2 * tp + fp + fn) + tn / (2 * tn + fp + fn),
            "balanced_accuracy": tp / (tp + fn) + tn / (tn + fp),
            "matthews_corrcoef": (tp * tn - fp * fn) / np.sqrt((tp + fp) * (tn + fn)),
        }[task.scoring]
    best = int(np.nan_to_num(merit, nan=-np.inf).argmax())
    return float(levels[best : best + 2].mean())
