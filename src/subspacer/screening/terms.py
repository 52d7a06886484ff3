"""Terms: the shapes in which a column may act on the target, each a vector over the rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import rankdata

MOST_LEVELS, MOST_ENCODED_CONTRASTS, FEWEST_ENCODED_LEVELS = 32, 5, 8


class Form(IntEnum):
    STRAIGHT = 0  # The values as they are.
    NORMAL = 1  # Their normal scores, for skewed columns.
    RANK = 2  # Their ranks, for steps and saturation.
    BEND = 3  # The middle against both ends.
    SQUARE = 4  # The same, with most weight on the extremes.
    WAVE = 5  # Two bends.
    GAP = 6  # Whether the value is missing.
    LEVEL = 7  # One level of a category.
    ENCODED = 8  # What other rows of the same level say of the target.
    PRODUCT = 9  # Two columns together.


# How likely each form is held to be, before the data are seen. Most effects are monotone.
FORM_WEIGHTS = np.array([0.45, 0.22, 0.18, 0.08, 0.05, 0.02, 0.15, 0.6, 0.4, 1.0])
_FEWEST_VALUES = np.array([2, 3, 3, 3, 5, 5])  # With fewer, a form repeats an earlier one.


@dataclass(frozen=True)
class Terms:
    """`values` has a row per term. `sources` has its two columns: the same, but for a product."""

    values: np.ndarray
    sources: np.ndarray
    forms: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, columns: np.ndarray, form: Form) -> Terms:
        sources = np.column_stack([columns, columns]).astype(np.intp)
        return cls(values.astype(np.float32), sources, np.full(len(values), form))

    @classmethod
    def joined(cls, parts: Sequence[Terms]) -> Terms:
        return cls(*(np.concatenate([getattr(p, name) for p in parts]) for name in vars(parts[0])))

    def __getitem__(self, which: np.ndarray) -> Terms:
        return Terms(self.values[which], self.sources[which], self.forms[which])

    def __len__(self) -> int:
        return len(self.forms)


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    return ndtri((rankdata(values, axis=-1) - 0.5) / values.shape[-1])


def numeric_terms(
    values: np.ndarray, columns: np.ndarray, last: Form = Form.GAP
) -> Iterator[Terms]:
    """The forms up to `last`. `values` has a row for each of `columns`, with NaN for gaps."""
    gaps = np.isnan(values)
    filled = np.maximum((~gaps).sum(axis=1, keepdims=True), 1)
    centred = np.where(gaps, 0, values - np.nansum(values, axis=1, keepdims=True) / filled)
    # Scaled before it is cut to single precision, in which extreme units would overflow.
    straight = centred / np.maximum(abs(centred).max(axis=1, keepdims=True), 1e-300)
    yield Terms.of(straight, columns, Form.STRAIGHT)
    if last == Form.STRAIGHT:
        return
    ranks = rankdata(np.where(gaps, np.inf, values), axis=1)
    distinct = 1 + (np.diff(np.sort(values, axis=1), axis=1) > 0).sum(axis=1)
    share = np.where(gaps, 0.5, (ranks - 0.5) / filled).astype(np.float32)
    normal, rank = ndtri(share), 2 * share - 1
    shapes = normal, rank, rank * rank, normal * normal, rank * (5 * rank * rank - 3)
    for form, shape in zip(list(Form)[1 : last + 1], shapes, strict=False):
        if gaps.any():  # A gap gets the mean, so that only `GAP` tells of it.
            shape = np.where(gaps, shape.sum(axis=1, keepdims=True) / filled, shape)
        varied = distinct >= _FEWEST_VALUES[form]
        yield Terms.of(shape[varied], columns[varied], form)
    if last >= Form.GAP:
        yield Terms.of(gaps[gappy := gaps.any(axis=1)], columns[gappy], Form.GAP)


def category_terms(
    codes: np.ndarray, column: int, targets: np.ndarray, unit: np.ndarray
) -> Iterator[Terms]:
    """A term for each common level and, for many levels, an encoding by each row of `targets`.

    A row's encoding is the mean target of the same level in earlier units (groups, or rows). It
    knows nothing of that row, so it can be tested like any other column.
    """
    level = np.unique(np.nan_to_num(codes, nan=-1), return_inverse=True)[1]
    counts = np.bincount(level)
    common = np.argsort(-counts, kind="stable")[: MOST_LEVELS if len(counts) > 2 else 1]
    yield Terms.of(level == common[:, None], np.full(len(common), column), Form.LEVEL)
    if len(counts) >= FEWEST_ENCODED_LEVELS:
        cells = pd.DataFrame(targets[:MOST_ENCODED_CONTRASTS].T).assign(rows=1.0)
        sums = cells.groupby([level, unit]).sum()
        earlier = (sums.groupby(level=0).cumsum() - sums).loc[
            pd.MultiIndex.from_arrays([level, unit])
        ]
        means = earlier.to_numpy()[:, :-1].T / (earlier["rows"].to_numpy() + 2)
        yield Terms.of(means, np.full(len(means), column), Form.ENCODED)


def best_products(factors: Terms, residuals: np.ndarray, first: np.ndarray, count: int) -> Terms:
    """The products that go most with the residuals, among those with a factor in `first`.

    `factors` are standardised, and `first` are positions among them.
    """
    values, strength = factors.values, np.zeros((len(first), len(factors)), dtype=np.float32)
    for residual in residuals[:MOST_ENCODED_CONTRASTS].astype(np.float32):
        strength += np.square((values[first] * residual) @ values.T)
    columns = factors.sources[:, 0]
    strength[columns[first][:, None] == columns] = 0
    # Each pair may stand there twice. The best of each row narrow the field cheaply.
    count = min(2 * count, strength.size)
    least = np.sort(strength.max(axis=1))[-count] if count <= len(first) else 0
    left, right = np.nonzero((strength >= least) & (strength > 0))
    best = np.argsort(-strength[left, right], kind="stable")[:count]
    pairs = np.unique(np.sort(np.column_stack([first[left[best]], right[best]])), axis=0)
    return Terms(values[pairs].prod(axis=1), columns[pairs], np.full(len(pairs), Form.PRODUCT))
