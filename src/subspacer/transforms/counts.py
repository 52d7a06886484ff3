"""Transforms for rows of counts, whose totals differ for reasons that tell nothing."""

from functools import partial
from typing import Any

import numpy as np

from subspacer import stock
from subspacer.errors import UserError
from subspacer.matrices import extremes, smallest_positive
from subspacer.sample import Sample
from subspacer.stock.arrays import divided_by, log1p, not_negative, row_totals, squared, times
from subspacer.stock.functions import Function, combine, compose, identity
from subspacer.transforms import TRANSFORMS

_TRAITS = {"whole_rows": True, "suits": lambda look: look.counts}


def _counts(sample: Sample) -> tuple[Function, np.ndarray]:
    """The step that puts values in units of the smallest one, and the training rows after it."""
    if (extremes(sample.X)[0] < 0).any():
        raise UserError("it needs counts or shares, and some values are negative")
    smallest = np.fmin.reduce(smallest_positive(sample.X), initial=1e300)
    step = compose(not_negative, times(1 / smallest))
    return step, step(sample.X)


@TRANSFORMS.add(**_TRAITS, takes_sparse=True, ladders={"log": (False, True)})
def share(sample: Sample, log: bool = False) -> Any:
    """Each value over its row's total. `log` takes `log1p` of that share of a usual total."""
    counts, train = _counts(sample)
    logged = compose(times(max(np.median(row_totals(train)), 1)), log1p)
    return stock.call(compose(counts, divided_by(row_totals), logged if log else identity))


@TRANSFORMS.add(**_TRAITS)
def clr(sample: Sample) -> Any:
    """The centred log-ratio: `log1p`, minus the row's mean of that."""
    centred = combine(np.subtract, identity, partial(np.nanmean, axis=1, keepdims=True))
    return stock.call(compose(_counts(sample)[0], np.log1p, centred))


@TRANSFORMS.add(**_TRAITS, takes_sparse=True)
def tfidf(sample: Sample) -> Any:
    """`log1p` times the inverse document frequency, with each row then brought to length 1."""
    counts, train = _counts(sample)
    rarity = 1 + np.log((1 + train.shape[0]) / (1 + (train > 0).sum(axis=0)))
    unit_length = divided_by(compose(squared, row_totals, np.sqrt))
    return stock.call(compose(counts, log1p, times(rarity), unit_length))
