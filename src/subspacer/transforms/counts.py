"""Transforms for rows of counts, whose totals differ for reasons that tell nothing."""

from functools import partial
from typing import Any

import numpy as np

from subspacer import stock
from subspacer.errors import UserError
from subspacer.sample import Sample
from subspacer.stock.functions import Function, combine, compose, identity
from subspacer.transforms import TRANSFORMS

_TRAITS = {"whole_rows": True, "suits": lambda look: look.counts}
_total = partial(np.nansum, axis=1, keepdims=True)


def _counts(sample: Sample) -> tuple[Function, np.ndarray]:
    """The step that puts values in units of the smallest one, and the training rows after it."""
    if (sample.X < 0).any():
        raise UserError("it needs counts or shares, and some values are negative")
    smallest = np.min(sample.X, where=sample.X > 0, initial=np.inf)
    step = compose(partial(np.maximum, 0), partial(np.multiply, 1 / min(smallest, 1e300)))
    return step, step(sample.X)


def _divided_by(size: Function) -> Function:
    """An empty row stays 0."""
    return combine(np.divide, identity, compose(size, partial(np.maximum, 1e-300)))


@TRANSFORMS.add(**_TRAITS, ladders={"log": (False, True)})
def share(sample: Sample, log: bool = False) -> Any:
    """Each value over its row's total. `log` takes `log1p` of that share of a usual total."""
    counts, train = _counts(sample)
    logged = compose(partial(np.multiply, max(np.median(_total(train)), 1)), np.log1p)
    return stock.call(compose(counts, _divided_by(_total), logged if log else identity))


@TRANSFORMS.add(**_TRAITS)
def clr(sample: Sample) -> Any:
    """The centred log-ratio: `log1p`, minus the row's mean of that."""
    centred = combine(np.subtract, identity, partial(np.nanmean, axis=1, keepdims=True))
    return stock.call(compose(_counts(sample)[0], np.log1p, centred))


@TRANSFORMS.add(**_TRAITS)
def tfidf(sample: Sample) -> Any:
    """`log1p` times the inverse document frequency, with each row then brought to length 1."""
    counts, train = _counts(sample)
    rarity = 1 + np.log((1 + len(train)) / (1 + (train > 0).sum(axis=0)))
    unit_length = _divided_by(compose(np.square, _total, np.sqrt))
    return stock.call(compose(counts, np.log1p, partial(np.multiply, rarity), unit_length))
