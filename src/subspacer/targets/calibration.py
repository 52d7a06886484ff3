"""Calibrating class probabilities: the parts that do not depend on the number of classes."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from subspacer import stock
from subspacer.sampling import sample_rows
from subspacer.stock.functions import compose
from subspacer.targets.outputs import OutOfFold

FLOOR = 1e-4  # Added before taking logarithms: forests and neighbours give exact zeros.
SLOPES = (0.05, 50.0)  # Always positive, so that calibration never reverses an order.
MOST_ROWS = 4000  # Plenty for one or two numbers.


def logarithm(floored: bool = True) -> Any:
    """The stock step. Without the floor, a softmax after it gives the probabilities back."""
    return stock.call(compose(partial(np.add, FLOOR if floored else 1e-300), np.log))


def thinned(held: OutOfFold) -> OutOfFold:
    if len(held.y) < 2 * MOST_ROWS:
        return held
    rows, weights = sample_rows(held.y, MOST_ROWS)
    some = held.at(rows)
    return replace(some, weights=some.shares * weights)


def softened(held: OutOfFold) -> np.ndarray:
    """Targets a little short of certain (Platt), or a flawless member gets an endless slope."""
    doubt = 1 / (len(held.y) + 2)
    return held.target.ideal(held.y) * (1 - doubt) + doubt / held.target.width


def fit_slopes(held: OutOfFold) -> np.ndarray:
    """The slope with the least log loss for each member, by Newton's method on all at once."""
    held = thinned(held)
    # Classes come first: numpy reduces a short last axis slowly.
    logs = np.log(np.ascontiguousarray(held.outputs.transpose(2, 0, 1), np.float32) + FLOOR)
    logs -= logs.max(axis=0)
    shares = held.shares
    wanted = np.einsum("kmn,nk->m", logs, softened(held) * shares[:, None])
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
