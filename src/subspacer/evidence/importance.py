"""How much the winner's score falls on held-out rows when a column is shuffled."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from subspacer.budget import Deadline, has_time_for_another, importance_core_seconds
from subspacer.data.folds import Fold
from subspacer.design import Spec
from subspacer.engine.cross_validation import CrossValidator
from subspacer.engine.ensembles import moved_to
from subspacer.engine.fold_worker import FoldWorker
from subspacer.engine.jobs import Job
from subspacer.engine.runner import Plan, Runner, finished
from subspacer.errors import OutOfTime
from subspacer.matrices import Matrix, dense
from subspacer.records import Trial
from subspacer.sampling import sample_rows

MOST_COLUMNS = 40
SCORED_ROWS = 300


@dataclass(frozen=True, eq=False)
class _Shuffles(Job):
    """`model` reads the columns `reads`, of which `probed` are shuffled in turn.

    `cells` counts the values that its members take in for one row.
    """

    model: Any
    reads: np.ndarray
    probed: np.ndarray
    cells: int

    def compute(self, worker: FoldWorker) -> np.ndarray:
        table, target, random = (
            worker.table,
            worker.table.target,
            np.random.default_rng(worker.problem.seed),
        )
        wanted = int(np.clip(300_000 // self.cells, 30, SCORED_ROWS))
        some, shares = sample_rows(
            target.strata(table.y[self.fold.test]), wanted, worker.problem.seed
        )
        repeated = np.resize(np.arange(len(some)), max(wanted, len(some)))
        rows, weights = (
            self.fold.test[some[repeated]],
            table.weights_at(self.fold.test[some[repeated]]),
        )
        if np.ptp(shares) > 0.1 and not target.metric.scorer:  # A user's own may take no weights.
            weights = shares[repeated] * (1 if weights is None else weights)
        values, falls = worker.block(rows, self.reads), np.zeros(len(self.probed))
        read = np.flatnonzero(np.isin(self.probed, self.reads))
        flat = _with_each_shuffled(values, np.searchsorted(self.reads, self.probed[read]), random)
        if target.metric.reads == "labels":
            output = target.ideal(target.read_labels(self.model.predict(flat)))
        else:
            output = target.output_of(self.model, flat)
        outputs = output.reshape(len(read) + 1, len(rows), -1)
        scores = np.array([target.score(table.y[rows], o, weights) for o in outputs])
        falls[read] = scores[0] - scores[1:]
        return falls


def _with_each_shuffled(values: Matrix, places: np.ndarray, random: np.random.Generator) -> Matrix:
    """The rows as they are, and below them one copy for each of these columns."""
    rows, before = values.shape[0], dense(values[:, places]).T
    after = np.ravel([random.permutation(column) for column in before])
    cells = np.arange(rows, rows + len(after)), np.repeat(places, rows)
    if sparse.issparse(values):
        copies = sparse.vstack([values] * (len(places) + 1), format="csr")
        return copies + sparse.csr_array((after - before.ravel(), cells), copies.shape)
    copies = np.tile(values, (len(places) + 1, 1))
    copies[cells] = after
    return copies


def _shuffle_losses(
    validator: CrossValidator,
    fit: Any,
    winner: Trial,
    fold: Fold,
    probed: np.ndarray,
    most_rows: int,
) -> Plan[np.ndarray]:
    """`fit` plans a trial's fit on a fold with the given columns for each member."""
    winner, columns = yield from moved_to(validator, winner, fold)
    rows, table = fold.train, validator.table
    # Passed-through columns must be encoded on the very rows that their coefficients are for.
    if not (winner.combiner and winner.combiner.passthrough):
        rows = rows[
            sample_rows(table.target.strata(table.y[rows]), most_rows, validator.problem.seed)[0]
        ]
    model = yield from fit(winner, Fold.whole(rows), columns)
    reads = validator.problem.columns_read([chosen.member for chosen in winner.members], columns)
    cells = max(len(reads), sum(map(len, columns)))
    if table.is_sparse:
        cells = min(cells, table.filled_per_row * len(columns))
    return (yield [_Shuffles(fold, Spec("importance"), model, reads, probed, cells)])[0]


def importances(
    validator: CrossValidator,
    runner: Runner,
    winner: Trial,
    fit: Callable[..., Any],
    probed: np.ndarray,
    deadline: Deadline,
) -> np.ndarray:
    """The mean over up to five folds, as many as the time allows."""
    rows, target = len(validator.folds[-1].train), validator.target
    seconds = sum(runner.costs.member(chosen.member, rows) for chosen in winner.members)
    affordable = importance_core_seconds(deadline, runner.workers.count) / seconds
    most_rows = max(1000, int(rows * affordable)) if deadline.timed else 20_000
    falls, took = [], 0.0
    for fold in validator.folds[::-1][:5]:
        if not has_time_for_another(deadline, took):
            break
        if not target.is_complete(validator.table.y[fold.train]):
            continue
        start = deadline.clock()
        plan = _shuffle_losses(validator, fit, winner, fold, probed, most_rows)
        falls += finished(runner.run_all([plan], deadline.with_grace))
        took = deadline.clock() - start
    if not falls and (took or deadline.with_grace.passed):
        raise OutOfTime
    return pd.DataFrame(falls, columns=probed, dtype=float).mean().to_numpy()
