"""The progress bar."""

import sys
import time

from tqdm import tqdm

from subspacer.records import Trial


class Progress:
    """Counts seconds where there is a time budget, else trials. Draws on stderr."""

    def __init__(self, seconds: float | None, n_trials: int | None, started: float) -> None:
        self._seconds, self._started = seconds, started
        self._best: float | None = None
        self._trials = 0
        tqdm.monitor_interval = 0  # Its thread would be alive while workers are forked.
        self._bar = tqdm(
            total=seconds or n_trials,
            bar_format="{desc:<10} {percentage:3.0f}%|{bar:25}| {elapsed}{postfix}",
            desc="starting",
            mininterval=0.2 if sys.stderr.isatty() else 5,
            miniters=0,
            leave=False,
        )

    def on_stage(self, stage: str) -> None:
        self._bar.set_description_str(stage, refresh=False)
        self._advance()

    def on_trial(self, trial: Trial) -> None:
        self._trials = trial.number + 1
        if trial.score is not None and (self._best is None or trial.score > self._best):
            self._best = trial.score
        best = "" if self._best is None else f", best so far {self._best:.4g}"
        self._bar.set_postfix_str(f"{self._trials} trials{best}", refresh=False)
        self._advance()

    def _advance(self) -> None:
        done = time.monotonic() - self._started if self._seconds else self._trials
        self._bar.update(min(done, self._bar.total) - self._bar.n)

    def close(self) -> None:
        self._bar.refresh()
        self._bar.close()
