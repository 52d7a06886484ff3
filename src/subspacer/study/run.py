"""The study function, behind both the command line and the search estimators."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from subspacer import stock
from subspacer.clock import Deadline
from subspacer.data.folds import Fold, check_own_folds, own_folds, with_groups_whole
from subspacer.data.guards import check_table
from subspacer.data.spreadsheet import write_csv
from subspacer.data.table import Table
from subspacer.engine.arena import Arena
from subspacer.engine.cache import Cache
from subspacer.engine.executors import Workers, local_workers
from subspacer.engine.problem import Problem
from subspacer.engine.runner import Runner
from subspacer.engine.workbench import Workbench
from subspacer.export import bundle
from subspacer.files import NoSpaceError, replacing
from subspacer.fingerprint import name_for
from subspacer.progress import Progress
from subspacer.records import Trial
from subspacer.search.loop import Brief, Search
from subspacer.search.space import Space
from subspacer.search.store import Store
from subspacer.settings import Settings
from subspacer.study import definition as definitions
from subspacer.study.assessment import Assessment
from subspacer.study.conclusion import Conclusion, Earlier
from subspacer.study.conduct import Conductor
from subspacer.study.definition import Definition
from subspacer.study.folder import StudyFolder
from subspacer.study.migration import as_stored
from subspacer.study.outcome import Outcome
from subspacer.study.resume import resume_or_create, without_split_copies
from subspacer.study.signals import stopping_as_ctrl_c
from subspacer.tracking.entries import Heading
from subspacer.tracking.tracker import Tracker, without_autolog

logger = logging.getLogger(__name__)

UNTIMED_FIT_TIMEOUT = 600.0
WRITING_SECONDS = 0.8  # For the report, the pickle and MLflow's copy of both.
# Seconds that MLflow gets to close its run when ours ends early.
PATIENCE_STOPPED, PATIENCE_NO_SPACE, PATIENCE_FAILED = 15, 2, 30


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    model: Any
    features: pd.DataFrame
    study: Any
    folder: StudyFolder | None


def run_study(
    settings: Settings,
    table: Table,
    *,
    root: Path | None,
    started: float,
    cv: Any = None,
    announce: Callable[[Definition, Problem], None] | None = None,
) -> Result:
    """Run or resume a study. With no `root` nothing is written.

    `started` is when the time budget began, on the monotonic clock. `announce` is called once
    the input has passed its checks, and turns on the progress bar.
    """
    table = replace(table, notes=(*table.notes, *check_table(table)))
    naming: Callable[[Any], str] = name_for
    if root and settings.name:
        table, naming = as_stored(StudyFolder(root.resolve(), settings.name), table)
    problem, fixed = definitions.make_problem(table, settings, naming)
    given = None if cv is None else own_folds(table, cv)
    check_own_folds(table, given or [])
    defining = definitions.defining_settings(settings, given, naming)
    name = settings.name or definitions.default_name(problem.table, settings, defining)
    definition = definitions.define(
        name, problem, settings, defining, definitions.data_facts(table), given
    )
    folds = (
        with_groups_whole(problem.table, given)
        if given
        else definitions.lay_out(definition, problem)
    )
    folder = StudyFolder(root.resolve(), name) if root else None
    with ExitStack() as stack:
        for context in (without_autolog(), stock.settings(), threadpool_limits(1)):
            stack.enter_context(context)
        if folder:
            stack.enter_context(stopping_as_ctrl_c())
            stack.enter_context(folder.running(_sources(settings)))
        # Workers are forked first, before there is any thread or database connection to inherit.
        workers = stack.enter_context(_workers(problem, settings))
        store = stack.enter_context(
            closing(folder.open_store(settings.storage) if folder else Store(None, name))
        )
        if folder:
            definition, folds = resume_or_create(
                store, folder, definition, problem, folds, settings.storage
            )
            definition, problem, folds = without_split_copies(definition, problem, folds)
        aside = definitions.held_out(problem.table, folds)
        trials = store.trials()
        logger.info("Study %r starts with %d trials: %s", name, len(trials), definition.settings)
        tracker = None
        if folder:
            heading = _heading(folder, definition, settings)
            tracker = stack.enter_context(_tracking(Tracker(heading, problem, trials)))
        cache = stack.enter_context(
            closing(Cache(folder.root / "cache" if folder else None, problem.key))
        )
        n_trials = max(settings.n_trials or 0, len(fixed)) or None
        progress = None
        if announce:
            announce(definition, problem)
            progress = stack.enter_context(closing(Progress(settings.seconds, n_trials, started)))
            for trial in trials:
                progress.on_trial(trial)
        space, timed = Space(definition.space), settings.seconds is not None

        def on_trial(trial: Trial) -> None:
            ending = trial.reason or trial.score
            logger.info(
                "Trial %d %s (%s): %s", trial.number, trial.state, ending, trial.description
            )
            store.add(trial, space)
            for observer in (tracker, progress):
                if observer:
                    observer.on_trial(trial)

        def deadline() -> Deadline:
            end = Deadline(started + (settings.seconds or np.inf))
            return end.earlier(WRITING_SECONDS + tracker.seconds_behind if tracker else 0.1)

        search = Search(
            Brief(space, fixed, n_trials, definitions.core_seconds(settings), timed, bool(given)),
            Arena(problem, folds, Fold.whole(np.arange(len(table.y)))),
            Runner(problem, workers, cache, timed=timed),
            trials,
            on_trial,
        )

        def on_stage(stage: str) -> None:
            logger.info("Stage: %s", stage)
            if progress:
                progress.on_stage(stage)

        try:
            earlier = Earlier.load(store, folder)
            assessment = Assessment(search, definition.estimate, aside, deadline, earlier)
            conclusion = Conductor(assessment, on_stage).conduct()
            store.flush()
            outcome = Outcome(definition, problem, search.trials, conclusion.findings)
            outcome.findings["seconds"] = time.monotonic() - started
            if folder and tracker:
                on_stage("writing")
                outcome = _publish(outcome, conclusion, store, folder, tracker)
                outcome.findings["seconds"] = time.monotonic() - started
        except BaseException:
            workers.abandon()
            raise
        logger.info("Finished after %.1f s.", outcome.findings["seconds"])
        return Result(outcome, conclusion.model, conclusion.features, store.study, folder)


def _sources(settings: Settings) -> list[Path] | None:
    """The files that the table came from. None if Python code handed it over."""
    if settings.data is None:
        return None
    return [Path(source) for source in (settings.data, settings.labels) if source]


@contextmanager
def _tracking(tracker: Tracker) -> Iterator[Tracker]:
    """However a run ends early, MLflow is told, so that it does not stay RUNNING there."""
    with closing(tracker):
        try:
            yield tracker
        except KeyboardInterrupt:
            tracker.finish("KILLED", patience=PATIENCE_STOPPED)
            raise
        except BaseException as error:
            no_space = isinstance(error, NoSpaceError)
            tracker.finish("FAILED", patience=PATIENCE_NO_SPACE if no_space else PATIENCE_FAILED)
            raise


def _workers(problem: Problem, settings: Settings) -> Workers:
    workers: Workers
    if settings.scheduler:
        from subspacer.engine.cluster import Cluster

        workers = Cluster(partial(Workbench, problem), settings.scheduler)
    else:
        workers = local_workers(
            partial(Workbench, problem), definitions.worker_count(settings.n_jobs)
        )
    by_budget = max(2.0, settings.seconds / 4) if settings.seconds else UNTIMED_FIT_TIMEOUT
    workers.timeout = settings.fit_timeout or by_budget
    return workers


def _heading(folder: StudyFolder, definition: Definition, settings: Settings) -> Heading:
    facts = {f"data_{key}": value for key, value in definition.data.items()}
    layout = {
        key: getattr(definition, key) for key in ("folds", "repeats", "search_rows", "estimate")
    }
    params = {
        key: str(value)[:5000] for key, value in (definition.settings | facts | layout).items()
    }
    uri = settings.tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or None
    if uri and uri.startswith("sqlite:///"):  # The tracker works from another directory.
        uri = f"sqlite:///{Path(uri.removeprefix('sqlite:///')).resolve()}"
    return Heading(
        folder.root, definition.name, definition.id, params, uri, settings.register_model
    )


def _publish(
    outcome: Outcome, conclusion: Conclusion, store: Store, folder: StudyFolder, tracker: Tracker
) -> Outcome:
    findings, manifest = outcome.findings, outcome.manifest(outcome.winner)
    bundle.save(conclusion.model, manifest, folder / "best.pkl")
    write_csv(conclusion.features, folder / "features.csv")
    with replacing(folder / "features.parquet") as draft, draft.open("wb") as file:
        conclusion.features.to_parquet(file)
    outcome.report(folder / "report.html")
    store.write("findings", findings)
    estimate = findings["estimate"] or {}
    metrics = {
        "cv_score": outcome.winner.score,
        "best_trial": outcome.winner.number,
        "estimate": estimate.get("score"),
        "estimate_low": estimate.get("low"),
        "estimate_high": estimate.get("high"),
        "stability_index": findings["stability_index"],
        **{f"baseline_{name}": score for name, score in findings["baselines"].items()},
    }
    files = [
        folder / name for name in ("report.html", "features.csv", "folds.json", "best.pkl.json")
    ]
    known = {key: value for key, value in metrics.items() if value is not None}
    if note := tracker.finish("FINISHED", known, files, (folder / "best.pkl", manifest), 120):
        return replace(outcome, findings=findings | {"notes": [*findings["notes"], note]})
    return outcome
