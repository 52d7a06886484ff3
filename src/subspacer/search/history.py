"""What the search knows so far, in the form that proposing needs."""

from bisect import insort
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from subspacer.budget import PROPOSING_SECONDS
from subspacer.catalogue import Size
from subspacer.design import Design, Member, Spec
from subspacer.engine.costs import Costs
from subspacer.engine.cross_validation import CrossValidator
from subspacer.engine.subsets import ranking_spec
from subspacer.records import Trial
from subspacer.search.space import Params
from subspacer.voting import VOTINGS


@dataclass(frozen=True)
class ScoredMember:
    """A member that has been scored on every fold, and the parameters of its first trial."""

    member: Member
    score: float
    params: Params


def shortfall(score: float, best: float) -> float:
    """How far a score is behind the best, as a share of the best's own distance from perfect."""
    return (best - score) / max(-best if best <= 0 else abs(1 - best), 0.02 * (best > 0), 1e-100)


@dataclass
class Tally:
    """What the trials that were asked for have covered, and their expected seconds by origin.

    `values` counts each (parameter, value), and `in_ensembles` the same among the ensembles.
    `others` counts the trials that are no comparisons.
    """

    ensembles: int = 0
    others: int = 0
    last_origin: str = ""
    values: Counter[tuple[str, Any]] = field(default_factory=Counter)
    in_ensembles: Counter[tuple[str, Any]] = field(default_factory=Counter)
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, trial: Trial, seconds: float) -> None:
        self.last_origin = trial.origin
        self.others += trial.origin != "comparison"
        self.seconds[trial.origin] += seconds
        self.values.update(trial.params.items())
        if is_ensemble(trial):
            self.ensembles += 1
            self.in_ensembles.update(trial.params.items())


def is_ensemble(trial: Trial) -> bool:
    """Whether it surely has three members or more. A greedy voting may drop some."""
    return len(trial.design.members) >= (6 if trial.design.voting.name == "greedy" else 3)


class SearchHistory:
    """`scored` has the complete trials that the space can describe, the best first."""

    def __init__(self, validator: CrossValidator, costs: Costs) -> None:
        self.validator, self.costs = validator, costs
        self.designs: set[Design] = set()
        self.entries: dict[Member, ScoredMember] = {}
        self.spent: defaultdict[str, float] = defaultdict(float)
        self.failures: defaultdict[str, int] = defaultdict(int)
        self.asked = Tally()
        self.scored: list[Trial] = []
        self.results = 0
        self._asked: set[Member] = set()
        self._rankings: set[Spec | None] = {None}
        self._rows = sum(len(fold.train) for fold in validator.folds) // len(validator.folds)

    def seconds(self, trial: Trial) -> float:
        """Core seconds for the members and rankings that no earlier trial has asked for."""
        new = [member for member in trial.design.members if member not in self._asked]
        specs = {ranking_spec(self.validator.problem, member) for member in new} - self._rankings
        # Sorted, since the order of a set would change the rounding from one process to the next.
        ranking = sorted(self.costs.selector(spec, self._rows) for spec in specs if spec)
        fitting = sum(self.costs.member(member, self._rows) for member in new)
        return (fitting + sum(ranking)) * len(self.validator.folds)

    def scoring_seconds(self, trial: Trial) -> float:
        """Seconds for learning its voting in every fold."""
        validator, voting = self.validator, trial.design.voting
        rows = len(validator.y) // (validator.folds[-1].repeat + 1)
        size = Size(rows, len(trial.design.members), validator.target.fits_per_model)
        return VOTINGS[voting.name].seconds(size, voting) * (len(validator.folds) + 1)

    def refit_seconds(self, members: list[Member]) -> float:
        """Core seconds for the final fit of these members."""
        rows = len(self.validator.whole.train)
        # After a search on a sample, boosting also gets more rounds than it had in the folds.
        growth = max(1.0, min(rows / self._rows, 4) / 1.5) ** 0.5
        return growth * sum(self.costs.member(member, rows) for member in members)

    def note_asked(self, trial: Trial) -> None:
        self.designs.add(design := trial.design)
        self.asked.add(trial, self.seconds(trial) + self.scoring_seconds(trial) + PROPOSING_SECONDS)
        for member in design.members:
            if member not in self._asked:
                self._asked.add(member)
                self._rankings.add(ranking_spec(self.validator.problem, member))
                if trial.origin != "comparison":  # Those do not try to improve on their model.
                    self.spent[member.model.name] += self.costs.member(member, self._rows)

    def note_result(self, trial: Trial) -> None:
        self.results += 1
        if trial.state == "failed":
            for model in trial.design.models:
                self.failures[model.name] += 1
        if trial.score is None:
            return
        if trial.params and trial.origin != "pool":
            insort(self.scored, trial, key=lambda other: -(other.score or 0))
        for chosen in trial.members:
            if chosen.score is not None and chosen.member not in self.entries:
                self.entries[chosen.member] = ScoredMember(
                    chosen.member, chosen.score, trial.params
                )

    def families(self) -> dict[str, list[ScoredMember]]:
        """The scored members by model name, each list and the names from best to worst."""
        families = defaultdict(list)
        for entry in sorted(self.entries.values(), key=lambda entry: -entry.score):
            families[entry.member.model.name].append(entry)
        return families
