"""The units of work that workers take, and the keys under which their results are kept."""

import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from subspacer import stock
from subspacer.data.folds import Fold
from subspacer.design import Spec, View, transform_of
from subspacer.engine.fold_worker import FoldWorker
from subspacer.errors import as_fit_error
from subspacer.files import digest
from subspacer.selectors.composite import Ranking


@dataclass(frozen=True, eq=False)
class Job:
    """Something to compute on one fold. With a key, its result is arrays, and is cached."""

    fold: Fold
    spec: Spec

    @cached_property
    def key(self) -> str | None:
        return None

    def compute(self, worker: FoldWorker) -> Any:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Rank(Job):
    @cached_property
    def key(self) -> str:
        return digest("rank", self.fold.train_key, self.spec)

    def compute(self, worker: FoldWorker) -> tuple[np.ndarray, ...]:
        keep = np.array(worker.table.keep, dtype=int)
        others = np.setdiff1d(np.arange(worker.problem.width), keep)
        ranking = worker.rank(self.fold, self.spec, others) if len(others) else Ranking(others)
        sizes = np.array([len(keep) + ranking.natural, ranking.tentative])
        return np.concatenate([keep, ranking.order]).astype(np.int32), sizes


@dataclass(frozen=True, eq=False)
class Predict(Job):
    """A member is keyed by the columns it gets, so selectors that agree share a fit."""

    columns: np.ndarray

    @cached_property
    def key(self) -> str:
        return digest("predict", self.fold.key, self.spec, self.columns.data)

    def compute(self, worker: FoldWorker) -> tuple[np.ndarray, ...]:
        fitted, output = worker.fit(self.fold, self.columns, self.spec)
        return output, np.array([fitted.rounds])


@dataclass(frozen=True, eq=False)
class Fit(Job):
    columns: np.ndarray

    def compute(self, worker: FoldWorker) -> Any:
        return worker.fit(self.fold, self.columns, self.spec)[0].estimator


@dataclass(frozen=True, eq=False)
class Encode(Job):
    """The spec's name is the scale, and it carries the transform as a member's does."""

    columns: np.ndarray

    def compute(self, worker: FoldWorker) -> Any:
        return worker.encoding(
            self.fold.train, self.columns, View(self.spec.name, transform_of(self.spec))
        )


def run_batch(worker: FoldWorker, jobs: Sequence[Job]) -> list[tuple[Any, float]]:
    """Each job's result or error, with the seconds it took."""
    results = []
    random_state = np.random.get_state()  # SVR and others draw from it, though to no effect.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for job in jobs:
            start = time.perf_counter()
            try:
                with stock.settings():
                    result = job.compute(worker)
            except Exception as error:
                result = as_fit_error(error, str(job.spec))
            results.append((result, time.perf_counter() - start))
    np.random.set_state(random_state)
    return results
