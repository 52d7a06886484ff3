"""The held-out misfits that the model's prediction intervals and sets come from."""

from subspacer.budget import CONFORMAL
from subspacer.export.conformal import add_conformal
from subspacer.study.state import RunState

LABEL, MISSING = "evidence", "The model has no prediction intervals or sets"


def run(state: RunState) -> None:
    honest = state.held_out_predictions if state.method == "nested" else None
    plan = add_conformal(state.validator, state.winner, state.model, honest)
    state.runner.run(plan, state.budget.late(CONFORMAL))
