"""The two feature lists: the associated columns, and the signature."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from subspacer.budget import Deadline
from subspacer.engine.runner import Runner
from subspacer.errors import OutOfTime
from subspacer.evidence.association import Association, associations
from subspacer.evidence.entries import Posterior
from subspacer.evidence.signature import posterior
from subspacer.schema import SignatureEntry


@dataclass(frozen=True)
class FeatureLists:
    """`chances` has each column's posterior probability of adding something to the others.

    If there was no time for a signature, that is None and they are NaN.
    """

    association: Association
    chances: np.ndarray
    signature: list[SignatureEntry] | None
    fdr: float

    @cached_property
    def q_values(self) -> np.ndarray:
        """A column that surely adds something is associated too, even if it shows nothing alone."""
        doubt = np.maximum(1 - self.chances, 0.01)
        return np.minimum(self.association.q_values, np.where(doubt <= self.fdr, doubt, 1))

    @property
    def stable(self) -> list[int]:
        return np.flatnonzero(self.q_values <= self.fdr).tolist()


def feature_lists(runner: Runner, fdr: float, tests: Deadline, end: Deadline) -> FeatureLists:
    """`tests` is the deadline for the tests of association, and `end` for all."""
    plan = associations(runner.problem, tests, runner.workers.count)
    association = runner.run(plan, end.with_grace)
    try:
        found = Posterior(runner.problem.table, posterior(runner, association.p_values, end))
    except OutOfTime:
        return FeatureLists(association, np.full(runner.problem.width, np.nan), None, fdr)
    signature = [*map(found.described, found.entries(fdr))]
    return FeatureLists(association, found.chances, signature, fdr)
