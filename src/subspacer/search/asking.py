"""Optuna's ask and tell, on a study in memory that the sampler and the pruner work on.

The stored study gets each trial only when it has finished. This one also holds the running trials,
and the proposals that were turned down.
"""

import warnings

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from subspacer.budget import Allowance
from subspacer.design import Design
from subspacer.engine.ensembles import Race
from subspacer.errors import UserError, describe
from subspacer.records import Origin, Trial
from subspacer.search import sampler as samplers
from subspacer.search.config import SearchConfig
from subspacer.search.distributions import distribution_of, draw, suggest
from subspacer.search.history import SearchHistory
from subspacer.search.proposer import Proposer
from subspacer.search.racing import FOLD_SCORES, RIVAL, RacingPruner
from subspacer.search.space import Params

# A sampler that keeps repeating itself gives way to a random draw, unless it will end by itself.
MOST_DRAWS, MOST_DRAWS_OF_A_GRID = 10, 20_000
_GRIDS = (optuna.samplers.GridSampler, optuna.samplers.BruteForceSampler)


class _Study(optuna.Study):
    exhausted = False

    def stop(self) -> None:
        """How a grid says that it is done. Optuna's own works only inside `optimize`."""
        self.exhausted = True


class Asker:
    def __init__(self, config: SearchConfig, history: SearchHistory, resumed_at: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._config, self._history, self._space = config, history, config.space
        self._distributions = {n: distribution_of(v) for n, v in self._space.choices.items()}
        self._proposer = Proposer(config, history)
        self._open: dict[Design, list[optuna.Trial]] = {}
        self._leader: tuple[float, int] | None = None
        self._request: tuple[int, Allowance]
        self._origin: Origin = "optuna"
        seed, storage = history.validator.problem.seed, optuna.storages.InMemoryStorage()
        sampler = config.sampler
        if sampler is None:
            sampler = samplers.SubspaceSampler(seed, self._propose)
        elif sampler == "grid":
            sampler = samplers.from_list(iter(config.grid))
        elif isinstance(sampler, str):  # With the same seed a timed study would repeat its start.
            sampler = samplers.optunas(sampler, seed + resumed_at * config.timed)
        name = optuna.create_study(storage=storage, direction="maximize").study_name
        self._study = _Study(name, storage, sampler, RacingPruner())

    @property
    def exhausted(self) -> bool:
        return self._study.exhausted

    def ask(self, number: int, allowance: Allowance) -> Trial | None:
        """Nothing if every design that comes up has been tried or cannot finish in time."""
        self._request, self._origin, given = (number, allowance), "optuna", self._config.sampler
        ends = given == "grid" or isinstance(given, _GRIDS)
        for _ in range(MOST_DRAWS_OF_A_GRID if ends else MOST_DRAWS):
            if self.exhausted:
                return None
            asked = self._study.ask()
            try:
                trial = self._suggested(asked)
            except samplers.NothingToPropose:
                self._study.tell(asked, state=TrialState.FAIL)
                self._study.exhausted = ends
                return None
            if self._proposer.feasible(trial, allowance, allowance.most if given else np.inf):
                return self._opened(trial, asked)
            self._study.tell(asked, state=TrialState.FAIL)  # Samplers pass over failed trials.
        untried = self._proposer.at_random(number, allowance)
        return untried and self.enter(untried)

    def any_design(self, number: int) -> Trial:
        return self.enter(self._proposer.any_design(number))

    def enter(self, trial: Trial) -> Trial:
        """Make a trial known that the sampler did not just propose."""
        if trial.params and trial.origin != "pool":
            self._study.enqueue_trial(trial.params)
            self._suggested(asked := self._study.ask())
            self._opened(trial, asked)
        return trial

    def replay(self, trial: Trial, allowance: Allowance) -> None:
        """Have the sampler propose a stored trial again, which brings it to the state it was in."""
        again = self.ask(trial.number, allowance) if trial.origin == "optuna" else None
        if not again or again.design != trial.design:
            if again:
                self.tell(again)
            self.enter(trial)

    def race(self, trial: Trial) -> Race | None:
        """The leader is fixed now, so that the outcome does not depend on what finishes first."""
        if self._leader is None:
            return None
        asked = self._open[trial.design][-1]
        asked.set_user_attr(RIVAL, self._leader[1])

        def go_on(scores: np.ndarray) -> bool:
            for fold in np.flatnonzero(~np.isnan(scores)).tolist():
                asked.report(scores[fold], fold)
            return not asked.should_prune()

        return go_on

    def tell(self, trial: Trial) -> None:
        if trial.origin in ("fixed", "pool") or not self._open.get(trial.design):
            return
        asked = self._open[trial.design].pop(0)
        if not self._open[trial.design]:
            del self._open[trial.design]
        if trial.selection_score is None:
            # As failed: a pruned one would count with its first folds, which a resume lacks.
            self._study.tell(asked, state=TrialState.FAIL)
            return
        if self._leader is None or trial.selection_score > self._leader[0]:
            self._leader = trial.selection_score, asked.number
            asked.set_user_attr(FOLD_SCORES, trial.fold_scores)
        self._study.tell(asked, trial.selection_score)

    def _opened(self, trial: Trial, asked: optuna.Trial) -> Trial:
        self._open.setdefault(trial.design, []).append(asked)
        return trial

    def _suggested(self, asked: optuna.Trial) -> Trial:
        try:
            with warnings.catch_warnings(action="ignore"):
                params = draw(self._space, lambda n: suggest(asked, n, self._distributions[n]))
        except ValueError as error:
            if self._config.sampler is None:
                raise
            open_ = [name for name, one in self._distributions.items() if not one.single()]
            raise UserError(
                f"The sampler does not suit this search ({describe(error)}). "
                f"The parameters are {', '.join(open_)}."
            ) from error
        return Trial(self._space.design(params), self._origin, params)

    def _propose(self, study: optuna.Study, asked: FrozenTrial) -> Params | None:
        def from_tpe(seed: int) -> Params:
            value_of = samplers.tpe_values(study, asked, seed)
            return draw(self._space, lambda name: value_of(name, self._distributions[name]))

        if (trial := self._proposer.propose(*self._request, from_tpe)) is None:
            return None
        self._origin = trial.origin
        return trial.params
