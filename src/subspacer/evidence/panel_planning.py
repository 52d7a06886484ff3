"""Trying the panel's recipes one by one, for as long as the time allows.

Only the clock decides which take part. Their scores are compared inside each outer fold.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from subspacer.budget import PANEL_PROBES, Deadline
from subspacer.engine.runner import Runner
from subspacer.evidence import panel
from subspacer.evidence.panel_recipes import PanelCosts, PanelSpace

DOUBT = 2  # Until a recipe is probed, its cost may be guessed this many times too high.
SECOND_CURVE = 1.6  # A search often follows two recipes over the sizes.


def affordable_space(
    runner: Runner,
    costs: PanelCosts,
    searched: Sequence[np.ndarray],
    deadline: Deadline,
    seconds: float,
) -> PanelSpace:
    """`searched` has each search's rows. Without a deadline, `seconds` are counted down instead."""
    space, workers = costs.first(seconds), runner.workers.count
    (first,), probing = space.recipes, deadline.slot(PANEL_PROBES)
    space, spent = replace(space, recipes=[]), 0.0

    def left(until: Deadline, share: float) -> float:
        return until.left * workers if until.timed else share * seconds - spent

    for recipe in dict.fromkeys([first, *costs.wanted]):
        needed = costs.probing(space, recipe)
        whole = needed + costs.finishing(space, recipe) / (DOUBT if deadline.timed else 1)
        if space.recipes and (
            needed > left(probing, PANEL_PROBES.share) or whole > left(deadline.with_half_grace, 1)
        ):
            continue
        plans = [panel.probe(runner.problem, space, recipe, rows) for rows in searched]
        handles = runner.run_all(plans, (probing if space.recipes else deadline).with_grace)
        spent += needed
        if not (space.recipes and any(handle.error for handle in handles)):
            space = replace(space, recipes=[*space.recipes, recipe])
    # The probes have corrected the costs.
    most = left(deadline.with_half_grace, 1)
    others = [recipe for recipe in space.recipes[1:] if costs.finishing(space, recipe) <= most]
    space = replace(space, recipes=[first, *others])
    fine = replace(space, sizes=costs.sizes)
    curves = SECOND_CURVE if others else 1
    fits = curves * max(costs.finishing(fine, r) for r in fine.recipes) <= left(deadline, 1)
    return fine if fits else space
