"""The coordinator's one loop, the same for inline work, local processes and Dask.

A *plan* is a generator. It yields a list of jobs, is resumed with their results, and in the end
returns a value. Many plans run at once, and a job that two of them share is computed once.
"""

import logging
import queue
from collections import defaultdict
from collections.abc import Generator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from subspacer.budget import Deadline
from subspacer.engine.cache import Cache
from subspacer.engine.costs import Costs
from subspacer.engine.executors import Inline, Workers
from subspacer.engine.fold_worker import FoldWorker
from subspacer.engine.jobs import Job, run_batch
from subspacer.engine.problem import Problem
from subspacer.errors import OutOfTime, as_fit_error, listing

logger = logging.getLogger(__name__)
type Plan[T] = Generator[Sequence[Job], list[Any], T]


@dataclass(eq=False)
class PlanHandle[T]:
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


def finished[T](handles: Sequence[PlanHandle[T]]) -> list[T]:
    """The results of the plans that had the time to end. Any other error is raised."""
    return [handle.result() for handle in handles if not isinstance(handle.error, OutOfTime)]


class Runner:
    def __init__(self, problem: Problem, workers: Workers, cache: Cache, *, timed: bool) -> None:
        self.problem, self.workers, self.cache = problem, workers, cache
        self.costs = Costs(problem, learn=timed)
        self._waiting: dict[object, list[tuple[PlanHandle[Any], int]]] = {}
        self._batches: dict[Future[Any], list[Job]] = {}
        self._finished: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()

    @property
    def backlog(self) -> int:
        return len(self._batches)

    def start[T](self, plan: Plan[T]) -> PlanHandle[T]:
        handle = PlanHandle(plan)
        self._advance(handle, None)
        return handle

    def run[T](self, plan: Plan[T], deadline: Deadline | None = None) -> T:
        return self.run_all([plan], deadline)[0].result()

    def run_all[T](
        self, plans: Sequence[Plan[T]], deadline: Deadline | None = None
    ) -> list[PlanHandle[T]]:
        handles = [self.start(plan) for plan in plans]
        while not all(handle.done for handle in handles):
            if not self.step(deadline or Deadline()):
                self.abandon()
        return handles

    def step(self, deadline: Deadline) -> bool:
        """Take in one finished batch. False if the deadline came first."""
        while True:
            try:
                future = self._finished.get(timeout=min(deadline.left, 1.0))
                break
            except queue.Empty:
                if deadline.passed:
                    return False
        if jobs := self._batches.pop(future, None):
            try:
                results = future.result()
            except Exception as error:
                names = listing(dict.fromkeys(job.spec for job in jobs), 3)
                lost = (self.workers.timeout or 0.0) * isinstance(error, TimeoutError)
                results = [(as_fit_error(error, names), lost)] * len(jobs)
            self._deliver(jobs, results)
        return True

    def abandon(self) -> None:
        """End every running plan with `OutOfTime`."""
        self.workers.abandon()
        for waiters in self._waiting.values():
            for handle, _ in waiters:
                if not handle.done:
                    handle.done, handle.error = True, OutOfTime()
        self._waiting.clear()
        self._batches.clear()

    def _drop_unwanted(self) -> None:
        """Cancel the waiting batches of failed plans: a fit that hung would hang on each fold."""
        for future, jobs in list(self._batches.items()):
            waiters = (waiter for job in jobs for waiter in self._waiting[job.key or job])
            if all(handle.done for handle, _ in waiters) and future.cancel():
                for job in self._batches.pop(future):
                    del self._waiting[job.key or job]

    def _deliver(self, jobs: list[Job], results: list[tuple[Any, float]]) -> None:
        pairs = list(zip(jobs, results, strict=True))
        self.cache.put({n.key: r for n, (r, _) in pairs if n.key and not isinstance(r, Exception)})
        for job, (result, seconds) in pairs:
            if seconds:
                self.costs.observe(job, seconds)
            waiters = self._waiting.pop(job.key or job)
            waiters[0][0].seconds += seconds
            for handle, place in waiters:
                handle.results[place] = result
                handle.awaited -= 1
                if handle.done:
                    continue
                if isinstance(result, Exception):
                    handle.fail(result)
                    self._drop_unwanted()
                elif not handle.awaited:
                    self._advance(handle, handle.results)

    def _advance(self, handle: PlanHandle[Any], results: Any) -> None:
        while True:
            try:
                jobs = handle.plan.send(results)
            except StopIteration as stop:
                handle.done, handle.value = True, stop.value
                return
            except Exception as error:
                handle.fail(error)
                return
            results = [self.cache.get(job.key) if job.key else None for job in jobs]
            if missing := [place for place, result in enumerate(results) if result is None]:
                handle.results, handle.awaited = results, len(missing)
                self._submit(handle, [(place, jobs[place]) for place in missing])
                return

    def _submit(self, handle: PlanHandle[Any], missing: list[tuple[int, Job]]) -> None:
        """One batch per fold and method: few round trips, and a crash takes only its own along."""
        batches = defaultdict(list)
        for place, job in missing:
            name = job.key or job
            if name not in self._waiting:
                batches[(job.fold.key, job.spec) if job.key else job].append(job)
            self._waiting.setdefault(name, []).append((handle, place))
        for jobs in batches.values():
            future = self.workers.submit(run_batch, jobs)
            self._batches[future] = jobs
            future.add_done_callback(self._finished.put)


def inline_runner(problem: Problem, *, timed: bool = False) -> Runner:
    """A runner of its own in this process, with an empty cache."""
    return Runner(problem, Inline(partial(FoldWorker, problem)), Cache(), timed=timed)
