"""The ways of making a panel that are worth trying on a table, and what they cost."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from subspacer.design import Member, parse_spec
from subspacer.engine.costs import Costs
from subspacer.engine.problem import Problem
from subspacer.evidence.estimate import OuterFold
from subspacer.selectors.wrappers import QUICK_RFE
from subspacer.transforms.look import MANY_LEVELS

SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)
MOST_FOR_FEW_ROWS, MOST_KERNEL_ROWS, SEARCHED_ROWS = 32, 700, (5000, 1500)
LASSO_SHARE = 0.07  # Of the target's spread: a penalty that leaves some dozens of columns.
FOLDS, SECONDS_PER_FIT = 3, 1e-3  # The second is for handing a fit to a worker.


@dataclass(frozen=True)
class PanelSpace:
    """`recipes` are members whose k is still open, the preferred one first.

    They are first compared at the sizes `probes`, and all on about so many `rows`. Without
    `refits`, an outer fold has a single fit.
    """

    recipes: list[Member]
    sizes: list[int]
    probes: list[int]
    rows: int
    refits: bool = True


class PanelCosts:
    """The recipes that suit a table, and the core seconds that they take in all of the searches.

    A curved model is wanted only if it is among `models`.
    """

    def __init__(self, costs: Costs, outer: Sequence[OuterFold], models: Collection[str]) -> None:
        self._costs, self._searches, self._refits = costs, len(outer) + 1, len(outer[-1].refits)
        self._rows, problem = len(rows := outer[-1].fold.train), costs.problem
        self.wanted = [r for r in _recipes(problem, rows) if r.model.name in ("linear", *models)]
        self.sizes = sizes = _sizes(problem, len(rows))
        few = sorted({*sizes[:2], *sizes[3::2], sizes[-1]})
        probes = sorted({few[len(few) // 3], few[-2:][0]})
        self.smallest = PanelSpace([], few, probes, SEARCHED_ROWS[-1])

    def first(self, seconds: float) -> PanelSpace:
        """A linear recipe, on as many rows as leave time for the next one too."""
        space = replace(self.smallest, rows=SEARCHED_ROWS[0])
        if sum(self._whole(space, recipe) for recipe in self.wanted[:2]) > seconds / 2:
            space = self.smallest
        linear = [recipe for recipe in self.wanted if recipe.model.name == "linear"]
        recipe = min(linear, key=lambda recipe: max(self._whole(space, recipe), 0.7 * seconds))
        return replace(space, recipes=[recipe])

    def least(self) -> PanelSpace:
        """In case the time runs out after all."""
        recipe = Member(parse_spec("anova"), 1, parse_spec("linear(alpha=3)"))
        return replace(self.smallest, recipes=[recipe], refits=False)

    def probing(self, space: PanelSpace, recipe: Member) -> float:
        rows = min(space.rows, self._rows) * (FOLDS - 1) // FOLDS
        seconds = sum(self._fit(recipe, k, rows) for k in space.probes)
        if all(recipe.ranking != other.ranking for other in space.recipes):
            seconds += self._costs.selector(recipe.ranking, rows)
        return self._searches * FOLDS * seconds

    def finishing(self, space: PanelSpace, recipe: Member) -> float:
        """If the recipe wins: tuning it, its curve, and its fits on all of a search's rows."""
        rows, refits = min(space.rows, self._rows), self._refits + 1
        sizes = [*space.sizes, *space.probes[-1:]]
        inner = FOLDS * sum(self._fit(recipe, k, rows * (FOLDS - 1) // FOLDS) for k in sizes)
        curve = sum(self._fit(recipe, k, rows) for k in space.sizes)
        on_all = self._costs.selector(recipe.ranking, self._rows)
        on_all += self._fit(recipe, space.probes[-1], self._rows)
        return self._searches * (inner + curve + refits * on_all)

    def _whole(self, space: PanelSpace, recipe: Member) -> float:
        return self.probing(space, recipe) + self.finishing(space, recipe)

    def _fit(self, recipe: Member, k: int, rows: int) -> float:
        return self._costs.member(replace(recipe, k=k), rows) + SECONDS_PER_FIT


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
    trees = "lightgbm(learning_rate=0.2, leaves=12, features=0.9, rounds=40, bins=63)"
    if problem.look.most_levels > MANY_LEVELS:
        yield recipe("anova", "linear(alpha=1)", "target")
    if table.is_sparse:  # The others rank a dense part, which takes far longer.
        yield recipe("anova", "linear(alpha=10)", "log")
    yield recipe("stepwise", "linear(alpha=1)")
    curved = recipe("stepwise(curves=true)", bent := kernel if small else trees)
    if narrow := 10 * problem.width < len(rows):
        # Its ranking is paid for, and among few columns it seldom misses a curved effect.
        yield recipe("stepwise", bent)
        yield curved
    form = "log" if (skewed := problem.look.skewed) else "none"
    lasso = f"lasso(alpha={LASSO_SHARE * table.target.ideal(table.y[rows]).std():.1g})"
    if many:
        yield recipe(lasso, "linear(alpha=3)", form)
    if many and not narrow:  # These cost no further ranking.
        yield recipe("stepwise", bent)
        yield recipe(lasso, bent, form)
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
