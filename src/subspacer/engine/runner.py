"""The coordinator's one loop, the same for inline work, local processes and Dask.

A *plan* is a generator. It yields a list of needs, is resumed with their results, and in the end
returns a value. Many plans run at once, and a need that two of them share is computed once.
"""

import logging
import queue
from collections import defaultdict
from collections.abc import Generator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from subspacer.clock import Deadline
from subspacer.engine.cache import Cache
from subspacer.engine.costs import Costs
from subspacer.engine.executors import Workers
from subspacer.engine.jobs import Need, run_job
from subspacer.engine.problem import Problem
from subspacer.errors import FitError, describe, listing

logger = logging.getLogger(__name__)
T = TypeVar("T")
Plan = Generator[Sequence[Need], list[Any], T]


class OutOfTime(FitError):
    """The deadline came before the plan had finished."""


@dataclass(eq=False)
class Ticket(Generic[T]):
    """A running plan. `seconds` is the time that workers have spent on it."""

    plan: Plan[T]
    done: bool = False
    value: T | None = None
    error: Exception | None = None
    seconds: float = 0.0
    results: list[Any] = field(default_factory=list)
    awaited: int = 0

    def fail(self, error: Exception) -> None:
        logger.warning("%s failed", getattr(self.plan, "__name__", "A plan"), exc_info=error)
        self.done, self.error = True, error

    def result(self) -> T:
        if self.error:
            raise self.error
        return self.value  # type: ignore[return-value]


def finished(tickets: Sequence[Ticket[T]]) -> list[T]:
    """The results of the plans that had the time to end. Any other error is raised."""
    return [ticket.result() for ticket in tickets if not isinstance(ticket.error, OutOfTime)]


class Runner:
    def __init__(self, problem: Problem, workers: Workers, cache: Cache, *, timed: bool) -> None:
        self.problem, self.workers, self.cache = problem, workers, cache
        self.costs = Costs(problem, learn=timed)
        self._waiting: dict[object, list[tuple[Ticket[Any], int]]] = {}
        self._jobs: dict[Future[Any], list[Need]] = {}
        self._finished: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()

    @property
    def backlog(self) -> int:
        return len(self._jobs)

    def start(self, plan: Plan[T]) -> Ticket[T]:
        ticket = Ticket(plan)
        self._advance(ticket, None)
        return ticket

    def run(self, plan: Plan[T], deadline: Deadline | None = None) -> T:
        return self.run_all([plan], deadline)[0].result()

    def run_all(
        self, plans: Sequence[Plan[T]], deadline: Deadline | None = None
    ) -> list[Ticket[T]]:
        tickets = [self.start(plan) for plan in plans]
        while not all(ticket.done for ticket in tickets):
            if not self.step(deadline or Deadline()):
                self.abandon()
        return tickets

    def step(self, deadline: Deadline) -> bool:
        """Take in one finished job. False if the deadline came first."""
        while True:
            try:
                future = self._finished.get(timeout=min(deadline.left, 1.0))
                break
            except queue.Empty:
                if deadline.passed:
                    return False
        if needs := self._jobs.pop(future, None):
            try:
                results = future.result()
            except Exception as error:
                names = listing(dict.fromkeys(need.spec for need in needs), 3)
                lost = (self.workers.timeout or 0.0) * isinstance(error, TimeoutError)
                failure = FitError(f"{names}: {describe(error)}")
                failure.__cause__ = error
                results = [(failure, lost)] * len(needs)
            self._deliver(needs, results)
        return True

    def abandon(self) -> None:
        """End every running plan with `OutOfTime`."""
        self.workers.abandon()
        for waiters in self._waiting.values():
            for ticket, _ in waiters:
                if not ticket.done:
                    ticket.done, ticket.error = True, OutOfTime("the time ran out")
        self._waiting.clear()
        self._jobs.clear()

    def _drop_unwanted(self) -> None:
        """Cancel the waiting jobs of failed plans: a fit that hung would hang on each fold."""
        for future, needs in list(self._jobs.items()):
            waiters = (waiter for need in needs for waiter in self._waiting[need.key or need])
            if all(ticket.done for ticket, _ in waiters) and future.cancel():
                for need in self._jobs.pop(future):
                    del self._waiting[need.key or need]

    def _deliver(self, needs: list[Need], results: list[tuple[Any, float]]) -> None:
        pairs = list(zip(needs, results, strict=True))
        self.cache.put({n.key: r for n, (r, _) in pairs if n.key and not isinstance(r, Exception)})
        for need, (result, seconds) in pairs:
            if seconds:
                self.costs.observe(need, seconds)
            waiters = self._waiting.pop(need.key or need)
            waiters[0][0].seconds += seconds
            for ticket, place in waiters:
                ticket.results[place] = result
                ticket.awaited -= 1
                if ticket.done:
                    continue
                if isinstance(result, Exception):
                    ticket.fail(result)
                    self._drop_unwanted()
                elif not ticket.awaited:
                    self._advance(ticket, ticket.results)

    def _advance(self, ticket: Ticket[Any], results: Any) -> None:
        while True:
            try:
                needs = ticket.plan.send(results)
            except StopIteration as stop:
                ticket.done, ticket.value = True, stop.value
                return
            except Exception as error:
                ticket.fail(error)
                return
            results = [self.cache.get(need.key) if need.key else None for need in needs]
            if missing := [place for place, result in enumerate(results) if result is None]:
                ticket.results, ticket.awaited = results, len(missing)
                self._submit(ticket, [(place, needs[place]) for place in missing])
                return

    def _submit(self, ticket: Ticket[Any], missing: list[tuple[int, Need]]) -> None:
        """One job per fold and method: few round trips, and a crash takes only its own along."""
        jobs = defaultdict(list)
        for place, need in missing:
            name = need.key or need
            if name not in self._waiting:
                jobs[(need.fold.key, need.spec) if need.key else need].append(need)
            self._waiting.setdefault(name, []).append((ticket, place))
        for needs in jobs.values():
            future = self.workers.submit(run_job, needs)
            self._jobs[future] = needs
            future.add_done_callback(self._finished.put)
