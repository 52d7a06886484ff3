"""Deadlines."""

import math
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Deadline:
    """A moment on the monotonic clock. The default one never comes."""

    at: float = math.inf

    @property
    def timed(self) -> bool:
        return self.at < math.inf

    @property
    def left(self) -> float:
        return max(0.0, self.at - time.monotonic())

    @property
    def passed(self) -> bool:
        return self.left == 0

    def share(self, fraction: float) -> "Deadline":
        """The moment when this fraction of the time left has gone."""
        return Deadline(time.monotonic() + self.left * fraction) if self.timed else self

    def earlier(self, seconds: float) -> "Deadline":
        return Deadline(self.at - seconds)
