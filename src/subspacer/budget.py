"""A run's time, and every share of it that any step may take."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

Clock = Callable[[], float]


@dataclass(frozen=True)
class Slot:
    """A share of the time that is left, and the seconds by which a step may run past it."""

    share: float
    grace: float = 0.0


# The stages, in their order. A grace is for a step whose result is lost unless it ends.
OPENING = Slot(0.1)
BASELINE = Slot(0.06, grace=2.0)  # For each of the two.
FEATURE_LISTS = Slot(0.07, grace=1.5)
ASSOCIATION = Slot(0.4)  # Within that.
PANEL = Slot(0.15, grace=2.0)
NESTED_PANEL = Slot(0.22, grace=2.0)  # Its rankings also serve the nested estimate.
PANEL_PROBES = Slot(0.5, grace=0.3)  # Within either.
LEAST_PANEL = Slot(0.08, grace=1.5)  # If that was not enough.
PERMUTATIONS = Slot(0.5, grace=1.0)
NESTED = Slot(0.5, grace=0.5)
RANKS = Slot(0.3, grace=0.3)
IMPORTANCES = Slot(1.0, grace=1.0)
PLOTS = Slot(1.0, grace=0.5)
READING_RIVALS = Slot(0.3)  # Within the bootstrap.
MOST_GRACE = 0.15  # Of the whole budget, or the graces would leave a short run no time to search.

# The nested estimate.
OUTER_SEARCHES, OUTER_POOLING_GRACE = 0.85, 1.0
OUTER_REFITS, MOST_REFITS, UNTIMED_REFITS, LEAST_REFIT_SECONDS = 0.15, 4, 3, 0.02

# Shares of the whole budget that the search leaves for what follows it.
POOLING, FINAL_FIT, FINAL_FIT_AFTER_SAMPLING, BOOTSTRAP, IMPORTANCE = 0.015, 0.15, 0.45, 0.03, 0.04
# Pooling and the bootstrap are quick unless the cache is gone. Then they may run this much late.
LATE_SHARE, POOLING_GRACE, BOOTSTRAP_GRACE, CONFORMAL = 0.05, 0.5, 2.0, 2.0
# The best members may be quick ones, and the pool must still be able to take slow ones.
LEAST_FINAL_FIT, LEAST_FINAL_FIT_SECONDS = 0.035, 0.3
REFIT_MARGIN = 1.2  # The real vote picks a little differently from the rehearsed one.
# For the report, the pickle and MLflow's copy of both; and for a study that is not stored.
WRITING_SECONDS, RETURNING_SECONDS, TRACKING_SECONDS_PER_TRIAL = 0.8, 0.1, 0.03
WRITING_SECONDS_PER_COLUMN = 4e-5

# Shares of the core seconds: a usual trial, a typical fit on the search's rows, and a selector
# on all folds. A study by trial count has no budget, so it plans for a nominal one.
USUAL_TRIAL, TYPICAL_FIT, FIRST_SELECTOR, OTHER_SELECTOR = 0.01, 0.015, 0.2, 0.03
NOMINAL_CORE_SECONDS = 120.0
PANEL_SECONDS_PER_TRIAL, LEAST_PANEL_SECONDS = 0.4, 2.0
COMPARISONS, COMPARISONS_START, NEARLY_FREE = 0.2, 2, 0.08  # The last two count usual trials.
PROPOSING_SECONDS = 0.015  # What even a trial of cached members costs.
LONGEST_TRIAL = 0.7  # Of the core seconds that are left.
RACED_SECONDS = 0.5  # A quicker trial is not worth stopping early.
MORE_TIME = 1.25  # A later run gathers its evidence anew only with this much more time.

OUTSIDE_BASELINES_SECONDS = 120.0  # For those that `evaluate` fits.

HUNG_SHARE, LEAST_HUNG_SECONDS, UNTIMED_HUNG_SECONDS, HUNG_FINAL_FITS = 0.25, 2.0, 600.0, 5
# How long MLflow gets to close its run, by how ours ended.
PATIENCE = {"finished": 120, "stopped": 15, "no space": 2, "failed": 30}


@dataclass(frozen=True)
class Deadline:
    """A moment on the clock, and a grace after it. The default one never comes."""

    at: float = math.inf
    grace: float = 0.0
    clock: Clock = field(default=time.monotonic, compare=False)

    @property
    def timed(self) -> bool:
        return self.at < math.inf

    @property
    def left(self) -> float:
        return max(0.0, self.at - self.clock())

    @property
    def passed(self) -> bool:
        return self.left == 0

    @property
    def with_grace(self) -> Deadline:
        """The moment at which running work is dropped."""
        return replace(self, at=self.at + self.grace, grace=0.0)

    @property
    def with_half_grace(self) -> Deadline:
        """What work is planned for. The other half is kept in case the guess is low."""
        return replace(self, at=self.at + self.grace / 2, grace=0.0)

    def slot(self, slot: Slot) -> Deadline:
        """A step's own deadline. It is never later than this one, so graces do not add up."""
        if not self.timed:
            return self
        return replace(self, at=self.at - self.left * (1 - slot.share), grace=slot.grace)

    def allows(self, expected_seconds: float) -> bool:
        return expected_seconds <= self.with_half_grace.left

    def earlier(self, seconds: float) -> Deadline:
        return replace(self, at=self.at - seconds)


