"""The baselines, tuned and fitted on a study's table and applied to an outside one."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from subspacer.budget import OUTSIDE_BASELINES_SECONDS, Deadline
from subspacer.data.folds import Fold
from subspacer.data.new_rows import tidy_frame
from subspacer.data.table import Table
from subspacer.engine.cache import Cache
from subspacer.engine.executors import local_workers
from subspacer.engine.fold_worker import FoldWorker
from subspacer.engine.problem import Problem
from subspacer.engine.runner import Plan, Runner
from subspacer.engine.scoring import Scorer
from subspacer.errors import OutOfTime, UserError, describe, listing
from subspacer.evidence.baselines import Baseline, baselines_for, tuned_on
from subspacer.evidence.chance import chance
from subspacer.evidence.verdict import baseline_name
from subspacer.export.assembly import features_of, final_model
from subspacer.settings import Settings
from subspacer.study.definition import worker_count
from subspacer.study.predict import Answers, answers_of
from subspacer.study.training import OutsideTable
from subspacer.targets.outputs import Predictions


def blind_guess(outside: OutsideTable, scorer: Scorer) -> Predictions:
    """Learned from the training targets, or without the study from the outside ones."""
    count = len(scorer.rows)
    ours = scorer.y, scorer.weights
    table = outside.study and outside.study.problem.table
    pairs = [ours, (table.y, table.weights) if table else ours]
    y = np.concatenate([y for y, _ in pairs])
    weights = np.concatenate([np.ones(len(y)) if w is None else w for y, w in pairs])
    rows = np.arange(len(y))
    both = Table(np.empty((len(y), 0)), (), y, scorer.target, rows, weights=weights)
    folds = [Fold(rows[count:], rows[:count])]
    return chance(Scorer(both, folds), folds)


def fitted_baselines(
    outside: OutsideTable, problem: Problem, settings: Settings
) -> tuple[dict[str, Answers], list[str]]:
    """The answers of those that can be had, and a note for each of the others."""
    table = problem.table
    if table.target.metric.name == "custom":  # The user's function was not loaded.
        problem = replace(problem, table=replace(table, target=table.target.scored_by(None)))
    baselines, answers, notes = baselines_for(problem, len(table.y)), {}, []
    with local_workers(partial(FoldWorker, problem), worker_count(settings.n_jobs)) as workers:
        runner = Runner(problem, workers, Cache(), timed=False)
        end = Deadline(time.monotonic() + (settings.time_budget or OUTSIDE_BASELINES_SECONDS))
        handles = runner.run_all([_answers(outside, problem, b) for b in baselines.values()], end)
    for name, handle in zip(baselines, handles, strict=True):
        if handle.error:
            reason = describe(handle.error).rstrip(".")
            if isinstance(handle.error, OutOfTime):
                reason = "there was no time. Give a larger `time_budget`"
            notes.append(f"No comparison with {baseline_name(table, name)} was made: {reason}.")
        else:
            answers[name] = handle.result()
    return answers, notes


def _answers(outside: OutsideTable, problem: Problem, baseline: Baseline) -> Plan[Answers]:
    if baseline.usual.k == "all":  # Otherwise only the tuning tells which columns it needs.
        _require(outside, np.arange(problem.width))
    validator, trial = yield from tuned_on(problem, baseline, np.arange(len(problem.table.y)))
    _require(outside, needed := features_of(validator.problem, trial))
    model: Any = yield from final_model(validator.problem, trial)
    values = outside.values[:, np.searchsorted(outside.positions, needed)]
    frame = tidy_frame(values, [outside.columns[n] for n in needed])
    return answers_of(problem.table.target, model, frame)


def _require(outside: OutsideTable, positions: np.ndarray) -> None:
    lacking = np.setdiff1d(positions, outside.positions).tolist()
    if absent := [repr(outside.columns[n].name) for n in lacking if n not in outside.unreadable]:
        raise UserError(f"it needs columns that this table lacks ({listing(absent, 4)})")
    if lacking:
        raise UserError(outside.unreadable[lacking[0]])
