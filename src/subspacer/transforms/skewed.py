"""Transforms for skewed columns."""

import operator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import ndtri
from scipy.stats import rankdata

from subspacer import stock
from subspacer.catalogue import TwoOrMore
from subspacer.matrices import extremes, smallest_positive
from subspacer.sample import Sample
from subspacer.stock.arrays import log1p, sign, times
from subspacer.stock.functions import combine, compose, constant
from subspacer.transforms import TRANSFORMS

BELOW_SMALLEST = 1000


@TRANSFORMS.add(takes_sparse=True, suits=lambda look: look.skewed and not look.spectra)
def log(sample: Sample) -> Any:
    """`log(1 + x / unit)`, mirrored for negative values.

    The unit is the smallest positive value where there are zeros, so counts get `log1p`. It is
    far below that where all are positive, which gives the plain logarithm, and the mean size
    where some are negative.
    """
    size = compose(abs, times(1 / log_units(sample.X)), log1p)
    return stock.call(combine(operator.mul, size, sign))


def log_units(X: np.ndarray) -> np.ndarray:
    lowest, smallest = extremes(X)[0], smallest_positive(X)
    unit = np.where(lowest > 0, smallest / BELOW_SMALLEST, smallest)
    sizes = abs(X[:, lowest < 0])
    unit[lowest < 0] = sizes.mean(axis=0) if sparse.issparse(X) else np.nanmean(sizes, axis=0)
    return np.nan_to_num(unit, nan=1.0)


@TRANSFORMS.add(
    seconds=lambda size, spec: 1e-3 + 2e-5 * size.columns + 6e-8 * size.cells,
    suits=lambda look: look.skewed and look.numbers < 500,
)
def rank(sample: Sample, quantiles: TwoOrMore = 100) -> Any:
    """Each value's place among the training values, as a normal score. Ties share theirs.

    scikit-learn's `QuantileTransformer` does much the same, but throws the extremes out to plus
    or minus 5 and takes a millisecond per column.
    """
    count, filled = max(2, min(quantiles, len(sample.X))), (~np.isnan(sample.X)).sum(axis=0)
    places = (np.linspace(0, 1, count)[:, None] * np.maximum(filled - 1, 0)).round().astype(int)
    knots = np.nan_to_num(np.take_along_axis(np.sort(sample.X, axis=0), places, axis=0)).T
    scores = ndtri((rankdata(knots, axis=1) - 0.5) / count)
    by_column = combine(partial(map, np.interp), np.transpose, constant(knots), constant(scores))
    return stock.call(compose(by_column, list, np.array, np.transpose))
