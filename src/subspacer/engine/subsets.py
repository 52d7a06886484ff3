"""Which columns each member gets on a fold, and what it predicts there."""

from collections.abc import Sequence

import numpy as np

from subspacer.data.folds import Fold
from subspacer.design import Member, Spec
from subspacer.engine.jobs import Predict, Rank
from subspacer.engine.problem import Problem
from subspacer.engine.runner import Plan
from subspacer.records import Trial
from subspacer.selectors.composite import Ranking


def ranking_spec(problem: Problem, member: Member) -> Spec | None:
    """The ranking that the member needs; None if it gets every column anyway."""
    wants_all = member.k == "all" or (isinstance(member.k, int) and member.k >= problem.width)
    if wants_all and not problem.capped:
        return None
    return problem.sized(member.ranking) if member.k == "auto" else member.ranking


def rankings(selectors: Sequence[Spec], folds: Sequence[Fold]) -> Plan[list[dict[Spec, Ranking]]]:
    results = iter((yield [Rank(fold, selector) for fold in folds for selector in selectors]))

    def ranking() -> Ranking:
        order, sizes = next(results)
        return Ranking(order, *sizes.tolist())

    return [{selector: ranking() for selector in selectors} for _ in folds]


def subsets(
    problem: Problem, members: Sequence[Member], folds: Sequence[Fold]
) -> Plan[list[list[np.ndarray]]]:
    """For each fold and member, its columns from best to worst, `max_features` in all."""
    specs = [ranking_spec(problem, member) for member in members]
    everything = np.arange(problem.width, dtype=np.int32)
    cap, fewest = problem.max_features or problem.width, len(problem.table.keep)

    def top(member: Member, ranking: Ranking) -> np.ndarray:
        k = member.selector.get("k", ranking.natural) if member.k == "auto" else member.k
        return ranking.order[: min(cap, cap if k == "all" else max(k, fewest))]

    by_fold = []
    for ranked in (yield from rankings([spec for spec in dict.fromkeys(specs) if spec], folds)):
        pairs = zip(members, specs, strict=True)
        chosen = [top(member, ranked[spec]) if spec else everything for member, spec in pairs]
        by_fold.append(_within(chosen, cap) if problem.capped else chosen)
    return by_fold


def _within(chosen: list[np.ndarray], cap: int) -> list[np.ndarray]:
    """Admit the members' first choices, then their second, until the cap is reached."""
    columns = np.concatenate(chosen)
    in_turn = columns[np.concatenate([np.arange(len(c)) for c in chosen]).argsort(kind="stable")]
    admitted = in_turn[np.sort(np.unique(in_turn, return_index=True)[1])[:cap]]
    return [subset[np.isin(subset, admitted)] for subset in chosen]


def _job(problem: Problem, fold: Fold, model: Spec, ranked: np.ndarray) -> Predict:
    if not len(ranked):
        return Predict(fold, Spec("dummy"), np.zeros(1, dtype=np.int32))
    # Sorted, selectors that agree share a fit. Ranked, nested subsets share inner products.
    in_row_space = problem.uses_row_space(model, len(fold.train), len(ranked))
    return Predict(fold, model, ranked if in_row_space else np.sort(ranked))


def predictions(
    problem: Problem,
    members: Sequence[Member],
    folds: Sequence[Fold],
    chosen: Sequence[Sequence[np.ndarray]],
) -> Plan[tuple[np.ndarray, np.ndarray]]:
    """Outputs shaped (members, the folds' test rows in turn, width), and mean boosting rounds.

    A member that has no column on a fold predicts as if by chance there.
    """
    results = yield [
        _job(problem, fold, member.fitting, columns[number])
        for number, member in enumerate(members)
        for fold, columns in zip(folds, chosen, strict=True)
    ]
    outputs = np.concatenate([output for output, _ in results])
    rounds = np.concatenate([rounds for _, rounds in results]).reshape(len(members), -1)
    return outputs.reshape(len(members), -1, outputs.shape[1]), rounds.mean(axis=1)


def columns_of(problem: Problem, trial: Trial) -> list[np.ndarray]:
    """Each member's subset in the fit on all rows."""
    every = np.arange(problem.width)
    return [
        every if chosen.columns is None else np.array(chosen.columns) for chosen in trial.members
    ]
