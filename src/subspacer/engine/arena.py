"""Scoring designs on one set of folds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from cachetools import LRUCache

from subspacer.data.folds import Fold, make_folds
from subspacer.design import Design, Member
from subspacer.engine.problem import Problem
from subspacer.engine.runner import Plan
from subspacer.engine.scoring import Predictions, Scorer
from subspacer.engine.subsets import predictions, subsets
from subspacer.engine.workbench import Workbench
from subspacer.errors import FitError
from subspacer.records import ChosenMember, Trial
from subspacer.voting import VOTINGS, Ballots, MemberTraits
from subspacer.voting.calibration import fit_slopes, rescale
from subspacer.voting.combining import combine, learn, learns, pruned

FEW_ROWS = 3000
VOTING_FOLDS = 5
Race = Callable[[np.ndarray], bool]


@dataclass(frozen=True)
class Standing:
    """A member's out-of-fold output."""

    output: np.ndarray
    rounds: float
    score: float


def mean_score(fold_scores: Sequence[float | None] | np.ndarray) -> float:
    """The mean over the folds on which the metric is defined."""
    scores = np.array(fold_scores, dtype=float)
    return float(np.nanmean(scores)) if not np.isnan(scores).all() else np.nan


class Arena:
    """Folds, and `whole`: the rows that a winner here would be fitted on.

    Out-of-fold arrays hold the folds' test rows one fold after another, since repeated and
    time-ordered folds are no partition.
    """

    def __init__(self, problem: Problem, folds: Sequence[Fold], whole: Fold) -> None:
        self.problem, self.folds, self.whole = problem, list(folds), whole
        self.table, self.task = problem.table, problem.table.task
        self.scorer = Scorer(self.table, folds)
        self.rows, self.parts = self.scorer.rows, self.scorer.parts
        self.y, self.weights = self.scorer.y, self.scorer.weights
        sizes = [len(fold.test) for fold in folds]
        self.fold_of = np.repeat(np.arange(len(folds)), sizes)
        self._repeat_of = np.repeat([fold.repeat for fold in folds], sizes)
        self._standings: LRUCache[Member, Standing] = LRUCache(
            300_000_000, lambda standing: min(standing.output.nbytes, 300_000_000)
        )

    @property
    def first_repeat(self) -> list[Fold]:
        return [fold for fold in self.folds if fold.repeat == 0]

    @cached_property
    def bench(self) -> Workbench:
        return Workbench(self.problem)

    @cached_property
    def lessons(self) -> list[np.ndarray]:
        """For each fold, the out-of-fold entries that its voting may learn from: those of its
        own training rows. So no scored row, no group mate of one, and nothing later in time."""
        return [
            np.flatnonzero((self._repeat_of == fold.repeat) & np.isin(self.rows, fold.train))
            for fold in self.folds
        ]

    def ballots(self, outputs: np.ndarray) -> Ballots:
        return Ballots(
            self.task,
            outputs,
            self.y,
            self.weights,
            self.fold_of,
            self.problem.seed,
            bounds=self.problem.bounds,
        )

    def cached_ballots(self, members: Sequence[Member]) -> Ballots | None:
        """The members' ballots, if all are at hand with nothing to fit or load."""
        if any(member not in self._standings for member in members):
            return None
        return self.ballots(np.stack([self._standings[member].output for member in members]))

    @cached_property
    def _scorable(self) -> np.ndarray:
        """The folds on which the metric has a value for perfect predictions."""
        return ~np.isnan(self.scorer.by_fold(Predictions(self.task.ideal(self.y))))

    def traits(self, members: Sequence[Member]) -> MemberTraits:
        problem = self.problem
        margins = np.array([problem.gives_margins(m.model) for m in members], dtype=bool)
        return MemberTraits(margins, any(problem.is_balanced(m.model) for m in members))

    def standings(self, members: Sequence[Member]) -> Plan[dict[Member, Standing]]:
        """The members' out-of-fold results. One that is empty on some fold is left out."""
        # Under a cap, a member's columns depend on the company it is in.
        capped = self.problem.capped and len({m.selector for m in members}) > 1
        known = {} if capped else {m: self._standings[m] for m in members if m in self._standings}
        if new := [member for member in members if member not in known]:
            chosen = yield from subsets(self.problem, new, self.folds)
            filled = [n for n in range(len(new)) if all(len(columns[n]) for columns in chosen)]
            if new := [new[n] for n in filled]:
                chosen = [[columns[n] for n in filled] for columns in chosen]
                outputs, rounds = yield from predictions(self.problem, new, self.folds, chosen)
                for member, output, count in zip(new, outputs, rounds, strict=True):
                    known[member] = Standing(output.copy(), count, self._solo_score(output))
                    if not capped:
                        self._standings[member] = known[member]
        return {member: known[member] for member in members if member in known}

    def _solo_score(self, output: np.ndarray) -> float:
        """A member's score alone; calibrated first, where the metric would notice.

        One member at a time: in company its rounding would depend on what else was cached.
        """
        if self.problem.calibrate and self.task.reads == "probabilities":
            ballots, output = self.ballots(output[None]), output.copy()
            for lesson, part in zip(self.lessons, self.parts, strict=True):
                if len(lesson):
                    output[part] = rescale(output[part], fit_slopes(ballots.at(lesson))[0])
        return self.scorer(Predictions(output.clip(*self.problem.bounds)))

    def passed_through(
        self, ballots: Ballots, fold: Fold, columns: Sequence[np.ndarray], rows: np.ndarray
    ) -> Ballots:
        """The ballots, which are for `rows`, with the members' columns as the fold encodes them."""
        encoded = self.bench.encode(
            Fold(fold.train, rows), np.unique(np.concatenate(columns)), "standard"
        )
        return replace(ballots, columns=encoded.test)

    def _refits_to_learn(self, trial: Trial) -> bool:
        """Whether the trial's voting learns, for each fold, from inner folds of its own.

        The other folds' predictions are free, but come from members that trained on the scored
        rows. On few rows that is enough to flatter a voting: on noise, stacked neighbour models
        reached an AUC of 0.70. A fixed design's score is read as it stands, so it pays for the
        refits. A searched one's is only for choosing, and the estimate corrects that.
        """
        few = len(self.rows) / (self.folds[-1].repeat + 1) < FEW_ROWS and self.table.times is None
        return few and trial.origin == "fixed" and VOTINGS[trial.design.voting.name].learns

    def _inner(self, fold: Fold) -> "Arena":
        folds = make_folds(self.table, fold.train, VOTING_FOLDS, 1, self.problem.seed)
        return Arena(self.problem, folds, Fold.whole(fold.train))

    def _lessons(self, trial: Trial, ballots: Ballots) -> Plan[list[tuple[Ballots, np.ndarray]]]:
        """For each fold, what its voting learns from, and which rows of the table those are."""
        if not self._refits_to_learn(trial):
            return [(ballots.at(lesson), self.rows[lesson]) for lesson in self.lessons]
        members, lessons = trial.design.members, []
        for inner in map(self._inner, self.folds):
            chosen = yield from subsets(self.problem, members, inner.folds)
            outputs, _ = yield from predictions(self.problem, members, inner.folds, chosen)
            lessons.append((inner.ballots(outputs), inner.rows))
        return lessons

    def judge(
        self, trial: Trial, outputs: np.ndarray, *, to_score: bool = False
    ) -> Plan[Predictions]:
        """Combine each fold's outputs by what its voting learns from the fold's training rows.

        `to_score` skips a calibration that cannot change the score.
        """
        design, task = trial.design, self.task
        ballots, traits = self.ballots(outputs), self.traits(design.members)
        sharpens = VOTINGS[design.voting.name].sharpens
        matters = sharpens or task.reads == "probabilities" or task.tunes_threshold
        calibrate = self.problem.calibrate and (matters or not to_score)
        if not learns(design.voting, task, traits, calibrate):
            output = combine(learn(design.voting, ballots, traits, calibrate), ballots)
            return Predictions(output)
        chosen = None
        if design.voting.get("passthrough"):
            chosen = yield from subsets(self.problem, design.members, self.folds)
        output, labels = np.empty(outputs.shape[1:]), np.empty(len(self.y), dtype=np.intp)
        for number, (lesson, rows) in enumerate((yield from self._lessons(trial, ballots))):
            fold, part = self.folds[number], self.parts[number]
            scored = ballots.at(part)
            if chosen:
                lesson = self.passed_through(lesson, fold, chosen[number], rows)
                scored = self.passed_through(scored, fold, chosen[number], fold.test)
            combiner = learn(design.voting, lesson, traits, calibrate)
            output[part] = combine(combiner, scored)
            labels[part] = task.decide(output[part], combiner.threshold)
        return Predictions(output, labels)

    def out_of_fold(self, trial: Trial) -> Plan[Predictions]:
        standings = yield from self.standings(trial.design.members)
        outputs = np.stack([standing.output for standing in standings.values()])
        return (yield from self.judge(_with_members(trial, standings), outputs))

    def evaluate(
        self, trial: Trial, race: Race | None = None, *, scored: bool = True
    ) -> Plan[Trial]:
        """Score the trial's design, and learn what its export needs.

        `race` is shown the scores of the first folds, and says whether to go on.
        """
        design, calibrate = trial.design, self.problem.calibrate
        if race and not race(scores := (yield from self._first_scores(design))):
            return replace(trial, state="pruned", fold_scores=_listed(scores), reason="hopeless")
        (final,) = yield from subsets(self.problem, design.members, [self.whole])
        columns = {m: c for m, c in zip(design.members, final, strict=True) if len(c)}
        members, traits = list(columns), self.traits(list(columns))
        standings: dict[Member, Standing] = {}
        outputs = np.zeros((len(members), len(self.y), self.task.width))
        if scored or learns(design.voting, self.task, traits, calibrate):
            standings = yield from self.standings(design.members)
            members = [member for member in members if member in standings]
            outputs = np.array([standings[member].output for member in members])
        if not members:
            raise FitError("no member was left with a column; use a weaker penalty or a fixed k")
        if scored:
            judged = yield from self.judge(_with_members(trial, members), outputs, to_score=True)
            if np.isnan(score := self.scorer(judged)):
                raise FitError(f"{self.task.scoring} is undefined on the held-out rows")
            if (np.isnan(fold_scores := self.scorer.by_fold(judged)) & self._scorable).any():
                raise FitError(f"{self.task.scoring} is undefined for some of its predictions")
            trial = replace(trial, score=score, fold_scores=_listed(fold_scores))
        ballots = self.ballots(outputs)
        if design.voting.get("passthrough"):
            ballots = self.passed_through(
                ballots, self.whole, [columns[m] for m in members], self.rows
            )
        combiner = learn(design.voting, ballots, self.traits(members), calibrate)
        used = [m for m, weight in zip(members, combiner.weights, strict=True) if weight]
        return replace(
            trial,
            state="complete",
            members=tuple(self._chosen(m, columns[m], standings.get(m)) for m in used),
            combiner=pruned(combiner),
            n_features=len(np.unique(np.concatenate([columns[member] for member in used]))),
        )

    def _chosen(
        self, member: Member, columns: np.ndarray, standing: Standing | None
    ) -> ChosenMember:
        listed = None if len(columns) == self.problem.width else tuple(columns.tolist())
        if standing is None:
            return ChosenMember(member, listed)
        # More rows bear more rounds. The folds also gave up an eighth of theirs to stop early.
        growth = len(self.whole.train) / np.mean([len(fold.train) for fold in self.folds]) * 8 / 7
        rounds = round(standing.rounds * min(growth, 4) ** 0.5)
        return ChosenMember(member, listed, _listed([standing.score])[0], rounds)

    @cached_property
    def _first_folds(self) -> "Arena":
        return Arena(self.problem, self.folds[: max(1, round(len(self.folds) / 3))], self.whole)

    def _first_scores(self, design: Design) -> Plan[np.ndarray]:
        """Scores that err on the kind side: the voting learns on the very rows it is scored on."""
        first = self._first_folds
        if not (standings := (yield from first.standings(design.members))):
            return np.full(len(first.folds), np.nan)
        ballots = first.ballots(np.stack([standing.output for standing in standings.values()]))
        voting = design.voting.without("passthrough")
        combiner = learn(voting, ballots, self.traits(list(standings)), self.problem.calibrate)
        output = combine(combiner, ballots)
        return first.scorer.by_fold(
            Predictions(output, self.task.decide(output, combiner.threshold))
        )

    def moved_to(self, trial: Trial, fold: Fold) -> Plan[tuple[Trial, list[np.ndarray]]]:
        """A finished trial as it is fitted on another fold, and its members' columns there.

        Coefficients on passed-through columns are learned anew, since the columns may differ.
        """
        assert trial.combiner
        members = [chosen.member for chosen in trial.members]
        (columns,) = yield from subsets(self.problem, members, [fold])
        if trial.combiner.passthrough:
            standings = yield from self.standings(members)
            known = np.isin(self.rows, fold.train)
            ballots = self.ballots(np.stack([standings[member].output for member in members]))
            ballots = self.passed_through(ballots.at(known), fold, columns, self.rows[known])
            voting, calibrate = trial.design.voting, self.problem.calibrate
            trial = replace(trial, combiner=learn(voting, ballots, self.traits(members), calibrate))
        return trial, columns

    def predict(self, trial: Trial, fold: Fold) -> Plan[Predictions]:
        """A finished trial's predictions on a fold, without building its estimator."""
        trial, columns = yield from self.moved_to(trial, fold)
        assert trial.combiner
        members = [chosen.member for chosen in trial.members]
        outputs, _ = yield from predictions(self.problem, members, [fold], [columns])
        ballots = self.ballots(outputs)
        if trial.combiner.passthrough:
            ballots = self.passed_through(ballots, fold, columns, fold.test)
        output = combine(trial.combiner, ballots)
        return Predictions(output, self.task.decide(output, trial.combiner.threshold))


def _with_members(trial: Trial, members: Iterable[Member]) -> Trial:
    return replace(trial, design=replace(trial.design, members=tuple(members)))


def _listed(scores: Sequence[float] | np.ndarray) -> tuple[float | None, ...]:
    return tuple(None if np.isnan(score) else float(score) for score in scores)
