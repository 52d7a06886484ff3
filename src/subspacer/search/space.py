"""The search space: named choices, and the design that one set of choices stands for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, get_args

import numpy as np

from subspacer.budget import FIRST_SELECTOR, OTHER_SELECTOR
from subspacer.catalogue import Catalogue, Method
from subspacer.design import Design, Member, Spacing, Spec, k_values, parse_spec
from subspacer.engine.costs import Costs
from subspacer.engine.problem import Problem, as_spec
from subspacer.models import MODELS
from subspacer.selectors import SELECTORS
from subspacer.selectors.wrappers import QUICK_RFE
from subspacer.settings import Settings
from subspacer.voting import VOTINGS

Params = dict[str, Any]
MOST_KS = 32
ALONE = "none"
FIRST_SELECTORS = ("anova", "extra_trees", QUICK_RFE, "stepwise")


class Option(NamedTuple):
    """One option of one selector or model. Optuna knows it by the name that `str` gives."""

    role: str
    method: str
    option: str

    @classmethod
    def named(cls, name: str) -> "Option":
        role, rest = name.split(":", 1)
        return cls(role, *rest.rsplit(":", 1))

    def __str__(self) -> str:
        return ":".join(self)


@dataclass(frozen=True)
class Space:
    """`choices` holds each parameter's values. It is plain JSON, frozen with the study.

    Parameters are `use:<selector>`, `k_low`, `k_high`, `spacing`, `stride`, `voting`, `model`,
    `second_model`, and `model:<model>:<option>` or `selector:<selector>:<option>`.
    """

    choices: Mapping[str, Sequence[Any]]

    @cached_property
    def selectors(self) -> list[str]:
        return [name.removeprefix("use:") for name in self.choices if name.startswith("use:")]

    @cached_property
    def tuned(self) -> dict[str, Option]:
        """The parameters that are a method's options, by name."""
        names = (name for name in self.choices if name.startswith(("model:", "selector:")))
        return {name: Option.named(name) for name in names}

    @cached_property
    def core(self) -> list[str]:
        """The parameters that every trial has."""
        return [name for name in self.choices if name not in self.tuned]

    def options(self, role: str, method: str) -> list[str]:
        return [name for name, option in self.tuned.items() if option[:2] == (role, method)]

    def methods(self, params: Params) -> list[tuple[str, str]]:
        """The selectors and models that the core parameters call for, each with its role."""
        selectors = [name for name in self.selectors if params[f"use:{name}"]] or self.selectors[:1]
        models = dict.fromkeys([params["model"], params["second_model"]])
        return [("selector", s) for s in selectors] + [("model", m) for m in models if m != ALONE]

    def design(self, params: Params) -> Design:
        specs: dict[str, list[Spec]] = {"selector": [], "model": []}
        for role, method in self.methods(params):
            chosen = {self.tuned[n].option: params.get(n) for n in self.options(role, method)}
            # Leaving out what is off keeps one spelling, and so one cache key, per model.
            options = {key: value for key, value in chosen.items() if value and value != "standard"}
            specs[role].append(parse_spec(method).with_defaults(**options))
        low, high = sorted([params["k_low"], params["k_high"]])
        if params["spacing"] == "fixed":
            high = params["k_high"]
        ks = k_values(low, high, params["spacing"], params["stride"])[-MOST_KS:]
        return Design.grid(specs["selector"], ks, specs["model"], parse_spec(params["voting"]))

    def nearest(self, name: str, value: Any) -> Any:
        values = self.choices[name]
        numbers = [v for v in values if not isinstance(v, str | bool)]
        if value in values:
            return values[list(values).index(value)]
        if isinstance(value, str | bool) or not numbers:
            return values[0]
        return min(numbers, key=lambda number: abs(np.log((number + 1e-9) / (value + 1e-9))))

    def _usual(self, name: str) -> Any:
        """The method's own default where the ladder has it; else off, or else the middle rung."""
        role, notation, option = self.tuned[name]
        method = parse_spec(notation).name
        catalogue: Catalogue[Any] = MODELS if role == "model" else SELECTORS
        values, defaults = (
            self.choices[name],
            catalogue[method].defaults if method in catalogue else {},
        )
        if option not in defaults:
            return values[0]
        if method == "lasso":  # Its best alpha is seldom far below the one that keeps nothing.
            return values[len(values) * 3 // 4]
        return defaults[option] if defaults[option] in values else values[len(values) // 2]

    def single(self, selector: str, k: int, model: str, options: Params) -> Params:
        """The parameters for one member alone. `options` are by parameter name."""
        core = {"k_low": k, "k_high": k, "spacing": "fixed", "stride": 2, "voting": "soft"}
        core |= {"model": model, "second_model": ALONE}
        core |= {f"use:{name}": name == selector for name in self.selectors}
        wanted = [*self.options("model", model), *self.options("selector", selector)]
        chosen = core | {name: options.get(name, self._usual(name)) for name in wanted}
        return {name: self.nearest(name, value) for name, value in chosen.items()}

    def alone(self, member: Member, params: Params) -> Params | None:
        """The parameters for one member of the design that `params` stand for."""

        def named(role: str, spec: Spec) -> str | None:
            used = (parse_spec(name) for kind, name in self.methods(params) if kind == role)
            fits = (s for s in used if s.name == spec.name and set(s.options) <= set(spec.options))
            return next(map(str, fits), None)

        selector, model = named("selector", member.selector), named("model", member.model)
        if selector and model and isinstance(member.k, int):
            return self.single(selector, member.k, model, params)
        return None


def make_space(
    problem: Problem, settings: Settings, rows: int, folds: int, core_seconds: float
) -> Space:
    """What the settings name; else all that suits the task and can be afforded."""
    target, costs = problem.table.target, Costs(problem, learn=False)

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
    for voting in votings:
        problem.check(Design.grid(selectors, [1], models, voting))
    ks = _k_ladder(problem, settings)
    choices: dict[str, Sequence[Any]] = {
        **{f"use:{s}": (False, True) if len(selectors) > 1 else (True,) for s in selectors},
        "k_low": ks,
        "k_high": ks,
        "spacing": settings.spacing or get_args(Spacing),
        "stride": (2, 3, 5),
        "voting": [*map(str, votings)],
        "model": [*map(str, models)],
        "second_model": [ALONE, *map(str, models if len(models) > 1 else [])],
    }
    for role, specs in (("selector", selectors), ("model", models)):
        for spec in specs:
            method = problem.model(spec) if role == "model" else problem.selector(spec)
            ladders = _ladders(problem, settings, method, spec)
            if role == "model":
                ladders |= _shared_ladders(problem, spec)
            open_options = (option for option in ladders if spec.get(option) is None)
            choices |= {
                str(Option(role, str(spec), option)): ladders[option] for option in open_options
            }
    return Space({name: list(values) for name, values in choices.items()})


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
        ladders["scale"] = ("standard", "robust")
    if model.whitens and problem.width >= 10:
        ladders["whiten"] = (0, *(n for n in (5, 8, 12, 16, 24, 40) if n <= problem.width))
    return ladders | table.target.model_ladders(table.y)
