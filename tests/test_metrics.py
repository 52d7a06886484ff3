import numpy as np
import pytest
from helpers import sample_of, seeds
from hypothesis import given
from hypothesis import strategies as st

from subspacer.targets import target_for


@given(seeds, st.booleans())
@pytest.mark.parametrize(
    ("scoring", "classes"),
    [
        *(
            (name, 2)
            for name in (
                "accuracy",
                "roc_auc",
                "neg_log_loss",
                "f1",
                "average_precision",
                "balanced_accuracy",
            )
        ),
        *((name, 3) for name in ("accuracy", "roc_auc_ovr", "neg_log_loss")),
        *(
            (name, 0)
            for name in (
                "r2",
                "neg_root_mean_squared_error",
                "neg_mean_absolute_error",
                "neg_mean_squared_error",
            )
        ),
    ],
)
def test_metrics(scoring, classes, seed, weighted):
    random, y = np.random.default_rng(seed), sample_of(seed, classes).y
    output = random.integers(1, 6, (len(y), classes or 1)).astype(float)
    output /= output.sum(axis=1, keepdims=True) if classes else 1
    weights = random.random(len(y)) if weighted and scoring != "roc_auc_ovr" else None
    task = target_for("y", range(classes), seed % 2).scored_by(scoring)
    assert task.score(y, output, weights) == pytest.approx(
        task.call_scorer(*task.replayed(y, output, None), weights)
    )
