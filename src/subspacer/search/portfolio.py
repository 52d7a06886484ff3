"""The openings as parameters of a search space, in the order to try them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from subspacer.design import parse_spec
from subspacer.engine.costs import Costs
from subspacer.engine.problem import Problem
from subspacer.search.openings import Opening, openings, slow_openings
from subspacer.search.space import MOST_KS, Option, Params, Space

FEW_MODELS = 6


def portfolio(problem: Problem, space: Space, train: np.ndarray) -> list[Params]:
    """Parameters in the order to try them: the most worth per second first."""
    first = _by_worth(problem, space, openings(problem, train), len(train))
    return first + _unrepresented(space, first, problem.width)


def slow_portfolio(problem: Problem, space: Space, train: np.ndarray) -> list[Params]:
    """The same for the slower members that follow those."""
    return _by_worth(problem, space, slow_openings(problem, train), len(train))


def _by_worth(problem: Problem, space: Space, some: Iterable[Opening], rows: int) -> list[Params]:
    costs, ranked = Costs(problem, learn=False), []
    for opening in some:
        if params := _within(space, opening):
            design = space.design(params)
            seconds = sum(costs.member(member, rows) for member in design.members)
            if params["k_low"] < problem.width:
                seconds += costs.selector(design.selectors[0], rows) / 3
            ranked.append((seconds / opening.worth, params))
    return [params for _, params in sorted(ranked, key=lambda pair: pair[0])]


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
