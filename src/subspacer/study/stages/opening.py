"""The first trials, which also show what a fit costs."""

from subspacer.budget import OPENING
from subspacer.search import choice
from subspacer.study.state import RunState

LABEL = "searching"


def run(state: RunState) -> None:
    if state.wants_evidence:
        state.search.explore(state.search_limits, pause=state.budget.slot(OPENING))
        choice.best(state.search.trials)  # It raises if every trial failed.
