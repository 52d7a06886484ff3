"""A set of folds, and the out-of-fold arrays that go with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from cachetools import LRUCache

from subspacer.data.folds import Fold
from subspacer.design import Member
from subspacer.engine.fold_worker import FoldWorker
from subspacer.engine.problem import Problem
from subspacer.engine.scoring import Scorer
from subspacer.targets.outputs import OutOfFold

RESULT_BYTES = 300_000_000


@dataclass(frozen=True)
class MemberResult:
    """A member's out-of-fold output, its mean boosting rounds, and its score alone."""

    output: np.ndarray
    rounds: float
    score: float


class CrossValidator:
    """Folds, and `whole`: the rows that a winner on these folds would be fitted on.

    Out-of-fold arrays hold the folds' test rows one fold after another, since repeated and
    time-ordered folds are no partition. `rows` says which table row each entry is for, and
    `parts` which entries each fold has. `results` keeps the members that were scored last.
    """

    def __init__(self, problem: Problem, folds: Sequence[Fold], whole: Fold) -> None:
        self.problem, self.folds, self.whole = problem, list(folds), whole
        self.table, self.target = problem.table, problem.table.target
        self.scorer = Scorer(self.table, folds)
        self.rows, self.parts = self.scorer.rows, self.scorer.parts
        self.y, self.weights = self.scorer.y, self.scorer.weights
        self._fold_of = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
        self.results: LRUCache[Member, MemberResult] = LRUCache(
            RESULT_BYTES, lambda result: min(result.output.nbytes, RESULT_BYTES)
        )

    @property
    def first_repeat(self) -> list[Fold]:
        return [fold for fold in self.folds if fold.repeat == 0]

    @cached_property
    def first_third(self) -> CrossValidator:
        """The folds after which a hopeless trial is stopped."""
        count = max(1, round(len(self.folds) / 3))
        return CrossValidator(self.problem, self.folds[:count], self.whole)

    @cached_property
    def worker(self) -> FoldWorker:
        """For the little encoding that is done in this process."""
        return FoldWorker(self.problem)

    @cached_property
    def combiner_rows(self) -> list[np.ndarray]:
        """For each fold, the out-of-fold entries that its voting may learn from.

        Those are the entries of its own training rows: no scored row, no row of a scored group,
        and nothing later in time.
        """
        repeat_of = np.array([fold.repeat for fold in self.folds])[self._fold_of]
        return [
            np.flatnonzero((repeat_of == fold.repeat) & np.isin(self.rows, fold.train))
            for fold in self.folds
        ]

    def out_of_fold(self, outputs: Sequence[np.ndarray] | np.ndarray) -> OutOfFold:
        """Members' outputs, together with the truth that they are judged by."""
        stacked, seed = np.asarray(outputs), self.problem.seed
        return OutOfFold(
            self.target, stacked, self.y, self.weights, self._fold_of, seed, rows=self.rows
        )
