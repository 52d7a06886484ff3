"""Plain models on all columns, scored on the search's folds."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from subspacer.clock import Deadline
from subspacer.data.table import Table
from subspacer.design import Design, Spec
from subspacer.engine.arena import Arena
from subspacer.engine.jobs import Predict
from subspacer.engine.runner import Runner
from subspacer.errors import FitError
from subspacer.evidence.estimate import HeldOut, first_repeat
from subspacer.records import Trial

# Spelled as the search's first boosted trees are on a tall table, so that they are cached.
_FIRST_OPENING = {
    "learning_rate": 0.12,
    "leaves": 16,
    "features": 0.7,
    "leaf": 10,
    "rounds": "auto",
}


def baselines(arena: Arena, runner: Runner, deadline: Deadline) -> dict[str, HeldOut | None]:
    """Their predictions. None for one that fails or does not fit in the time."""
    folds = [fold for fold in arena.folds if fold.repeat == 0]
    arena = Arena(replace(arena.problem, max_features=None), folds, arena.whole)
    width, rows = arena.problem.width, len(folds[0].train)
    thin = {"features": 200 / width, "bins": 15} if width > 300 else {}
    models = {
        "dummy": Spec("dummy"),
        "linear": Spec.of("linear", alpha=10 if width > rows else 1.0),
        "boosted_trees": Spec.of("lightgbm", **_FIRST_OPENING | thin),
    }
    found: dict[str, HeldOut | None] = dict.fromkeys(models)
    for name, model in models.items():
        seconds = runner.costs.model(model, rows, width) * len(folds) / runner.workers.count
        cached = Predict(folds[-1], model, np.arange(width, dtype=np.int32)).key in runner.cache
        if name == "dummy" or cached or seconds < max(deadline.left, 0.3):
            design = Design.grid([Spec("anova")], ["all"], [model], Spec("soft"))
            try:
                judged = runner.run(
                    arena.out_of_fold(Trial(design, "fixed")), deadline.earlier(-0.5 - seconds)
                )
            except FitError:
                continue
            found[name] = first_repeat(arena, judged)
    return found


def baseline_scores(
    table: Table, found: Mapping[str, HeldOut | None], rows: np.ndarray
) -> dict[str, float | None]:
    """Scored as the estimate is, on these rows."""

    def score(held: HeldOut | None) -> float | None:
        value = held.within(rows).fair_score(table) if held else np.nan
        return None if np.isnan(value) else value

    return {name: score(held) for name, held in found.items()}
