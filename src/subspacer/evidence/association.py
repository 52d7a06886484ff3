"""Which columns are associated with the target, each taken alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from subspacer.budget import Deadline, screened_cells
from subspacer.data.folds import Fold, shuffled_units
from subspacer.design import Spec
from subspacer.engine.fold_worker import FoldWorker
from subspacer.engine.jobs import Job
from subspacer.engine.problem import Problem
from subspacer.engine.runner import Plan
from subspacer.evidence.screened import Screened
from subspacer.files import digest
from subspacer.sampling import sample_rows
from subspacer.screening.terms import FORM_WEIGHTS, Form, Terms

FEWEST_ROWS, MOST_ROWS, CELLS_PER_JOB = 500, 200_000, 500_000
FEWEST_COLUMNS = 500
HALVES, MOST_HALVED_ROWS = 20, 4000
# Curved forms count half, since what they get is taken from the power for straight effects.
_WEIGHTS = FORM_WEIGHTS / (1 + np.isin(list(Form), [Form.BEND, Form.SQUARE, Form.WAVE]))
LIST_OF_ONE = 0.5  # Of the rate: the bar for a column that would stand alone.


@dataclass(frozen=True)
class Association:
    """For each column. `frequency` is the share of half-samples with it among the best."""

    p_values: np.ndarray
    frequency: np.ndarray

    @cached_property
    def q_values(self) -> np.ndarray:
        """Benjamini and Hochberg's, but for a higher bar on a list of one.

        Plain, they would give pure noise a list one time in ten at a rate of 0.1.
        """
        order = np.argsort(self.p_values, kind="stable")
        places = np.append(LIST_OF_ONE, np.arange(2, len(order) + 1))
        q = self.p_values[order] * len(order) / places
        return np.minimum.accumulate(q[::-1])[::-1].clip(max=1)[order.argsort()]


def associations(problem: Problem, deadline: Deadline, workers: int) -> Plan[Association]:
    table, width = problem.table, problem.width
    cells = screened_cells(deadline, workers)
    # A rare word shows only on many rows. The columns that are left out get a p-value of 1,
    # which can only shorten the list.
    tested = table.worth_testing(max(FEWEST_COLUMNS, int(cells / len(table.y))))
    most = int(np.clip(cells / len(tested), FEWEST_ROWS, MOST_ROWS))
    fold = Fold.whole(sample_rows(table.target.strata(table.y), most, problem.seed)[0])
    step = max(1, CELLS_PER_JOB // len(fold.train))
    results = yield [
        _Test(fold, Spec.of("association", first=first), tested[first : first + step])
        for first in range(0, len(tested), step)
    ]
    p_values, by_half = np.ones(width), np.zeros((width, HALVES), dtype=np.float32)
    p_values[tested], by_half[tested] = map(np.concatenate, zip(*results, strict=True))
    bar = np.sort(by_half, axis=0)[::-1][min(int(np.ceil(width**0.5)), width - 1)]
    return Association(p_values, (by_half > bar * (width > 2)).mean(axis=1))


@dataclass(frozen=True, eq=False)
class _Test(Job):
    """The p-values of some columns, and their strength in each half-sample."""

    columns: np.ndarray

    @cached_property
    def key(self) -> str:
        return digest("association", self.fold.train_key, self.columns.data)

    def compute(self, worker: FoldWorker) -> tuple[np.ndarray, np.ndarray]:
        table, rows, seed = worker.table, self.fold.train, worker.problem.seed

        def make() -> tuple[Screened, np.ndarray, np.ndarray]:
            random = np.random.default_rng(seed)
            some = sample_rows(table.target.strata(table.y[rows]), MOST_HALVED_ROWS, seed)[0]
            draws = [shuffled_units(table, rows[some], random) < 0.5 for _ in range(HALVES // 2)]
            return Screened(table, rows, seed), some, np.vstack([draws, ~np.array(draws)])

        screened, some, halves = worker.remembered(("association", self.fold.train_key), make)
        terms = screened.rows.prepared(screened.terms(self.columns))
        place, count = np.searchsorted(self.columns, terms.sources[:, 0]), len(self.columns)
        halved = terms.values[:, some]
        squares = sum(
            np.square(halved @ (halves * target[some]).astype(np.float32).T)
            for target in screened.ranked
        )
        by_half = np.zeros((count, HALVES), dtype=np.float32)
        np.maximum.at(by_half, place, squares)
        return _p_values(screened, terms, place, count), by_half


def _p_values(screened: Screened, terms: Terms, place: np.ndarray, count: int) -> np.ndarray:
    """One chi-squared test for each form of a column, joined by Cauchy's combination."""
    z = np.empty((len(terms), len(screened.targets)))
    straight = terms.forms == Form.STRAIGHT
    for which, targets in ((straight, screened.targets), (~straight, screened.ranked)):
        z[which] = screened.rows.z_scores(terms.values[which], targets)
    statistic = np.square(z) @ _overlap(screened.targets)
    tests, test = np.unique(place * len(Form) + terms.forms, return_inverse=True)
    freedom = np.ones(len(terms))
    for number in np.flatnonzero(np.bincount(test) > 1):  # The levels of a category.
        freedom[test == number] = _overlap(terms.values[test == number])
    p = chdtrc(
        np.bincount(test, freedom) * screened.freedom, np.bincount(test, statistic * freedom)
    )
    column, weights = tests // len(Form), _WEIGHTS[tests % len(Form)]
    # The clip keeps one test near 1 from cancelling a clear finding of another.
    tangents = np.bincount(column, weights / np.tan(np.pi * p.clip(1e-300, 0.95)), count)
    totals = np.bincount(column, weights, count)
    return np.where(totals > 0, np.arctan2(totals, tangents) / np.pi, 1.0)


def _overlap(indicators: np.ndarray) -> np.ndarray:
    """Weights under which the squares of related z scores have a chi-squared's mean and variance.

    For two classes each counts half.
    """
    correlations = (indicators @ indicators.T).astype(float) / indicators.shape[1]
    return 1 / np.square(correlations).sum(axis=1)
