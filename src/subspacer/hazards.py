"""The arithmetic of censored times.

An outcome is one signed number for each row: its time, which is negated if the row was censored.
So it is split, shuffled and stored like any other target. Ties follow Breslow.
"""

from collections.abc import Callable

import numpy as np

Weights = np.ndarray | None
TIED_RISKS = 1e-8


def signed(times: np.ndarray, events: np.ndarray) -> np.ndarray:
    """A row that was censored at time 0 gets minus zero."""
    return np.copysign(times, np.where(events, 1.0, -1.0))


def had_event(y: np.ndarray) -> np.ndarray:
    return ~np.signbit(y)


def structured(y: np.ndarray) -> np.ndarray:
    """As scikit-survival takes it."""
    outcome = np.empty(len(y), dtype=[("event", bool), ("time", float)])
    outcome["event"], outcome["time"] = had_event(y), abs(y)
    return outcome


class RiskSets:
    """Who is still at risk at each distinct time. Arrays over the rows have them last.

    A *risk* is the logarithm of a row's hazard, relative to the baseline's.
    """

    def __init__(self, y: np.ndarray | None, weights: Weights = None) -> None:
        assert y is not None, "the target is no survival outcome"
        self.events = had_event(y)
        self.weights = np.ones(len(y)) if weights is None else weights
        self.times, self.place = np.unique(abs(y), return_inverse=True)
        self.deaths = np.bincount(self.place, self.weights * self.events)
        self._latest_first = np.argsort(-self.place, kind="stable")
        self._last = np.bincount(self.place)[::-1].cumsum()[::-1] - 1

    def at_risk(self, values: np.ndarray) -> np.ndarray:
        """At each time, the weighted sum over the rows that have reached it."""
        return (values * self.weights)[..., self._latest_first].cumsum(axis=-1)[..., self._last]

    def _relative(self, risks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hazards = np.exp((risks - risks.max(axis=-1, keepdims=True)).clip(-200))
        return hazards, self.at_risk(hazards).clip(1e-200)

    def baseline_hazard(self, risks: np.ndarray) -> np.ndarray:
        """Cumulative, at each time, for a risk of 0."""
        return (self.deaths / self._relative(risks)[1]).cumsum() * np.exp(-risks.max())

    def expected(self, risks: np.ndarray) -> np.ndarray:
        """How many events each row was expected to have in its own time."""
        hazards, totals = self._relative(risks)
        return hazards * (self.deaths / totals).cumsum(axis=-1)[..., self.place]

    def loss(self, risks: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log partial likelihood, and its gradient by each row's risk."""
        hazards, totals = self._relative(risks)
        value = self.deaths @ np.log(totals) - (self.weights * self.events) @ (risks - risks.max())
        expected = hazards * (self.deaths / totals).cumsum()[self.place]
        return float(value), self.weights * (expected - self.events)

    def row_losses(self, risks: np.ndarray) -> np.ndarray:
        """That loss by row. A row that outlives others is charged for its part in their terms."""
        hazards, totals = self._relative(risks)
        own = self.events * np.log(totals[..., self.place] / hazards)
        return own + self.expected(risks) - self.events

    def score_and_information(
        self, x: np.ndarray, risks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The first and the negated second derivative, by the coefficient of each row of `x`."""
        hazards, totals = self._relative(risks)
        mean, square = (self.at_risk(hazards * x**power) / totals for power in (1, 2))
        score = x @ (self.weights * self.events) - mean @ self.deaths
        return score, (square - mean**2) @ self.deaths

    def kaplan_meier(self, times: np.ndarray, *, of_censoring: bool = False) -> np.ndarray:
        """The chance of no event by these times; or of no censoring, which follows a tied event."""
        present, gone = self.at_risk(np.ones(len(self.place))), self.deaths
        if of_censoring:
            present, gone = present - gone, np.bincount(self.place, self.weights) - gone
        curve = np.cumprod(1 - gone / present.clip(1e-200)).clip(0)
        return np.append(1.0, curve)[np.searchsorted(self.times, times, "right")]


def concordance(y: np.ndarray, risks: np.ndarray) -> Callable[[Weights], float]:
    """Harrell's index, as a function of row weights. It is NaN if no pair can be compared.

    A row with an event is compared with every row that outlasted it. One risk is below another
    if, at the first bit where their ranks differ, it has a 0. So each bit takes one sort.
    """
    rows, cases = len(y), np.flatnonzero(had_event(y))
    when = 2 * np.unique(abs(y), return_inverse=True)[1] + ~had_event(y)
    order, rank = np.argsort(risks), np.zeros(rows, dtype=np.int64)
    rank[order[1:]] = (np.diff(risks[order]) > TIED_RISKS).cumsum()
    bits = int(rank.max(initial=0)).bit_length()
    # At each level, rows are grouped by the leading bits of their ranks. The last group is all.
    levels = np.arange(bits + 1)[:, None]
    groups, span = (rank >> levels) * (bits + 1) + levels, 2 * rows + 2
    keys = (groups * span + when).ravel()
    keys = keys[sorting := np.argsort(keys)]
    own, odd = groups[:, cases], (rank[cases] >> levels) & 1 == 1
    asked = [own[odd] - (bits + 1), own[0], own[-1]]  # Lower risks, tied ones, and all.
    askers = [np.broadcast_to(cases, own.shape)[odd], cases, cases]
    ends = [
        (
            np.searchsorted(keys, g * span + when[who], "right"),
            np.searchsorted(keys, (g + 1) * span),
        )
        for g, who in zip(asked, askers, strict=True)
    ]
    sorting %= max(rows, 1)

    def score(weights: Weights) -> float:
        weights = np.ones(rows) if weights is None else weights
        running = np.append(0.0, weights[sorting].cumsum())
        lower, tied, pairs = (
            weights[who] @ (running[end] - running[start])
            for who, (start, end) in zip(askers, ends, strict=True)
        )
        return float((lower + tied / 2) / pairs) if pairs > 0 else np.nan

    return score


def brier_terms(
    y: np.ndarray, survival: np.ndarray, times: np.ndarray, weights: Weights
) -> np.ndarray:
    """Each row's squared error at each time, over the chance that its state then is known."""
    sets = RiskSets(y, weights)
    at_own, at_times = (sets.kaplan_meier(t, of_censoring=True) for t in (abs(y), times))
    at_own, at_times = (np.where(known > 0, known, np.inf) for known in (at_own, at_times))
    alive = abs(y)[:, None] > times
    return np.where(
        alive, (1 - survival) ** 2 / at_times, survival**2 * (sets.events / at_own)[:, None]
    )
