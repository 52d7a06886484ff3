"""The search space as Optuna's distributions."""

from collections.abc import Callable, Sequence
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from subspacer.search.space import Params, Space


def distribution_of(values: Sequence[Any]) -> BaseDistribution:
    """A ladder of numbers becomes a range, so that samplers and plots know what is near what."""
    if any(isinstance(value, str | bool) or value <= 0 for value in values):
        return CategoricalDistribution(values)
    low, high = min(values), max(values)
    if all(isinstance(value, int) for value in values):
        return IntDistribution(low, high, log=len(values) <= high - low)
    return FloatDistribution(low, high, log=True)


def draw(space: Space, value_of: Callable[[str], Any]) -> Params:
    """Tidy parameters, from a function that is asked for each one that the design needs."""
    core = {name: value_of(name) for name in space.core if name != "k_low"}
    core["k_low"] = core["k_high"] if core["spacing"] == "fixed" else value_of("k_low")
    return space.tidy(core | {name: value_of(name) for name in space.conditional(core)})


def suggest(trial: optuna.Trial, name: str, distribution: BaseDistribution) -> Any:
    if isinstance(distribution, CategoricalDistribution):
        return trial.suggest_categorical(name, distribution.choices)
    if isinstance(distribution, IntDistribution):
        return trial.suggest_int(name, distribution.low, distribution.high, log=distribution.log)
    assert isinstance(distribution, FloatDistribution)
    return trial.suggest_float(name, distribution.low, distribution.high, log=True)
