"""Selectors that keep the non-zero coefficients of an L1-penalised linear model."""

from functools import partial
from typing import Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat
from sklearn.linear_model import LassoLarsIC, LogisticRegression

from subspacer.catalogue import Folds, log_ladder
from subspacer.sample import Sample, Split, fit_weighted
from subspacer.selectors import SELECTORS, Scores, in_order
from subspacer.selectors.l1_path import along_path, least_squares, squared_hinge, whole_path

_TRAITS = {
    "scale": "standard",
    "most_columns": 10_000,
    "most_rows": 10_000,
    "seconds": lambda size, spec: 2e-3 + 1.5e-7 * size.cells * size.outputs,
}


def _scores(sample: Sample, coef: np.ndarray, residual: np.ndarray) -> Scores:
    """Columns at zero follow in the order in which a weaker penalty would let them in."""
    size = abs(coef).sum(axis=0)
    pull = abs((residual.T * sample.shares) @ sample.X).max(axis=0)
    order = np.argsort(-size, kind="stable")[: np.count_nonzero(size)]
    return Scores(in_order(order, pull), size > 0)


def _centred(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Least squares on such rows is weighted least squares with an intercept."""
    return ((values - shares @ values / shares.sum()).T * np.sqrt(shares)).T


def _best_alphas(sample: Sample, grids: list[np.ndarray], splits: list[Split]) -> list[float]:
    """For each target, the alpha on its falling grid with the least error, as `LassoCV` finds."""
    errors = np.zeros(np.shape(grids))
    for train, test in splits:
        shares, test_shares = sample.shares[train], sample.shares[test]
        X, targets = sample.X[train], sample.targets[train]
        new_X = sample.X[test] - shares @ X / shares.sum()
        new_targets = sample.targets[test] - shares @ targets / shares.sum()
        X, targets = _centred(X, shares), _centred(targets, shares)
        for grid, y, new_y, error in zip(grids, targets.T, new_targets.T, errors, strict=True):
            coefs = whole_path(X, y.copy(), grid * shares.sum())
            error += test_shares @ (new_X @ coefs - new_y[:, None]) ** 2 / test_shares.sum()
    return [grid[error.argmin()] for grid, error in zip(grids, errors, strict=True)]


def _lasso_by_bic(sample: Sample) -> Scores:
    # With more columns than rows, a full fit leaves no residual to take the noise from.
    wide = sample.X.shape[1] + 1 >= len(sample.y)
    noise = sample.targets.var(axis=0).mean() if wide else None
    fits = [
        fit_weighted(LassoLarsIC("bic", noise_variance=noise), sample.X, y, sample.weights)
        for y in sample.targets.T
    ]
    residual = sample.targets - np.column_stack([fit.predict(sample.X) for fit in fits])
    return _scores(sample, np.array([fit.coef_ for fit in fits]), residual)


@SELECTORS.add(
    **_TRAITS | {"seconds": lambda size, spec: 3e-3 + 4e-8 * size.cells * size.outputs},
    raw_target=True,
    ladders={"alpha": log_ladder(-3, 0, 3)[:-1]},
)
def lasso(
    sample: Sample,
    alpha: NonNegativeFloat | Literal["cv", "bic"] = "cv",
    alphas: tuple[NonNegativeFloat, ...] | NonNegativeFloat = (),
    folds: Folds = 5,
    shuffle: bool = True,
) -> Scores:
    """L1 regression. `alpha` is a number, "bic", or "cv" (over `alphas`, if given)."""
    if alpha == "bic":
        return _lasso_by_bic(sample)
    alphas = alphas if isinstance(alphas, tuple) else (alphas,)
    shares, rows = sample.shares, len(sample.y)
    X, targets = _centred(sample.X, shares), _centred(sample.targets, shares).T.copy()
    pulls = targets @ X
    if alpha == "cv":
        grids = [
            np.sort(alphas)[::-1] if alphas else abs(pull).max() / rows * np.geomspace(1, 1e-3, 100)
            for pull in pulls
        ]
        chosen = _best_alphas(sample, grids, sample.splits(folds, shuffle))
    else:
        chosen = [float(alpha)] * len(targets)

    def solve(number: int) -> np.ndarray:
        step, penalty = partial(least_squares, X, targets[number]), chosen[number] * rows
        return along_path(step, pulls[number], penalty, sample.shared, ("lasso", number))

    coef = np.array([solve(number) for number in range(len(targets))])
    return _scores(sample, coef, (targets.T - X @ coef.T) / np.sqrt(shares)[:, None])


@SELECTORS.add(**_TRAITS, only="classification", ladders={"C": log_ladder(-2, 1)})
def l1_svc(sample: Sample, C: PositiveFloat = 0.1) -> Scores:
    """A linear SVM with an L1 penalty, each class against the rest, as `LinearSVC` defines it."""
    root = np.sqrt(np.ones(len(sample.y)) if sample.weights is None else sample.weights)[:, None]
    X = np.hstack([sample.X * root, root])  # The intercept is penalised like any column.
    sign = 2 * sample.targets - 1
    coef = np.array(
        [
            along_path(partial(squared_hinge, X, y), y @ X, 0.5 / C, sample.shared, ("svc", number))
            for number, y in enumerate((sign * root).T)
        ]
    )
    return _scores(sample, coef[:, :-1], sign * np.maximum(1 - sign * (X @ coef.T) / root, 0))


@SELECTORS.add(**_TRAITS, only="classification", ladders={"C": log_ladder(-2, 1)})
def l1_logistic(sample: Sample, C: PositiveFloat = 1.0) -> Scores:
    """Logistic regression with an L1 penalty, each class against the rest."""
    fits = [
        LogisticRegression(
            alpha=1 / C, l1_ratio=1, solver="liblinear", random_state=sample.seed
        ).fit(sample.X, y, sample_weight=sample.weights)
        for y in sample.targets.T
    ]
    fitted = np.column_stack([fit.predict_proba(sample.X)[:, 1] for fit in fits])
    return _scores(sample, np.vstack([fit.coef_ for fit in fits]), sample.targets - fitted)
