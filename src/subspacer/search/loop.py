"""The search: ask for designs, keep the workers busy, and hand on each finished trial."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from subspacer.budget import RACED_SECONDS, USUAL_TRIAL, Allowance, Deadline, SearchLimits
from subspacer.design import Design
from subspacer.engine.cross_validation import CrossValidator
from subspacer.engine.ensembles import evaluate
from subspacer.engine.runner import PlanHandle, Runner
from subspacer.engine.subsets import ranking_spec
from subspacer.errors import FailureKind, describe, failure_kind
from subspacer.records import State, Trial
from subspacer.search import choice
from subspacer.search.asking import Asker
from subspacer.search.config import SearchConfig
from subspacer.search.history import SearchHistory
from subspacer.search.pooling import likely_members, pool_count, pool_designs
from subspacer.search.stopping import Patience

# In a study by trial count, trial n is proposed from the results up to n - IN_FLIGHT and no
# others, however many have come in. So the number of workers cannot change the outcome.
IN_FLIGHT = 8
MOST_FAILURES_IN_A_ROW = 30
UNRACED = ("fixed", "comparison", "pool")  # These are wanted for their scores, good or bad.
REPORT_SECONDS = 0.3  # Trials that fit nothing are handed on in batches of about this long.


class Search:
    """The trials of one study on one set of folds. `run_search` takes it to its end."""

    def __init__(
        self,
        config: SearchConfig,
        validator: CrossValidator,
        runner: Runner,
        trials: Sequence[Trial] = (),
        on_trials: Callable[[list[Trial]], None] = lambda trials: None,
    ) -> None:
        self.config, self.validator, self.runner = config, validator, runner
        self._on_trials, self._reported, self._reported_at = (
            on_trials,
            len(trials),
            time.monotonic(),
        )
        self._top_score, self.patience = choice.top_score(trials), Patience()
        self.trials = list(trials)
        self.history = SearchHistory(validator, runner.costs)
        self._asker = Asker(config, self.history, len(trials))
        self._running: list[tuple[Trial, PlanHandle[Trial]]] = []
        self.likely_refit_seconds, self._resumed_at = 0.0, len(trials)
        self._unasked = self._pending_designs()
        # Our sampler's draws depend on the trial's number alone. Others have a state to restore.
        replays = config.sampler is not None and not config.timed and not self.finished
        for trial in trials:
            if replays:
                self._absorb(trial.number - IN_FLIGHT + 1)
                self._asker.replay(trial, Allowance(USUAL_TRIAL * config.core_seconds))
            elif not self.finished:
                self._asker.enter(trial)
            self.history.note_asked(trial)

    @property
    def _explored(self) -> float:
        """How many trials come before the pooling ones."""
        total, fixed = self.config.n_trials, len(self.config.fixed)
        if total is None or self.config.sampler is not None:
            return total or np.inf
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
    def stopped_early(self) -> bool:
        """A study by count runs all its trials."""
        return self.config.n_trials is None and self.patience.is_over

    @property
    def has_result(self) -> bool:
        return self._top_score is not None

    def explore(self, limits: SearchLimits, pause: Deadline | None = None) -> None:
        """Run trials until the count or the deadline, which may move as the search learns.

        From `pause` on, nothing new starts. Until a trial has a score, none is cut short.
        """
        try:
            self._explore(limits.end, limits.refit_seconds, pause)
        finally:
            self._report()

    def _explore(
        self, deadline: Callable[[], Deadline], refit_seconds: float, pause: Deadline | None
    ) -> None:
        while True:
            now = deadline() if self.has_result else Deadline()
            # Past the deadline a first result is still awaited, but only for two tries.
            late = deadline().passed and len(self.trials) > self._resumed_at + 1
            over = (
                late
                or now.passed
                or (pause and pause.passed and self.has_result)
                or self._gave_up()
                or self.stopped_early
            )
            if not over and self._has_room() and self._ask(deadline(), refit_seconds):
                self._collect()
            elif self._running:
                self._wait(now)
            else:
                return

    def pool(self, deadline: Deadline, refit_seconds: float) -> None:
        """Run the pooling trials."""
        # They would take the places of designs that the user, or the user's sampler, asked for.
        if self._unasked or self.config.sampler is not None:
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
                self._start(self._asker.any_design(len(self.trials)))
            while self._running:
                self._wait(deadline)
            self._report()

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
        known = len(self.history.entries)
        for trial in self.trials[self.history.results : max(count, 0)]:
            self.history.note_result(trial)
            self._asker.tell(trial)
        if self.config.timed and len(self.history.entries) > known:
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
        trial = self._asker.ask(number, allowance)
        may_end = self.has_result if config.timed else self._asker.exhausted
        if trial is None and not may_end:
            trial = self._asker.any_design(number)
        if trial:
            self._start(trial)
        return trial is not None

    def _start(self, trial: Trial) -> None:
        costly = self.history.seconds(trial) > RACED_SECONDS
        raced = costly and trial.origin not in UNRACED and len(self.validator.folds) > 2
        race = self._asker.race(trial) if raced else None
        self.history.note_asked(trial)
        self._running.append((trial, self.runner.start(evaluate(self.validator, trial, race))))

    def _wait(self, deadline: Deadline) -> None:
        if not self._collect() and self._running:
            self._report()
            if not self.runner.step(deadline):
                self.runner.abandon()
            self._collect()

    def _collect(self) -> bool:
        """Take in the finished trials; in a study by count, strictly in the order asked."""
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
            self._add(trial)
        if time.monotonic() > self._reported_at + REPORT_SECONDS:
            self._report()
        return len(self.trials) > before

    def _add(self, trial: Trial) -> None:
        if trial.origin == "pool" and trial.combiner:
            trial = replace(trial, params=self.config.space.of_pool(trial))
        self.trials.append(trial := choice.with_selection_score(trial, self._top_score))
        self.patience.note(trial)
        if (value := trial.selection_score) is not None:
            self._top_score = value if self._top_score is None else max(self._top_score, value)

    def _report(self) -> None:
        new, self._reported = self.trials[self._reported :], len(self.trials)
        self._reported_at = time.monotonic()
        if new:
            self._on_trials(new)


def run_search(search: Search, limits: SearchLimits) -> Trial:
    """Explore, pool the best members, and return the winner. It serves every search."""
    search.explore(limits)
    search.pool(*limits.pooling())
    return choice.best(search.trials)
