"""Calibrating probabilities, and choosing the decision threshold."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from subspacer import stock
from subspacer.metrics import counts_by_rank
from subspacer.records import Threshold
from subspacer.sampling import sample_rows
from subspacer.task import Task
from subspacer.voting import Ballots, MemberTraits

FLOOR = 1e-4  # Added before taking logarithms: forests and neighbours give exact zeros.
SLOPES = (0.05, 50.0)  # Always positive, so that calibration never turns an order round.
MOST_ROWS = 4000  # Plenty for one or two numbers.


def rescale(output: np.ndarray, slope: Any, *shifts: float) -> np.ndarray:
    """Multiply log-probabilities by `slope`. Two classes have one shift, and more have one each."""
    logs = slope * np.log(output + FLOOR)
    if output.shape[-1] > 2:
        return softmax(logs + shifts if any(shifts) else logs, axis=-1)
    second = expit(logs[..., 1] - logs[..., 0] + sum(shifts))
    return np.stack([1 - second, second], axis=-1)


def rescaled(estimator: Any, classes: Any, slope: float, *shifts: float) -> Any:
    """`rescale` on an estimator's probabilities, in stock parts."""
    coef = [[-slope, slope]] if len(classes) == 2 else slope * np.eye(len(classes))
    return stock.chain(
        stock.call(estimator.predict_proba),
        stock.method("astype", "float64"),
        stock.method("__add__", FLOOR),
        stock.call(np.log),
        stock.linear_head(coef, shifts if any(shifts) else np.zeros(len(coef)), classes),
    )


def threshold_undoing(task: Task, shifts: tuple[float, ...]) -> Threshold:
    """The threshold at which calibrated probabilities give the labels that they gave before."""
    if not task.binary:
        return tuple(softmax(shifts).tolist())
    return float(expit(shifts[0] if task.positive else -shifts[0]))


def _thinned(ballots: Ballots) -> Ballots:
    if len(ballots.y) < 2 * MOST_ROWS:
        return ballots
    rows, weights = sample_rows(ballots.y, MOST_ROWS)
    thinned = ballots.at(rows)
    return replace(thinned, weights=thinned.shares * weights)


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


def _class_shifts(ballots: Ballots, slope: float) -> list[float]:
    """The shifts at which each class's mean probability is its share of the rows."""
    wanted, shifts = ballots.shares @ _softened(ballots), np.zeros(ballots.task.width)
    for _ in range(30):
        shifts += np.log(wanted / (ballots.shares @ rescale(ballots.outputs[0], slope, *shifts)))
    return shifts.tolist()


def fit_calibration(ballots: Ballots, traits: MemberTraits) -> tuple[float, ...]:
    """The slope and shifts for a single output.

    A shift moves the point at which the likeliest class changes, and with many classes it has
    much to learn. So there it is kept for members whose probabilities are known to be off.
    """
    task = ballots.task
    if traits.balanced and not task.binary:
        ballots = _thinned(ballots)
        shifted = rescale(ballots.outputs, 1.0, *_class_shifts(ballots, 1.0))
        slope = float(fit_slopes(replace(ballots, outputs=shifted))[0])
        return slope, *_class_shifts(ballots, slope)
    slope = float(fit_slopes(ballots)[0])
    by_likeliest = task.reads == "labels" and not task.tunes_threshold
    if not task.binary or (by_likeliest and not traits.margins.any()):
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
    hits, misses = counts_by_rank(hit, level, ballots.shares)
    fn, tn = hits.cumsum()[:-1], misses.cumsum()[:-1]
    tp, fp = hits.sum() - fn, misses.sum() - tn
    assert task.metric.of_counts
    with np.errstate(all="ignore"):
        merit = task.metric.of_counts(tp, fp, fn, tn)
    best = int(np.nan_to_num(merit, nan=-np.inf).argmax())
    return float(levels[best : best + 2].mean())
