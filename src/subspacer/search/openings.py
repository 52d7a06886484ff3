"""The first designs to try, chosen by a look at the table. They depend on no score."""

from collections.abc import Iterator
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from subspacer.engine.problem import Problem
from subspacer.selectors.wrappers import QUICK_RFE
from subspacer.transforms.look import MANY_LEVELS, Look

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
    for derivative, window, worth in ((2, 21, 15), (1, 15, 8), (2, 45, 8)):
        after = f"savgol(derivative={derivative}, window={window}, snv=false, snv_after=true)"
        yield kernel(0.125), "anova", every, worth, after
    yield kernel(0.03), "anova", every, 8, "savgol(derivative=1, window=11, snv=false)"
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
        50,
        "share" if look.counts else "none",
    )
    if look.counts:
        yield "kernel_ridge(alpha=auto, gamma=0.5, scale=shared)", "anova", every, 12, "tfidf"
        yield "linear(alpha=10, scale=mixed)", "anova", (16, 256), 4, logs[-1]
        # At the shared scale, an alpha of the width over C is the usual C on rows of length 1.
        yield f"linear(alpha={width / 10}, scale=shared)", "anova", every, 20, "tfidf"
        yield f"linear(alpha={width / 3}, scale=mixed)", "anova", every, 20, "tfidf"


