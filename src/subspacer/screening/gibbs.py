"""Drawing subsets of terms from their posterior, one place in the model at a time."""

from dataclasses import dataclass

import numpy as np

from subspacer.screening.subset import Subset

BURN_IN = 0.2


@dataclass(frozen=True)
class Draws:
    """`subsets` has each draw's columns. `swaps[a][b]` adds up how often b could replace a."""

    subsets: list[frozenset[int]]
    swaps: dict[int, np.ndarray]


def draw_subsets(model: Subset, steps: int, random: np.random.Generator) -> Draws:
    """Gibbs sampling from the model's present subset, for about so many steps."""
    sources, taken = model.terms.sources, 0
    subsets: list[frozenset[int]] = []
    chances_by_term: dict[int, np.ndarray] = {}

    def chances(place: int | None) -> tuple[np.ndarray, float]:
        """Of each term, and of leaving the place empty."""
        odds = model.log_odds(place)
        top = max(odds.max(), 0.0)
        terms, empty = np.exp(odds - top), np.exp(-top)
        return terms / (total := terms.sum() + empty), empty / total

    def drawn(of_terms: np.ndarray) -> int:
        reach = of_terms.cumsum()
        return int(np.searchsorted(reach, random.random() * reach[-1], "right"))

    while taken < steps:
        counted, empty_places = taken >= BURN_IN * steps, model.most - len(model.active)
        taken += len(model.active) + 1
        for place in reversed(range(len(model.active))):
            (of_terms, empty), active = chances(place), list(model.active)
            if counted:
                chances_by_term[active[place]] = chances_by_term.get(active[place], 0) + of_terms
            active[place : place + 1] = [] if random.random() < empty else [drawn(of_terms)]
            if active != model.active:
                model.set(active)
        while empty_places > 0:  # All empty places are alike, so skip to the next that is filled.
            of_terms, empty = chances(None)
            empty_places -= random.geometric(max(1 - empty, 1e-9))
            if empty_places >= 0:
                model.set([*model.active, drawn(of_terms)])
                taken += 1
        if counted:
            subsets.append(frozenset(sources[model.active].ravel().tolist()))
    return Draws(subsets, _by_column(chances_by_term, sources))


def _by_column(by_term: dict[int, np.ndarray], sources: np.ndarray) -> dict[int, np.ndarray]:
    swaps: dict[int, np.ndarray] = {}
    width = sources.max() + 1
    for term, chances in by_term.items():
        for column in set(sources[term].tolist()):
            lacking = chances * (sources != column).all(axis=1)
            gained = np.bincount(sources.ravel(), lacking.repeat(2), width)
            gained[sources[term]] = 0
            swaps[column] = swaps.get(column, 0) + gained
    return swaps
