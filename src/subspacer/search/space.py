"""The search space: named choices, and the design that one set of choices stands for."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from subspacer.catalogue import Catalogue
from subspacer.design import NO_TRANSFORM, Design, Member, Spec, k_values, parse_spec
from subspacer.models import MODELS
from subspacer.records import Trial
from subspacer.selectors import SELECTORS
from subspacer.transforms import TRANSFORMS

Params = dict[str, Any]
MOST_KS = 32
ALONE = "none"
PLAIN = (("scale", "standard"), ("kernel", "rbf"), ("seeds", 1))  # Defaults.
CATALOGUES: dict[str, Catalogue[Any]] = {
    "selector": SELECTORS,
    "model": MODELS,
    "transform": TRANSFORMS,
}
POOLED = "pooled"  # The spacing of a pool, whose k values follow no rule.


class Option(NamedTuple):
    """One option of one method. Optuna knows it by the name that `str` gives."""

    role: str
    method: str
    option: str

    @classmethod
    def named(cls, name: str) -> Option:
        role, rest = name.split(":", 1)
        return cls(role, *rest.rsplit(":", 1))

    def __str__(self) -> str:
        return ":".join(self)


@dataclass(frozen=True)
class Space:
    """`choices` holds each parameter's values. It is plain JSON, frozen with the study.

    Every trial has the parameters `use:<selector>`, `k_low`, `k_high`, `spacing`, `voting`, `model`
    and `second_model`. Where they apply it also has `stride`, and
    `<role>:<method>:<option>` for a model, selector or transform.
    It has `transform` unless that can only be `none`.
    """

    choices: Mapping[str, Sequence[Any]]

    @cached_property
    def selectors(self) -> list[str]:
        return [name.removeprefix("use:") for name in self.choices if name.startswith("use:")]

    @cached_property
    def tuned(self) -> dict[str, Option]:
        """The parameters that are a method's options, by name."""
        names = (
            name for name in self.choices if name.startswith(("model:", "selector:", "transform:"))
        )
        return {name: Option.named(name) for name in names}

    @cached_property
    def core(self) -> list[str]:
        """The parameters that every trial has."""
        return [name for name in self.choices if name not in self.tuned and name != "stride"]

    def options(self, role: str, method: str) -> list[str]:
        return self._options.get((role, method), [])

    @cached_property
    def _options(self) -> dict[tuple[str, str], list[str]]:
        found: dict[tuple[str, str], list[str]] = {}
        for name, option in self.tuned.items():
            found.setdefault(option[:2], []).append(name)
        return found

    def conditional(self, params: Params) -> list[str]:
        """The further parameters that these core ones call for."""
        options = (name for method in self.methods(params) for name in self.options(*method))
        return ["stride"] * (params["spacing"] == "stride") + [*options]

    def tidy(self, params: Params) -> Params:
        """The one way to write the design: on the ladders, and with no parameter that is unused.

        A missing option gets its usual value.
        """
        core = {name: self.nearest(name, params.get(name, ALONE)) for name in self.core}
        low, high = sorted([core["k_low"], core["k_high"]])
        if core["spacing"] == "fixed":
            low = high = core["k_high"]
        chosen = self.methods(core)
        core |= {f"use:{name}": ("selector", name) in chosen for name in self.selectors}
        core |= {"k_low": low, "k_high": high}
        if core["second_model"] == core["model"]:
            core["second_model"] = ALONE
        return core | {
            name: self.nearest(name, params[name] if name in params else self._usual(name))
            for name in self.conditional(core)
        }

    def methods(self, params: Params) -> list[tuple[str, str]]:
        """The methods that the core parameters call for, each with its role."""
        selectors = [name for name in self.selectors if params[f"use:{name}"]] or self.selectors[:1]
        models = dict.fromkeys([params["model"], params["second_model"]])
        return [
            *(("selector", selector) for selector in selectors),
            *(("model", model) for model in models if model != ALONE),
            ("transform", params.get("transform", NO_TRANSFORM.name)),
        ]

    def design(self, params: Params) -> Design:
        """`params` are tidy."""
        specs: dict[str, list[Spec]] = {"selector": [], "model": [], "transform": []}
        for role, method in self.methods(params):
            chosen = {self.tuned[n].option: params.get(n) for n in self.options(role, method)}
            # Leaving out what is off keeps one spelling, and so one cache key, per model.
            options = {k: value for k, value in chosen.items() if value and (k, value) not in PLAIN}
            specs[role].append(parse_spec(method).with_defaults(**options))
        ks = k_values(params["k_low"], params["k_high"], params["spacing"], params.get("stride", 2))
        ks = ks[-MOST_KS:]
        voting = parse_spec(params["voting"])
        return Design.grid(specs["selector"], ks, specs["model"], voting, specs["transform"])

    def nearest(self, name: str, value: Any) -> Any:
        values = self.choices[name]
        if value in values:
            return values[values.index(value)]
        numbers = [v for v in values if not isinstance(v, str | bool)]
        if isinstance(value, str | bool) or not numbers:
            return values[0]
        return min(numbers, key=lambda number: abs(np.log((number + 1e-9) / (value + 1e-9))))

    def _usual(self, name: str) -> Any:
        """The method's own default where the ladder has it; else off, or else the middle rung."""
        if name not in self.tuned:
            return self.choices[name][0]
        role, notation, option = self.tuned[name]
        method = parse_spec(notation).name
        catalogue = CATALOGUES[role]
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
        core = {"k_low": k, "k_high": k, "spacing": "fixed", "voting": "soft"}
        core |= {"model": model, "second_model": ALONE}
        return self.tidy(options | core | self.using([selector]))

    def using(self, selectors: Collection[str | None]) -> Params:
        return {f"use:{name}": name in selectors for name in self.selectors}

    def alone(self, member: Member, params: Params) -> Params | None:
        """The parameters for one member of the design that `params` stand for."""
        used = self.methods(params)
        selector, model = (
            _written_as(getattr(member, role), [name for kind, name in used if kind == role])
            for role in ("selector", "model")
        )
        if selector and model and isinstance(member.k, int):
            return self.single(selector, member.k, model, params)
        return None

    def of_pool(self, trial: Trial) -> Params:
        """Core parameters that describe the members in use. The methods are the heaviest."""
        assert trial.combiner
        members = [chosen.member for chosen in trial.members]
        weights = defaultdict[str | None, float](float)
        for member, weight in zip(members, trial.combiner.weights, strict=True):
            weights[_written_as(member.model, self.choices["model"])] += weight
        models = [*sorted(filter(None, weights), key=lambda name: -weights[name]), ALONE, ALONE]
        ladder = self.choices["k_high"]
        ks = [min(max(m.k, ladder[0]), ladder[-1]) for m in members if isinstance(m.k, int)]
        params = self.using([_written_as(m.selector, self.selectors) for m in members])
        if "transform" in self.choices:
            heaviest = members[int(np.argmax(trial.combiner.weights))].transform
            params["transform"] = _written_as(heaviest, self.choices["transform"])
        return params | {
            "k_low": min(ks, default=ladder[-1]),
            "k_high": max(ks, default=ladder[-1]),
            "spacing": POOLED,
            "voting": str(trial.design.voting),
            "model": models[0],
            "second_model": models[1],
        }


def _written_as(spec: Spec, among: Sequence[str]) -> str | None:
    """The choice that gives this method once its open options are filled in."""
    specs = sorted(map(parse_spec, among), key=lambda choice: -len(choice.options))
    fits = (s for s in specs if s.name == spec.name and set(s.options) <= set(spec.options))
    return next(map(str, fits), None)
