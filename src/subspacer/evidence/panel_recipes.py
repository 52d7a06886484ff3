"""The ways of making a panel that are worth trying on a table, and that the time allows."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import skew

from subspacer.design import Member, parse_spec
from subspacer.engine.costs import Costs
from subspacer.engine.problem import Problem
from subspacer.selectors.wrappers import QUICK_RFE

SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)
MOST_FOR_FEW_ROWS, MOST_KERNEL_ROWS, MOST_SEARCHED_ROWS = 32, 700, 5000
FOLDS, SECONDS_PER_FIT = 3, 1e-3  # The second is for handing a fit to a worker.


@dataclass(frozen=True)
class PanelSpace:
    """`recipes` are members whose k is still open, the preferred one first."""

    recipes: list[Member]
    sizes: list[int]


def panel_space(
    costs: Costs, rows: np.ndarray, models: Collection[str], searches: int, seconds: float
) -> PanelSpace:
    """For that many searches on such rows. A curved model is tried only if among `models`."""
    problem, count = costs.problem, min(len(rows), MOST_SEARCHED_ROWS)
    sizes = _sizes(problem, len(rows))

    def cost(recipe: Member, fits: float) -> float:
        middle = replace(recipe, k=sizes[2 * len(sizes) // 3])
        ranking = costs.selector(recipe.ranking, count * 3 // 4) * (FOLDS + 2)
        return searches * (ranking + fits * (costs.member(middle, count) + SECONDS_PER_FIT))

    wanted = [r for r in _recipes(problem, rows) if r.model.name in ("linear", *models)]
    chosen: list[Member] = []
    for recipe in wanted:
        # The first three may get a whole curve, and each is probed at a few sizes.
        needed = cost(recipe, FOLDS * 2 + (FOLDS + 1) * len(sizes) * (len(chosen) < 3))
        if needed <= seconds:
            chosen, seconds = [*chosen, recipe], seconds - needed
    if chosen:
        return PanelSpace(chosen, sizes)
    few = sorted({*sizes[:2], *sizes[3::3], sizes[-1]})
    affordable = (r for r in wanted if cost(r, (FOLDS + 1) * len(few)) <= seconds)
    return PanelSpace([next(affordable, min(wanted, key=lambda r: cost(r, 1)))], few)


def _sizes(problem: Problem, rows: int) -> list[int]:
    kept, width = len(problem.table.keep), min(problem.width, problem.max_features or problem.width)
    most = min(width, kept + max(MOST_FOR_FEW_ROWS, min(rows // 25, SIZES[-1])))
    added = range(1, 11) if most - kept <= 10 else SIZES
    return sorted({most, *(kept + n for n in (0, *added) if 0 < kept + n < most)})


def _recipes(problem: Problem, rows: np.ndarray) -> Iterator[Member]:
    def recipe(selector: str, model: str, transform: str = "none") -> Member:
        return Member(parse_spec(selector), 1, parse_spec(model), parse_spec(transform))

    table, many = problem.table, problem.width > 12
    small = len(rows) <= MOST_KERNEL_ROWS and (table.kinds == "categorical").mean() < 0.3
    trees = "lightgbm(learning_rate=0.12, leaves=12, features=0.7, rounds=100, bins=63)"
    yield recipe("stepwise", "linear(alpha=1)")
    if skewed := _mostly_skewed(problem, rows):
        yield recipe("anova", "linear(alpha=10)", "log")
    if many:
        yield recipe("anova", "linear(alpha=10)")
    yield recipe("stepwise(curves=true)", "kernel_ridge(alpha=0.1, gamma=0.25)" if small else trees)
    if skewed:
        yield recipe("stepwise", "linear(alpha=1)", "log")
    if many:
        yield recipe(QUICK_RFE, "linear(alpha=10)", "log" if skewed else "none")
        yield recipe(
            "extra_trees(trees=50)", "svc(C=3.2, gamma=1.0)" if len(rows) < 3000 else trees
        )


def _mostly_skewed(problem: Problem, rows: np.ndarray) -> bool:
    """Whether many columns are like counts. The target is not looked at."""
    numeric = np.flatnonzero(problem.table.kinds == "numeric")
    some = [part[:: max(1, len(part) // 300)] for part in (rows, numeric)]
    values = np.nan_to_num(problem.table.values[np.ix_(*some)])
    values = values[:, (values != values[0]).any(axis=0)]
    skewed = (skew(values / abs(values).max(axis=0)) > 1.5) & (values.min(axis=0) >= 0)
    return bool(skewed.sum() > 0.3 * len(skewed))
