"""Ending a timed search that has nothing left to gain."""

from subspacer.records import Trial
from subspacer.search.choice import standard_error

FEWEST_IDLE_TRIALS, IDLE_PER_GAINFUL = 250, 3
LEAST_GAIN = 0.1  # In standard errors of the score.


class Patience:
    """Counts the trials since the top score last rose. Comparisons seek no gain, so not those."""

    def __init__(self) -> None:
        self.idle, self._before = 0, 0
        self._bar = float("-inf")

    def note(self, trial: Trial) -> None:
        if trial.score is not None and trial.score > self._bar:
            self._bar = trial.score + LEAST_GAIN * standard_error(trial)
            self.idle, self._before = 0, self._before + self.idle + 1
        elif trial.origin != "comparison":
            self.idle += 1

    @property
    def is_over(self) -> bool:
        return self.idle >= max(FEWEST_IDLE_TRIALS, IDLE_PER_GAINFUL * self._before)