@dataclass(frozen=True)
class Allowance:
    """Core seconds: what a trial usually may take, the most it may, and the most its refit may."""

    usual: float
    most: float = math.inf
    refit: float = math.inf

    @classmethod
    def until(cls, end: Deadline, core_seconds: float, workers: int, refit: float) -> Allowance:
        return cls(USUAL_TRIAL * core_seconds, LONGEST_TRIAL * end.left * workers, refit)

    @property
    def for_opening(self) -> float:
        return self.most / 2

    @property
    def for_slow_opening(self) -> float:
        """These gain about one percent, so a short search leaves them out."""
        return min(self.for_opening, 10 * self.usual)

    @property
    def for_local_change(self) -> float:
        """A change to a good member is likelier to pay than a draw, so it may cost more."""
        return 3 * self.usual

    @property
    def for_owed_comparison(self) -> float:
        return self.usual / 2

    def credit(self, spent: float, spent_on_others: float) -> float:
        """Comparisons have a head start, and then a share of what the other trials have taken."""
        return COMPARISONS_START * self.usual + COMPARISONS * spent_on_others - spent

    def for_comparison(self, credit: float) -> float:
        return max(min(credit, self.for_local_change), NEARLY_FREE * self.usual)


@dataclass(frozen=True)
class SearchLimits:
    """When a search ends. Both moments are asked for anew, since they move as it learns its costs.

    `pooling` gives its deadline, and the core seconds that the pool's final fit may take.
    `refit_seconds` bounds that of any other trial.
    """

    end: Callable[[], Deadline]
    pooling: Callable[[], tuple[Deadline, float]]
    refit_seconds: float = math.inf

    @classmethod
    def for_seconds(cls, seconds: float) -> SearchLimits:
        end = Deadline(time.monotonic() + seconds, OUTER_POOLING_GRACE)
        return cls(lambda: end, lambda: (end.with_grace, math.inf))

    @classmethod
    def in_outer_fold(cls, nested: Deadline, folds_left: int, refits: float) -> SearchLimits:
        """An even part of the nested estimate's time, less the seconds for the winner's refits."""
        end = nested.slot(Slot(OUTER_SEARCHES / folds_left, OUTER_POOLING_GRACE))
        end = end.earlier(min(refits, end.left / 3))
        return cls(lambda: end, lambda: (end.with_grace, math.inf))


def fit_timeout(seconds: float | None) -> float:
    """After this long, one model's fits on one fold count as hung."""
    return max(LEAST_HUNG_SECONDS, HUNG_SHARE * seconds) if seconds else UNTIMED_HUNG_SECONDS


def importance_core_seconds(deadline: Deadline, workers: int) -> float:
    """What the winner's fit on one fold may take, when it is fitted only to be probed."""
    return 0.4 * min(deadline.left, 10) * workers


def screened_cells(deadline: Deadline, workers: int) -> float:
    """How many of the table's cells the tests of association may read."""
    return min(2e7, 2e6 * deadline.left * workers)


def signature_cells(deadline: Deadline) -> float:
    """The same for the signature, whose terms each worker prepares for itself."""
    return min(2e6, 5e5 * deadline.left)


def panel_core_seconds(deadline: Deadline, workers: int, n_trials: int | None) -> float:
    """What the panel's searches may be planned to take. A short study gets short ones."""
    if not deadline.timed:
        most = PANEL.share * NOMINAL_CORE_SECONDS
        return min(max(PANEL_SECONDS_PER_TRIAL * (n_trials or 0), LEAST_PANEL_SECONDS), most)
    least = min(LEAST_PANEL_SECONDS, 0.8 * deadline.with_grace.left * workers)
    return max(0.9 * deadline.left * workers, least)


def seconds_per_rerun(deadline: Deadline, workers: int, reruns: int) -> float:
    """Each rerun ends the trial that it has begun, so it is given less than its part."""
    return 0.6 * deadline.left / math.ceil(reruns / workers)


def has_time_for_another(deadline: Deadline, last_seconds: float) -> bool:
    """Only a step's first round may use its grace."""
    return deadline.left > last_seconds if last_seconds else not deadline.with_grace.passed


