"""The study function, behind both the command line and the search estimators.

It wires the parts together. What a run does with them is in `stages/`.
"""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from subspacer import stock
from subspacer.budget import Budget, fit_timeout
from subspacer.data.folds import Fold, check_own_folds, own_folds, with_groups_whole
from subspacer.data.guards import check_inferred_task, check_table
from subspacer.data.options import TableOptions
from subspacer.data.table import Table
from subspacer.design import Design
from subspacer.engine.cache import Cache
from subspacer.engine.cross_validation import CrossValidator
from subspacer.engine.executors import Workers, local_workers
from subspacer.engine.fold_worker import FoldWorker
from subspacer.engine.problem import Problem
from subspacer.engine.runner import Runner
from subspacer.fingerprint import name_for
from subspacer.progress import Progress
from subspacer.records import Trial
from subspacer.search.config import SearchConfig
from subspacer.search.grid import full_grid
from subspacer.search.loop import Search
from subspacer.search.sampler import copy_of, optunas
from subspacer.search.snapshot import in_memory
from subspacer.search.space import Space
from subspacer.settings import Settings
from subspacer.study import definition as definitions
from subspacer.study import migration
from subspacer.study.definition import Definition
from subspacer.study.folder import StudyFolder
from subspacer.study.publishing import publish, tracking
from subspacer.study.result import StudyResult
from subspacer.study.resume import (
    PreviousRun,
    as_stored,
    in_stored_order,
    resume_or_create,
    without_split_copies,
)
from subspacer.study.signals import stopping_as_ctrl_c
from subspacer.study.stages import run_stages
from subspacer.study.state import RunState
from subspacer.tracking.tracker import without_autolog

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class FinishedRun:
    """The study's result, with what only the run that made it has at hand."""

    result: StudyResult
    model: Any
    panel_model: Any
    features: pd.DataFrame
    held_out_predictions: pd.DataFrame | None
    optuna_study: Callable[[], Any]
    folder: StudyFolder | None


def run_study(
    settings: Settings,
    table: Table,
    *,
    root: Path | None,
    started: float,
    cv: Any = None,
    announce: Callable[[Definition, Problem], None] | None = None,
    show_progress: bool = False,
) -> FinishedRun:
    """Run or resume a study. With no `root` nothing is written.

    `started` is when the time budget began, on the monotonic clock. `announce` is called once
    the input has passed its checks, and turns on the progress bar.
    """
    definition, problem, fixed, folds = _define(settings, table, root, cv)
    config = _config(settings, Space(definition.space), fixed, own_folds=cv is not None)
    folder = StudyFolder(root.resolve(), definition.name) if root else None
    with ExitStack() as stack:
        enter = stack.enter_context
        for context in (without_autolog(), stock.settings(), threadpool_limits(1)):
            enter(context)
        if folder:
            enter(stopping_as_ctrl_c())
            enter(folder.running(_sources(settings)))
        # Workers are forked first, before there is any thread or database connection to inherit.
        workers = enter(_workers(problem, settings))
        store = enter(closing(folder.open_store(settings.storage))) if folder else None
        if folder and store:
            definition, folds = resume_or_create(
                store, folder, definition, problem, folds, settings.storage
            )
            definition, problem, folds = without_split_copies(definition, problem, folds)
        trials, space = store.trials(migration.trials) if store else [], Space(definition.space)
        logger.info(
            "Study %r starts with %d trials: %s", definition.name, len(trials), definition.settings
        )
        tracker = enter(tracking(folder, definition, settings, problem, trials)) if folder else None
        cache = enter(closing(Cache(folder.root / "cache" if folder else None, problem.key)))
        if space.choices != config.space.choices:  # It was frozen under another budget.
            config = _config(settings, space, fixed, own_folds=cv is not None)
        progress = None
        if announce:
            announce(definition, problem)
        if announce or show_progress:
            progress = enter(
                closing(
                    Progress(
                        settings.seconds, config.n_trials, started, problem.table.target.metric
                    )
                )
            )
            for trial in trials:
                progress.on_trial(trial)
        stack.callback(workers.abandon)  # After an error, before MLflow is waited for.

        def on_trials(new: list[Trial]) -> None:
            for trial in new:
                ending, words = trial.reason or trial.score, trial.description
                logger.info("Trial %d %s (%s): %s", trial.number, trial.state, ending, words)
                if progress:
                    progress.on_trial(trial)
            if store and tracker:
                store.add(new, space)
                tracker.on_trials(new)

        def on_stage(stage: str) -> None:
            logger.info("Stage: %s", stage)
            if progress:
                progress.on_stage(stage)

        search = Search(
            config,
            CrossValidator(problem, folds, Fold.whole(np.arange(len(problem.table.y)))),
            Runner(problem, workers, cache, timed=config.timed),
            trials,
            on_trials,
        )
        previous, held_out = (
            PreviousRun.load(store, folder) if store and folder else PreviousRun(),
            definitions.held_out(problem.table, folds),
        )
        unlogged = tracker.unlogged if tracker else None
        budget = Budget(settings.seconds, started, workers.count, unlogged, columns=problem.width)
        state = RunState(search, settings, definition.estimate, held_out, budget, previous)
        run_stages(state, on_stage)
        result = StudyResult(definition, problem, search.trials, state.findings)
        result.findings.seconds = time.monotonic() - started
        if folder and store and tracker:
            on_stage("writing")
            store.flush()
            publish(result, state, store, folder, tracker)
            result.findings.seconds = time.monotonic() - started
        logger.info("Finished after %.1f s.", result.findings.seconds)
        return FinishedRun(
            result,
            state.model,
            state.panel_model,
            state.features,
            state.held_out_predictions,
            partial(in_memory, definition.name, search.trials, space, config.sampler, problem.seed),
            folder,
        )


