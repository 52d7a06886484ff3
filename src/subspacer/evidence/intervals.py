"""95% intervals for a score and for its lead over a baseline, from resampling held-out rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from subspacer.budget import Deadline
from subspacer.data.folds import units
from subspacer.engine.scoring import Scorer
from subspacer.errors import FitError
from subspacer.records import Comparison
from subspacer.targets.outputs import Predictions

DRAWS, FEWEST_DRAWS = 200, 30
# From 95% to 97.5%, so that the intervals against the two plain models hold together (Bonferroni).
FOR_TWO_MODELS = 2.241 / 1.960


def draws(scorer: Scorer, seed: int, deadline: Deadline | None = None) -> Iterator[np.ndarray]:
    """How often each bootstrap sample holds each row. Groups and stretches of time go whole."""
    unit, random = units(scorer.table, scorer.rows), np.random.default_rng(seed)
    count = unit.max() + 1
    for drawn in range(DRAWS if len(unit) < 20_000 else 2 * FEWEST_DRAWS):
        if drawn >= FEWEST_DRAWS and deadline and deadline.passed:
            return
        yield np.bincount(random.integers(count, size=count), minlength=count).astype("u1")[unit]


@dataclass(frozen=True)
class Resampled:
    """A score, its value in each resample, and its value in each fold."""

    score: float
    resamples: np.ndarray
    folds: np.ndarray

    @classmethod
    def of(cls, scorer: Scorer, predicted: Predictions, counts: Sequence[np.ndarray]) -> Resampled:
        score = scorer.of_resamples(predicted)
        return cls(score(None), np.array([*map(score, counts)]), scorer.by_fold(predicted))

    def __sub__(self, other: Resampled) -> Resampled:
        return Resampled(
            self.score - other.score, self.resamples - other.resamples, self.folds - other.folds
        )


def _margin(scorer: Scorer, found: Resampled, widening: float, *, next_fold: bool) -> float:
    resamples, folds = (a[np.isfinite(a)] for a in (found.resamples, found.folds))
    if np.isnan(found.score) or not len(resamples):
        raise FitError(f"{scorer.target.metric.label} is undefined on the held-out rows")
    error = resamples.std()
    margin = stdtrit(max(units(scorer.table, scorer.rows).max(), 3), 0.975) * widening * error
    if not scorer.in_time or len(folds) < 2:
        return float(margin)
    # Periods differ by more than their rows explain, and the next one will differ as much.
    drift = max(folds.var(ddof=1) - len(folds) * error**2, 0) * (1 / len(folds) + next_fold)
    return float(np.hypot(margin, stdtrit(max(len(folds) - 1, 4), 0.975) * drift**0.5))


def interval(scorer: Scorer, found: Resampled, widening: float = 1.0) -> tuple[float, float]:
    """Within the metric's bounds, and longer on the side away from the nearer one.

    A lucky score near a bound resamples to less spread than its true value has.
    """
    metric, score = scorer.target.metric, found.score
    below = above = margin = _margin(scorer, found, widening, next_fold=True)
    if np.isfinite(span := metric.best - metric.worst):
        share, reach = (score - metric.worst) / span, margin / span
        if 0 < share < 1:  # Wilson's bounds.
            pull = reach**2 / (share * (1 - share))
            centre, half = (share + pull / 2), (reach**2 + pull**2 / 4) ** 0.5
            below = max(below, span * (share - (centre - half) / (1 + pull)))
            above = max(above, span * ((centre + half) / (1 + pull) - share))
        # A flawless run has no spread at all, but the rule of three still applies. A misplaced
        # row loses half its pairs in an AUC.
        least = (1.5 if metric.folds == "apart" else 3) / scorer.target.rarest_count(
            scorer.y, units(scorer.table, scorer.rows)
        )
        below, above = max(below, least), max(above, least)
    elif np.isfinite(metric.best) and (loss := metric.best - score) > 0:
        below = max(margin, loss * np.expm1(min(margin / loss, 1.5)))
    return float(max(score - below, metric.worst)), float(min(score + above, metric.best))


def expected_fall(scorer: Scorer, found: Resampled) -> float:
    """How far below its mean the score will lie in the next period, if the periods get worse.

    A model that lags behind a drifting target lags more each period. The trend counts as far as
    the periods differ by more than their rows explain.
    """
    folds = found.folds[np.isfinite(found.folds)]
    if not scorer.in_time or len(folds) < 3 or not folds.var():
        return 0.0
    real = max(1 - len(folds) * np.nanvar(found.resamples) / folds.var(ddof=1), 0)
    slope = np.polyfit(np.arange(len(folds)), folds, 1)[0]
    return float(real * max(-slope, 0) * (len(folds) + 1) / 2)


def compare(scorer: Scorer, ours: Resampled, theirs: Resampled, widening: float) -> Comparison:
    """Both were scored on the same resamples, so the luck that they share cancels."""
    lead = ours - theirs
    if np.nanstd(theirs.resamples) == 0:  # As chance has for AUC.
        low, high = interval(scorer, ours, widening)
        return Comparison(lead.score, low - theirs.score, high - theirs.score)
    margin = _margin(scorer, lead, widening, next_fold=False)
    return Comparison(lead.score, lead.score - margin, lead.score + margin)
