"""The rule that picks the winner."""

import pytest

from subspacer.design import Design, Spec
from subspacer.errors import UserError
from subspacer.records import Trial
from subspacer.search import choice


def trial(number, score, origin="local", models=("linear",)):
    """Its folds give a standard error of 0.01."""
    design = Design.grid([Spec("anova")], [3], map(Spec, models), Spec("greedy"))
    folds = (score - 0.01, score + 0.01)
    return Trial(design, origin, {}, number, "complete", score, folds)


def study(pool_score, count=12, models=("linear", "knn", "tree")):
    trials = [trial(n, 0.9 if n == 4 else 0.8) for n in range(count)]
    return [*trials, trial(count, pool_score, "pool", models)]


@pytest.mark.parametrize(
    ("trials", "winner"),
    [
        (study(0.885), 12),
        (study(0.875), 4),
        (study(0.885, count=6), 4),
        (study(0.885, models=("linear", "knn")), 4),
        ([trial(0, 0.7), trial(1, 0.9), trial(2, 0.9)], 1),
        (study(0.9, count=6), 6),
    ],
    ids=["near", "far behind", "few trials", "few models", "first of equals", "tied"],
)
def test_a_pool_wins_only_where_the_top_score_may_be_luck(trials, winner):
    ranked = []
    for one in trials:
        ranked.append(choice.with_selection_score(one, choice.top_score(ranked)))
    assert choice.best(ranked).number == winner
    assert [t.selection_score for t in ranked].count(choice.top_score(ranked)) == 1


def test_without_a_score_the_last_failure_is_named():
    failed = Trial(trial(0, 0.5).design, "local", reason="it broke")
    with pytest.raises(UserError, match="it broke"):
        choice.best([failed])
