"""Laying out the folds of the estimate, and predicting them with the baselines."""

from subspacer.data.folds import refit_folds
from subspacer.evidence.baselines import baselines_for, run_baseline
from subspacer.evidence.estimate import OuterFold
from subspacer.study.state import RunState

LABEL = "baselines"


def run(state: RunState) -> None:
    if not state.wants_evidence or state.keeps_nested_estimate:
        return
    _lay_out(state)
    rows = len(state.outer_folds[-1].fold.train)
    for name, baseline in baselines_for(state.problem, rows).items():
        deadline = state.budget.for_baseline(state.method)
        state.baselines[name] = run_baseline(baseline, state.runner, state.outer_folds, deadline)


def _lay_out(state: RunState) -> None:
    search, count = state.search, 1
    folds = [state.held_out] if state.method == "holdout" else state.validator.first_repeat
    if state.method == "nested" and not search.config.own_folds:
        seconds = (search.likely_refit_seconds + search.likely_ranking_seconds) * state.budget.timed
        count = state.budget.refits_per_outer_fold(len(folds), seconds)
        state.refit_seconds = seconds * (count - 1)
    state.outer_folds = [
        OuterFold(fold, refit_folds(state.table, fold, count, state.problem.seed)) for fold in folds
    ]
