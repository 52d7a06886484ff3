"""The estimates that need the winner, and setting any estimate against the baselines."""

from subspacer.evidence import verdict
from subspacer.evidence.chance import chance
from subspacer.evidence.estimate import Evaluation, bootstrap, holdout
from subspacer.evidence.intervals import FOR_TWO_MODELS, Resampled, compare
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
        theirs = Resampled.of(scorer, predicted, found.counts)
        findings.comparisons[name] = compare(scorer, found.found, theirs, found.widening * widening)
        findings.baselines[name] = theirs.score

    findings.baselines = dict.fromkeys(["dummy", *state.baselines])
    with state.optional("No comparison with chance was made"):
        set_against("dummy", chance(scorer, [outer.fold for outer in found.outer]), 1.0)
    for name, results in state.baselines.items():
        with state.optional(f"No comparison with {verdict.BASELINE_NAMES[name]} was made"):
            predicted = Predictions.joined([results[outer].result() for outer in found.outer])
            set_against(name, predicted, FOR_TWO_MODELS)
    if scorer.target.has_heavy_tails(scorer.y, found.predicted.output):
        findings.notes.append(verdict.HEAVY_TAILS)
    if found.honest:
        plot(state, scorer, found.predicted, honest=True)


def _keep_previous(state: RunState) -> None:
    findings, previous = state.findings, state.previous.findings
    findings.estimate, findings.diagnostics = previous.estimate, previous.diagnostics
    findings.baselines, findings.comparisons = previous.baselines, previous.comparisons
    findings.notes = [note.replace("No estimate", "No new estimate") for note in findings.notes]
    findings.notes += [note for note in previous.notes if note == verdict.HEAVY_TAILS]
