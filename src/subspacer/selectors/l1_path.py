"""Minimising a squared loss plus `penalty` times the L1 norm, from strong penalties to weak.

Each solution starts from the one before, and is sought among the few columns that can matter.
scikit-learn's coordinate descent does the solving.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.linear_model import lasso_path

from subspacer.sample import Shared

Step = Callable[[float, np.ndarray], np.ndarray]
FEWEST_NEWCOMERS, PENALTIES_AT_ONCE = 30, 10
MOST_HALVINGS, MOST_NEWTON_STEPS, TOLERANCE = 20, 50, 1e-4


def along_path(
    step: Step, pull: np.ndarray, penalty: float, shared: Shared, name: object
) -> np.ndarray:
    """The coefficients at `penalty`. `pull` is the slope of the loss where all are zero.

    The path stops at every power of two. So all penalties share it, and the result does not
    depend on which were asked for before.
    """
    top, coef = abs(pull).max(), np.zeros(len(pull))
    if penalty >= top:
        return coef
    for power in int(np.floor(np.log2(top))) - np.arange(MOST_HALVINGS):
        if (stop := 2.0**power) <= penalty:
            break
        coef = shared((name, power), partial(step, stop, coef))
    return step(penalty, coef)


def whole_path(X: np.ndarray, y: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """A column of least-squares coefficients for each of many falling penalties."""
    if len(y) > X.shape[1]:  # One Gram matrix then makes every column cheap.
        return lasso_path(X, y, alphas=penalties / len(y))[1]
    parts = [np.zeros((X.shape[1], 1))]
    for first in range(0, len(penalties), PENALTIES_AT_ONCE):
        some = penalties[first : first + PENALTIES_AT_ONCE]
        parts.append(_short_path(X, y, some, parts[-1][:, -1]))
    return np.hstack(parts[1:])


def least_squares(X: np.ndarray, y: np.ndarray, penalty: float, start: np.ndarray) -> np.ndarray:
    """The coefficients at one penalty near that of `start`. There is no intercept."""
    return _short_path(X, y, np.array([penalty]), start)[:, 0]


def _short_path(
    X: np.ndarray, y: np.ndarray, penalties: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """A column of coefficients for each of a few penalties, all from one set of columns."""
    coefs, working = np.tile(start[:, None], len(penalties)), np.flatnonzero(start)
    residuals, solved = (y - X[:, working] @ start[working])[:, None], False
    while True:
        excess = (abs(X.T @ residuals) - penalties).max(axis=1)
        excess[working] = 0
        wanting = np.flatnonzero(excess > 0)
        if not len(wanting) and (solved or not len(working)):
            return coefs
        keenest = np.argsort(-excess[wanting], kind="stable")
        working = np.union1d(working, wanting[keenest[: max(FEWEST_NEWCOMERS, len(working))]])
        part = np.asfortranarray(X[:, working])
        gram = {"precompute": part.T @ part, "Xy": y @ part} if len(working) < 2 * len(y) else {}
        coefs[working] = lasso_path(
            part,
            y,
            alphas=penalties / len(y),
            coef_init=coefs[working, 0],
            check_input=False,
            **{"precompute": False} | gram,
        )[1]
        residuals, solved = y[:, None] - part @ coefs[working], True


def squared_hinge(X: np.ndarray, y: np.ndarray, penalty: float, coef: np.ndarray) -> np.ndarray:
    """Newton's method: on the rows inside the margin, the loss is that of least squares.

    `y` is plus or minus the root of each row's weight, and the rows of `X` are scaled by that root.
    """

    def shortfall(coef: np.ndarray) -> np.ndarray:
        used = np.flatnonzero(coef)
        return np.maximum(np.sign(y) * (y - X[:, used] @ coef[used]), 0)

    def objective(coef: np.ndarray) -> float:
        return (shortfall(coef) ** 2).sum() / 2 + penalty * abs(coef).sum()

    now = objective(coef)
    for _ in range(MOST_NEWTON_STEPS):
        inside, aim = shortfall(coef) > 0, np.zeros_like(coef)
        if inside.any():
            aim = least_squares(X[inside], y[inside], penalty, coef)
        before = now
        for _ in range(MOST_HALVINGS):
            if (now := objective(aim)) <= before:
                break
            aim = (aim + coef) / 2
        coef = aim
        if before - now <= TOLERANCE * before:
            break
    return coef
