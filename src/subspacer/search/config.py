"""What a search is to do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from subspacer.design import Design
from subspacer.search.sampler import copy_of
from subspacer.search.space import Params, Space

# For the searches that test the main one. Gains flatten early, so longer ones would tell no more.
INNER_FOLDS, MOST_INNER_TRIALS = 3, 36


@dataclass(frozen=True)
class SearchConfig:
    """What to search. `core_seconds` is the budget, or a nominal one for a study by count.

    `own_folds` says that the folds are the user's own. `sampler` is as in the settings, and `grid`
    lists the designs if that is "grid". An `inner` search serves only to test the main one.
    It gets a copy of `unused_sampler`, so that its draws owe nothing to the main search's.
    """

    space: Space
    fixed: tuple[Design, ...]
    n_trials: int | None
    core_seconds: float
    timed: bool
    own_folds: bool = False
    sampler: Any = None
    grid: Sequence[Params] = ()
    unused_sampler: Any = None
    inner: bool = False

    def shortened(self, core_seconds: float) -> SearchConfig:
        """For an inner search, which has at most this long."""
        most = max(MOST_INNER_TRIALS, len(self.fixed))
        trials, seconds = min(self.n_trials or most, most), min(core_seconds, self.core_seconds)
        sampler = copy_of(self.unused_sampler)
        return replace(self, n_trials=trials, core_seconds=seconds, sampler=sampler, inner=True)
