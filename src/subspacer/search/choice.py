"""Picking a trial from a study."""

from collections.abc import Sequence

import numpy as np

from subspacer.errors import UserError
from subspacer.records import Trial

MANY_TRIALS, MANY_MODELS = 12, 3


def leaderboard(trials: Sequence[Trial]) -> list[Trial]:
    """The complete trials: the winner, and then the others by score.

    The top score of many trials owes much to luck, and a pool of many models owes little. So the
    latest such pool wins unless it is more than two standard errors behind.
    """
    complete = [trial for trial in trials if trial.score is not None]
    ranked = sorted(complete, key=lambda trial: (-(trial.score or 0), trial.origin != "pool"))
    latest = max((trial.number for trial in complete if trial.origin != "pool"), default=-1)
    pool = next((t for t in ranked if t.origin == "pool" and t.number > latest), None)
    if not pool or len(ranked) < MANY_TRIALS:
        return ranked
    varied = len({model.name for model in pool.design.models}) >= MANY_MODELS
    if varied and (ranked[0].score or 0) - (pool.score or 0) <= 2 * _standard_error(pool):
        return [pool, *(trial for trial in ranked if trial is not pool)]
    return ranked


def _standard_error(trial: Trial) -> float:
    scores = np.array([score for score in trial.fold_scores if score is not None])
    return float(scores.std(ddof=1) / len(scores) ** 0.5) if len(scores) > 1 else 0.0


def best(trials: Sequence[Trial]) -> Trial:
    if ranked := leaderboard(trials):
        return ranked[0]
    if failed := [trial for trial in trials if trial.state == "failed"]:
        raise UserError(f"Every trial failed, so there is no model. The last: {failed[-1].reason}")
    raise UserError("No trial has finished yet. Run the study again.")


def smallest(trials: Sequence[Trial]) -> Trial:
    """The trial that reads the fewest columns among those within one standard error of the best."""
    leader = best(trials)
    floor = (leader.score or 0) - _standard_error(leader)
    near = [trial for trial in leaderboard(trials) if (trial.score or 0) >= floor]
    return min(near, key=lambda trial: trial.n_features)


def numbered(trials: Sequence[Trial], number: int) -> Trial:
    if not 0 <= number < len(trials):
        raise UserError(f"There is no trial {number}. Trials run from 0 to {len(trials) - 1}.")
    if (trial := trials[number]).score is None:
        raise UserError(f"Trial {number} was {trial.state} ({trial.reason}). Pick a complete one.")
    return trial
