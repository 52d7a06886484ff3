"""The first designs to try, chosen by a look at the table. They depend on no score."""

from collections.abc import Iterator
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from subspacer.design import parse_spec
from subspacer.engine.costs import Costs
from subspacer.engine.problem import Problem
from subspacer.search.space import MOST_KS, Option, Params, Space
from subspacer.selectors.wrappers import QUICK_RFE
from subspacer.transforms.look import MANY_LEVELS, Look

FEW_MODELS = 6
MANY_SPECTRA = 1000  # From here on they may be lags or sensors, and get the usual openings too.


class Opening(NamedTuple):
    """A design, with its methods' options, and how much it is likely `worth`."""

    model: str
    selector: str
    ks: tuple[int, int]
    worth: float
    transform: str = "none"


def _for_any_table(rows: int, width: int) -> Iterator[tuple[Any, ...]]:
    every = (width, width)
    yield "linear(alpha=10, scale=robust)", "anova", every, 3
    yield "svc(C=1, gamma=0.5, scale=robust)", "anova", every, 1
    yield "kernel_ridge(alpha=0.32, gamma=0.25)", "anova", every, 1
    yield "kernel_ridge(alpha=0.01, gamma=0.125, scale=robust)", "anova", every, 1
    yield "lasso", "anova", every, 1
    if width > 8:
        yield "kernel_ridge(alpha=0.032, gamma=0.125)", "anova", (4, min(32, width // 2)), 3
    yield "mlp(units=16, alpha=3.2)", "anova", every, 2
    yield "extra_trees(leaf=2, features=0.5)", "anova", every, 2
    yield "random_forest(leaf=3, features=0.3)", "anova", every, 1
    if rows < 5000:
        yield "lightgbm(learning_rate=0.03, leaves=6, features=0.3, rounds=200)", "anova", every, 5
        yield (
            "lightgbm(leaves=12, features=0.5, leaf=5, randomised=true, rounds=400)",
            "anova",
            every,
            5,
        )
        yield "catboost(depth=4, rounds=400)", "anova", every, 4
    else:
        yield "lightgbm(learning_rate=0.12, leaves=16, features=0.7)", "anova", every, 20
        yield (
            f"lightgbm(leaves=8, features={0.3 if width > 12 else 0.7}, leaf=10)",
            "anova",
            every,
            10,
        )
        yield "lightgbm(leaves=48, features=0.7, leaf=5)", "anova", every, 15
        yield (
            "lightgbm(learning_rate=0.08, leaves=24, features=0.9, leaf=5, randomised=true)",
            "anova",
            every,
            5,
        )
        yield "catboost(learning_rate=0.12, depth=6)", "anova", every, 8
        yield "xgboost(learning_rate=0.08, depth=6)", "anova", every, 3


def _for_many_columns(rows: int, width: int) -> Iterator[tuple[Any, ...]]:
    every, few = (width, width), (min(8, width), min(32, width))
    several = (min(32, width // 2), min(1024, width))
    yield "linear(alpha=10)", "anova", (min(8, width), min(256, width)), 3
    yield "kernel_ridge(alpha=0.001, gamma=0.03)", "anova", every, 3
    yield "kernel_ridge(alpha=0.01, gamma=0.125)", "anova", several, 2
    yield "kernel_ridge(alpha=0.001, gamma=0.03)", QUICK_RFE, several, 5
    yield "linear(alpha=1)", QUICK_RFE, several, 5
    yield "linear(alpha=3.2)", "lasso", (4, min(32, width)), 3
    # A search with time for one trial is safer with a few columns than with all.
    yield "linear(alpha=3.2)", "anova", (min(16, width),) * 2, 10
    yield "linear(alpha=1)", "stepwise", (2, min(8, width)), 10
    yield "pls(components=8)", "anova", every, 1
    yield "lda(shrinkage=0.4)", QUICK_RFE, (min(64, width), min(256, width)), 3
    yield "knn(neighbors=7)", "extra_trees", few, 8
    yield "svc(C=3.2, gamma=2)", "extra_trees", few, 8
    yield "extra_trees(leaf=1, features=0.3)", "extra_trees", (min(32, width),) * 2, 4


def _for_spectra(width: int) -> Iterator[tuple[Any, ...]]:
    every, kernel = (width, width), "kernel_ridge(alpha=auto, gamma={}, scale=shared)".format
    first, second, plain = _DERIVATIVES
    for transform in (*_DERIVATIVES, "none"):
        yield kernel(0.25 if transform in (first, second) else 0.03), "anova", every, 20, transform
    for transform in ("snv", first, second):
        yield kernel(0.03), "anova", every, 8, transform
    yield "kernel_ridge(alpha=auto, gamma=0.125)", "anova", every, 10, plain
    yield "kernel_ridge(alpha=auto, gamma=0.125, whiten=16)", "anova", every, 4
    yield "pls(components=15, scale=shared)", "anova", every, 2, plain
    yield "pls(components=8, scale=shared)", "anova", every, 2, first
    yield "linear(alpha=1)", "anova", every, 2, second
    yield "svc(C=100, gamma=0.25, scale=shared)", "anova", every, 2, first
    yield "mlp(units=16, alpha=0.1, whiten=16)", "anova", every, 3, plain
    yield "kernel_ridge(alpha=auto, gamma=0.06)", "stepwise", (4, 32), 4, first
    yield "linear(alpha=1)", "lasso", (8, 64), 2, second
    yield "extra_trees(leaf=1, features=sqrt)", "anova", every, 2, second
    yield "lightgbm(leaves=6, features=0.3, rounds=100)", "anova", (min(64, width),) * 2, 1


_DERIVATIVES = (
    "savgol(derivative=1, window=11, snv=true)",
    "savgol(derivative=2, window=21, snv=true)",
    "savgol(derivative=1, window=21, snv=false)",
)


def _for_collinear_columns(width: int) -> Iterator[tuple[Any, ...]]:
    every = (width, width)
    for components in (8, 16):
        yield f"kernel_ridge(alpha=0.0001, gamma=0.03, whiten={components})", "anova", every, 3
    yield "mlp(units=16, alpha=0.1, whiten=16)", "anova", every, 3


def _for_columns_of_one_kind(width: int, look: Look) -> Iterator[tuple[Any, ...]]:
    """As genes or words are. A column that hardly varies then tells little."""
    every, logs = (width, width), ["log"] * look.skewed + ["share(log=true)"] * look.counts
    for form in ("none", *logs):
        yield "kernel_ridge(alpha=auto, gamma=0.06, scale=mixed)", "anova", every, 12, form
    for form in logs or ["none"]:
        yield "linear(alpha=100, scale=mixed)", "anova", every, 8, form
    yield "kernel_ridge(alpha=auto, gamma=0.5, scale=shared)", "anova", every, 8
    yield (
        "random_forest(leaf=1, features=sqrt)",
        "anova",
        every,
        20,
        "share" if look.counts else "none",
    )
    if look.counts:
        yield "kernel_ridge(alpha=auto, gamma=0.5, scale=shared)", "anova", every, 12, "tfidf"
        yield "linear(alpha=10, scale=mixed)", "anova", (16, 256), 4, logs[-1]


def _for_new_columns(rows: int, width: int, look: Look) -> Iterator[tuple[Any, ...]]:
    every, rounds = (width, width), ", rounds=200" * (rows < 5000)
    trees = (
        f"lightgbm(learning_rate=0.08, leaves=8, features=0.3, leaf=10, randomised=true{rounds})"
    )
    yield trees, "anova", every, 15, "generated"
    yield "linear(alpha=32)", "anova", every, 2, "splines"
    yield "kernel_ridge(alpha=auto, gamma=0.25)", "anova", every, 8, "splines"
    yield "kernel_ridge(alpha=0.32, gamma=0.25, kernel=laplacian, scale=robust)", "anova", every, 4
    yield "mlp(units=32, alpha=3.2)", "anova", every, 3, "splines"
    if rows >= 5000:
        yield (
            "lightgbm(learning_rate=0.08, leaves=24, features=0.5)",
            "anova",
            every,
            10,
            "generated",
        )
    if look.most_levels > MANY_LEVELS:
        yield "linear(alpha=10, scale=robust)", "anova", every, 8, "generated"


def _collinear(values: np.ndarray) -> bool:
    """Whether the columns move together, as neighbouring wavelengths do."""
    some = np.nan_to_num(values[:: max(1, len(values) // 200), :: max(1, values.shape[1] // 100)])
    with np.errstate(all="ignore"):
        return bool(np.nan_to_num(abs(np.corrcoef(some.T))).mean() > 0.4)


def _openings(problem: Problem, train: np.ndarray) -> Iterator[Opening]:
    rows, width, look = len(train), problem.width, problem.look
    wide = width > 2 * rows or width > 400
    if look.spectra and not problem.capped:
        yield from starmap(Opening, _for_spectra(width))
        if rows < MANY_SPECTRA and not look.categories:
            return
    for opening in starmap(Opening, _for_any_table(rows, width)):
        if wide and not opening.model.startswith(("linear", "lasso", "svc", "kernel_ridge")):
            # Trees and networks drown in thousands of columns.
            narrow, worth = (min(128, width),) * 2, opening.worth / 2
            opening = opening._replace(selector="extra_trees", ks=narrow, worth=worth)
        if look.most_levels > MANY_LEVELS and not opening.model.startswith("catboost"):
            opening = opening._replace(transform="target")
        yield opening
    if width > 40 or problem.max_features:
        for opening in starmap(Opening, _for_many_columns(rows, width)):
            yield opening._replace(worth=opening.worth * (1 if wide else 0.3))
    if width >= 10 and _collinear(problem.table.values[train[:2000], :2000]):
        yield from starmap(Opening, _for_collinear_columns(width))
    if wide:
        yield from starmap(Opening, _for_columns_of_one_kind(width, look))
    else:
        yield from starmap(Opening, _for_new_columns(rows, width, look))


def portfolio(problem: Problem, space: Space, train: np.ndarray) -> list[Params]:
    """Parameters in the order to try them: the most worth per second first."""
    costs, ranked, rows = Costs(problem, learn=False), [], len(train)
    for opening in _openings(problem, train):
        if params := _within(space, opening):
            design = space.design(params)
            seconds = sum(costs.member(member, rows) for member in design.members)
            if params["k_low"] < problem.width:
                seconds += costs.selector(design.selectors[0], rows) / 3
            ranked.append((seconds / opening.worth, params))
    first = [params for _, params in sorted(ranked, key=lambda pair: pair[0])]
    return first + _unrepresented(space, first, problem.width)


def _within(space: Space, opening: Opening) -> Params | None:
    model, transform, ks = parse_spec(opening.model), parse_spec(opening.transform), opening.ks

    def allowed(name: str, names: Any) -> str | None:
        return next((n for n in names if parse_spec(n).name == name), None)

    if not (family := allowed(model.name, space.choices["model"])):
        return None
    # Where the target is skewed, about half of the openings take its logarithm.
    logs = (
        model.get("scale") == "robust" or model.get("leaf") == 5 or model.name in ("mlp", "xgboost")
    )
    wanted = dict(model.options) | {"balanced": True, "log_target": logs}
    options = {str(Option("model", family, key)): value for key, value in wanted.items()}
    if form := allowed(transform.name, space.choices.get("transform", ())):
        options["transform"] = form
        options |= {str(Option("transform", form, key)): value for key, value in transform.options}
    chosen = allowed(parse_spec(opening.selector).name, space.selectors) or space.selectors[0]
    params = space.single(chosen, max(ks), family, options)
    if ks[0] != ks[1]:
        return space.tidy(params | {"k_low": ks[0], "spacing": "geometric"})
    return params


def _unrepresented(space: Space, first: list[Params], width: int) -> list[Params]:
    """Where the user has named the models, each gets a first try even if no opening uses it."""
    if len(space.choices["model"]) > FEW_MODELS:
        return []
    tried, openings = {params["model"] for params in first}, []
    for model in (model for model in space.choices["model"] if model not in tried):
        openings.append(alone := space.single(space.selectors[0], min(width, 64), model, {}))
        if parse_spec(model).name == "tree":  # Weak alone: it takes many, and different ones.
            spacing = space.nearest("spacing", "contiguous" if width <= MOST_KS else "geometric")
            many = {"k_low": space.choices["k_low"][0], "spacing": spacing}
            openings.append(space.tidy(alone | many | space.using(space.selectors[:3])))
    return openings
