"""Models that compare a row with the training rows."""

from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR

from subspacer.catalogue import Count, Size, log_ladder
from subspacer.design import Spec
from subspacer.matrices import moments
from subspacer.models import MODELS
from subspacer.sample import Sample, fit_weighted

Kernel = Literal["linear", "poly", "rbf", "sigmoid"]
OtherKernel = Literal["polynomial", "laplacian", "cosine", "chi2", "additive_chi2"]
GAMMAS = (0.003, 0.01, 0.03, 0.06, 0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
ALPHAS, ALPHA_FOLDS = log_ladder(-7, 2, 3), 4


def _kernel_width(sample: Sample, gamma: float) -> float:
    """`gamma` is a multiple of one over the total variance, so one ladder suits every k."""
    return gamma / (float(moments(sample.X)[1].sum()) or 1.0)


@MODELS.add(
    margins=True,
    unit_target=True,
    euclidean=True,
    whitens=True,
    holds_rows=True,
    most_rows=10_000,
    ladders={"C": log_ladder(-1, 3), "gamma": GAMMAS},
    seconds=lambda size, spec: (
        2e-3 + size.rows**2 * (1e-8 * max(spec.get("C", 1), 1) ** 0.4 + 3e-10 * size.columns)
    ),
)
def svc(
    sample: Sample, C: PositiveFloat = 1.0, gamma: PositiveFloat = 1.0, kernel: Kernel = "rbf"
) -> Any:
    """A support vector machine."""
    width = _kernel_width(sample, gamma)
    # Without a limit a large C on noisy rows can run for hours.
    shared = {"C": C, "gamma": width, "kernel": kernel, "max_iter": 200 * len(sample.y) + 10_000}
    return SVC(**shared, break_ties=True) if sample.classes else SVR(**shared)


def _kernel_ridge_seconds(size: Size, spec: Spec) -> float:
    solving = 6e-8 + 1.5e-10 * size.rows if spec.get("alpha") == "auto" else 8e-12 * size.rows
    per_column = 7e-10 if spec.get("kernel") == "laplacian" else 4e-11
    return 2e-3 + size.rows**2 * (1e-8 + solving + per_column * size.columns)


def _fit_kernel_ridge(model: KernelRidge, sample: Sample) -> None:
    """With `alpha="auto"`, one eigendecomposition gives the fit at every alpha."""
    if model.alpha != "auto":
        fit_weighted(model, sample.X, sample.y, sample.weights)
        return
    root = np.sqrt(sample.shares)[:, None]
    kernel = pairwise_kernels(sample.X, metric=model.kernel, filter_params=True, gamma=model.gamma)
    kernel, y = kernel * root * root.T, sample.y.reshape(len(root), -1) * root
    duals, diagonal = _at_every_alpha(kernel, y)
    errors = np.square(duals / diagonal).sum(axis=(0, 1))  # Those of leaving one row out.
    if sample.dependent:  # A row's twin in its group would make the weakest penalty look best.
        errors = 1e-12 * abs(np.log(ALPHAS))
        for train, test in sample.splits_if_any(ALPHA_FOLDS):
            known = _at_every_alpha(kernel[np.ix_(train, train)], y[train])[0]
            errors += np.square(kernel[np.ix_(test, train)] @ known - y[test].T[..., None]).sum(
                (0, 1)
            )
    best = errors.argmin()
    model.alpha, model.X_fit_, model.n_features_in_ = ALPHAS[best], sample.X, sample.X.shape[1]
    model.dual_coef_ = (duals[:, :, best].T * root).reshape(sample.y.shape)


def _at_every_alpha(kernel: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients by output, row and alpha, and the diagonal of each inverse."""
    values, vectors = np.linalg.eigh(kernel)
    inverses = 1 / (values.clip(0)[:, None] + ALPHAS)
    duals = np.array([vectors @ (inverses * part[:, None]) for part in y.T @ vectors])
    return duals, np.square(vectors) @ inverses


@MODELS.add(
    fit=_fit_kernel_ridge,
    takes_sparse=True,
    regresses=True,
    margins=True,
    unit_target=True,
    euclidean=True,
    whitens=True,
    holds_rows=True,
    most_rows=6000,
    ladders={
        "alpha": ("auto", *log_ladder(-6, 1)),
        "gamma": GAMMAS,
        "kernel": ("rbf", "laplacian"),
    },
    seconds=_kernel_ridge_seconds,
)
def kernel_ridge(
    sample: Sample,
    alpha: NonNegativeFloat | Literal["auto"] = 0.1,
    gamma: PositiveFloat = 0.5,
    kernel: Kernel | OtherKernel = "rbf",
) -> Any:
    """Kernel ridge regression. `alpha="auto"` goes by leave-one-out, or by inner folds."""
    return KernelRidge(alpha=alpha, kernel=kernel, gamma=_kernel_width(sample, gamma))


@MODELS.add(
    euclidean=True,
    whitens=True,
    holds_rows=True,
    most_rows=20_000,
    ladders={"neighbors": (1, 2, 3, 5, 7, 10, 15, 22, 33, 50)},
    seconds=lambda size, spec: 2e-3 + size.rows**2 * (1e-9 + 2e-11 * size.columns),
)
def knn(
    sample: Sample, neighbors: Count = 7, weights: Literal["uniform", "distance"] = "distance"
) -> Any:
    """Nearest neighbours."""
    model = sample.pick(KNeighborsClassifier, KNeighborsRegressor)
    return model(min(neighbors, len(sample.y)), weights=weights, algorithm="brute")
