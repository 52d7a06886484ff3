"""A study's trials in the form that scikit-learn's searches give theirs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from subspacer.choices import choices_of, used_members
from subspacer.records import Trial
from subspacer.search import choice


def params_of(trial: Trial, width: int) -> dict[str, Any]:
    """The choices, with the design in words, since a choice like `mixed` hides much."""
    described = {"n_members": len(used_members(trial)), "design": trial.description}
    return {**choices_of(trial, width), **described}


def cv_results(trials: Sequence[Trial], winner: Trial, width: int) -> dict[str, Any]:
    """A row for each trial, by its number. Those without a score share the last rank."""
    params = [params_of(trial, width) for trial in trials]
    results: dict[str, Any] = {}
    for name in dict.fromkeys(name for chosen in params for name in chosen):
        results[f"param_{name}"] = _masked([chosen.get(name) for chosen in params])
    results["params"] = params

    splits = np.full((len(trials), len(winner.fold_scores)), np.nan)
    # A study of an earlier release may have picked a winner that today's ranking would not.
    ranked = sorted(choice.leaderboard(trials), key=lambda trial: trial.number != winner.number)
    ranks = np.full(len(trials), len(ranked) + 1, dtype=np.int32)
    for rank, trial in enumerate(ranked, 1):
        ranks[trial.number], splits[trial.number] = rank, np.array(trial.fold_scores, dtype=float)
    results |= {f"split{n}_test_score": scores for n, scores in enumerate(splits.T)}
    return results | {
        "mean_test_score": np.array([trial.score for trial in trials], dtype=float),
        "std_test_score": np.ma.masked_invalid(splits).std(axis=1).filled(np.nan),
        "selection_score": np.array([trial.selection_score for trial in trials], dtype=float),
        "rank_test_score": ranks,
        "state": np.array([trial.state for trial in trials], dtype=object),
    }


def _masked(values: list[Any]) -> np.ma.MaskedArray:
    """Masked where a trial did not have to make the choice."""
    words = any(isinstance(value, str) for value in values)
    filled = np.array([0 if v is None else v for v in values], dtype=object if words else None)
    return np.ma.MaskedArray(filled, mask=[value is None for value in values])
