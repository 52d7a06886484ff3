"""A run from top to bottom. Each stage is a module of this package.

A stage has a function `run(state)`, and a `LABEL` for the progress bar and the log. If the run is
worth having without it, it also has `MISSING`, the start of the note that says so when it fails.
"""

from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module

from subspacer.study.state import RunState

STAGES = [
    "opening",  # A first few trials, so that an interrupted run has a model.
    # What does not depend on the winner comes early, so that the search can have the rest.
    "baselines",
    "feature_lists",
    "panel",
    "permutations",
    "nested",
    "search",
    "final_fit",  # From here on, `state.winner` and `state.model` are set.
    "estimate",
    "conformal",
    "features",
    "plots",
    "verdict",
]


def run_stages(state: RunState, on_stage: Callable[[str], None]) -> None:
    if state.take_over_if_unchanged():
        return
    for name in STAGES:
        stage = import_module(f"{__name__}.{name}")
        on_stage(stage.LABEL)
        with state.optional(stage.MISSING) if hasattr(stage, "MISSING") else nullcontext():
            stage.run(state)
    state.record_effort()
