"""Where to cut the positive class's probability.

`hit` marks the positive rows, `chance` has their out-of-fold probabilities, and `shares` are row
weights that sum to 1.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from subspacer.metrics import counts_by_rank

RULES = ("costs", "min_recall", "min_precision", "threshold")
TRIED_CUTS, CLEARLY = 9, 2.5  # The second counts standard errors.


@dataclass(frozen=True)
class Cuts:
    """Every cut that gives other labels, from low to high, with the share of rows in each cell."""

    at: np.ndarray
    tp: np.ndarray
    fp: np.ndarray
    fn: np.ndarray
    tn: np.ndarray

    @classmethod
    def of(cls, hit: np.ndarray, chance: np.ndarray, shares: np.ndarray) -> Cuts:
        """The first flags every row."""
        levels, level = np.unique(chance, return_inverse=True)
        hits, misses = counts_by_rank(hit, level, shares)
        fn, tn = hits.cumsum() - hits, misses.cumsum() - misses
        at = np.append(0.0, (levels[:-1] + levels[1:]) / 2)
        return cls(at, hits.sum() - fn, misses.sum() - tn, fn, tn)

    def best(self, of_counts: Callable[..., np.ndarray]) -> float:
        with np.errstate(all="ignore"):
            merit = of_counts(self.tp, self.fp, self.fn, self.tn)[1:]
        return float(self.at[1 + np.nan_to_num(merit, nan=-np.inf).argmax()])

    def searched(self, score: Callable[[float], float]) -> float:
        """For a scorer that is slow and unknown: cuts spread over the positive rows, then finer."""
        share = self.fn / self.tp[0] + self.tn / self.fp[0]
        low, high, scores = 0, len(self.at) - 1, {0.5: score(0.5)}
        for _ in range(3):
            wanted = np.linspace(share[low], share[high], TRIED_CUTS)
            places = np.unique(np.searchsorted(share, wanted).clip(low, high))
            cuts = self.at[places].tolist()
            scores |= {cut: score(cut) for cut in cuts if cut not in scores}
            best = int(np.nan_to_num([scores[cut] for cut in cuts], nan=-np.inf).argmax())
            low, high = places[max(best - 1, 0)], places[min(best + 1, len(places) - 1)]
        return max(scores, key=lambda cut: np.nan_to_num(scores[cut], nan=-np.inf))


def row_costs(hit: np.ndarray, flagged: np.ndarray, costs: Any) -> np.ndarray:
    return costs[0] * (flagged & ~hit) + costs[1] * (hit & ~flagged)


def without_rows(rule: str, value: Any) -> float:
    if rule == "costs":
        return value[0] / (value[0] + value[1])
    return value if rule == "threshold" else 0.5


def by_rule(
    rule: str,
    value: Any,
    hit: np.ndarray,
    chance: np.ndarray,
    shares: np.ndarray,
    repeats: float = 1,
) -> float:
    """Each row is there `repeats` times, which makes it no surer."""
    cuts, one_row = Cuts.of(hit, chance, shares), repeats * shares @ shares
    if rule == "min_recall":
        # One more row than were seen, so that the recall holds on new rows and not just on these.
        enough = cuts.tp >= min(value * (cuts.tp[0] + one_row), cuts.tp[0]) - 1e-12
        return float(cuts.at[np.flatnonzero(enough).max(initial=0)])
    if rule == "min_precision":
        precision = cuts.tp / (cuts.tp + cuts.fp + one_row)
        return float(cuts.at[(precision >= min(value, precision.max())).argmax()])
    stated = without_rows(rule, value)
    if rule == "threshold":
        return stated
    # True probabilities make `stated` the cheapest cut. It gives way only to clear evidence.
    found = float(cuts.at[(value[0] * cuts.fp + value[1] * cuts.fn).argmin()])
    saved = row_costs(hit, chance >= stated, value) - row_costs(hit, chance >= found, value)
    # Were `stated` right, a row between the two cuts would vary by about the costs' product.
    error = np.sqrt(repeats * value[0] * value[1] * np.square(shares[saved != 0]).sum())
    return found if shares @ saved > CLEARLY * error else stated