def _define(
    settings: Settings, table: Table, root: Path | None, cv: Any
) -> tuple[Definition, Problem, tuple[Design, ...], list[Fold]]:
    """Check the input, and lay the study out as if it were new. Nothing is written yet."""
    table = replace(table, notes=(*table.notes, *check_table(table)))
    naming: Callable[[Any], str] = name_for
    if root and settings.name:
        table, naming = as_stored(StudyFolder(root.resolve(), settings.name), table)
    problem, fixed = definitions.make_problem(table, settings, naming)
    given = None if cv is None else own_folds(table, cv)
    check_own_folds(table, given or [])
    defining = definitions.defining_settings(settings, given, naming)
    name = settings.name or definitions.default_name(problem.table, settings, defining)
    if root:
        problem = in_stored_order(StudyFolder(root.resolve(), name), problem)
    if not (root and (StudyFolder(root, name) / "id").exists()):
        check_inferred_task(table, TableOptions.among(dict(settings)))
    data = definitions.data_facts(table)
    definition = definitions.define(name, problem, settings, defining, data, given)
    if given:
        return definition, problem, fixed, with_groups_whole(problem.table, given)
    return definition, problem, fixed, definitions.lay_out(definition, problem)


def _config(
    settings: Settings, space: Space, fixed: tuple[Design, ...], *, own_folds: bool
) -> SearchConfig:
    sampler, n_trials = settings.sampler, max(settings.n_trials or 0, len(fixed)) or None
    grid = full_grid(space, settings.seed) if sampler == "grid" else []
    if grid:
        most = len(fixed) + len(grid)
        n_trials = min(n_trials or most, most) if settings.n_trials else most
    elif isinstance(sampler, str):
        optunas(sampler, settings.seed)  # It raises if a package is missing.
    timed, seconds = settings.seconds is not None, definitions.core_seconds(settings)
    return SearchConfig(
        space, fixed, n_trials, seconds, timed, own_folds, sampler, grid, copy_of(sampler)
    )


def _sources(settings: Settings) -> list[Path] | None:
    """The files that the table came from. None if Python code handed it over."""
    if settings.data is None:
        return None
    return [Path(source) for source in (settings.data, settings.labels) if source]


def _workers(problem: Problem, settings: Settings) -> Workers:
    workers: Workers
    make_state = partial(FoldWorker, problem)
    if settings.scheduler:
        from subspacer.engine.cluster import Cluster

        workers = Cluster(make_state, settings.scheduler)
    else:
        workers = local_workers(make_state, definitions.worker_count(settings.n_jobs))
    workers.timeout = settings.fit_timeout or fit_timeout(settings.seconds)
    return workers
