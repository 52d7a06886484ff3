"""The nested estimate, which is of the search as a whole and so needs no winner."""

from dataclasses import replace
from functools import partial
from statistics import fmean

from subspacer.budget import NESTED, SearchLimits
from subspacer.data.folds import Fold, make_folds
from subspacer.engine.cross_validation import CrossValidator
from subspacer.evidence.estimate import nested
from subspacer.records import Trial
from subspacer.search.config import INNER_FOLDS
from subspacer.search.loop import Search, run_search
from subspacer.study.stages.estimate import record
from subspacer.study.state import RunState

LABEL, MISSING = "nesting", "No estimate was made"
LACKED_DESIGNS = (
    "The estimate may be far too low: its searches could not finish every fixed design. "
    "Run the study again with a larger `time_budget` or `fit_timeout`."
)


def run(state: RunState) -> None:
    if state.method != "nested" or state.keeps_nested_estimate:
        return
    trials: list[int] = []
    found, failures = nested(
        state.validator,
        state.runner,
        state.outer_folds,
        partial(_search_within, state, trials),
        state.budget.slot(NESTED),
        state.refit_seconds,
    )
    state.findings.notes += [f"An outer fold failed: {why}." for why in dict.fromkeys(failures)]
    count = round(fmean(trials))
    detail = f"{found.detail}, with about {count} {'trial' if count == 1 else 'trials'} in each"
    record(state, replace(found, detail=detail))


def _search_within(
    state: RunState, trials: list[int], outer: Fold, limits: SearchLimits
) -> tuple[CrossValidator, Trial]:
    """A search that knows nothing of the main one, nor of the outer fold's test rows.

    It adds its number of trials to `trials`.
    """
    problem = state.problem
    config = state.search.config.shortened(limits.end().left * state.budget.workers)
    folds = make_folds(problem.table, outer.train, INNER_FOLDS, 1, problem.seed)
    # Rankings on all of the outer fold's training rows are shared with the main search.
    search = Search(config, CrossValidator(problem, folds, Fold.whole(outer.train)), state.runner)
    winner = run_search(search, limits)
    trials.append(len(search.trials))
    if search.has_pending_designs and LACKED_DESIGNS not in state.findings.notes:
        state.findings.notes.append(LACKED_DESIGNS)
        state.complete = False
    return search.validator, winner
