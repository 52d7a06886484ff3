"""Transforms that take baseline shifts and scatter out of spectra.

They suit a model with `scale=shared`, which does not blow up the noise of flat regions.
"""

from functools import partial
from operator import methodcaller
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from subspacer import stock
from subspacer.sample import Sample
from subspacer.stock.functions import Function, combine, compose, constant, identity
from subspacer.transforms import TRANSFORMS

_TRAITS = {"whole_rows": True, "suits": lambda look: look.spectra}
_centred = combine(np.subtract, identity, partial(np.mean, axis=1, keepdims=True))
_snv = compose(_centred, combine(np.divide, identity, partial(np.std, axis=1, keepdims=True)))


def _filled(sample: Sample) -> Function:
    """A gap gets its column's mean, or it would spread over its whole row."""
    means = np.nan_to_num(np.nanmean(sample.X, axis=0))
    return combine(np.where, np.isnan, constant(means), identity)


@TRANSFORMS.add(**_TRAITS)
def snv(sample: Sample) -> Any:
    """The standard normal variate: each row gets mean 0 and standard deviation 1."""
    return stock.call(compose(_filled(sample), _snv))


@TRANSFORMS.add(**_TRAITS)
def msc(sample: Sample) -> Any:
    """Multiplicative scatter correction: each row is matched to the mean spectrum by a line."""
    filled = _filled(sample)
    mean = filled(sample.X).mean(axis=0)
    shape = mean - mean.mean()
    slope = methodcaller("dot", shape[:, None] / (shape @ shape))
    corrected = combine(np.divide, identity, slope)
    return stock.call(compose(filled, _centred, corrected, partial(np.add, mean.mean())))


@TRANSFORMS.add(
    **_TRAITS,
    ladders={
        "derivative": (1, 2),
        "window": (5, 7, 11, 15, 21, 31, 45),
        "snv": (False, True),
        "snv_after": (False, True),
    },
)
def savgol(
    sample: Sample,
    derivative: Annotated[int, Field(ge=0, le=2)] = 1,
    window: Annotated[int, Field(ge=3, le=1001)] = 11,
    snv: bool = False,
    snv_after: bool = False,
) -> Any:
    """A Savitzky-Golay filter of degree 2 along each row, optionally after `snv`.

    `snv_after` suits a strong background, such as fluorescence, which would set the row's spread.
    """
    from scipy.signal import savgol_filter

    window = min(window | 1, (sample.X.shape[1] - 1) | 1)
    options = {"window_length": window, "polyorder": min(2, window - 1), "deriv": derivative}
    # A flat row has no spread to divide by, and the filter refuses what is not finite.
    normalise: list[Function] = [_snv, np.nan_to_num]
    steps = normalise * snv + [compose(partial(savgol_filter, **options))] + normalise * snv_after
    return stock.call(compose(_filled(sample), *steps))
