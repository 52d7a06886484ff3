"""Stopping a hopeless trial after its first folds."""

import numpy as np

from subspacer.engine.ensembles import Race
from subspacer.records import Trial
from subspacer.search.history import shortfall

STANDARD_ERRORS = 2.0
HOPELESS_SHORTFALL = 0.3  # A member that is less far behind may still earn a place in a pool.


def race_against(leader: Trial) -> Race:
    """Go on unless the trial is clearly and far behind the leader on the same folds."""
    theirs = np.array(leader.fold_scores, dtype=float)

    def go_on(ours: np.ndarray) -> bool:
        gaps = ours - theirs[: len(ours)]
        if not len(gaps := gaps[~np.isnan(gaps)]):
            return True
        # Two gaps say little about their own spread; the leader's folds stand in for it.
        spread = gaps.std(ddof=1) if len(gaps) > 2 else np.nanstd(theirs)
        at_best = np.nanmean(theirs) + gaps.mean() + STANDARD_ERRORS * spread / len(gaps) ** 0.5
        return shortfall(at_best, np.nanmean(theirs)) < HOPELESS_SHORTFALL

    return go_on
