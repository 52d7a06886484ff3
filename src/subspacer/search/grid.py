"""Every design of a narrowed space."""

from collections.abc import Iterator
from itertools import combinations, combinations_with_replacement, product

import numpy as np

from subspacer.design import Design
from subspacer.errors import UserError
from subspacer.search.space import Params, Space

MOST_COMBINATIONS = 20_000


def full_grid(space: Space, seed: int) -> list[Params]:
    """Each design once. They are shuffled, so that a grid that is cut short is a fair sample."""
    designs: dict[Design, Params] = {}
    for number, params in enumerate(_combinations(space)):
        if number == MOST_COMBINATIONS:
            raise UserError(
                f"The grid has over {MOST_COMBINATIONS:,} combinations. Narrow it with "
                "`selectors`, `models`, `k_range`, `spacing` and `voting`, or change `sampler`."
            )
        designs.setdefault(space.design(params), params)
    listed = list(designs.values())
    return [listed[place] for place in np.random.default_rng(seed).permutation(len(listed))]


def _combinations(space: Space) -> Iterator[Params]:
    choices = space.choices
    others = [name for name in ("voting", "model", "second_model", "transform") if name in choices]
    for count in range(1, len(space.selectors) + 1):
        for selectors in combinations(space.selectors, count):
            for ks, values in product(_k_ranges(space), product(*(choices[n] for n in others))):
                core = space.using(selectors) | ks | dict(zip(others, values, strict=True))
                further = space.conditional(core)
                for options in product(*(choices[name] for name in further)):
                    yield space.tidy(core | dict(zip(further, options, strict=True)))


def _k_ranges(space: Space) -> Iterator[Params]:
    for spacing in space.choices["spacing"]:
        for low, high in combinations_with_replacement(space.choices["k_high"], 2):
            if spacing != "fixed" or low == high:
                yield {"spacing": spacing, "k_low": low, "k_high": high}
