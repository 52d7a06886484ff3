from itertools import product

import numpy as np
import pytest
from helpers import engine, numeric

from subspacer.design import Design, Spec
from subspacer.records import Trial
from subspacer.search.effects import what_mattered


def effects(rows, seed=0, folds=10):
    """Each row is a model, a voting, the largest k and the true score."""
    random, trials = np.random.default_rng(seed), []
    luck = random.normal(0, 0.05, folds)
    for model, voting, k, score in rows:
        design = Design.grid([Spec("anova")], [1, k], [Spec(model)], Spec(voting))
        scores = score + luck + random.normal(0, 0.005, folds)
        trials.append(Trial(design, "fixed", {}, len(trials), "complete", score, tuple(scores)))
    table = engine(*numeric(columns=20), "binary")[0].table
    return {effect.choice: effect for effect in what_mattered(table, trials, 5)}


def test_a_choice_is_not_credited_with_the_company_that_it_kept():
    """Stacking costs 0.02, but ran mostly with the better model, so its plain mean is higher."""
    rows = [("svc", "stacking", k, 0.88) for k in range(2, 16)]
    rows += [("svc", "soft", k, 0.9) for k in range(2, 6)]
    rows += [("tree", "soft", k, 0.7) for k in range(2, 16)]
    found = effects(rows)
    assert list(found)[:2] == ["the model", "the voting"]
    best, worst = found["the voting"].levels
    assert (best.value, worst.value, worst.trials) == ("soft", "stacking", 4)
    assert worst.difference == pytest.approx(-0.02, abs=0.004)
    assert "soft beat stacking by 0.0" in found["the voting"].sentence


def test_choices_that_do_nothing_are_seldom_said_to_matter():
    votings = ["soft", "weighted", "greedy", "stacking"]
    rows = [(*row, 0.8) for row in product(["svc", "tree", "knn"], votings, [2, 4, 8])]
    clear = [effect.clear for seed in range(20) for effect in effects(rows, seed).values()]
    assert len(clear) == 60
    assert sum(clear) <= 3


def test_trials_that_differ_in_two_things_tell_nothing():
    found = effects([("svc", "soft", 2, 0.9), ("tree", "greedy", 2, 0.6)])
    assert set(found) == {"the model", "the voting"}
    assert all(not e.levels and e.sentence.startswith("Too few") for e in found.values())
