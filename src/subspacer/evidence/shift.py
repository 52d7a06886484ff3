"""The columns in which an outside table differs most from the training table."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import stdtrit

from subspacer.data.column import Column
from subspacer.matrices import moments
from subspacer.records import Shift

SMALLEST_SHIFT, MOST_LISTED = 0.25, 10
MOST_ROWS = 20_000  # Plenty to see a shift of that size.


@dataclass(frozen=True)
class Profile:
    """Some columns of a table in summary, with NaN for what is not known.

    `levels` has the categories' shares of the filled cells, by the column's position. `independent`
    is how many independent rows there are.
    """

    means: np.ndarray
    variances: np.ndarray
    gaps: np.ndarray
    levels: Mapping[int, np.ndarray]
    independent: int

    @classmethod
    def of(
        cls,
        values: np.ndarray,
        columns: Sequence[Column],
        groups: np.ndarray | None,
        positions: np.ndarray | slice = slice(None),
    ) -> Profile:
        """`positions` are where `values` has these columns."""
        rows = np.random.default_rng(0).permutation(values.shape[0])[:MOST_ROWS]
        some = values[np.ix_(rows, np.arange(values.shape[1])[positions])]
        count = len(rows if groups is None else np.unique(groups[rows]))
        if sparse.issparse(some):
            return cls(*moments(some), np.zeros(len(columns)), {}, count)
        frame, levels = pd.DataFrame(some, copy=False), {}
        for n, column in enumerate(columns):
            if column.levels and len(codes := some[~np.isnan(some[:, n]), n].astype(int)):
                levels[n] = np.bincount(codes, minlength=len(column.levels)) / len(codes)
        means, variances = frame.mean().to_numpy(), frame.var(ddof=0).to_numpy()
        return cls(means, variances, np.isnan(some).mean(axis=0), levels, count)

    def as_in_manifest(
        self, columns: Sequence[Column], ranges: Mapping[str, Sequence[float]], rows: int
    ) -> Profile:
        """The training table's profile as far as a manifest tells it, with this one's spread."""
        low, means, high = np.array([ranges.get(c.name, (np.nan,) * 3) for c in columns]).T
        variances = np.where(self.variances > 0, self.variances, ((high - low) / 4) ** 2)
        gaps = np.array([column.missing / rows for column in columns]).clip(max=1)
        return Profile(means, variances, gaps, {}, rows)

    def filled(self, n: int) -> float:
        return self.independent * (1 - self.gaps[n])


def shifts(
    columns: Sequence[Column], training: Profile, outside: Profile, in_model: Collection[str]
) -> list[Shift]:
    """Each column's largest shift, if it is sizeable and more than noise. The largest is first."""
    with np.errstate(all="ignore"):
        found = [*_candidates(columns, training, outside)]
    # Bonferroni's bound, or every wide table would seem to have shifted.
    freedom = max(min(training.independent, outside.independent) - 1, 1)
    bound = stdtrit(freedom, 1 - 0.025 / max(len(found), 1))
    clear = [s for s, error in found if abs(s.size) >= max(SMALLEST_SHIFT, bound * error)]
    largest: dict[str, Shift] = {}
    for shift in sorted(clear, key=lambda shift: -abs(shift.size)):
        largest.setdefault(shift.feature, shift)
    return [replace(s, in_model=s.feature in in_model) for s in [*largest.values()][:MOST_LISTED]]


def _candidates(
    columns: Sequence[Column], training: Profile, outside: Profile
) -> Iterator[tuple[Shift, float]]:
    """Every difference, with the standard error of its size."""
    for n, column in enumerate(columns):
        before, now = float(training.gaps[n]), float(outside.gaps[n])
        if before or now:
            error = (1 / training.independent + 1 / outside.independent) ** 0.5
            yield Shift(column.name, "gaps", _cohens_h(before, now), before, now), error
        counts = np.array([training.filled(n), outside.filled(n)])
        if n in training.levels and n in outside.levels:
            shares = training.levels[n].tolist(), outside.levels[n].tolist()
            for level, before, now in zip(column.levels, *shares, strict=True):
                shift = Shift(column.name, "level", _cohens_h(before, now), before, now, level)
                # Few rows miss a rare category altogether, which the arcsine exaggerates.
                yield shift, (1 / counts).sum() ** 0.5 * (1 if before and now else 2)
        elif column.kind != "categorical":
            before, now = float(training.means[n]), float(outside.means[n])
            variances = np.array([training.variances[n], outside.variances[n]])
            if not variances.any():  # Two constants: only whether they differ can be told.
                variances += (now - before) ** 2 / 4
            if np.isfinite(size := (now - before) / variances.mean() ** 0.5):
                error = (variances.max() / variances.mean() * (1 / counts).sum()) ** 0.5
                dated = column.kind == "date"
                yield (
                    Shift(column.name, "date" if dated else "mean", float(size), before, now),
                    error,
                )


def _cohens_h(before: float, now: float) -> float:
    """The difference of two shares, on the scale of a standardised mean difference."""
    return float(2 * (np.arcsin(now**0.5) - np.arcsin(before**0.5)))
