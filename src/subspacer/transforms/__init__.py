"""Transforms: each changes the form of the columns, before any selector or model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from subspacer.catalogue import Catalogue, Method
from subspacer.transforms.look import Look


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
    adds : bool
        Whether it adds columns instead. It then gets columns of every kind, with categories as
        codes, and returns `Added`, or None if it has nothing to add.
    joint : bool
        Whether what it adds for one column depends on which others it gets.
    suits : callable
        Says from a `Look` at the table whether the search should try it by itself.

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
    adds: bool = False
    joint: bool = False
    suits: Callable[[Look], bool] = lambda look: False


@dataclass(frozen=True)
class Added:
    """New numeric columns.

    Attributes
    ----------
    function
        Makes them of new rows, from stock parts.
    train
        Their values in the training rows. What is learned from the target is out of fold here.
    sources
        For each, the two columns of `sample.X` that it is credited to; one twice, if it has one.
    replaced
        The columns of `sample.X` that are left out from now on.
    """

    function: Callable[[np.ndarray], Any]
    train: np.ndarray
    sources: np.ndarray
    replaced: list[int] = field(default_factory=list)


TRANSFORMS = Catalogue("transform", Transform, __name__, {})
