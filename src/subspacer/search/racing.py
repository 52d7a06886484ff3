"""Stopping a hopeless trial after its first folds, as an Optuna pruner."""

import numpy as np
import optuna
from optuna.trial import FrozenTrial

from subspacer.search.history import shortfall

STANDARD_ERRORS = 2.0
HOPELESS_SHORTFALL = 0.3  # A member that is less far behind may still earn a place in a pool.
RIVAL, FOLD_SCORES = "rival", "fold_scores"


class RacingPruner(optuna.pruners.BasePruner):
    """Prunes a trial that is clearly and far behind the leader on the same folds.

    Intermediate values are scores, and their steps are folds. The leader is the trial that the
    user attribute `rival` numbers, or else the best one. Its attribute `fold_scores` goes before
    its intermediate values, since a race scores the first folds in a way that errs high.
    """

    def prune(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        complete = study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])
        named = [other for other in complete if other.number == trial.user_attrs.get(RIVAL)]
        if not (leader := max(named or complete, key=lambda t: t.value or 0.0, default=None)):
            return False
        ours, theirs = trial.intermediate_values, leader.intermediate_values
        if final := leader.user_attrs.get(FOLD_SCORES):
            theirs = {fold: score for fold, score in enumerate(final) if score is not None}
        gaps = np.array([score - theirs[fold] for fold, score in ours.items() if fold in theirs])
        if not len(gaps):
            return False
        scores = np.array(list(theirs.values()))
        # Two gaps say little about their own spread; the leader's folds stand in for it.
        spread = gaps.std(ddof=1) if len(gaps) > 2 else scores.std()
        at_best = scores.mean() + gaps.mean() + STANDARD_ERRORS * spread / len(gaps) ** 0.5
        return bool(shortfall(at_best, scores.mean()) >= HOPELESS_SHORTFALL)
