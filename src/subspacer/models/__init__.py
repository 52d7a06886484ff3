"""Models: each builds an unfitted stock estimator for a sample."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.base import is_classifier

from subspacer.catalogue import Catalogue, Method
from subspacer.sample import seeded_clone


@dataclass(frozen=True, kw_only=True)
class Model(Method):
    """
    Attributes
    ----------
    scale
        How its columns are encoded unless the option `scale` says otherwise.
    most_rows, most_columns
        The search does not try it by itself beyond these.
    margins
        Whether it gives margins, which need calibrating to serve as probabilities.
    regresses
        Whether it learns classes as a regression on indicator columns.
    unit_target
        Whether a numeric target is standardised for it.
    whitens
        Whether the search also tries it on whitened principal components.
    holds_rows
        Whether the fitted model contains training rows.
    euclidean
        Whether it sees only distances and inner products, so that rows may be turned for it.
    fit
        Fits the estimator to a sample, where there is a quicker way than the estimator's own.
    stop_early
        For boosting: fits with a validation set, and returns the best number of rounds.
    """

    scale: str = "standard"
    most_rows: int = 10**12
    most_columns: int = 10**9
    margins: bool = False
    regresses: bool = False
    unit_target: bool = False
    whitens: bool = False
    holds_rows: bool = False
    euclidean: bool = False
    fit: Callable[..., None] | None = None
    stop_early: Callable[..., int] | None = None


MODELS = Catalogue("model", Model, __name__, shared=("scale", "whiten", "log_target", "balanced"))


def own_model(given: Any) -> Model:
    """A user's own estimator as a model."""
    return Model(
        function=lambda sample: seeded_clone(given, sample.seed),
        scale="none",
        only="classification" if is_classifier(given) else "regression",
        margins=not hasattr(given, "predict_proba"),
    )
