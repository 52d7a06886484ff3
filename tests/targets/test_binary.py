import numpy as np
import pytest
from helpers import noise, quick_search


def test_threshold_and_calibration_are_inside_the_pickle():
    X, _ = noise(0, 2000, 3)
    y = np.where(X[:, 0] + np.random.default_rng(1).normal(size=2000) > 1.9, "ill", "well")
    design = {
        "n_trials": None,
        "designs": [{"model": "linear(loss=squared)"}],
        "scoring": "balanced_accuracy",
    }
    model = quick_search(**design).fit(X, y).best_estimator_
    assert model.predict_proba(X)[:, 0].mean() == pytest.approx((y == "ill").mean(), abs=0.02)
    assert (model.predict(X) == "ill").mean() > 1.3 * (y == "ill").mean()
