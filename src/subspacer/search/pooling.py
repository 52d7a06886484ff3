"""The pooling trials, which pool members that are already cached."""

from dataclasses import replace
from itertools import zip_longest

import numpy as np

from subspacer.budget import REFIT_MARGIN
from subspacer.design import Design, Member, Spec, parse_spec
from subspacer.engine.problem import Problem
from subspacer.records import Trial
from subspacer.search.history import ScoredMember, SearchHistory
from subspacer.search.space import Space
from subspacer.voting.votes import greedy

POOLED_CELLS = 20_000_000  # Members times out-of-fold numbers times folds: about half a second.


def _in_turn(entries: list[ScoredMember]) -> list[Member]:
    """Each family's best, then each one's second best, and so on: a cut keeps the variety."""
    families: dict[str, list[Member]] = {}
    for entry in entries:
        families.setdefault(entry.member.model.name, []).append(entry.member)
    return [member for rung in zip_longest(*families.values()) for member in rung if member]


def pool(history: SearchHistory) -> list[list[ScoredMember]]:
    """The members from best to worst. Under `max_features`, one list per selector: its subsets
    are nested, so any mix of them stays within the cap."""
    entries = sorted(history.entries.values(), key=lambda entry: -entry.score)
    problem = history.validator.problem
    pools: dict[Spec | None, list[ScoredMember]] = {}
    for entry in entries:
        pools.setdefault(entry.member.ranking if problem.capped else None, []).append(entry)
    return list(pools.values())


def pooled_members(history: SearchHistory, entries: list[ScoredMember]) -> list[Member]:
    validator = history.validator
    cells = (
        len(validator.y)
        * validator.target.width
        * len(validator.folds)
        / (validator.folds[-1].repeat + 1)
    )
    return _in_turn(entries)[: max(30, int(POOLED_CELLS / cells))]


def is_pool(trial: Trial) -> bool:
    return trial.origin == "pool" and trial.design.voting.name == "greedy"


def likely_members(history: SearchHistory) -> list[Member]:
    """About what the pooling trials will pick, for keeping back the time to refit them."""
    return [member for entries in pool(history)[:1] for member in _in_turn(entries[:40])[:15]]


def pool_count(problem: Problem) -> int:
    return 2 if problem.capped else 1


def pool_designs(
    space: Space, history: SearchHistory, refit_seconds: float, workers: int
) -> list[Design]:
    """Designs whose final fit should take no more than `refit_seconds` of one core."""
    votings = {spec.name: spec for spec in map(parse_spec, space.choices["voting"])}
    voting = votings.get("greedy") or votings.get("soft") or next(iter(votings.values()))
    designs = []
    for entries in pool(history)[: pool_count(history.validator.problem)]:
        if voting.name == "greedy":
            members = _refittable(history, pooled_members(history, entries), refit_seconds, workers)
        else:  # Any other voting takes all that it is given.
            members = _first(history, _in_turn(entries[:10])[:5], refit_seconds)
        designs += [Design(tuple(members), voting)] if len(members) > 1 else []
    return designs


def _first(history: SearchHistory, members: list[Member], seconds: float) -> list[Member]:
    """As many of the members, in their order, as can be refitted in the time."""
    chosen = []
    for member in members:
        if (cost := history.refit_seconds([member])) <= seconds:
            chosen.append(member)
            seconds -= cost
    return chosen


def _refittable(
    history: SearchHistory, members: list[Member], seconds: float, workers: int
) -> list[Member]:
    """Leave out the members that give least for their time, until greedy's picks fit in it."""
    costs = np.array([history.refit_seconds([member]) for member in members])
    if costs.sum() <= seconds / workers:
        return members
    validator = history.validator
    if any(member not in validator.results for member in members):  # As in a resumed study.
        return (
            members if np.sort(costs)[-25:].sum() <= seconds else _first(history, members, seconds)
        )
    held = validator.out_of_fold([validator.results[member].output for member in members])
    left = np.flatnonzero(costs <= seconds / workers)
    while len(left) > 1:
        weights = np.array(greedy(replace(held, outputs=held.outputs[left])).weights)
        if REFIT_MARGIN * costs[left] @ (weights > 0) <= seconds:
            break
        worth = weights / costs[left]
        left = left[worth > worth[weights > 0].min()]
    return [members[number] for number in left]
