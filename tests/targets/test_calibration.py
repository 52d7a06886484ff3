import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from sklearn.metrics import f1_score, log_loss

from subspacer.targets import target_for
from subspacer.targets.outputs import OutOfFold


def out_of_fold_of(seed, classes, scoring):
    random, y = np.random.default_rng(seed), np.arange(2000) % classes
    odds = np.exp(
        random.uniform(0.2, 2) * (random.normal(size=(2000, classes)) + np.eye(classes)[y])
    )
    outputs = (odds / odds.sum(axis=1, keepdims=True))[None]
    return OutOfFold(
        target_for("y", range(classes)).scored_by(scoring), outputs, y, None, y * 0, seed
    )


@pytest.mark.parametrize(("seed", "classes"), [(0, 2), (1, 2), (2, 4)])
def test_slope_minimises_log_loss(seed, classes):
    held = out_of_fold_of(seed, classes, "neg_log_loss")
    best = minimize_scalar(
        lambda slope: log_loss(held.y, held.target.rescale(held.outputs[0], slope)),
        bounds=(0.05, 50),
    )
    assert held.target.fit_slopes(held)[0] == pytest.approx(best.x, rel=0.02)


def test_threshold_is_the_best_one():
    held = out_of_fold_of(0, 2, "f1").at(slice(80))
    chance = held.outputs[0, :, 1]
    best = max(f1_score(held.y, chance >= cut) for cut in np.sort(chance)[1:])
    assert f1_score(held.y, chance >= held.target.fit_threshold(held)) == pytest.approx(best)
