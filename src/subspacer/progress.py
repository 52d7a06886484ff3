"""The progress bar, in a terminal or a notebook."""

import importlib
import multiprocessing
import sys
import threading
import time
import traceback
import warnings
from typing import Any

from tqdm import TqdmWarning, tqdm

from subspacer.errors import readable
from subspacer.metrics import Metric
from subspacer.records import Trial


def in_notebook() -> bool:
    """Whether this is a notebook's kernel, rather than a thread or process that it started."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return (
        hasattr(shell, "kernel")
        and multiprocessing.parent_process() is None
        and threading.current_thread() is threading.main_thread()
    )


def silence_widget_warning() -> None:
    """Optuna imports `tqdm.auto`, which warns in a notebook without ipywidgets. Import it first."""
    if in_notebook():
        with warnings.catch_warnings(action="ignore", category=TqdmWarning):
            importlib.import_module("tqdm.auto")


def wanted_by_default() -> bool:
    """In a notebook, unless the fit is one of the many that joblib runs for scikit-learn."""
    callers = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
    return in_notebook() and "joblib.parallel" not in callers


class _NotebookLine:
    """A file for tqdm that redraws one output of the cell.

    tqdm's own notebook bar needs ipywidgets, and a notebook shows stderr as a warning.
    """

    encoding = "utf-8"

    def __init__(self) -> None:
        self._output: Any = None

    def write(self, text: str) -> None:
        if not (line := text.strip()):
            return
        if self._output is None:
            display = sys.modules["IPython.display"].display  # The kernel has loaded it.
            self._output = display({"text/plain": line}, raw=True, display_id=True)
        else:
            self._output.update({"text/plain": line}, raw=True)


class Progress:
    """Counts seconds where there is a time budget, else trials. Draws on stderr or in the cell."""

    def __init__(
        self,
        seconds: float | None,
        n_trials: int | None,
        started: float,
        metric: Metric,
    ) -> None:
        self._seconds, self._started, self._metric = seconds, started, metric
        self._best: float | None = None
        self._trials, self._in_notebook = 0, in_notebook()
        self._live = self._in_notebook or sys.stderr.isatty()
        tqdm.monitor_interval = 0  # Its thread would be alive while workers are forked.
        self._bar = tqdm(
            total=seconds or n_trials,
            file=_NotebookLine() if self._in_notebook else None,
            bar_format="{desc:<10} {percentage:3.0f}%|{bar:25}| {elapsed}{postfix}",
            desc="starting",
            mininterval=0.2 if self._live else 5,
            miniters=0,
            leave=self._in_notebook,
        )

    def on_stage(self, stage: str) -> None:
        # A long stage may follow a short one, and nothing would redraw the bar during it.
        self._bar.set_description_str(stage, refresh=self._live)
        self._advance()

    def on_trial(self, trial: Trial) -> None:
        self._trials = trial.number + 1
        if trial.score is not None and (self._best is None or trial.score > self._best):
            self._best = trial.score
        self._bar.set_postfix_str(f"{self._trials} trials{self._on_best()}", refresh=False)
        self._advance()

    def _on_best(self) -> str:
        if self._best is None:
            return ""
        value = abs(self._best) if self._metric.is_loss else self._best
        return f", best {self._metric.label} {readable(value)}"

    def _advance(self) -> None:
        done = time.monotonic() - self._started if self._seconds else self._trials
        self._bar.update(min(done, self._bar.total) - self._bar.n)

    def close(self) -> None:
        if self._in_notebook:  # The bar stays in the cell, and must not look stuck.
            finished = sys.exception() is None
            self._bar.set_description_str("done" if finished else "stopped", refresh=False)
            self._bar.n = self._bar.total if finished else self._bar.n
        self._bar.refresh()
        self._bar.close()
