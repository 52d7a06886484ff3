"""The panel, with an estimate of its own. It owes nothing to the main search."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from subspacer.budget import LEAST_PANEL, NESTED_PANEL, PANEL, Deadline, panel_core_seconds
from subspacer.data.folds import most_folds
from subspacer.design import parse_spec
from subspacer.engine.runner import Plan
from subspacer.engine.scoring import Scorer
from subspacer.errors import OutOfTime
from subspacer.evidence import panel
from subspacer.evidence.chance import chance
from subspacer.evidence.equation import equations
from subspacer.evidence.estimate import (
    NESTED_WIDENING,
    Evaluation,
    OuterFold,
    evaluation_of,
    holdout_scorer,
)
from subspacer.evidence.intervals import FOR_TWO_MODELS
from subspacer.evidence.panel_planning import affordable_space
from subspacer.evidence.panel_recipes import PanelCosts, PanelSpace
from subspacer.evidence.performance import performance
from subspacer.export.assembly import features_of, final_model
from subspacer.records import Comparison
from subspacer.schema import Panel
from subspacer.study.state import RunState
from subspacer.targets.outputs import Predictions

LABEL, MISSING = "panel", "No panel was made"


def run(state: RunState) -> None:
    findings, previous = state.findings, state.previous.findings
    if previous.panel and state.builds_on_previous:
        findings.panel, findings.panel_trial = previous.panel, previous.panel_trial
        if not state.keeps_nested_estimate:  # That was with an earlier winner.
            findings.panel.comparisons.pop("winner", None)
    # The first fold in time may have too few rows to search.
    if not (outer := [o for o in state.outer_folds if most_folds(state.table, o.fold.train) >= 2]):
        return
    config, runner = state.search.config, state.runner
    models = [parse_spec(model).name for model in config.space.choices["model"]]
    models = [] if state.table.target.ratio_name else models
    deadline = state.slot_of_the_search(NESTED_PANEL if state.method == "nested" else PANEL)
    seconds = panel_core_seconds(deadline, runner.workers.count, config.n_trials)
    costs = PanelCosts(runner.costs, outer, models)
    searched = [state.held_out.train, *(one.fold.train for one in outer)]
    with suppress(OutOfTime):
        space = affordable_space(runner, costs, searched, deadline, seconds)
        return _search(state, space, outer, deadline)
    with suppress(OutOfTime):
        return _search(state, costs.least(), outer, state.slot_of_the_search(LEAST_PANEL))
    if not findings.panel:
        raise OutOfTime


def _search(state: RunState, space: PanelSpace, outer: list[OuterFold], deadline: Deadline) -> None:
    problem, runner = state.problem, state.runner

    def final() -> Plan[Any]:
        member = (yield from panel.choose(problem, space, state.held_out.train)).member
        trial = yield from panel.finished_trial(state.validator, member)
        return trial, (yield from final_model(problem, trial))

    plans: list[Plan[Any]] = [final(), *(panel.in_outer_fold(problem, space, one) for one in outer)]
    (trial, model), *results = [h.result() for h in runner.run_all(plans, deadline.with_grace)]
    by_fold = dict(zip(outer, results, strict=True))
    found = _evaluation(state, by_fold)
    curve = [
        found.scorer(Predictions.joined(p)) for p in zip(*(r.by_size for r in results), strict=True)
    ]
    written = equations(state.table, trial, features_of(problem, trial), model)
    terms = written[0].coefficients if written and state.table.target.ratio_name else {}
    state.findings.panel = Panel(
        features=state.table.named(trial.members[0].columns),
        estimate=found.estimate,
        design=trial.description,
        equations=written,
        hazard_ratios={term: float(np.exp(min(coef, 700))) for term, coef in terms.items()},
        curve=[pair for pair in zip(space.sizes, curve, strict=True) if np.isfinite(pair[1])],
        comparisons=_comparisons(state, found),
        performance=performance(found.scorer, found.predicted, found.counts, found.widening),
    )
    state.findings.panel_trial, state.panel_model = trial.to_json(), model
    state.panel_results = by_fold


def _evaluation(state: RunState, results: dict[OuterFold, panel.OuterResult]) -> Evaluation:
    folds, predicted = [one.fold for one in results], [result.panel for result in results.values()]
    if state.method == "holdout":
        words = "holdout", f"scored on {len(folds[0].test):,} rows that its search never saw"
        scorer, widening = holdout_scorer(state.table, folds[0]), 1.0
    else:
        words = "nested", f"its size and columns were chosen anew in {len(folds)} outer folds"
        scorer, widening = Scorer(state.table, folds), NESTED_WIDENING
    seed = state.problem.seed
    found = evaluation_of(words, [*results], scorer, Predictions.joined(predicted), seed)
    return replace(found, widening=widening)


def _comparisons(state: RunState, found: Evaluation) -> dict[str, Comparison]:
    leads = {"dummy": found.against(chance(found.scorer, [one.fold for one in found.outer]))[1]}
    for name, results in state.baselines.items():
        if not any(results[one].error for one in found.outer):
            leads[name] = found.against(found.joined(results), FOR_TWO_MODELS)[1]
    return leads
