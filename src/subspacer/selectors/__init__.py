"""Selectors: each turns training rows into a score per column."""

from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt

from subspacer.catalogue import Catalogue, Method, Scale


@dataclass(frozen=True)
class Scores:
    """What a selector returns, with one entry for each column of `sample.X`.

    Parameters
    ----------
    values : ndarray
        Greater is better.
    kept : ndarray of bool, optional
        The selector's natural subset, which `k="auto"` takes.
    tentative : ndarray of bool, optional
        Columns that it could not decide on.

    Examples
    --------
    >>> spread = np.array([0.0, 2.5, 1.0])
    >>> Scores(spread, kept=spread > 0).kept.tolist()
    [False, True, True]
    """

    values: np.ndarray
    kept: np.ndarray | None = None
    tentative: np.ndarray | None = None


@dataclass(frozen=True, kw_only=True)
class Selector(Method):
    """What a selector declares, as keywords of `SELECTORS.add`, beside those of `Method`.

    Attributes
    ----------
    scale
        How its columns are scaled unless the option `scale` says otherwise.
    most_columns
        On a wider table `anova` narrows the field to this many first.
    most_rows
        On a taller table it ranks by a sample of this many rows.
    sized
        Whether it has a natural size.
    sizing
        The option that is set to True when the natural size is wanted, where that costs extra.
    composite
        Whether it works on other selectors' rankings rather than on rows.

    Examples
    --------
    >>> SELECTORS["random"].sized
    False
    """

    scale: str = "none"
    most_columns: int = 10**9
    most_rows: int = 50_000
    sized: bool = True
    sizing: str = ""
    composite: bool = False


SELECTORS = Catalogue("selector", Selector, __name__, {"scale": Scale, "k": PositiveInt})


def in_order(order: list[int] | np.ndarray, rest: np.ndarray) -> np.ndarray:
    """Scores that put `order` first, as given, and then the other columns by their `rest`."""
    values = np.unique(np.nan_to_num(rest), return_inverse=True)[1].astype(float)
    values[order] = len(rest) + np.arange(len(order), 0, -1)
    return values
