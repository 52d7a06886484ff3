"""Making a study's search space from its settings, its table and its budget."""

from collections.abc import Callable, Sequence
from typing import Any, get_args

import numpy as np

from subspacer.budget import FIRST_SELECTOR, OTHER_SELECTOR
from subspacer.catalogue import Catalogue, Method, log_ladder
from subspacer.choices import penalty_setting
from subspacer.design import NO_TRANSFORM, Design, Spacing, Spec, parse_spec
from subspacer.engine.costs import Costs
from subspacer.engine.problem import Problem, as_spec
from subspacer.models import MODELS
from subspacer.search.space import ALONE, MOST_KS, Option, Space
from subspacer.selectors import SELECTORS
from subspacer.selectors.wrappers import QUICK_RFE
from subspacer.settings import Settings
from subspacer.transforms import TRANSFORMS
from subspacer.voting import VOTINGS

FIRST_SELECTORS = ("anova", "extra_trees", QUICK_RFE, "stepwise")


def make_space(
    problem: Problem, settings: Settings, rows: int, folds: int, core_seconds: float
) -> Space:
    """What the settings name; else all that suits the task and can be afforded."""
    target, costs = problem.table.target, Costs(problem, learn=False)
    tunes = settings.sampler != "grid" if settings.tune is None else settings.tune

    def named(given: Sequence[Any] | None) -> list[Spec]:
        return list(dict.fromkeys(as_spec(method, {}, problem.naming) for method in given or ()))

    def suitable(catalogue: Catalogue[Any]) -> list[Spec]:
        return [Spec(name) for name in catalogue if not catalogue[name].objection(target)]

    rest = [spec for spec in suitable(SELECTORS) if spec.name not in ("rfe", "chain")]
    selectors = named(settings.selectors) or [
        spec
        for spec in dict.fromkeys([*map(parse_spec, FIRST_SELECTORS), *rest])
        if spec.name == "anova"
        or costs.selector(spec, rows) * folds
        < core_seconds * (FIRST_SELECTOR if str(spec) in FIRST_SELECTORS else OTHER_SELECTOR)
    ]
    total = len(problem.table.y)
    models = named(settings.models) or [
        m for m in suitable(MODELS) if total <= MODELS[m.name].most_rows
    ]
    votings = named(settings.voting) or suitable(VOTINGS)
    transforms = named(settings.transforms) or _suitable_transforms(problem, models, tunes=tunes)
    for voting in votings:
        problem.check(Design.grid(selectors, [1], models, voting, transforms))
    ks = _k_ladder(problem, settings)
    choices: dict[str, Sequence[Any]] = {
        **{f"use:{s}": (False, True) if len(selectors) > 1 else (True,) for s in selectors},
        "k_low": ks,
        "k_high": ks,
        "spacing": settings.spacing or get_args(Spacing),
        "stride": (2, 3, 5),
        "voting": [*map(str, votings)],
        "model": [*map(str, models)],
        "second_model": [ALONE, *map(str, models if len(models) > 1 and tunes else [])],
    }
    if transforms != [NO_TRANSFORM]:
        choices["transform"] = [*map(str, transforms)]
    roles: list[tuple[str, list[Spec], Callable[[Spec], Method]]] = [
        ("selector", selectors, problem.selector),
        ("model", models, problem.model),
        ("transform", transforms, lambda spec: TRANSFORMS[spec.name]),
    ]
    for role, specs, method_of in roles:
        for spec in specs:
            method = method_of(spec)
            ladders = _ladders(problem, settings, method, spec)
            if role == "model":
                ladders |= _shared_ladders(problem, spec)
            searched = ladders if tunes else [o for o in ladders if penalty_setting(spec.name, o)]
            open_options = (option for option in searched if spec.get(option) is None)
            choices |= {
                str(Option(role, str(spec), option)): ladders[option] for option in open_options
            }
    return Space({name: list(values) for name, values in choices.items()})


def _suitable_transforms(problem: Problem, models: list[Spec], *, tunes: bool) -> list[Spec]:
    names = dict.fromkeys([NO_TRANSFORM.name, *(TRANSFORMS if tunes else ())])
    if all(model.name == "tree" for model in models):
        # Single trees need many values of k, and these would be made anew for each.
        names = {name: None for name in names if name not in ("generated", "splines")}
    return [
        Spec(name)
        for name in names
        if (method := TRANSFORMS[name]).suits(problem.look)
        and not (problem.capped and method.whole_rows)
        and (method.takes_sparse or not problem.table.is_sparse)
    ]


def _k_ladder(problem: Problem, settings: Settings) -> list[int]:
    most = min(problem.width, problem.max_features or problem.width)
    low, high = (min(k, most) for k in settings.k_range or (1, most))
    if high - low < MOST_KS:
        return list(range(low, high + 1))
    rungs = [*range(1, 8), 10, 20, *(step * 2**power for power in range(2, 20) for step in (2, 3))]
    return sorted({low, high, *(k for k in rungs if low < k < high)})


def _ladders(problem: Problem, settings: Settings, method: Method, spec: Spec) -> dict[str, Any]:
    ladders, table = dict(method.ladders), problem.table
    if spec.name == "lasso":
        unit = table.target.unit(table.y)
        scaled = [float(f"{alpha * unit:.2g}") for alpha in ladders["alpha"]]
        ladders["alpha"] = _between(settings.lasso_alpha) or scaled
    if spec.name == "linear" and problem.width > ladders["alpha"][-1] / 10:
        ladders["alpha"] = log_ladder(-3, 6)
    if spec.name in ("svc", "l1_svc"):
        ladders["C"] = _between(settings.svc_c) or ladders["C"]
    return ladders


def _between(bounds: tuple[float, float] | None) -> list[float]:
    if bounds is None:
        return []
    steps = max(5, round(3 * np.log10(bounds[1] / bounds[0])))
    inside = (float(f"{value:.2g}") for value in np.geomspace(*bounds, steps + 1))
    return sorted({*bounds, *(value for value in inside if bounds[0] < value < bounds[1])})


def _shared_ladders(problem: Problem, spec: Spec) -> dict[str, Any]:
    table, model = problem.table, problem.model(spec)
    ladders: dict[str, Any] = {}
    if model.scale == "standard":
        # Spreads can be compared only among many columns of one kind.
        alike = problem.look.spectra or problem.look.numbers >= max(100, 0.9 * problem.width)
        centred = () if table.is_sparse else ("robust",)
        ladders["scale"] = ("standard", *centred, *(("mixed", "shared") if alike else ()))
    if model.whitens and problem.width >= 10 and not table.is_sparse:
        ladders["whiten"] = (0, *(n for n in (5, 8, 12, 16, 24, 40) if n <= problem.width))
    return ladders | table.target.model_ladders(table.y)
