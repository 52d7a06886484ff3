"""Which columns hold up under resampling, judged against shuffled decoys."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from subspacer.budget import Deadline
from subspacer.data.folds import Fold, shuffled_units
from subspacer.design import Spec
from subspacer.engine.fold_worker import FoldWorker
from subspacer.engine.jobs import Job
from subspacer.engine.problem import Problem
from subspacer.engine.runner import Plan, Runner, finished
from subspacer.errors import OutOfTime
from subspacer.evidence.decoys import with_decoys
from subspacer.files import digest
from subspacer.sampling import sample_rows

LEAST_FREQUENCY = 0.7
FALSE_SHARE = 0.2
MOST_ROWS, MOST_CELLS = 2500, 10_000_000
HALVES_PER_JOB, FEWEST_HALVES = 4, 12
# The F test finds shifts cheaply; trees find interactions.
JUDGES = ((Spec("anova"), 60), (Spec.of("extra_trees", trees=25, leaf=5), 24))


@dataclass(frozen=True)
class Stability:
    """`frequency` is each column's share of half-samples in which it was among the best.

    `unbeaten` counts the frequent columns that no decoy matched.
    """

    frequency: np.ndarray
    stable: list[int]
    false_discovery_rate: float | None
    unbeaten: int = 0


def stability_index(selections: Sequence[np.ndarray], width: int) -> float | None:
    """Nogueira et al. 2018. Undefined where every column, or none, is always chosen."""
    count = len(selections)
    frequency = np.bincount(np.concatenate(selections), minlength=width) / count
    share = frequency.mean()
    if count < 2 or not 0 < share < 1:
        return None
    return float(
        1 - count / (count - 1) * (frequency * (1 - frequency)).mean() / (share * (1 - share))
    )


def _copies(problem: Problem) -> int:
    """Decoys per column. With one each, a table of few columns could never reach a low rate."""
    return int(np.clip(600 // problem.size(0, problem.width).columns, 1, 25))


@dataclass(frozen=True, eq=False)
class _Halves(Job):
    """How often each column and decoy is among the best, over some half-samples of the fold."""

    first: int

    @cached_property
    def key(self) -> str:
        return digest("halves", self.fold.train_key, self.spec, self.first)

    def compute(self, worker: FoldWorker) -> tuple[np.ndarray]:
        seed = worker.problem.seed

        def make() -> Problem:
            return Problem(
                with_decoys(worker.table, self.fold.train, _copies(worker.problem), seed), seed
            )

        problem = worker.remembered(("decoys", self.fold.train_key), make)
        decoyed, rows = FoldWorker(problem), np.arange(len(self.fold.train))
        counts, best = np.zeros(problem.width), int(np.ceil(problem.width**0.5))
        for pair in range(self.first, self.first + HALVES_PER_JOB, 2):
            random = np.random.default_rng([seed, pair])
            side = shuffled_units(problem.table, rows, random) >= 0.5
            for half in (0, 1):
                fold = Fold.whole(np.flatnonzero(side == half))
                if len(fold.train) and np.ptp(problem.table.y[fold.train]):
                    # Ties go by this order. A fixed one would lift the same columns every time.
                    columns = random.permutation(problem.width)
                    counts[decoyed.rank(fold, self.spec, columns).order[:best]] += 1
        return (counts,)


def stable_features(problem: Problem, runner: Runner, deadline: Deadline) -> Stability:
    """Raises `OutOfTime` if the time allows too few half-samples to say anything."""
    table, width = problem.table, problem.width
    most = min(MOST_ROWS, max(200, MOST_CELLS // (width * (1 + _copies(problem)))))
    fold = Fold.whole(sample_rows(table.target.strata(table.y), most, problem.seed)[0])

    def halves(job: _Halves) -> Plan[np.ndarray]:
        return (yield [job])[0][0]

    frequencies: list[np.ndarray] = []
    for judge, count in JUDGES:
        jobs = [_Halves(fold, judge, first) for first in range(0, count, HALVES_PER_JOB)]
        # The first judge may run a little over: without it there is no list at all.
        limit = deadline if frequencies else deadline.with_grace
        # Out of time, those that an earlier run has cached still count.
        jobs = [job for job in jobs if not limit.passed or job.key in runner.cache]
        done = finished(runner.run_all([*map(halves, jobs)], limit))
        if len(done) * HALVES_PER_JOB >= FEWEST_HALVES:
            frequencies.append(np.mean(done, axis=0) / HALVES_PER_JOB)
    if not frequencies:
        raise OutOfTime
    return _shortlist(np.max(frequencies, axis=0), problem)


def _shortlist(frequency: np.ndarray, problem: Problem) -> Stability:
    """Cut at the frequency with the lowest estimated false discovery rate, as Stabl does."""
    (real, decoys), copies = np.split(frequency, [problem.width]), _copies(problem)
    cuts = np.unique(real[real >= LEAST_FREQUENCY])
    rates = [(1 + (decoys >= cut).sum()) / copies / (real >= cut).sum() for cut in cuts]
    # More decoys let one lucky column reach a low rate, so the bar rises with them.
    if not rates or min(rates) > FALSE_SHARE / copies**0.5 + 1e-12:
        return Stability(
            real, [], None, int(((real >= LEAST_FREQUENCY) & (real > decoys.max())).sum())
        )
    chosen = np.flatnonzero(real >= cuts[np.argmin(rates)])
    return Stability(real, chosen.tolist(), min(rates))
