"""Selectors made of other selectors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field as Limits

from subspacer.catalogue import Inner
from subspacer.design import Spec, parse_spec
from subspacer.selectors import SELECTORS


@dataclass(frozen=True)
class Ranking:
    """Source columns from best to worst. The first `natural` are the selector's own subset."""

    order: np.ndarray
    natural: int = 0
    tentative: int = 0


@dataclass(frozen=True)
class Field:
    """The candidate columns, and a way to have any selector rank some of them.

    The last argument of `rank` says whether the selector's natural size is wanted.
    """

    columns: np.ndarray
    rank: Callable[[Spec, np.ndarray, bool], Ranking]


@SELECTORS.add(composite=True, sizing="natural")
def chain(
    field: Field,
    of: Annotated[tuple[Inner, ...], Limits(min_length=1)] = ("anova", "rfe"),
    natural: bool = False,
) -> Ranking:
    """Each step ranks what the one before kept: its `k` best, or else its natural subset."""
    order, size = field.columns, len(field.columns)
    for number, step in enumerate(map(parse_spec, of), 1):
        ranking = field.rank(step, np.sort(order[:size]), natural or number < len(of))
        order = np.concatenate([ranking.order, order[size:]])
        kept = min(step.get("k", ranking.natural), size)
        size = kept or size
    return Ranking(order, kept, ranking.tentative)


@SELECTORS.add(composite=True, sizing="natural")
def consensus(
    field: Field,
    of: Annotated[tuple[Inner, ...], Limits(min_length=1)] = (
        "anova",
        "extra_trees",
        "mutual_info",
    ),
    natural: bool = False,
) -> Ranking:
    """Order by the geometric mean rank. The natural subset is what most selectors keep."""
    log_ranks, votes = np.zeros((2, field.columns.max() + 1))
    for voter in map(parse_spec, of):
        ranking = field.rank(voter, field.columns, natural)
        log_ranks[ranking.order] += np.log1p(np.arange(len(ranking.order)))
        votes[ranking.order[: voter.get("k", ranking.natural)]] += 1
    kept = votes[field.columns] > len(of) / 2
    return Ranking(field.columns[np.lexsort((log_ranks[field.columns], ~kept))], int(kept.sum()))
