"""Our trials in Optuna's form, and a study of them that needs no database."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from math import isfinite
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.trial import FrozenTrial, TrialState, create_trial

from subspacer.records import Trial
from subspacer.search.distributions import distribution_of
from subspacer.search.racing import RacingPruner
from subspacer.search.sampler import SubspaceSampler, optunas
from subspacer.search.space import POOLED, Space

_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


def distributions_of(space: Space) -> dict[str, BaseDistribution]:
    return {
        name: distribution_of([*values, POOLED] if name == "spacing" else values)
        for name, values in space.choices.items()
    }


def frozen(trial: Trial, distributions: Mapping[str, BaseDistribution]) -> FrozenTrial:
    """Its intermediate values are its scores by fold. A parameter that is no choice is left out."""
    params = {
        name: value
        for name, value in trial.params.items()
        if not isinstance(known := distributions[name], CategoricalDistribution)
        or value in known.choices
    }
    scores = enumerate(trial.fold_scores)
    result = create_trial(
        state=_STATES[trial.state],
        value=trial.selection_score,
        params=params,
        distributions={name: distributions[name] for name in params},
        user_attrs={"record": trial.to_json()},
        intermediate_values={n: s for n, s in scores if s is not None and isfinite(s)},
    )
    result.datetime_start = datetime.now() - timedelta(seconds=trial.seconds)
    return result


def in_memory(
    name: str, trials: Sequence[Trial], space: Space, sampler: Any, seed: int
) -> optuna.Study:
    """A stored study would pickle its database's URL, password included, and connect on loading."""
    if sampler is None or sampler == "grid":
        sampler = SubspaceSampler(seed)
    elif isinstance(sampler, str):
        sampler = optunas(sampler, seed)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        study_name=name, direction="maximize", sampler=sampler, pruner=RacingPruner()
    )
    distributions = distributions_of(space)
    study.add_trials([frozen(trial, distributions) for trial in trials])
    return study
