"""The ways of making a panel that are worth trying on a table, and that the time allows."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import skew

from subspacer.design import Member, parse_spec
from subspacer.engine.costs import Costs
from subspacer.engine.problem import Problem
from subspacer.evidence.estimate import OuterFold
from subspacer.selectors.wrappers import QUICK_RFE

SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)
MOST_FOR_FEW_ROWS, MOST_KERNEL_ROWS, SEARCHED_ROWS = 32, 700, (5000, 1500)
LASSO_SHARE = 0.07  # Of the target's spread: a penalty that leaves some dozens of columns.
FOLDS, SECONDS_PER_FIT = 3, 1e-3  # The second is for handing a fit to a worker.


@dataclass(frozen=True)
class PanelSpace:
    """`recipes` are members whose k is still open, the preferred one first.

    They are compared on about so many `rows`. Without `refits`, an outer fold has a single fit.
    """

    recipes: list[Member]
    sizes: list[int]
    rows: int
    refits: bool = True


def panel_spaces(
    costs: Costs, outer: Sequence[OuterFold], models: Collection[str], seconds: float
) -> list[PanelSpace]:
    """What the seconds can afford, and a least one in case the time runs out after all.

    A curved model is tried only if it is among `models`.
    """
    rows, refits = outer[-1].fold.train, len(outer[-1].refits)
    problem, sizes = costs.problem, _sizes(costs.problem, len(rows))
    wanted = [r for r in _recipes(problem, rows) if r.model.name in ("linear", *models)]

    def cost(recipe: Member, fits: float, count: int, beside: Sequence[Member] = ()) -> float:
        middle, count = replace(recipe, k=sizes[2 * len(sizes) // 3]), min(count, len(rows))
        inner = count * (FOLDS - 1) // FOLDS
        seconds = fits * (costs.member(middle, inner) + SECONDS_PER_FIT)
        if all(recipe.ranking != other.ranking for other in beside):
            # Only one recipe is refitted, so the later ones seldom pay for that.
            on_all = costs.selector(recipe.ranking, len(rows)) * (1 + refits * (not beside))
            seconds += FOLDS * costs.selector(recipe.ranking, inner) + on_all
        return (len(outer) + 1) * (seconds + costs.member(middle, len(rows)))

    def affordable(sizes: list[int], count: int) -> PanelSpace:
        chosen: list[Member] = []
        left = seconds
        for recipe in wanted:
            # The first three may get a whole curve, and each is probed at a few sizes.
            fits = FOLDS * 2 * bool(chosen) + (FOLDS + 1) * len(sizes) * (len(chosen) < 3)
            # A linear model comes first. Its cost is known by now, and the others' are guesses.
            may_enter = bool(chosen) or recipe.model.name == "linear"
            if may_enter and (needed := cost(recipe, fits, count, chosen)) <= left:
                chosen, left = [*chosen, recipe], left - needed
        return PanelSpace(chosen, sizes, count)

    few = sorted({*sizes[:2], *sizes[3::2], sizes[-1]})
    spaces = [affordable(s, count) for count in SEARCHED_ROWS for s in (sizes, few)]
    # Trying a curved model matters more than many rows or sizes.
    best = max(
        spaces, key=lambda s: (any(r.model.name != "linear" for r in s.recipes), bool(s.recipes))
    )
    if problem.width > len(rows) and spaces[0].recipes:  # But seldom on a wide table.
        best = spaces[0]
    linear = (recipe for recipe in wanted if recipe.model.name == "linear")
    cheapest = min(linear, key=lambda recipe: cost(recipe, 20, SEARCHED_ROWS[-1]))
    least = PanelSpace([cheapest], few, SEARCHED_ROWS[-1], refits=False)
    return [best, least] if best.recipes else [least]


def _sizes(problem: Problem, rows: int) -> list[int]:
    kept, width = len(problem.table.keep), min(problem.width, problem.max_features or problem.width)
    most = min(width, kept + max(min(MOST_FOR_FEW_ROWS, rows), min(rows // 25, SIZES[-1])))
    added = range(1, 11) if most - kept <= 10 else SIZES
    return sorted({most, *(kept + n for n in (0, *added) if 0 < kept + n < most)})


def _recipes(problem: Problem, rows: np.ndarray) -> Iterator[Member]:
    def recipe(selector: str, model: str, transform: str = "none") -> Member:
        return Member(parse_spec(selector), 1, parse_spec(model), parse_spec(transform))

    table, many = problem.table, problem.width > 12
    small = len(rows) <= MOST_KERNEL_ROWS and (table.kinds == "categorical").mean() < 0.3
    kernel = "kernel_ridge(alpha=0.1, gamma=0.25)"
    trees = "lightgbm(learning_rate=0.15, leaves=12, features=0.9, rounds=60, bins=63)"
    yield recipe("stepwise", "linear(alpha=1)")
    curved = recipe("stepwise(curves=true)", kernel if small else trees)
    if narrow := 10 * problem.width < len(rows):
        yield curved
    form = "log" if (skewed := _mostly_skewed(problem, rows)) else "none"
    lasso = f"lasso(alpha={LASSO_SHARE * table.target.ideal(table.y[rows]).std():.1g})"
    if many:
        yield recipe(lasso, "linear(alpha=3)", form)
    if many and small and not narrow:  # These cost no further ranking.
        yield recipe(lasso, kernel, form)
        yield recipe("stepwise", kernel)
    if many or skewed:
        yield recipe("mrmr(depth=32)" if small else "anova", "linear(alpha=10)", form)
    if skewed:
        yield recipe("stepwise", "linear(alpha=1)", "log")
    if not narrow:
        yield curved
    if many:
        yield recipe(QUICK_RFE, "linear(alpha=10)", form)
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
