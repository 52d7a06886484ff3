"""Optuna's TPE sampler over the space."""

from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.trial import TrialState, create_trial

from subspacer.records import Trial
from subspacer.search.space import Params, Space


class Sampler:
    """Works on a scratch study of positions on the ladders, so that TPE knows what is near what.

    Sampler state is not stored. Each draw is seeded afresh, which makes a resumed study equal
    to an undisturbed one.
    """

    def __init__(self, space: Space) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self.space = space
        self._study = optuna.create_study(direction="maximize")
        self._distributions = {name: _positions(v) for name, v in space.choices.items()}

    def tell(self, trial: Trial) -> None:
        if not trial.params:
            return
        positions = {n: list(self.space.choices[n]).index(v) for n, v in trial.params.items()}
        self._study.add_trial(
            create_trial(
                state=TrialState.PRUNED if trial.score is None else TrialState.COMPLETE,
                value=trial.score,
                params=positions,
                distributions={name: self._distributions[name] for name in positions},
            )
        )

    def draw(self, seed: int, *, at_random: bool = False) -> Params:
        self._study.sampler = (
            optuna.samplers.RandomSampler(seed)
            if at_random
            else optuna.samplers.TPESampler(seed=seed, constant_liar=False, n_startup_trials=6)
        )
        asked = self._study.ask()

        def suggest(name: str) -> Any:
            values, distribution = self.space.choices[name], self._distributions[name]
            if isinstance(distribution, IntDistribution):
                return values[asked.suggest_int(name, 0, distribution.high)]
            return values[asked.suggest_categorical(name, range(len(values)))]

        params = {name: suggest(name) for name in self.space.core}
        for role, method in self.space.methods(params):
            params |= {name: suggest(name) for name in self.space.options(role, method)}
        self._study.tell(asked, state=TrialState.FAIL)  # TPE passes over failed trials.
        return params


def _positions(values: Any) -> BaseDistribution:
    if isinstance(values[-1], str | bool):
        return CategoricalDistribution(range(len(values)))
    return IntDistribution(0, len(values) - 1)
