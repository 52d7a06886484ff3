"""The search: ask for designs, keep the workers busy, and hand on each finished trial."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from subspacer.clock import Deadline
from subspacer.design import Design
from subspacer.engine.arena import Arena
from subspacer.engine.runner import OutOfTime, Runner, Ticket
from subspacer.engine.subsets import ranking_spec
from subspacer.errors import describe
from subspacer.records import State, Trial
from subspacer.search.closing import closing_count, closing_designs, likely_members
from subspacer.search.ledger import Ledger
from subspacer.search.proposer import Allowance, Proposer
from subspacer.search.racing import race_against
from subspacer.search.space import Space

# In a study by trial count, trial n is proposed from the results up to n - IN_FLIGHT and no
# others, however many have come in. So the number of workers cannot change the outcome.
IN_FLIGHT = 8
RACED_SECONDS = 0.5
MOST_FAILURES_IN_A_ROW = 30


@dataclass(frozen=True)
class Brief:
    """What to search. `core_seconds` is the budget, or a nominal one for a study by count."""

    space: Space
    fixed: tuple[Design, ...]
    n_trials: int | None
    core_seconds: float
    timed: bool
    own_folds: bool = False


class Search:
    def __init__(
        self,
        brief: Brief,
        arena: Arena,
        runner: Runner,
        trials: Sequence[Trial] = (),
        on_trial: Callable[[Trial], None] = lambda trial: None,
    ) -> None:
        self.brief, self.arena, self.runner, self.on_trial = brief, arena, runner, on_trial
        self.trials = list(trials)
        self.ledger = Ledger(arena, runner.costs)
        self._proposer = Proposer(brief.space, self.ledger)
        self._flying: list[tuple[Trial, Ticket[Trial]]] = []
        self.likely_refit_seconds, self._resumed_at = 0.0, len(trials)
        self._unasked = self._owed()
        for trial in trials:
            self.ledger.note_asked(trial)

    @property
    def _explored(self) -> float:
        """How many trials come before the closing ones."""
        total, fixed = self.brief.n_trials, len(self.brief.fixed)
        if total is None:
            return np.inf
        return total - min(closing_count(self.arena.problem), max(total - fixed, 0) // 5)

    def _owed(self) -> list[Design]:
        settled = {trial.design for trial in self.trials if not trial.cut_short}
        return [design for design in self.brief.fixed if design not in settled]

    @property
    def owes(self) -> bool:
        """Whether some fixed design has not had a full try."""
        return bool(self._owed())

    @property
    def finished(self) -> bool:
        return len(self.trials) >= (self.brief.n_trials or np.inf) and not self.owes

    @property
    def likely_ranking_seconds(self) -> float:
        """For the selectors of the likely winner, on all rows."""
        problem, rows = self.arena.problem, len(self.arena.whole.train)
        specs = {ranking_spec(problem, member) for member in likely_members(self.ledger)}
        return sum(self.runner.costs.selector(spec, rows) for spec in specs if spec)

    @property
    def has_result(self) -> bool:
        return any(trial.score is not None for trial in self.trials)

    def explore(
        self,
        deadline: Callable[[], Deadline],
        refit_seconds: float = np.inf,
        *,
        pause: Deadline | None = None,
    ) -> None:
        """Run trials until the count or the deadline, which may move as the search learns.

        From `pause` on, nothing new starts. Until a trial has a score, none is cut short.
        """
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
            elif self._flying:
                self._wait(now)
            else:
                return

    def close(self, deadline: Deadline, refit_seconds: float = np.inf) -> None:
        """Run the closing trials."""
        if self._unasked:  # They would take the places of designs that the user asked for.
            return
        total = self.brief.n_trials
        first = int(min(self._explored, len(self.trials)))
        self._absorb(first)
        designs = closing_designs(
            self.brief.space, self.ledger, refit_seconds, self.runner.workers.count
        )
        end = min(first + len(designs), total or np.inf) if self.brief.timed else total or first
        while len(self.trials) < end and not deadline.passed and not self._gave_up():
            if (place := len(self.trials) - first) < len(designs):
                self._start(Trial(designs[place], "closing"))
            else:
                self._start(self._proposer.any_design(len(self.trials)))
            while self._flying:
                self._wait(deadline)

    def _gave_up(self) -> bool:
        return len(self.trials) - self._resumed_at >= MOST_FAILURES_IN_A_ROW and not self.has_result

    def _has_room(self) -> bool:
        if not self.brief.timed:
            return len(self._flying) < IN_FLIGHT
        if not self._flying or not self.has_result:
            return not self._flying
        workers = self.runner.workers.count
        return self.runner.backlog <= workers - (workers == 1) and len(self._flying) < 2 * workers

    def _absorb(self, count: int) -> None:
        for trial in (fresh := self.trials[self.ledger.results : max(count, 0)]):
            self._proposer.note_result(trial)
        if self.brief.timed and fresh:
            seconds = [
                self.ledger.refit_seconds([member]) for member in likely_members(self.ledger)
            ]
            self.likely_refit_seconds = max([sum(seconds) / self.runner.workers.count, *seconds])

    def _ask(self, deadline: Deadline, refit_seconds: float) -> bool:
        number, brief = len(self.trials) + len(self._flying), self.brief
        if self._unasked:
            self._start(Trial(self._unasked.pop(0), "fixed"))
            return True
        if number >= self._explored:
            return False
        self._absorb(len(self.trials) if brief.timed else number - IN_FLIGHT + 1)
        most = 0.7 * deadline.left * self.runner.workers.count
        trial = self._proposer.propose(
            number, Allowance(brief.core_seconds / 100, most, refit_seconds)
        )
        if trial is None and not (brief.timed and self.has_result):
            trial = self._proposer.any_design(number)
        if trial:
            self._start(trial)
        return trial is not None

    def _start(self, trial: Trial) -> None:
        leader, costly = self.ledger.best, self.ledger.seconds(trial) > RACED_SECONDS
        raced = costly and trial.origin not in ("fixed", "closing") and len(self.arena.folds) > 2
        race = race_against(leader) if leader and raced else None
        self.ledger.note_asked(trial)
        self._flying.append((trial, self.runner.start(self.arena.evaluate(trial, race))))

    def _wait(self, deadline: Deadline) -> None:
        if not self._collect() and self._flying:
            if not self.runner.step(deadline):
                self.runner.abandon()
            self._collect()

    def _collect(self) -> bool:
        """Hand on the finished trials; in a study by count, strictly in the order asked."""
        before = len(self.trials)
        for trial, ticket in list(self._flying):
            if not ticket.done:
                if self.brief.timed:
                    continue
                break
            self._flying = [pair for pair in self._flying if pair[1] is not ticket]
            if ticket.error:
                state: State = "pruned" if isinstance(ticket.error, OutOfTime) else "failed"
                trial = replace(trial, state=state, reason=describe(ticket.error))
            trial = replace(ticket.value or trial, number=len(self.trials), seconds=ticket.seconds)
            self.trials.append(trial)
            self.on_trial(trial)
        return len(self.trials) > before
