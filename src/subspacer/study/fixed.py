"""Fitting one fixed design, or one selector, in this process and with nothing stored."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from subspacer.data.folds import Fold, make_folds, most_folds
from subspacer.design import Design, Member
from subspacer.engine.cache import Cache
from subspacer.engine.cross_validation import CrossValidator
from subspacer.engine.ensembles import evaluate
from subspacer.engine.executors import Inline, local_workers
from subspacer.engine.fold_worker import FoldWorker
from subspacer.engine.problem import Problem
from subspacer.engine.runner import Runner
from subspacer.engine.subsets import ranking_spec, rankings, subsets
from subspacer.export.assembly import final_model
from subspacer.export.conformal import try_conformal
from subspacer.records import Trial
from subspacer.selectors.composite import Ranking
from subspacer.study.definition import worker_count
from subspacer.tracking.tracker import without_autolog


@contextmanager
def _runner(problem: Problem, n_jobs: int | None) -> Iterator[Runner]:
    worker, count = partial(FoldWorker, problem), worker_count(1 if n_jobs is None else n_jobs)
    with (
        without_autolog(),
        Inline(worker) if count == 1 else local_workers(worker, count) as workers,
    ):
        yield Runner(problem, workers, Cache(), timed=False)


def fit_design(
    problem: Problem, design: Design, folds: int, n_jobs: int | None
) -> tuple[Trial, Any]:
    """The folds are fitted only if the voting has something to learn from them."""
    problem.check(design)
    rows = np.arange(len(problem.table.y))
    whole, splittable = Fold.whole(rows), most_folds(problem.table, rows) >= 2
    inner = make_folds(problem.table, rows, folds, 1, problem.seed) if splittable else [whole]
    with _runner(problem, n_jobs) as runner:
        trial = runner.run(
            evaluate(CrossValidator(problem, inner, whole), Trial(design, "fixed"), scored=False)
        )
        return trial, runner.run(final_model(problem, trial))


def fit_on_folds(
    problem: Problem, trial: Trial, folds: list[Fold], n_jobs: int | None
) -> tuple[Trial, Any]:
    """Fit the design as a study fits a trial: the folds also give its boosting rounds."""
    validator = CrossValidator(problem, folds, Fold.whole(np.arange(len(problem.table.y))))
    with _runner(problem, n_jobs) as runner:
        trial = runner.run(evaluate(validator, trial, scored=trial.origin != "panel"))
        model = runner.run(final_model(problem, trial))
        try_conformal(runner, validator, trial, model)
        return trial, model


def select(problem: Problem, design: Design) -> tuple[np.ndarray, Ranking]:
    """The columns that the design's one member would get, and its selector's whole ranking."""
    problem.check(design)
    member: Member = design.members[0]
    whole = [Fold.whole(np.arange(len(problem.table.y)))]
    spec = ranking_spec(problem, member) or member.ranking
    with _runner(problem, None) as runner:
        return runner.run(subsets(problem, [member], whole))[0][0], runner.run(
            rankings([spec], whole)
        )[0][spec]
