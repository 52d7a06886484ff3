"""The closing trials, which pool members that are already cached."""

from itertools import zip_longest

from subspacer.design import Design, Member, Spec, parse_spec
from subspacer.search.ledger import Entry, Ledger
from subspacer.search.space import Space

CLOSING_TRIALS = 3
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
        capped = (problem.max_features or problem.width) < problem.width
        pools.setdefault(entry.member.selector if capped else None, []).append(entry)
    return list(pools.values())


def pooled_members(ledger: Ledger, entries: list[Entry]) -> list[Member]:
    arena = ledger.arena
    cells = len(arena.y) * arena.task.width * len(arena.folds) / (arena.folds[-1].repeat + 1)
    return _in_turn(entries)[: max(30, int(POOLED_CELLS / cells))]


def whole_pool(ledger: Ledger) -> Design:
    """Greedy selection from every member, for repeating the closing trials on other rows."""
    return Design(tuple(pooled_members(ledger, pool(ledger)[0])), Spec("greedy"))


def likely_members(ledger: Ledger) -> list[Member]:
    """About what the closing trials will pick, for keeping back the time to refit them."""
    return [member for entries in pool(ledger)[:1] for member in _in_turn(entries[:40])[:15]]


def closing_designs(space: Space, ledger: Ledger, refit_seconds: float) -> list[Design]:
    """Designs whose final fit should take no more than `refit_seconds` of one core."""
    votings = {spec.name: spec for spec in map(parse_spec, space.choices["voting"])}
    plain = votings.get("soft") or next(iter(votings.values()))

    def affordable(members: list[Member]) -> tuple[Member, ...]:
        chosen, left = [], refit_seconds
        for member in members:
            if (seconds := ledger.refit_seconds([member])) <= left:
                chosen.append(member)
                left -= seconds
        return tuple(chosen)

    pools = pool(ledger)
    designs = []
    if "greedy" in votings:
        for entries in pools[:2]:
            members = pooled_members(ledger, entries)
            if ledger.refit_seconds(members[:25]) > refit_seconds:
                members = list(affordable(_in_turn(entries[:25])))
            designs.append(Design(tuple(members), votings["greedy"]))
    for entries in pools[:1]:
        designs.append(
            Design(affordable(_in_turn(entries[:20])[:12]), votings.get("greedy", plain))
        )
        designs.append(Design(affordable(_in_turn(entries[:10])[:5]), plain))
    return [design for design in dict.fromkeys(designs) if len(design.members) > 1][:CLOSING_TRIALS]