def _for_sparse_columns(rows: int, width: int, look: Look) -> Iterator[tuple[Any, ...]]:
    every, form = (width, width), "tfidf" if look.counts else "none"
    yield f"linear(alpha={width / 10}, scale=shared)", "anova", every, 30, form
    yield f"linear(alpha={width / 3}, scale=mixed)", "anova", every, 20, form
    yield f"linear(alpha={width / 30}, scale=mixed)", "anova", (width // 10,) * 2, 5, form
    yield f"linear(alpha={width}, scale=mixed)", "anova", every, 8, "log" if look.counts else form
    yield "kernel_ridge(alpha=0.1, gamma=0.5, scale=shared)", "anova", every, 10, form
    yield "linear(alpha=10, scale=mixed)", "anova", (16, 256), 2, form
    if rows < 5000:
        yield from _sparse_forests(width)
    rounds = ", rounds=200" * (rows < 5000)
    trees = f"lightgbm(learning_rate=0.12, leaves=16, features=0.3, leaf=5{rounds})"
    yield trees, "anova", (min(width, 2048),) * 2, 20


def _for_survival(rows: int, width: int, wide: bool) -> Iterator[tuple[Any, ...]]:
    """Times to an event are noisy, so these are more cautious than the usual ones."""
    every, leaf = (width, width), int(np.clip(rows**0.5 / 2, 3, 30))
    yield f"random_forest(leaf={leaf}, features=sqrt)", "anova", every, 60
    if wide:
        for share in (0.3, 3):
            yield f"linear(alpha={share * width})", "anova", every, 30
        yield f"linear(alpha={width}, scale=mixed)", "anova", every, 20
        yield "linear(alpha=320)", "anova", (32, 512), 15
        yield "cox(alpha=1, l1_ratio=0.1)", "anova", every, 30
        yield "kernel_ridge(alpha=1, gamma=0.5, scale=robust)", "anova", every, 15
        yield "extra_trees(leaf=3, features=sqrt)", "anova", every, 40
        return
    rounds = ", rounds=200" * (rows < 2500)
    yield f"extra_trees(leaf={leaf}, features=0.5)", "anova", every, 30
    yield "linear(alpha=32)", "anova", every, 30, "splines"
    yield (
        f"lightgbm(learning_rate=0.03, leaves=4, features=0.3, leaf=20{rounds})",
        "anova",
        every,
        30,
    )
    yield f"lightgbm(leaves=8, features=0.5, leaf=20, randomised=true{rounds})", "anova", every, 30
    yield "kernel_ridge(alpha=3.2, gamma=0.5, scale=robust)", "anova", every, 10


def _sparse_forests(width: int) -> Iterator[tuple[Any, ...]]:
    yield "random_forest(leaf=1, features=sqrt)", "anova", (min(width, 4096),) * 2, 30
    yield "extra_trees(leaf=1, features=sqrt)", "anova", (min(width, 1024),) * 2, 10


def _slow(rows: int, width: int) -> Iterator[tuple[Any, ...]]:
    def trees(options: str, rounds: int, model: str = "lightgbm") -> str:
        # On few rows, the part that is held out to stop early is missed, and stops too soon.
        return f"{model}({options}{f', rounds={rounds}' * (rows < 5000)})"

    every, slowly = (width, width), "learning_rate=0.03, leaf=3"
    random = "learning_rate=0.02, leaves=8, features=0.3, leaf=10, randomised=true"
    yield trees(random, 1600), "anova", every, 12, "generated"
    yield trees(f"{slowly}, leaves=16, features=0.5", 1600), "anova", every, 8
    yield trees(f"{slowly}, leaves=12, features=0.5, randomised=true", 3200), "anova", every, 6
    yield trees(f"{slowly}, leaves=4, features=0.3", 3200), "anova", every, 4
    yield trees("leaves=8", 400, "linear_trees"), "anova", every, 4
    yield "mlp(units=32, alpha=1, seeds=4, scale=robust)", "anova", every, 8
    if rows >= 5000:
        yield (
            "lightgbm(learning_rate=0.02, leaves=24, features=0.5)",
            "anova",
            every,
            6,
            "generated",
        )


def _for_new_columns(rows: int, width: int, look: Look) -> Iterator[tuple[Any, ...]]:
    every, rounds = (width, width), ", rounds=200" * (rows < 5000)
    trees = (
        f"lightgbm(learning_rate=0.08, leaves=8, features=0.3, leaf=10, randomised=true{rounds})"
    )
    yield trees, "anova", every, 15, "generated"
    yield "linear(alpha=32)", "anova", every, 2, "splines"
    yield "kernel_ridge(alpha=auto, gamma=0.25)", "anova", every, 8, "splines"
    yield "kernel_ridge(alpha=0.32, gamma=0.25, kernel=laplacian, scale=robust)", "anova", every, 4
    yield "mlp(units=32, alpha=3.2, scale=robust)", "anova", every, 3, "splines"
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


def _is_wide(rows: int, width: int) -> bool:
    return width > 2 * rows or width > 400


def _with_levels_encoded(opening: Opening, look: Look) -> Opening:
    plain = opening.transform == "none" and not opening.model.startswith("catboost")
    wanted = plain and look.most_levels > MANY_LEVELS
    return opening._replace(transform="target") if wanted else opening


def slow_openings(problem: Problem, train: np.ndarray) -> Iterator[Opening]:
    """Lower learning rates and several seeds, for a search with time to spare."""
    if problem.table.is_sparse:
        yield from starmap(Opening, _sparse_forests(problem.width))
    elif not (_is_wide(len(train), problem.width) or problem.look.spectra):
        for opening in starmap(Opening, _slow(len(train), problem.width)):
            yield _with_levels_encoded(opening, problem.look)


def openings(problem: Problem, train: np.ndarray) -> Iterator[Opening]:
    rows, width, look = len(train), problem.width, problem.look
    wide = _is_wide(rows, width)
    if problem.table.is_sparse:
        yield from starmap(Opening, _for_sparse_columns(rows, width, look))
        return
    if problem.table.target.kind == "survival":
        for opening in starmap(Opening, _for_survival(rows, width, wide)):
            yield _with_levels_encoded(opening, look)
    if look.spectra and not problem.capped:
        yield from starmap(Opening, _for_spectra(width))
        if rows < MANY_SPECTRA and not look.categories:
            return
    for opening in starmap(Opening, _for_any_table(rows, width)):
        if wide and not opening.model.startswith(("linear", "lasso", "svc", "kernel_ridge")):
            # Trees and networks drown in thousands of columns.
            narrow, worth = (min(128, width),) * 2, opening.worth / 2
            opening = opening._replace(selector="extra_trees", ks=narrow, worth=worth)
        yield _with_levels_encoded(opening, look)
    if width > 40 or problem.max_features:
        for opening in starmap(Opening, _for_many_columns(rows, width)):
            yield opening._replace(worth=opening.worth * (1 if wide else 0.3))
    if width >= 10 and _collinear(problem.table.values[train[:2000], :2000]):
        yield from starmap(Opening, _for_collinear_columns(width))
    if wide:
        yield from starmap(Opening, _for_columns_of_one_kind(width, look))
    else:
        yield from starmap(Opening, _for_new_columns(rows, width, look))
