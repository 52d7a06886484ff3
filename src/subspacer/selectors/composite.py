"""Selectors made of other selectors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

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
    """The candidate columns, and a way to have any selector rank some of them."""

    columns: np.ndarray
    rank: Callable[[Spec, np.ndarray], Ranking]


@SELECTORS.add(composite=True)
def chain(field: Field, of: tuple[str | Spec, ...] = ("anova", "rfe")) -> Ranking:
    """Each step ranks what the one before kept: its `k` best, or else its natural subset."""
    order, size = field.columns, len(field.columns)
    for step in map(parse_spec, of):
        ranking = field.rank(step, np.sort(order[:size]))
        order = np.concatenate([ranking.order, order[size:]])
        natural = min(step.get("k", ranking.natural), size)
        size = natural or size
    return Ranking(order, natural, ranking.tentative)


@SELECTORS.add(composite=True)
def consensus(
    field: Field, of: tuple[str | Spec, ...] = ("anova", "extra_trees", "mutual_info")
) -> Ranking:
    """Order by the geometric mean rank. The natural subset is what most selectors keep."""
    log_ranks, votes = np.zeros((2, field.columns.max() + 1))
    for voter in map(parse_spec, of):
        ranking = field.rank(voter, field.columns)
        log_ranks[ranking.order] += np.log1p(np.arange(len(ranking.order)))
        votes[ranking.order[: voter.get("k", ranking.natural)]] += 1
    kept = votes[field.columns] > len(of) / 2
    return Ranking(field.columns[np.lexsort((log_ranks[field.columns], ~kept))], int(kept.sum()))
