"""Fitting a Cox model with ridge and lasso penalties."""

import numpy as np
from scipy.optimize import minimize

from subspacer.hazards import RiskSets
from subspacer.matrices import Matrix, moments

FIRST_COLUMNS, MOST_ROUNDS = 40, 12
FAINT = 1e-6  # The least ridge penalty. It settles dummies that add up to 1.


def fit_cox(X: Matrix, sets: RiskSets, ridge: np.ndarray, lasso: np.ndarray) -> np.ndarray:
    """The least of: the partial likelihood's loss + ridge / 2 * coef**2 + lasso * abs(coef).

    Both penalties have a value for each column. With a lasso, only the columns that pull
    hardest are solved for, and more are let in until none is left that should be.
    """
    coef, inside, ridge = np.zeros(X.shape[1]), lasso == 0, ridge.clip(FAINT)
    for round_ in range(MOST_ROUNDS):
        if (columns := np.flatnonzero(inside)).size:
            some = X if inside.all() else X[:, columns]
            coef[columns] = _solve(some, sets, ridge[columns], lasso[columns], coef[columns])
        excess = np.where(inside, 0, abs(sets.loss(X @ coef)[1] @ X) - 1.001 * lasso)
        if not (excess > 0).any():
            break
        entering = np.argsort(-excess, kind="stable")[: FIRST_COLUMNS * 2**round_]
        inside = (lasso == 0) | (coef != 0)
        inside[entering[excess[entering] > 0]] = True
    return coef


def _solve(
    X: Matrix, sets: RiskSets, ridge: np.ndarray, lasso: np.ndarray, start: np.ndarray
) -> np.ndarray:
    # In these units every coefficient has about the same curvature, which saves many steps.
    unit = (ridge + sets.deaths.sum() * moments(X)[1]) ** -0.5

    def smooth(steps: np.ndarray) -> tuple[float, np.ndarray]:
        value, by_row = sets.loss(X @ (coef := unit * steps))
        return value + ridge @ coef**2 / 2, unit * (by_row @ X + ridge * coef)

    def split(halves: np.ndarray) -> tuple[float, np.ndarray]:
        """A coefficient is the difference of two that are not negative."""
        up, down = np.split(halves, 2)
        value, slope = smooth(up - down)
        return value + price @ (up + down), np.append(price + slope, price - slope)

    options, start, price = (
        {"ftol": 1e-11, "gtol": 1e-4, "maxiter": 300},
        start / unit,
        lasso * unit,
    )
    if not lasso.any():
        return unit * minimize(smooth, start, jac=True, method="L-BFGS-B", options=options).x
    halves, bounds = np.append(start, -start).clip(0), [(0, None)] * (2 * len(start))
    found = minimize(split, halves, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return unit * np.subtract(*np.split(found.x, 2))
