"""How much the winner's score falls on held-out rows when a column is shuffled."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from subspacer.clock import Deadline
from subspacer.data.folds import Fold
from subspacer.design import Spec
from subspacer.engine.arena import Arena, mean_score
from subspacer.engine.jobs import Need
from subspacer.engine.runner import OutOfTime, Plan, Runner, finished
from subspacer.engine.workbench import Workbench
from subspacer.records import Trial
from subspacer.sampling import sample_rows

MOST_COLUMNS = 40
SCORED_ROWS = 300


@dataclass(frozen=True, eq=False)
class _Shuffles(Need):
    """`model` reads the columns `reads`, of which `probed` are shuffled in turn."""

    model: Any
    reads: np.ndarray
    probed: np.ndarray

    def compute(self, bench: Workbench) -> np.ndarray:
        table, task, random = (
            bench.table,
            bench.table.task,
            np.random.default_rng(bench.problem.seed),
        )
        wanted = int(np.clip(300_000 // len(self.reads), 30, SCORED_ROWS))
        some, shares = sample_rows(task.strata(table.y[self.fold.test]), wanted, bench.problem.seed)
        repeated = np.resize(np.arange(len(some)), max(wanted, len(some)))
        rows, weights = (
            self.fold.test[some[repeated]],
            table.weights_at(self.fold.test[some[repeated]]),
        )
        if np.ptp(shares) > 0.1 and not task.scorer:  # A user's own may take no weights.
            weights = shares[repeated] * (1 if weights is None else weights)
        values, falls = bench.block(rows, self.reads), np.zeros(len(self.probed))
        read = np.flatnonzero(np.isin(self.probed, self.reads))
        variants = np.tile(values, (len(read) + 1, 1, 1))
        for number, place in enumerate(np.searchsorted(self.reads, self.probed[read]), 1):
            variants[number, :, place] = random.permutation(values[:, place])
        flat, labels = variants.reshape(-1, len(self.reads)), None
        if task.reads == "labels":
            labels = np.searchsorted(task.classes, self.model.predict(flat))
        if labels is not None:
            output = task.ideal(labels)
        else:
            output = self.model.predict_proba(flat) if task.classes else self.model.predict(flat)
        outputs = output.reshape(len(variants), len(rows), task.width)
        scores = np.array([task.score(table.y[rows], o, weights) for o in outputs])
        falls[read] = scores[0] - scores[1:]
        return falls


def _shuffle_losses(
    arena: Arena, fit: Any, winner: Trial, fold: Fold, probed: np.ndarray, most_rows: int
) -> Plan[np.ndarray]:
    """`fit` plans a trial's fit on a fold with the given columns for each member."""
    winner, columns = yield from arena.moved_to(winner, fold)
    rows, table = fold.train, arena.table
    # Passed-through columns must be encoded on the very rows that their coefficients are for.
    if not (winner.combiner and winner.combiner.passthrough):
        rows = rows[sample_rows(table.task.strata(table.y[rows]), most_rows, arena.problem.seed)[0]]
    model = yield from fit(winner, Fold.whole(rows), columns)
    reads = np.unique(np.concatenate(columns))
    return (yield [_Shuffles(fold, Spec("importance"), model, reads, probed)])[0]


def importances(
    arena: Arena,
    runner: Runner,
    winner: Trial,
    fit: Callable[..., Any],
    probed: np.ndarray,
    deadline: Deadline,
) -> np.ndarray:
    """The mean over up to five folds, as many as the time allows."""
    rows, task = len(arena.folds[-1].train), arena.task
    seconds = sum(runner.costs.member(chosen.member, rows) for chosen in winner.members)
    affordable = 0.4 * min(deadline.left, 10) * runner.workers.count / seconds
    most_rows = max(1000, int(rows * affordable)) if deadline.timed else 20_000
    falls, took = [], 0.0
    deadline = deadline.earlier(-1.0)  # A little late is better than no importances at all.
    for fold in arena.folds[::-1][:5]:
        if deadline.left <= took + bool(took):
            break
        if task.classes and len(np.unique(arena.table.y[fold.train])) < task.width:
            continue
        start = time.monotonic()
        plan = _shuffle_losses(arena, fit, winner, fold, probed, most_rows)
        falls += finished(runner.run_all([plan], deadline))
        took = time.monotonic() - start
    if not falls and (took or deadline.left <= 0):
        raise OutOfTime("the time ran out")
    return np.array([mean_score([fall[n] for fall in falls]) for n in range(len(probed))])
