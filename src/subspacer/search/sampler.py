"""Who proposes the trials: our own Optuna sampler, or any other."""

import copy
import importlib.util
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import optuna
from optuna import samplers
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

from subspacer.errors import UserError
from subspacer.search.space import Params

# Optuna's, by the names that `sampler` takes, with the package that each needs.
_NAMED = {
    "tpe": ("TPESampler", "optuna"),
    "random": ("RandomSampler", "optuna"),
    "qmc": ("QMCSampler", "optuna"),
    "gp": ("GPSampler", "torch"),
}
Propose = Callable[[optuna.Study, FrozenTrial], Params | None]


class NothingToPropose(Exception):
    """Every design that the sampler came up with has been tried, or would take too long."""


class SubspaceSampler(samplers.BaseSampler):
    """Proposes a whole design at once, by `propose`. Without that, it samples as TPE does.

    A search gives it a `Proposer`, which knows what is cached and what each fit costs.
    """

    def __init__(self, seed: int = 0, propose: Propose | None = None) -> None:
        self._tpe, self._propose = samplers.TPESampler(seed=seed), propose
        self._proposal: Params = {}
        self._number = -1

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return {}  # Which parameters a design has is known only once it is proposed.

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        return {}

    def sample_independent(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        if self._propose is None:
            return self._tpe.sample_independent(study, trial, param_name, param_distribution)
        if trial.number != self._number:
            if (proposal := self._propose(study, trial)) is None:
                raise NothingToPropose
            self._number, self._proposal = trial.number, proposal
        return self._proposal[param_name]


def copy_of(sampler: Any) -> Any:
    """Optuna's genetic samplers hold a lock, which cannot be copied. The copy gets its own."""
    parts, lock = getattr(sampler, "__dict__", {}).values(), type(threading.Lock())
    return copy.deepcopy(sampler, {id(p): threading.Lock() for p in parts if isinstance(p, lock)})


def from_list(designs: Iterator[Params]) -> SubspaceSampler:
    return SubspaceSampler(propose=lambda study, trial: next(designs, None))


def optunas(name: str, seed: int) -> samplers.BaseSampler:
    kind, package = _NAMED[name]
    if importlib.util.find_spec(package) is None:
        raise UserError(f"The sampler {name} needs the package {package}. Install it.")
    with warnings.catch_warnings(action="ignore"):  # Some are marked as experimental.
        return getattr(samplers, kind)(seed=seed % 2**31)


def tpe_values(
    study: optuna.Study, trial: FrozenTrial, seed: int
) -> Callable[[str, BaseDistribution], Any]:
    """One draw of TPE's. It is seeded afresh, so that a resumed study draws the same."""
    tpe = samplers.TPESampler(seed=seed, constant_liar=False, n_startup_trials=6)
    joint = tpe.sample_relative(study, trial, tpe.infer_relative_search_space(study, trial))

    def value_of(name: str, distribution: BaseDistribution) -> Any:
        if name in joint:
            return joint[name]
        return tpe.sample_independent(study, trial, name, distribution)

    return value_of
