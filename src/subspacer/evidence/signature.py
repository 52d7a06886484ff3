"""The signature: the few columns that each add something, given the others and given `keep`.

Subsets of terms are drawn from their Bayesian posterior. `entries.py` reads the list off them.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.stats import kurtosis

from subspacer.budget import Deadline, signature_cells
from subspacer.data.folds import Fold
from subspacer.design import Spec
from subspacer.engine.fold_worker import FoldWorker
from subspacer.engine.jobs import Job
from subspacer.engine.runner import Plan, Runner, finished
from subspacer.errors import OutOfTime
from subspacer.evidence.screened import Screened
from subspacer.sampling import sample_rows
from subspacer.screening.candidates import sparse_model
from subspacer.screening.gibbs import Draws, draw_subsets
from subspacer.screening.null import Rows
from subspacer.screening.subset import Subset
from subspacer.screening.terms import Form

FEWEST_COLUMNS, MOST_COLUMNS, FEWEST_ROWS, MOST_ROWS = 300, 4000, 500, 10_000
CHAINS, STEPS = 6, 500
HEAVY_TAILS = 1.0  # Excess kurtosis.


def posterior(runner: Runner, p_values: np.ndarray, deadline: Deadline) -> list[Draws]:
    """The chains that had the time to end. On a large table the best columns by p-value enter."""
    problem, table = runner.problem, runner.problem.table
    ranked = np.argsort(p_values, kind="stable")
    ranked = ranked[~np.isin(ranked, table.keep) & (p_values[ranked] < 1)]
    if not len(ranked):
        return []
    cells = signature_cells(deadline)
    most = int(np.clip(cells / min(len(ranked), MOST_COLUMNS // 4), FEWEST_ROWS, MOST_ROWS))
    fold = Fold.whole(sample_rows(table.target.strata(table.y), most, problem.seed)[0])
    columns = ranked[: int(np.clip(cells / len(fold.train), FEWEST_COLUMNS, MOST_COLUMNS))]

    def chain(number: int) -> Plan[Draws]:
        return (yield [_Chain(fold, Spec("signature"), columns, number)])[0]

    # Without a first chain there is no signature, so that one may run a little late.
    first = min(runner.workers.count, CHAINS)
    done = finished(runner.run_all([*map(chain, range(first))], deadline.with_grace))
    if not done:
        raise OutOfTime
    if not deadline.passed:
        done += finished(runner.run_all([*map(chain, range(first, CHAINS))], deadline))
    return done


@dataclass(frozen=True, eq=False)
class _Chain(Job):
    columns: np.ndarray
    number: int

    def compute(self, worker: FoldWorker) -> Draws:
        def make() -> tuple[Subset, list[int]]:
            return (model := _model(worker, self.fold.train, self.columns)), model.active

        model, likely = worker.remembered(("signature", self.fold.train_key), make)
        if not len(model.terms):
            return Draws([frozenset()], {})
        model = model.started_at(likely if self.number % 3 < 2 else [])
        # Among few columns a chain finds the likely models at once.
        steps = min(STEPS, 40 * (len(likely) + 1) + len(self.columns))
        return draw_subsets(model, steps, np.random.default_rng([worker.problem.seed, self.number]))


def _model(worker: FoldWorker, rows: np.ndarray, columns: np.ndarray) -> Subset:
    table = worker.table
    screened = Screened(table, rows, worker.problem.seed)
    raw, given = screened.terms(columns), None
    if table.keep:
        kept = screened.rows.prepared(screened.terms(np.array(table.keep)))
        # Their forms may use up a quarter of the rows, the straight ones first.
        first = np.argsort(~np.isin(kept.forms, [Form.STRAIGHT, Form.LEVEL]), kind="stable")
        some = kept.values[first[: max(len(rows) // 4, len(table.keep))]]
        given = linalg.orth(some.T.astype(float), 1e-4).T
    terms = screened.rows.prepared(raw)
    # One factor for each column, the best column first.
    usable = np.flatnonzero(np.isin(raw.forms, [Form.STRAIGHT, Form.NORMAL, Form.LEVEL]))
    usable = usable[np.argsort(raw.forms[usable] != Form.NORMAL, kind="stable")]
    found, first = np.unique(raw.sources[usable, 0], return_index=True)
    factors = Rows().prepared(raw[usable[first[np.searchsorted(found, columns)]]])

    def fitted(targets: np.ndarray) -> Subset:
        width = worker.problem.width - len(table.keep)
        independent = targets[np.argsort(screened.variances, kind="stable")[: screened.freedom]]
        return sparse_model(terms, independent, screened.rows, width, given=given, factors=factors)

    def tails(model: Subset) -> float:
        return float(np.nan_to_num(kurtosis(model.residuals, axis=1)).max())

    model = fitted(screened.targets)
    if tails(model) > HEAVY_TAILS and not np.allclose(screened.targets, screened.ranked):
        return min(model, fitted(screened.ranked), key=tails)
    return model
