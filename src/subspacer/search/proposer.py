"""Choosing the next design: the portfolio, then TPE, local changes and comparisons in turn."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

import numpy as np

from subspacer.budget import Allowance
from subspacer.records import Origin, Trial
from subspacer.search import local
from subspacer.search.comparisons import Comparisons
from subspacer.search.config import SearchConfig
from subspacer.search.distributions import draw
from subspacer.search.history import SearchHistory, is_ensemble
from subspacer.search.portfolio import portfolio, slow_portfolio
from subspacer.search.space import Params

ENSEMBLE_SHARE = 0.58  # Of the trials. Comparisons fill up to it, as far as their time allows.
SMALL_ONES = 0.25  # The chance that a comparison is taken if it leaves fewer than three members.
RESULTS_BEFORE_COMPARING, FEWEST_TRIALS_FOR_SLOW = 8, 60
TPE_EVERY, LEANER_EVERY = 4, 8
TPE_DRAWS, LOCAL_DRAWS, RANDOM_DRAWS, MOST_WEIGHED = 2, 40, 20, 4


class Proposer:
    def __init__(self, config: SearchConfig, history: SearchHistory) -> None:
        self.config, self.space, self.history = config, config.space, history
        self.problem = history.validator.problem
        # Without options to tune, only whole ensembles differ.
        self._tunable = any(option.role == "model" for option in self.space.tuned.values())

    @cached_property
    def _openings(self) -> list[Trial]:
        openings = portfolio(self.problem, self.space, self.history.validator.whole.train)
        return [self._trial("opening", params) for params in openings]

    @cached_property
    def _slow_openings(self) -> list[Trial]:
        if (self.config.n_trials or np.inf) < FEWEST_TRIALS_FOR_SLOW:
            return []
        openings = slow_portfolio(self.problem, self.space, self.history.validator.whole.train)
        return [self._trial("opening", params) for params in openings]

    def propose(
        self, number: int, allowance: Allowance, from_tpe: Callable[[int], Params]
    ) -> Trial | None:
        """Nothing if every design that comes up has been tried or cannot finish in time."""
        random = np.random.default_rng([self.problem.seed, number])
        openings = (t for t in self._openings if self.feasible(t, allowance, allowance.for_opening))
        most = allowance.for_slow_opening
        opening = next(openings, None) or next(
            (t for t in self._slow_openings if self.feasible(t, allowance, most)), None
        )
        spent = self.history.asked.seconds["comparison"]
        credit = allowance.credit(spent, sum(self.history.asked.seconds.values()) - spent)
        # Even nearly free comparisons add up, and in a short search would crowd the openings out.
        compares = self._compares(number, opening) and (credit > 0 or not opening)
        if compares and (found := self._comparison(allowance, credit, random)):
            return found
        return opening or self._affordable(self._candidates(random, from_tpe), allowance, random)

    def at_random(self, number: int, allowance: Allowance) -> Trial | None:
        random = np.random.default_rng([self.problem.seed, number])
        return self._affordable(self._random_draws(random), allowance, random)

    def any_design(self, number: int) -> Trial:
        """For a study that owes a trial: the cheapest untried opening, or else any design."""
        untried = [t for t in self._openings if t.design not in self.history.designs]
        if untried and self.config.sampler is None:
            return min(untried, key=self.history.seconds)
        return min(self._random_draws(np.random.default_rng(number)), key=self.history.seconds)

    def feasible(self, trial: Trial, allowance: Allowance, most: float) -> bool:
        if (design := trial.design) in self.history.designs:
            return False
        for member in design.members:
            widest = self.problem.most_columns(member.fitting)
            if isinstance(member.k, int) and member.k > widest:
                return False
        if most == np.inf:
            return True
        refit = self.history.refit_seconds(list(design.members))
        return refit <= allowance.refit and self.history.seconds(trial) <= most

    def _trial(self, origin: Origin, params: Params) -> Trial:
        return Trial(self.space.design(params), origin, params)

    def _compares(self, number: int, opening: Trial | None) -> bool:
        """Where trials are counted, the openings come first and comparisons get every other one."""
        config, asked = self.config, self.history.asked
        if config.inner and self._tunable:  # Its pool gains little from them.
            return False
        if config.n_trials and (opening or asked.last_origin == "comparison"):
            return False
        if not self._tunable:
            return asked.last_origin != "comparison" and not opening
        ready = self.history.results >= RESULTS_BEFORE_COMPARING or not opening
        return ready and asked.ensembles < ENSEMBLE_SHARE * number

    def _comparison(
        self, allowance: Allowance, credit: float, random: np.random.Generator
    ) -> Trial | None:
        history, candidates = self.history, Comparisons(self.space, self.history, random)
        credit = allowance.for_comparison(credit)

        def within(seconds: float, some: Iterable[Params]) -> Iterator[Trial]:
            for trial in (self._trial("comparison", params) for params in some):
                if self.feasible(trial, allowance, allowance.most) and (
                    history.seconds(trial) + history.scoring_seconds(trial) <= seconds
                ):
                    yield trial

        if owed := next(
            within(max(credit, allowance.for_owed_comparison), candidates.owed()), None
        ):
            return owed
        further = within(credit, candidates.further())
        return next((t for t in further if is_ensemble(t) or random.random() < SMALL_ONES), None)

    def _affordable(
        self, candidates: Iterable[Trial], allowance: Allowance, random: np.random.Generator
    ) -> Trial | None:
        """The first that is accepted, by a chance that falls with its cost; or the cheapest."""
        feasible: list[tuple[float, Trial]] = []
        for trial in (t for t in candidates if self.feasible(t, allowance, allowance.most)):
            seconds = self.history.seconds(trial)
            usual = allowance.for_local_change if trial.origin == "local" else allowance.usual
            if random.random() * seconds < usual:
                return trial
            feasible.append((seconds, trial))
            if len(feasible) == MOST_WEIGHED:
                break
        return min(feasible, key=lambda pair: pair[0])[1] if feasible else None

    def _candidates(
        self, random: np.random.Generator, from_tpe: Callable[[int], Params]
    ) -> Iterator[Trial]:
        turn, changes = self.history.asked.others, [local.neighbour] * LOCAL_DRAWS * self._tunable
        if not self._tunable or turn % TPE_EVERY == 0:
            for _ in range(TPE_DRAWS):
                yield self._trial("optuna", from_tpe(int(random.integers(2**31))))
        elif turn % LEANER_EVERY == 1:
            changes.insert(0, local.leaner)
        for change in changes:
            if params := change(self.space, self.history, random):
                yield self._trial("local", params)
        yield from self._random_draws(random)

    def _random_draws(self, random: np.random.Generator) -> Iterator[Trial]:
        def value_of(name: str) -> object:
            return (values := self.space.choices[name])[int(random.integers(len(values)))]

        return (self._trial("optuna", draw(self.space, value_of)) for _ in range(RANDOM_DRAWS))
