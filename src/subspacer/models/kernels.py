"""Models that compare a row with the training rows."""

from typing import Any, Literal

from pydantic import NonNegativeFloat, PositiveFloat
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR

from subspacer.catalogue import Count, log_ladder
from subspacer.models import MODELS
from subspacer.sample import Sample

Kernel = Literal["linear", "poly", "rbf", "sigmoid"]
OtherKernel = Literal["polynomial", "laplacian", "cosine", "chi2", "additive_chi2"]
GAMMAS = (0.003, 0.01, 0.03, 0.06, 0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)


def _kernel_width(sample: Sample, gamma: float) -> float:
    """`gamma` is a multiple of one over the total variance, so one ladder suits every k."""
    return gamma / (float(sample.X.var(axis=0).sum()) or 1.0)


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


@MODELS.add(
    regresses=True,
    margins=True,
    unit_target=True,
    euclidean=True,
    whitens=True,
    holds_rows=True,
    most_rows=6000,
    ladders={"alpha": log_ladder(-6, 1), "gamma": GAMMAS},
    seconds=lambda size, spec: (
        2e-3 + size.rows**2 * (1e-8 + 8e-12 * size.rows + 4e-11 * size.columns)
    ),
)
def kernel_ridge(
    sample: Sample,
    alpha: NonNegativeFloat = 0.1,
    gamma: PositiveFloat = 0.5,
    kernel: Kernel | OtherKernel = "rbf",
) -> Any:
    """Kernel ridge regression."""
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