def worst_overrun(seconds: float) -> float:
    """How late a run can end, through steps that can be stopped.

    On top come those that cannot: reading the table, a search's first trial, and the final fit.
    """
    return LATE_SHARE * seconds + BOOTSTRAP_GRACE


class Budget:
    """The time of one run.

    Parameters
    ----------
    seconds, started
        The time budget, if there is one, and when on the clock it began.
    unlogged
        For a stored study, tells how many trials MLflow has yet to take.
    columns
        The table's width, which the time for writing grows with.
    """

    def __init__(
        self,
        seconds: float | None,
        started: float,
        workers: int,
        unlogged: Callable[[], int] | None = None,
        clock: Clock = time.monotonic,
        columns: int = 0,
    ) -> None:
        self._writing = WRITING_SECONDS_PER_COLUMN * columns
        self.workers, self.clock, self._unlogged = workers, clock, unlogged
        self._end = Deadline(started + (seconds or math.inf), clock=clock)
        self.timed, self._began = self._end.timed, clock()
        self.total = self.deadline.left  # After start-up and reading.

    @property
    def deadline(self) -> Deadline:
        """When the last stage must end, so that the results are written in time."""
        if self._unlogged is None:
            return self._end.earlier(RETURNING_SECONDS + self._writing / 4)
        tracking = TRACKING_SECONDS_PER_TRIAL * self._unlogged()
        return self._end.earlier(WRITING_SECONDS + self._writing + tracking)

    @property
    def effort(self) -> float:
        """The seconds that this run has had for its work."""
        return self.total if self.timed else self.clock() - self._began

    def exceeds(self, earlier_effort: float) -> bool:
        return self.total >= MORE_TIME * earlier_effort

    def slot(self, slot: Slot, within: Deadline | None = None) -> Deadline:
        """A share of the time until `within`, or else until the run's deadline."""
        grace = min(slot.grace, MOST_GRACE * self.total)
        return (within or self.deadline).slot(replace(slot, grace=grace))

    def for_baseline(self, estimate: str) -> Deadline:
        """A long grace would starve the searches of a nested estimate."""
        return self.slot(BASELINE) if estimate == "nested" else self.deadline.slot(BASELINE)

    def _late(self, deadline: Deadline, grace: float) -> Deadline:
        return replace(deadline, grace=LATE_SHARE * self.total + grace).with_grace

    def late(self, grace: float) -> Deadline:
        """For a step that is quick unless the cache is gone."""
        return self._late(self.deadline, grace)

    def for_bootstrap(self) -> tuple[Deadline, Deadline]:
        """When it stops drawing, and when it is given up."""
        drawing = self.slot(Slot(BOOTSTRAP / (BOOTSTRAP + IMPORTANCE)))
        return drawing, self.late(BOOTSTRAP_GRACE)

    def refits_per_outer_fold(self, folds: int, refit_seconds: float) -> int:
        if not self.timed:
            return UNTIMED_REFITS
        each = OUTER_REFITS * self.deadline.left / folds
        return min(max(int(each / (refit_seconds + LEAST_REFIT_SECONDS)), 1), MOST_REFITS)

    def search_limits(
        self, estimate: str, searched_share: float, likely_refit: Callable[[], float]
    ) -> SearchLimits:
        """The main search has all the time that the later stages are not expected to need.

        `searched_share` is the share of the rows that it uses. `likely_refit` tells the seconds
        for the final fit of the winner as it now looks.
        """
        if not self.timed:
            return SearchLimits(lambda: self.deadline, lambda: (self.deadline, math.inf))
        allowed = self.total * (FINAL_FIT_AFTER_SAMPLING if searched_share < 0.5 else FINAL_FIT)
        fits = 1 + (estimate == "holdout") * searched_share  # A holdout fits the winner twice.

        def end_of_fit() -> Deadline:
            if estimate == "none":
                return self.deadline
            # Importances need one more fit, which a short budget's share cannot cover.
            once_more = min(likely_refit() + 0.2, 0.6, 0.2 * self.total)
            afterwards = BOOTSTRAP * self.total * (estimate != "nested")
            return self.deadline.earlier(max(IMPORTANCE * self.total, once_more) + afterwards)

        def end() -> Deadline:
            refit = min(max(likely_refit(), LEAST_FINAL_FIT * self.total), allowed)
            return end_of_fit().earlier(refit * fits + POOLING * self.total)

        def pooling() -> tuple[Deadline, float]:
            left = max(end_of_fit().left - POOLING * self.total, LEAST_FINAL_FIT_SECONDS)
            return self._late(end_of_fit(), POOLING_GRACE), left * self.workers / fits

        return SearchLimits(end, pooling, allowed)
