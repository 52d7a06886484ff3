"""Picking a trial from a study."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from subspacer.errors import UserError
from subspacer.records import Trial

MANY_TRIALS, MANY_MODELS = 12, 3


def with_selection_score(trial: Trial, best_so_far: float | None) -> Trial:
    """The trial with the one number that ranks it: in Optuna, in MLflow and here.

    That is its cross-validation score, with one exception. The top score of many trials owes much
    to luck, and a pool of many models owes little, so such a pool gets two standard errors more.
    """
    if (value := trial.score) is None:
        return trial
    pooled, models = trial.origin == "pool", {model.name for model in trial.design.models}
    if pooled and trial.number + 1 >= MANY_TRIALS and len(models) >= MANY_MODELS:
        value += 2 * standard_error(trial)
    if value == best_so_far:  # Databases break ties as they like, so leave them none.
        value = float(np.nextafter(value, np.inf if pooled else -np.inf))
    return replace(trial, selection_score=value)


def top_score(trials: Sequence[Trial]) -> float | None:
    return max((t.selection_score for t in trials if t.selection_score is not None), default=None)


def leaderboard(trials: Sequence[Trial]) -> list[Trial]:
    """The complete trials, the winner first."""
    complete = [trial for trial in trials if trial.selection_score is not None]
    return sorted(complete, key=lambda trial: -(trial.selection_score or 0))


def standard_error(trial: Trial) -> float:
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
    floor = (leader.score or 0) - standard_error(leader)
    near = [trial for trial in leaderboard(trials) if (trial.score or 0) >= floor]
    return min(near, key=lambda trial: trial.n_features)


def numbered(trials: Sequence[Trial], number: int) -> Trial:
    if not 0 <= number < len(trials):
        raise UserError(f"There is no trial {number}. Trials run from 0 to {len(trials) - 1}.")
    if (trial := trials[number]).score is None:
        raise UserError(f"Trial {number} was {trial.state} ({trial.reason}). Pick a complete one.")
    return trial
