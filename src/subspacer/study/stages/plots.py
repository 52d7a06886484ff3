"""The numbers for the report's plots, where the estimate had no predictions to give."""

from subspacer.budget import PLOTS
from subspacer.engine.ensembles import cross_predict
from subspacer.engine.scoring import Scorer
from subspacer.study.state import RunState
from subspacer.targets.outputs import Predictions

LABEL, MISSING = "evidence", "The predictions were not plotted"


def run(state: RunState) -> None:
    if not state.findings.diagnostics:
        plan = cross_predict(state.validator, state.winner)
        predicted = state.runner.run(plan, state.budget.slot(PLOTS).with_grace)
        scorer = Scorer(state.table, state.validator.first_repeat)
        plot(state, scorer, predicted[: len(scorer.rows)], honest=False)


def plot(state: RunState, scorer: Scorer, predicted: Predictions, *, honest: bool) -> None:
    """`honest` says that these rows had no part in choosing the model."""
    plots = scorer.target.diagnostics(scorer.y, predicted.output, scorer.weights, predicted.labels)
    state.findings.diagnostics = plots | {"honest": honest}
