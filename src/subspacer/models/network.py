"""A small neural network."""

from typing import Any

from pydantic import NonNegativeFloat
from sklearn.neural_network import MLPClassifier, MLPRegressor

from subspacer.catalogue import Count, Size, log_ladder
from subspacer.design import Spec
from subspacer.models import MODELS
from subspacer.sample import Sample

FULL_BATCH_ROWS = 3000


def _passes(rows: int) -> int:
    return 150 if rows <= FULL_BATCH_ROWS else max(5, min(40, 600_000 // rows))


def _seconds(size: Size, spec: Spec) -> float:
    units = spec.get("units", 32)
    per_pass = 2e-4 + units * (size.rows * (1e-8 + 2e-10 * size.columns) + 1e-7 * size.columns)
    return _passes(size.rows) * per_pass * (1 if size.rows <= FULL_BATCH_ROWS else 3)


@MODELS.add(
    unit_target=True,
    whitens=True,
    most_columns=1000,
    ladders={"units": (8, 16, 32, 64, 128), "alpha": log_ladder(-2, 2)[:-1], "seeds": (1, 4)},
    seconds=_seconds,
)
def mlp(sample: Sample, units: Count = 32, alpha: NonNegativeFloat = 1.0) -> Any:
    """A perceptron: one smooth layer by L-BFGS on small tables, two by Adam on larger ones."""
    model, rows = sample.pick(MLPClassifier, MLPRegressor), len(sample.y)
    shared = {"max_iter": _passes(rows), "random_state": sample.seed}
    if rows <= FULL_BATCH_ROWS:
        return model(
            hidden_layer_sizes=units, activation="tanh", solver="lbfgs", alpha=alpha, **shared
        )
    # scikit-learn divides the penalty by the batch size, not by the row count.
    penalty = alpha * 200 / rows
    return model(
        hidden_layer_sizes=(units, units), alpha=penalty, learning_rate_init=2e-3, **shared
    )
