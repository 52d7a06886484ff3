"""The closing trials, which pool members that are already cached."""

from dataclasses import replace
from itertools import zip_longest

import numpy as np

from subspacer.design import Design, Member, Spec, parse_spec
from subspacer.engine.problem import Problem
from subspacer.records import Trial
from subspacer.search.ledger import Entry, Ledger
from subspacer.search.space import Space
from subspacer.voting.votes import greedy

POOLED_CELLS = 20_000_000  # Members times out-of-fold numbers times folds: about half a second.


def _in_turn(entries: list[Entry]) -> list[Member]:
    """Each family's best, then each one's second best, and so on: a cut keeps the variety."""
    families: dict[str, list[Member]] = {}
    for entry in entries:
        families.setdefault(entry.member.model.name, []).append(entry.member)
    return [member for rung in zip_longest(*families.values()) for member in rung if member]


def pool(ledger: Ledger) -> list[list[Entry]]:
    """The members from best to worst. Under `max_features`, one list per selector: its subsets
    are nested, so any mix of them stays within the cap."""
    entries = sorted(ledger.entries.values(), key=lambda entry: -entry.score)
    problem = ledger.arena.problem
    pools: dict[Spec | None, list[Entry]] = {}
    for entry in entries:
        pools.setdefault(entry.member.selector if problem.capped else None, []).append(entry)
    return list(pools.values())


def pooled_members(ledger: Ledger, entries: list[Entry]) -> list[Member]:
    arena = ledger.arena
    cells = len(arena.y) * arena.task.width * len(arena.folds) / (arena.folds[-1].repeat + 1)
    return _in_turn(entries)[: max(30, int(POOLED_CELLS / cells))]


def is_pool(trial: Trial) -> bool:
    return trial.origin == "closing" and trial.design.voting.name == "greedy"


def likely_members(ledger: Ledger) -> list[Member]:
    """About what the closing trials will pick, for keeping back the time to refit them."""
    return [member for entries in pool(ledger)[:1] for member in _in_turn(entries[:40])[:15]]


def closing_count(problem: Problem) -> int:
    return 2 if problem.capped else 1


def closing_designs(
    space: Space, ledger: Ledger, refit_seconds: float, workers: int
) -> list[Design]:
    """Designs whose final fit should take no more than `refit_seconds` of one core."""
    votings = {spec.name: spec for spec in map(parse_spec, space.choices["voting"])}
    voting = votings.get("greedy") or votings.get("soft") or next(iter(votings.values()))
    designs = []
    for entries in pool(ledger)[: closing_count(ledger.arena.problem)]:
        if voting.name == "greedy":
            members = _refittable(ledger, pooled_members(ledger, entries), refit_seconds, workers)
        else:  # Any other voting takes all that it is given.
            members = _first(ledger, _in_turn(entries[:10])[:5], refit_seconds)
        designs += [Design(tuple(members), voting)] if len(members) > 1 else []
    return designs


def _first(ledger: Ledger, members: list[Member], seconds: float) -> list[Member]:
    """As many of the members, in their order, as can be refitted in the time."""
    chosen = []
    for member in members:
        if (cost := ledger.refit_seconds([member])) <= seconds:
            chosen.append(member)
            seconds -= cost
    return chosen


def _refittable(
    ledger: Ledger, members: list[Member], seconds: float, workers: int
) -> list[Member]:
    """Leave out the members that give least for their time, until greedy's picks fit in it."""
    costs = np.array([ledger.refit_seconds([member]) for member in members])
    if costs.sum() <= seconds / workers:
        return members
    if (ballots := ledger.arena.cached_ballots(members)) is None:  # As in a resumed study.
        return (
            members if np.sort(costs)[-25:].sum() <= seconds else _first(ledger, members, seconds)
        )
    left = np.flatnonzero(costs <= seconds / workers)
    while len(left) > 1:
        weights = np.array(greedy(replace(ballots, outputs=ballots.outputs[left])).weights)
        # The real vote calibrates first, and so picks a little differently.
        if 1.2 * costs[left] @ (weights > 0) <= seconds:
            break
        worth = weights / costs[left]
        left = left[worth > worth[weights > 0].min()]
    return [members[number] for number in left]
