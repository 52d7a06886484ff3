"""Choosing the next design: the portfolio, then Optuna and local changes in turn."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from subspacer.budget import Allowance
from subspacer.records import Origin, Trial
from subspacer.search import local
from subspacer.search.history import SearchHistory
from subspacer.search.portfolio import portfolio
from subspacer.search.sampler import Sampler
from subspacer.search.space import Params, Space


class Proposer:
    def __init__(self, space: Space, history: SearchHistory) -> None:
        self.space, self.history = space, history
        self.problem = history.validator.problem
        self._untold: list[Trial] = []
        # Without options to tune, only whole ensembles differ, and those are Optuna's to choose.
        self._tunable = any(option.role == "model" for option in space.tuned.values())

    @cached_property
    def _openings(self) -> list[Trial]:
        openings = portfolio(self.problem, self.space, self.history.validator.whole.train)
        return [Trial(self.space.design(params), "opening", params) for params in openings]

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self.space)

    def note_result(self, trial: Trial) -> None:
        self.history.note_result(trial)
        self._untold.append(trial)

    def propose(self, number: int, allowance: Allowance) -> Trial | None:
        """Nothing if every design that comes up has been tried or cannot finish in time."""
        for trial in self._openings:
            if self._feasible(trial, allowance, allowance.for_opening):
                return trial
        random = np.random.default_rng([self.problem.seed, number])
        feasible: list[tuple[float, Trial]] = []
        for origin, params in self._candidates(number, random):
            if params is None:
                continue
            trial = Trial(self.space.design(params), origin, params)
            if self._feasible(trial, allowance, allowance.most):
                seconds = self.history.seconds(trial)
                usual = allowance.for_local_change if origin == "local" else allowance.usual
                if random.random() * seconds < usual:
                    return trial
                feasible.append((seconds, trial))
                if len(feasible) == 4:
                    break
        return min(feasible, key=lambda pair: pair[0])[1] if feasible else None

    def any_design(self, number: int) -> Trial:
        """For a study that owes a trial: the cheapest untried opening, or else any design."""
        if untried := [t for t in self._openings if t.design not in self.history.designs]:
            return min(untried, key=self.history.seconds)
        params = self._sampler.draw(number, at_random=True)
        return Trial(self.space.design(params), "optuna", params)

    def _candidates(
        self, number: int, random: np.random.Generator
    ) -> Iterator[tuple[Origin, Params | None]]:
        def from_optuna(at_random: bool = False) -> tuple[Origin, Params]:
            while self._untold:
                self._sampler.tell(self._untold.pop(0))
            return "optuna", self._sampler.draw(int(random.integers(2**31)), at_random=at_random)

        if not self._tunable or number % 4 == 0:
            yield from (from_optuna() for _ in range(2))
        elif number % 8 == 1:
            yield "local", local.leaner(self.space, self.history, random)
        for _ in range(40 * self._tunable):
            yield "local", local.neighbour(self.space, self.history, random)
        yield from (from_optuna(at_random=True) for _ in range(20))

    def _feasible(self, trial: Trial, allowance: Allowance, most: float) -> bool:
        if (design := trial.design) in self.history.designs:
            return False
        for member in design.members:
            if (
                isinstance(member.k, int)
                and member.k > self.problem.model(member.model).most_columns
            ):
                return False
        if most == np.inf:
            return True
        refit = self.history.refit_seconds(list(design.members))
        return refit <= allowance.refit and self.history.seconds(trial) <= most
