"""AutoML over feature-selection subspace ensembles."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from subspacer import logs as logs  # Silences the package's log until someone asks for it.

if TYPE_CHECKING:
    from subspacer.estimators import (
        SubspaceEnsembleClassifier,
        SubspaceEnsembleRegressor,
        SubspaceEnsembleSurvival,
        SubspaceSearchClassifier,
        SubspaceSearchRegressor,
        SubspaceSearchSurvival,
        SubspaceSelector,
    )

__all__ = [
    "SubspaceEnsembleClassifier",
    "SubspaceEnsembleRegressor",
    "SubspaceEnsembleSurvival",
    "SubspaceSearchClassifier",
    "SubspaceSearchRegressor",
    "SubspaceSearchSurvival",
    "SubspaceSelector",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts without scikit-learn.
    if name in __all__:
        return getattr(import_module("subspacer.estimators"), name)
    raise AttributeError(f"module 'subspacer' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
