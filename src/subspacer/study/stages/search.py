"""The rest of the search, with all the time that the later stages leave it."""

from subspacer.search.loop import run_search
from subspacer.study.state import RunState

LABEL = "searching"


def run(state: RunState) -> None:
    run_search(state.search, state.search_limits)
