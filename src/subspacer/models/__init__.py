"""Models: each builds an unfitted stock estimator for a sample."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt
from sklearn.base import is_classifier

from subspacer.catalogue import Catalogue, Method, Scale
from subspacer.sample import seeded_clone


@dataclass(frozen=True, kw_only=True)
class Model(Method):
    """What a model declares, as keywords of `MODELS.add`, beside those of `Method`.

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
        Whether it sees only distances and inner products, so that a wide table can be
        rotated to as many columns as it has rows.
    fit
        Fits the estimator to a sample, where there is a quicker way than the estimator's own.
    stop_early
        For boosting: fits with a validation set, and returns the best number of rounds.

    Examples
    --------
    >>> MODELS["knn"].holds_rows
    True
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


MODELS = Catalogue(
    "model",
    Model,
    __name__,
    {
        "scale": Scale,
        "whiten": NonNegativeInt,
        "log_target": bool,
        "balanced": bool,
        "seeds": Annotated[int, Field(ge=1, le=100)],
    },
)
# Modules whose estimators keep only coefficients, trees or statistics.
_KEEP_NO_ROWS = (
    *(f"sklearn.{name}" for name in ("linear_model", "tree", "ensemble", "naive_bayes", "dummy")),
    *("sklearn.neural_network", "sklearn.pipeline", "lightgbm.", "xgboost.", "catboost."),
)


def own_model(given: Any) -> Model:
    """A user's own estimator as a model."""
    return Model(
        function=lambda sample: seeded_clone(given, sample.seed),
        scale="none",
        only="classification" if is_classifier(given) else "regression survival",
        margins=not hasattr(given, "predict_proba"),
        raw_target=True,
        holds_rows=not _known_to_keep_no_rows(given),
    )


def _known_to_keep_no_rows(estimator: Any) -> bool:
    inner = [part for part in estimator.get_params().values() if hasattr(part, "fit")]
    return all(type(part).__module__.startswith(_KEEP_NO_ROWS) for part in [estimator, *inner])
