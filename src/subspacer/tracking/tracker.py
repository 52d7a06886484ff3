"""The observer that sends trials to MLflow.

MLflow runs in a process of its own. Its seconds of start-up overlap the search, a slow server
holds nothing up, and a user's own active run is never touched.
"""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from subspacer.engine.executors import Processes
from subspacer.engine.problem import Problem
from subspacer.errors import describe
from subspacer.records import Trial
from subspacer.tracking import QUIET_ENVIRONMENT
from subspacer.tracking.entries import Heading, trial_entry

SECONDS_PER_TRIAL = 0.03
_IMPATIENT = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
}


def _open_logbook(heading: Heading) -> Any:
    os.environ.update(_IMPATIENT | dict(os.environ) | QUIET_ENVIRONMENT)
    for inherited in ("MLFLOW_RUN_ID", "MLFLOW_EXPERIMENT_ID", "MLFLOW_EXPERIMENT_NAME"):
        os.environ.pop(inherited, None)
    from subspacer.tracking.logbook import Logbook

    return Logbook(heading)


def _call(logbook: Any, method: str, *arguments: Any) -> Any:
    return getattr(logbook, method)(*arguments)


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
        self._process = Processes(partial(_open_logbook, heading), 1, fresh=fresh)
        self._sent: list[Future[Any]] = []
        self._send(earlier)

    def _send(self, trials: Sequence[Trial]) -> None:
        entries = []
        for trial in trials:
            improved = trial.score is not None and (self._best is None or trial.score > self._best)
            self._best = trial.score if improved else self._best
            entries.append(trial_entry(self._problem, trial, self._best if improved else None))
        self._sent.append(self._process.submit(_call, "add", entries))

    def on_trial(self, trial: Trial) -> None:
        self._send([trial])

    @property
    def seconds_behind(self) -> float:
        self._sent = [future for future in self._sent if not future.done()]
        return SECONDS_PER_TRIAL * len(self._sent)

    def finish(
        self,
        status: str,
        metrics: Mapping[str, float] | None = None,
        files: Sequence[Path] = (),
        model: tuple[Path, Mapping[str, Any]] | None = None,
        patience: float | None = None,
    ) -> str:
        """Close the parent run. Returns why MLflow is behind, or nothing."""
        try:
            future = self._process.submit(_call, "finish", status, metrics or {}, files, model)
            return future.result(patience)
        except TimeoutError:
            return "it did not answer in time"
        except Exception as error:
            return describe(error)

    def close(self) -> None:
        self._process.shutdown()
