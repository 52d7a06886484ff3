"""Selectors that keep the non-zero coefficients of an L1-penalised linear model."""

import numpy as np
from sklearn.linear_model import Lasso, LassoCV, LassoLarsIC, LogisticRegression
from sklearn.svm import LinearSVC

from subspacer.catalogue import log_ladder
from subspacer.sample import Sample, fit_weighted
from subspacer.selectors import SELECTORS, Scores, in_order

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


@SELECTORS.add(**_TRAITS, ladders={"alpha": log_ladder(-3, 0, 3)[:-1]})
def lasso(
    sample: Sample,
    alpha: float | str = "cv",
    alphas: tuple[float, ...] = (),
    folds: int = 5,
    shuffle: bool = True,
) -> Scores:
    """L1 regression. `alpha` is a number, "bic", or "cv" (over `alphas`, if given)."""

    def regression() -> Lasso:
        if alpha == "cv":
            return LassoCV(alphas=list(alphas) or 100, cv=sample.splits(folds, shuffle))
        if alpha == "bic":
            # With more columns than rows, a full fit leaves no residual to take the noise from.
            wide = sample.X.shape[1] + 1 >= len(sample.y)
            noise = sample.targets.var(axis=0).mean() if wide else None
            return LassoLarsIC("bic", noise_variance=noise)
        return Lasso(alpha=alpha)

    fits = [fit_weighted(regression(), sample.X, y, sample.weights) for y in sample.targets.T]
    residual = sample.targets - np.column_stack([fit.predict(sample.X) for fit in fits])
    return _scores(sample, np.array([fit.coef_ for fit in fits]), residual)


@SELECTORS.add(**_TRAITS, only="classification", ladders={"C": log_ladder(-2, 1)})
def l1_svc(sample: Sample, C: float = 0.1) -> Scores:
    """A linear SVM with an L1 penalty."""
    model = LinearSVC(C=C, penalty="l1", dual=False, random_state=sample.seed)
    model.fit(sample.X, sample.y, sample_weight=sample.weights)
    sign = 2 * sample.targets - 1
    margin = sign * model.decision_function(sample.X).reshape(sign.shape)
    return _scores(sample, model.coef_, sign * np.maximum(1 - margin, 0))


@SELECTORS.add(**_TRAITS, only="classification", ladders={"C": log_ladder(-2, 1)})
def l1_logistic(sample: Sample, C: float = 1.0) -> Scores:
    """Logistic regression with an L1 penalty, each class against the rest."""
    fits = [
        LogisticRegression(C=C, l1_ratio=1, solver="liblinear", random_state=sample.seed).fit(
            sample.X, y, sample_weight=sample.weights
        )
        for y in sample.targets.T
    ]
    fitted = np.column_stack([fit.predict_proba(sample.X)[:, 1] for fit in fits])
    return _scores(sample, np.vstack([fit.coef_ for fit in fits]), sample.targets - fitted)
