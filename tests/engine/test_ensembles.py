import numpy as np
import pytest
from helpers import engine, noise

from subspacer.engine.ensembles import evaluate
from subspacer.records import Trial


@pytest.mark.parametrize("voting", ["greedy", "stacking", "blending", "weighted"])
def test_learned_votings_gain_nothing_on_noise(voting):
    design = {
        "selectors": [f"random(draw={n})" for n in range(30)],
        "k": 2,
        "model": "knn",
        "voting": voting,
    }
    scores = []
    for seed in range(3):
        validator, runner, (fixed,) = engine(*noise(seed, 150, 60), "binary", 3, designs=[design])
        scores.append(runner.run(evaluate(validator, Trial(fixed, "fixed"))).score)
    assert np.mean(scores) < 0.58
