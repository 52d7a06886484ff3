"""The search: ask for designs, keep the workers busy, and hand on each finished trial."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from subspacer.budget import RACED_SECONDS, Allowance, Deadline, SearchLimits
from subspacer.design import Design
from subspacer.engine.cross_validation import CrossValidator
from subspacer.engine.ensembles import evaluate
from subspacer.engine.runner import PlanHandle, Runner
from subspacer.engine.subsets import ranking_spec
from subspacer.errors import FailureKind, describe, failure_kind
from subspacer.records import State, Trial
from subspacer.search import choice
from subspacer.search.history import SearchHistory
from subspacer.search.pooling import likely_members, pool_count, pool_designs
from subspacer.search.proposer import Proposer
from subspacer.search.racing import race_against
from subspacer.search.space import Space

# In a study by trial count, trial n is proposed from the results up to n - IN_FLIGHT and no
# others, however many have come in. So the number of workers cannot change the outcome.
IN_FLIGHT = 8
MOST_FAILURES_IN_A_ROW = 30
# For the searches that test the main one. Gains flatten early, so longer ones would tell no more.
INNER_FOLDS, MOST_INNER_TRIALS = 3, 36


@dataclass(frozen=True)
class SearchConfig:
    """What to search. `core_seconds` is the budget, or a nominal one for a study by count.

    `own_folds` says that the folds are the user's own.
    """

    space: Space
    fixed: tuple[Design, ...]
    n_trials: int | None
    core_seconds: float
    timed: bool
    own_folds: bool = False

    def shortened(self, core_seconds: float) -> "SearchConfig":
        """For an inner search, which has at most this long."""
        most = max(MOST_INNER_TRIALS, len(self.fixed))
        trials, seconds = min(self.n_trials or most, most), min(core_seconds, self.core_seconds)
        return replace(self, n_trials=trials, core_seconds=seconds)


class Search:
    """The trials of one study on one set of folds. `run_search` takes it to its end."""

    def __init__(
        self,
        config: SearchConfig,
        validator: CrossValidator,
        runner: Runner,
        trials: Sequence[Trial] = (),
        on_trial: Callable[[Trial], None] = lambda trial: None,
    ) -> None:
        self.config, self.validator, self.runner, self.on_trial = (
            config,
            validator,
            runner,
            on_trial,
        )
        self.trials = list(trials)
        self.history = SearchHistory(validator, runner.costs)
        self._proposer = Proposer(config.space, self.history)
        self._running: list[tuple[Trial, PlanHandle[Trial]]] = []
        self.likely_refit_seconds, self._resumed_at = 0.0, len(trials)
        self._unasked = self._pending_designs()
        for trial in trials:
            self.history.note_asked(trial)

    @property
    def _explored(self) -> float:
        """How many trials come before the pooling ones."""
        total, fixed = self.config.n_trials, len(self.config.fixed)
        if total is None:
            return np.inf
        return total - min(pool_count(self.validator.problem), max(total - fixed, 0) // 5)

    def _pending_designs(self) -> list[Design]:
        settled = {trial.design for trial in self.trials if not trial.cut_short}
        return [design for design in self.config.fixed if design not in settled]

    @property
    def has_pending_designs(self) -> bool:
        """Whether some fixed design has not had a full try."""
        return bool(self._pending_designs())

    @property
    def finished(self) -> bool:
        return len(self.trials) >= (self.config.n_trials or np.inf) and not self.has_pending_designs

    @property
    def likely_ranking_seconds(self) -> float:
        """For the selectors of the likely winner, on all rows."""
        problem, rows = self.validator.problem, len(self.validator.whole.train)
        specs = {ranking_spec(problem, member) for member in likely_members(self.history)}
        return sum(self.runner.costs.selector(spec, rows) for spec in specs if spec)

    @property
    def has_result(self) -> bool:
        return any(trial.score is not None for trial in self.trials)

    def explore(self, limits: SearchLimits, pause: Deadline | None = None) -> None:
        """Run trials until the count or the deadline, which may move as the search learns.

        From `pause` on, nothing new starts. Until a trial has a score, none is cut short.
        """
        deadline, refit_seconds = limits.end, limits.refit_seconds
        while True:
            now = deadline() if self.has_result else Deadline()
            # Past the deadline a first result is still awaited, but only for two tries.
            late = deadline().passed and len(self.trials) > self._resumed_at + 1
            over = (
                late
                or now.passed
                or (pause and pause.passed and self.has_result)
                or self._gave_up()
            )
            if not over and self._has_room() and self._ask(deadline(), refit_seconds):
                self._collect()
            elif self._running:
                self._wait(now)
            else:
                return

    def pool(self, deadline: Deadline, refit_seconds: float) -> None:
        """Run the pooling trials."""
        if self._unasked:  # They would take the places of designs that the user asked for.
            return
        total = self.config.n_trials
        first = int(min(self._explored, len(self.trials)))
        self._absorb(first)
        designs = pool_designs(
            self.config.space, self.history, refit_seconds, self.runner.workers.count
        )
        end = min(first + len(designs), total or np.inf) if self.config.timed else total or first
        while len(self.trials) < end and not deadline.passed and not self._gave_up():
            if (place := len(self.trials) - first) < len(designs):
                self._start(Trial(designs[place], "pool"))
            else:
                self._start(self._proposer.any_design(len(self.trials)))
            while self._running:
                self._wait(deadline)

    def _gave_up(self) -> bool:
        return len(self.trials) - self._resumed_at >= MOST_FAILURES_IN_A_ROW and not self.has_result

    def _has_room(self) -> bool:
        if not self.config.timed:
            return len(self._running) < IN_FLIGHT
        if not self._running or not self.has_result:
            return not self._running
        workers = self.runner.workers.count
        return self.runner.backlog <= workers - (workers == 1) and len(self._running) < 2 * workers

    def _absorb(self, count: int) -> None:
        for trial in (fresh := self.trials[self.history.results : max(count, 0)]):
            self._proposer.note_result(trial)
        if self.config.timed and fresh:
            seconds = [
                self.history.refit_seconds([member]) for member in likely_members(self.history)
            ]
            self.likely_refit_seconds = max([sum(seconds) / self.runner.workers.count, *seconds])

    def _ask(self, deadline: Deadline, refit_seconds: float) -> bool:
        number, config = len(self.trials) + len(self._running), self.config
        if self._unasked:
            self._start(Trial(self._unasked.pop(0), "fixed"))
            return True
        if number >= self._explored:
            return False
        self._absorb(len(self.trials) if config.timed else number - IN_FLIGHT + 1)
        workers = self.runner.workers.count
        allowance = Allowance.until(deadline, config.core_seconds, workers, refit_seconds)
        trial = self._proposer.propose(number, allowance)
        if trial is None and not (config.timed and self.has_result):
            trial = self._proposer.any_design(number)
        if trial:
            self._start(trial)
        return trial is not None

    def _start(self, trial: Trial) -> None:
        leader, costly = self.history.best, self.history.seconds(trial) > RACED_SECONDS
        raced = costly and trial.origin not in ("fixed", "pool") and len(self.validator.folds) > 2
        race = race_against(leader) if leader and raced else None
        self.history.note_asked(trial)
        self._running.append((trial, self.runner.start(evaluate(self.validator, trial, race))))

    def _wait(self, deadline: Deadline) -> None:
        if not self._collect() and self._running:
            if not self.runner.step(deadline):
                self.runner.abandon()
            self._collect()

    def _collect(self) -> bool:
        """Hand on the finished trials; in a study by count, strictly in the order asked."""
        before = len(self.trials)
        for trial, handle in list(self._running):
            if not handle.done:
                if self.config.timed:
                    continue
                break
            self._running = [pair for pair in self._running if pair[1] is not handle]
            if handle.error:
                failure = failure_kind(handle.error)
                state: State = "pruned" if failure is FailureKind.OUT_OF_TIME else "failed"
                trial = replace(trial, state=state, reason=describe(handle.error), failure=failure)
            trial = replace(handle.value or trial, number=len(self.trials), seconds=handle.seconds)
            trial = choice.with_selection_score(trial, choice.top_score(self.trials))
            self.trials.append(trial)
            self.on_trial(trial)
        return len(self.trials) > before


def run_search(search: Search, limits: SearchLimits) -> Trial:
    """Explore, pool the best members, and return the winner. It serves every search."""
    search.explore(limits)
    search.pool(*limits.pooling())
    return choice.best(search.trials)
