"""The observer that sends trials to MLflow.

The writing is done in a process of its own, so that a slow server or a busy database holds nothing
up, and a user's own active run is never touched.
"""

import logging
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any

from subspacer.engine.executors import local_workers
from subspacer.engine.problem import Problem
from subspacer.records import Trial
from subspacer.schema import Manifest
from subspacer.tracking.entries import Heading, TrialEntry
from subspacer.tracking.logbook import Logbook
from subspacer.tracking.trials import trial_entry
from subspacer.tracking.trouble import Trouble

logger = logging.getLogger(__name__)


def _log_failure(future: Future[Any]) -> None:
    if not future.cancelled() and (error := future.exception()):
        logger.info("MLflow did not take a trial. It will be sent again.", exc_info=error)


@contextmanager
def without_autolog() -> Iterator[None]:
    """A user's `mlflow.autolog()` would otherwise open a run for every fit of ours."""
    pause: Callable[[], Any] = nullcontext
    if "mlflow" in sys.modules:
        from mlflow.utils.autologging_utils import disable_autologging as pause
    with pause():
        yield


class Tracker:
    def __init__(self, heading: Heading, problem: Problem, earlier: Sequence[Trial]) -> None:
        self._problem, self.registers = problem, bool(heading.register)
        self._best: float | None = None
        # A fork would inherit the user's MLflow state and open database connections.
        fresh = "mlflow" in sys.modules
        self._process = local_workers(partial(Logbook, heading), 1, fresh=fresh)
        self._batch_size = heading.batch_size
        self._sent: dict[Future[Any], list[TrialEntry]] = {}
        self.on_trials(earlier)

    def on_trials(self, trials: Sequence[Trial]) -> None:
        # Each call waits for the disk, so a call that has not begun is sent anew with these trials.
        last = next(reversed(self._sent), None)
        has_room = last and len(self._sent[last]) < self._batch_size
        entries = self._sent.pop(last) if last and has_room and last.cancel() else []
        for trial in trials:
            improved = trial.score is not None and (self._best is None or trial.score > self._best)
            self._best = trial.score if improved else self._best
            entries.append(trial_entry(self._problem, trial, self._best if improved else None))
        # Even with no trials there is one call, which opens the study's run.
        for first in range(0, len(entries) or 1, self._batch_size):
            batch = entries[first : first + self._batch_size]
            future = self._process.submit(methodcaller("add", batch))
            future.add_done_callback(_log_failure)
            self._sent[future] = batch
        self._forget_finished()

    def _forget_finished(self) -> None:
        self._sent = {future: batch for future, batch in self._sent.items() if not future.done()}

    def unlogged(self) -> int:
        """How many trials MLflow has yet to take."""
        self._forget_finished()
        return sum(map(len, self._sent.values()))

    def finish(
        self,
        status: str,
        metrics: Mapping[str, float] | None = None,
        files: Sequence[Path] = (),
        model: tuple[Path, Manifest] | None = None,
        patience: float | None = None,
    ) -> str:
        """Close the parent run. Returns a note for the user if MLflow is not up to date."""
        for sent in self._sent if status == "KILLED" else ():
            sent.cancel()  # The next run sends them. A backlog must not keep this one RUNNING.
        try:
            future = self._process.submit(
                methodcaller("finish", status, metrics or {}, files, model)
            )
            failure = future.result(patience)
        except TimeoutError as late:
            failure = Trouble("it did not answer in time", outage=True), late
        except Exception as crash:
            failure = Trouble.of(crash), crash
        if failure is None:
            return ""
        trouble, error = failure
        logger.info("MLflow did not finish recording the study.", exc_info=error)
        return trouble.note(registers=self.registers)

    def close(self) -> None:
        self._process.shutdown()
