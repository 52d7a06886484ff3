"""A p-value for the whole search, from running it again on shuffled targets."""

from dataclasses import dataclass, replace

import numpy as np

from subspacer.budget import Deadline, SearchLimits, seconds_per_rerun
from subspacer.data.folds import Fold, make_folds
from subspacer.data.shuffling import with_shuffled_target
from subspacer.design import Spec
from subspacer.engine.cross_validation import CrossValidator
from subspacer.engine.fold_worker import FoldWorker
from subspacer.engine.jobs import Job
from subspacer.engine.runner import Plan, Runner, finished, inline_runner
from subspacer.search.config import INNER_FOLDS, SearchConfig
from subspacer.search.loop import Search, run_search


def p_value(
    runner: Runner, config: SearchConfig, rows: np.ndarray, count: int, deadline: Deadline
) -> tuple[float, int]:
    """The share of reruns that score as well as the real target, and how many were shuffled.

    The real target gets a rerun of the same length, so that the scores can be compared.
    """
    seconds = seconds_per_rerun(deadline, runner.workers.count, count + 1)
    config, fold = config.shortened(seconds), Fold.whole(rows)

    def rerun(number: int) -> Plan[float]:
        return (yield [_Rerun(fold, Spec("search"), config, number)])[0]

    real, *others = runner.run_all([*map(rerun, range(count + 1))], deadline.with_grace)
    scores = np.array([real.result(), *finished(others)])
    return float((scores >= scores[0]).mean()), len(scores) - 1


@dataclass(frozen=True, eq=False)
class _Rerun(Job):
    """A search inside one worker, with a cache of its own: jobs' keys leave out the target."""

    config: SearchConfig
    number: int

    def compute(self, worker: FoldWorker) -> float:
        problem, config = worker.problem, self.config.shortened(self.config.core_seconds)
        limits = SearchLimits.for_seconds(config.core_seconds if config.timed else np.inf)
        if self.number:
            random = np.random.default_rng([problem.seed, self.number])
            problem = replace(problem, table=with_shuffled_target(problem.table, random))
        folds = make_folds(problem.table, self.fold.train, INNER_FOLDS, 1, problem.seed)
        validator = CrossValidator(problem, folds, self.fold)
        search = Search(config, validator, inline_runner(problem, timed=config.timed))
        return run_search(search, limits).score or 0.0
