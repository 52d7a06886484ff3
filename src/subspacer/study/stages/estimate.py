"""The estimates that need the winner, and setting any estimate against the baselines."""

import numpy as np
import pandas as pd

from subspacer.evidence import verdict
from subspacer.evidence.chance import chance
from subspacer.evidence.estimate import Evaluation, bootstrap, holdout
from subspacer.evidence.intervals import FOR_TWO_MODELS, draws
from subspacer.evidence.performance import performance
from subspacer.records import Comparison
from subspacer.search import choice, pooling
from subspacer.study.stages.plots import plot
from subspacer.study.state import RunState
from subspacer.targets.outputs import Predictions

LABEL = "evidence"


def run(state: RunState) -> None:
    if state.method in ("holdout", "bootstrap"):
        with state.optional("No estimate was made"):
            record(state, _holdout(state) if state.method == "holdout" else _bootstrap(state))
    holds = state.same_designs and state.previous.estimate_holds_for(state.winner)
    if holds and not state.findings.estimate:
        _keep_previous(state)


def _holdout(state: RunState) -> Evaluation:
    return holdout(state.validator, state.runner, state.winner, *state.outer_folds)


def _bootstrap(state: RunState) -> Evaluation:
    ranked = choice.leaderboard(state.search.trials)
    # A pool learned its weights on all rows, so it competes with weights learned anew.
    rivals = [trial for trial in ranked if not pooling.is_pool(trial)]
    pool = next((trial.design for trial in ranked if pooling.is_pool(trial)), None)
    drawing, last_moment = state.budget.for_bootstrap()
    plan = bootstrap(state.validator, state.outer_folds, rivals, pool, drawing)
    return state.runner.run(plan, last_moment)


def record(state: RunState, found: Evaluation) -> None:
    """Take the estimate into the findings, and score the baselines on its rows."""
    findings, scorer = state.findings, found.scorer
    findings.estimate = found.estimate

    def set_against(name: str, predicted: Predictions, widening: float) -> None:
        findings.baselines[name], findings.comparisons[name] = found.against(predicted, widening)

    findings.baselines = dict.fromkeys(["dummy", *state.baselines])
    with state.optional("No comparison with chance was made"):
        set_against("dummy", chance(scorer, [outer.fold for outer in found.outer]), 1.0)
    for name, results in state.baselines.items():
        with state.optional(
            f"No comparison with {verdict.baseline_name(state.table, name)} was made"
        ):
            set_against(name, found.joined(results), FOR_TWO_MODELS)
    if scorer.target.has_heavy_tails(scorer.y, found.predicted.output):
        findings.notes.append(verdict.HEAVY_TAILS)
    if findings.panel and set(found.outer) <= state.panel_results.keys():
        with state.optional("The panel was not compared with the winner"):
            lead = found.against(_panels_predictions(state, found))[1]
            findings.panel.comparisons["winner"] = Comparison(
                -lead.difference, -lead.high, -lead.low
            )
    with state.optional("Sensitivity and calibration were not measured"):
        counts = found.counts if found.honest else [*draws(scorer, state.problem.seed)]
        findings.performance = performance(scorer, found.predicted, counts, found.widening)
        findings.performance_is_optimistic = not found.honest
    state.held_out_predictions = _as_frame(state, found)
    if found.honest:
        plot(state, scorer, found.predicted, honest=True)


def _panels_predictions(state: RunState, found: Evaluation) -> Predictions:
    return Predictions.joined([state.panel_results[outer].panel for outer in found.outer])


def _as_frame(state: RunState, found: Evaluation) -> pd.DataFrame:
    """The rows behind the estimate, in the file's order. `row` counts its data rows from 1."""
    scorer, target = found.scorer, state.table.target
    folds = [outer.fold for outer in found.outer]
    columns = {
        "row": state.table.origin[scorer.rows] + 1,
        "fold": np.repeat(np.arange(len(folds)) + 1, [len(fold.test) for fold in folds]),
        **target.truth_columns(scorer.y),
        **target.prediction_columns(found.predicted),
    }
    if set(found.outer) <= state.panel_results.keys():
        panel = _panels_predictions(state, found)
        columns |= {f"panel_{name}": v for name, v in target.prediction_columns(panel).items()}
    return pd.DataFrame(columns).sort_values("row", kind="stable", ignore_index=True)


def _keep_previous(state: RunState) -> None:
    findings, previous = state.findings, state.previous.findings
    findings.estimate, findings.diagnostics = previous.estimate, previous.diagnostics
    findings.baselines, findings.comparisons = previous.baselines, previous.comparisons
    findings.performance = previous.performance
    findings.performance_is_optimistic = previous.performance_is_optimistic
    state.held_out_predictions = state.previous.held_out_predictions
    findings.notes = [note.replace("No estimate", "No new estimate") for note in findings.notes]
    findings.notes += [note for note in previous.notes if note == verdict.HEAVY_TAILS]
