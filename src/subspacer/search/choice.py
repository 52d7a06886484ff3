"""Picking a trial from a study."""

from collections.abc import Sequence

import numpy as np

from subspacer.errors import UserError
from subspacer.records import Trial


def leaderboard(trials: Sequence[Trial]) -> list[Trial]:
    """The complete trials, best first. Of equals a pooled one is safest, then the earliest."""
    complete = [trial for trial in trials if trial.score is not None]
    return sorted(complete, key=lambda trial: (-(trial.score or 0), trial.origin != "closing"))


def best(trials: Sequence[Trial]) -> Trial:
    if ranked := leaderboard(trials):
        return ranked[0]
    if failed := [trial for trial in trials if trial.state == "failed"]:
        raise UserError(f"Every trial failed, so there is no model. The first: {failed[0].reason}")
    raise UserError("No trial has finished yet. Run the study again.")


def smallest(trials: Sequence[Trial]) -> Trial:
    """The trial that reads the fewest columns among those within one standard error of the best."""
    leader = best(trials)
    scores = np.array([score for score in leader.fold_scores if score is not None])
    floor = scores.mean() - (scores.std(ddof=1) / len(scores) ** 0.5 if len(scores) > 1 else 0)
    near = [trial for trial in leaderboard(trials) if (trial.score or 0) >= floor - 1e-12]
    return min(near, key=lambda trial: trial.n_features)


def numbered(trials: Sequence[Trial], number: int) -> Trial:
    if not 0 <= number < len(trials):
        raise UserError(f"There is no trial {number}. Trials run from 0 to {len(trials) - 1}.")
    if (trial := trials[number]).score is None:
        raise UserError(f"Trial {number} was {trial.state} ({trial.reason}). Pick a complete one.")
    return trial
