"""How much the winner's score falls on held-out rows when a column is shuffled."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from subspacer.data.folds import Fold
from subspacer.design import Spec
from subspacer.engine.jobs import Need
from subspacer.engine.problem import Problem
from subspacer.engine.runner import Plan
from subspacer.engine.workbench import Workbench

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
        rows = np.resize(random.permutation(self.fold.test), wanted)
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
        scores = np.array([task.score(table.y[rows], o, table.weights_at(rows)) for o in outputs])
        falls[read] = scores[0] - scores[1:]
        return falls


def shuffle_losses(
    problem: Problem,
    fit: Any,
    fold: Fold,
    columns: list[np.ndarray],
    probed: np.ndarray,
    most_rows: int,
) -> Plan[np.ndarray]:
    """`fit` plans the winner's fit on a fold with the given columns for each member."""
    if len(fold.train) > most_rows:
        order = np.random.default_rng(problem.seed).permutation(fold.train)
        one_of_each = order[
            np.unique(problem.table.y[order], return_index=True)[1][: problem.table.task.width]
        ]
        fold = replace(fold, train=np.union1d(order[:most_rows], one_of_each))
    model = yield from fit(Fold.whole(fold.train), columns)
    reads = np.unique(np.concatenate(columns))
    return (yield [_Shuffles(fold, Spec("importance"), model, reads, probed)])[0]
