from typing import ClassVar

import numpy as np
from helpers import engine
from sklearn.linear_model import LogisticRegression

from subspacer.engine.ensembles import evaluate
from subspacer.records import Trial


class Spy(LogisticRegression):
    seen: ClassVar[list] = []

    def fit(self, X, y, sample_weight=None):
        Spy.seen.append(sample_weight)
        return super().fit(X, y, sample_weight)


def test_weights_reach_selectors_models_and_scores():
    random, y = np.random.default_rng(0), np.arange(200) % 2
    heavy = np.arange(200) < 60
    X = random.normal(size=(200, 2)) + 3 * y[:, None] * np.column_stack([heavy, ~heavy])
    design = {"k": 1, "model": Spy()}
    validator, runner, (fixed,) = engine(
        X, y, "binary", weights=np.where(heavy, 50.0, 1.0), designs=[design]
    )
    trial = runner.run(evaluate(validator, Trial(fixed, "fixed")))
    assert trial.members[0].columns == (0,)
    assert trial.score > 0.9
    assert [round(weights.max() / weights.min()) for weights in Spy.seen] == [50] * 4
