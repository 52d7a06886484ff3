import optuna
import pytest

from subspacer.search.racing import RacingPruner


@pytest.mark.parametrize(("scores", "pruned"), [([0.88, 0.87], False), ([0.6, 0.62], True)])
def test_only_the_hopeless_are_pruned_in_any_optuna_study(scores, pruned):
    study = optuna.create_study(direction="maximize", pruner=RacingPruner())
    leader, trial = study.ask(), study.ask()
    for fold, score in enumerate([0.90, 0.88, 0.91, 0.90, 0.89]):
        leader.report(score, fold)
    for fold, score in enumerate(scores):
        trial.report(score, fold)
    assert not trial.should_prune()
    study.tell(leader, 0.9)
    assert trial.should_prune() == pruned
