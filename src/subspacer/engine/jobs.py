"""The units of work that workers take, and the keys under which their results are kept."""

import time
import traceback
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from subspacer import stock
from subspacer.data.folds import Fold
from subspacer.design import Spec
from subspacer.engine.workbench import Workbench
from subspacer.errors import FitError, describe
from subspacer.files import digest
from subspacer.selectors.composite import Ranking


@dataclass(frozen=True, eq=False)
class Need:
    """Something to compute on one fold. With a key, its result is arrays, and is cached."""

    fold: Fold
    spec: Spec

    @cached_property
    def key(self) -> str | None:
        return None

    def compute(self, bench: Workbench) -> Any:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Rank(Need):
    @cached_property
    def key(self) -> str:
        return digest("rank", self.fold.train_key, self.spec)

    def compute(self, bench: Workbench) -> tuple[np.ndarray, ...]:
        keep = np.array(bench.table.keep, dtype=int)
        others = np.setdiff1d(np.arange(bench.problem.width), keep)
        ranking = bench.rank(self.fold, self.spec, others) if len(others) else Ranking(others)
        sizes = np.array([len(keep) + ranking.natural, ranking.tentative])
        return np.concatenate([keep, ranking.order]).astype(np.int32), sizes


@dataclass(frozen=True, eq=False)
class Predict(Need):
    """A member is keyed by the columns it gets, so selectors that agree share a fit."""

    columns: np.ndarray

    @cached_property
    def key(self) -> str:
        return digest("predict", self.fold.key, self.spec, self.columns.data)

    def compute(self, bench: Workbench) -> tuple[np.ndarray, ...]:
        fitted, output = bench.fit(self.fold, self.columns, self.spec)
        return output, np.array([fitted.rounds])


@dataclass(frozen=True, eq=False)
class Fit(Need):
    columns: np.ndarray

    def compute(self, bench: Workbench) -> Any:
        return bench.fit(self.fold, self.columns, self.spec)[0].estimator


@dataclass(frozen=True, eq=False)
class Encode(Need):
    """The spec's name is the scale."""

    columns: np.ndarray

    def compute(self, bench: Workbench) -> Any:
        return bench.encoding(self.fold.train, self.columns, self.spec.name)


def run_job(bench: Workbench, needs: Sequence[Need]) -> list[tuple[Any, float]]:
    """Each need's result or error, with the seconds it took."""
    results = []
    random_state = np.random.get_state()  # SVR and others draw from it, though to no effect.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for need in needs:
            start = time.perf_counter()
            try:
                with stock.settings():
                    result = need.compute(bench)
            except Exception as error:
                result = FitError(f"{need.spec}: {describe(error)}")
                result.add_note(traceback.format_exc())
            results.append((result, time.perf_counter() - start))
    np.random.set_state(random_state)
    return results
