"""Transforms: each changes the form of the numeric columns, before any selector or model."""

from dataclasses import dataclass

from subspacer.catalogue import Catalogue, Method


@dataclass(frozen=True, kw_only=True)
class Transform(Method):
    """What a transform declares, as keywords of `TRANSFORMS.add`.

    Its function takes a `Sample` of a fold's training rows and returns a fitted stock transformer.
    `sample.X` holds only numeric columns, with NaN for gaps. The transformer gives one column for
    each that it gets, in the same order. What it leaves infinite or NaN counts as a gap.

    Attributes
    ----------
    whole_rows : bool
        Whether a column's new values depend on other columns, as for a share of the row's total.
        The transform then gets every numeric column that is not in `keep`, in the file's order,
        and a model that uses it reads them all. Otherwise it gets whichever columns are needed.

    Examples
    --------
    >>> import numpy as np
    >>> from subspacer import stock
    >>> from subspacer.transforms import TRANSFORMS
    >>> @TRANSFORMS.add()  # doctest: +SKIP
    ... def cube_root(sample):
    ...     return stock.call(np.cbrt)
    """

    whole_rows: bool = False


TRANSFORMS = Catalogue("transform", Transform, __name__, {})
