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
from subspacer.engine.subsets import predictions, subsets
from subspacer.engine.workbench import Workbench
from subspacer.errors import FitError
from subspacer.records import ChosenMember, Trial
from subspacer.voting import VOTINGS, Ballots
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


@dataclass(frozen=True)
class Judged:
    """A design's out-of-fold output and labels, and its score on each fold."""

    output: np.ndarray
    labels: np.ndarray | None
    fold_scores: np.ndarray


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
        self.rows = np.concatenate([fold.test for fold in folds])
        sizes = [len(fold.test) for fold in folds]
        ends = np.cumsum(sizes).tolist()
        self.parts = [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]
        self.y, self.weights = self.table.y[self.rows], self.table.weights_at(self.rows)
        self.fold_of = np.repeat(np.arange(len(folds)), sizes)
        self._repeat_of = np.repeat([fold.repeat for fold in folds], sizes)
        self._standings: LRUCache[Member, Standing] = LRUCache(
            300_000_000, lambda standing: min(standing.output.nbytes, 300_000_000)
        )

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
        return Ballots(self.task, outputs, self.y, self.weights, self.fold_of, self.problem.seed)

    def cached_ballots(self, members: Sequence[Member]) -> Ballots | None:
        """The members' ballots, if all are at hand with nothing to fit or load."""
        if any(member not in self._standings for member in members):
            return None
        return self.ballots(np.stack([self._standings[member].output for member in members]))

    def fold_scores(self, output: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
        return np.array(
            [
                self.task.score(
                    self.y[part],
                    output[part],
                    None if self.weights is None else self.weights[part],
                    None if labels is None else labels[part],
                )
                for part in self.parts
            ]
        )

    @cached_property
    def _scorable(self) -> np.ndarray:
        """The folds on which the metric has a value for perfect predictions."""
        return ~np.isnan(self.fold_scores(self.task.ideal(self.y)))

    def margins(self, members: Sequence[Member]) -> np.ndarray:
        return np.array([self.problem.gives_margins(m.model) for m in members], dtype=bool)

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
        return mean_score(self.fold_scores(output))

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

    def judge(self, trial: Trial, outputs: np.ndarray, *, to_score: bool = False) -> Plan[Judged]:
        """Combine each fold's outputs by what its voting learns from the fold's training rows.

        `to_score` skips a calibration that cannot change the score.
        """
        design, task = trial.design, self.task
        ballots, margins = self.ballots(outputs), self.margins(design.members)
        sharpens = VOTINGS[design.voting.name].sharpens
        matters = sharpens or task.reads == "probabilities" or task.tunes_threshold
        calibrate = self.problem.calibrate and (matters or not to_score)
        if not learns(design.voting, task, margins, calibrate):
            output = combine(learn(design.voting, ballots, margins, calibrate), ballots)
            return Judged(output, None, self.fold_scores(output))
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
            combiner = learn(design.voting, lesson, margins, calibrate)
            output[part] = combine(combiner, scored)
            labels[part] = task.decide(output[part], combiner.threshold)
        return Judged(output, labels, self.fold_scores(output, labels))

    def out_of_fold(self, trial: Trial) -> Plan[Judged]:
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
        members, margins = list(columns), self.margins(list(columns))
        standings: dict[Member, Standing] = {}
        outputs = np.zeros((len(members), len(self.y), self.task.width))
        if scored or learns(design.voting, self.task, margins, calibrate):
            standings = yield from self.standings(design.members)
            members = [member for member in members if member in standings]
            outputs = np.array([standings[member].output for member in members])
        if not members:
            raise FitError("no member was left with a column; use a weaker penalty or a fixed k")
        if scored:
            judged = yield from self.judge(_with_members(trial, members), outputs, to_score=True)
            if np.isnan(score := mean_score(judged.fold_scores)):
                raise FitError(f"{self.task.scoring} is undefined on every fold")
            if (np.isnan(judged.fold_scores) & self._scorable).any():
                raise FitError(f"{self.task.scoring} is undefined for some of its predictions")
            trial = replace(trial, score=score, fold_scores=_listed(judged.fold_scores))
        ballots = self.ballots(outputs)
        if design.voting.get("passthrough"):
            ballots = self.passed_through(
                ballots, self.whole, [columns[m] for m in members], self.rows
            )
        combiner = learn(design.voting, ballots, self.margins(members), calibrate)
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
        combiner = learn(voting, ballots, self.margins(list(standings)), self.problem.calibrate)
        output = combine(combiner, ballots)
        return first.fold_scores(output, self.task.decide(output, combiner.threshold))

    def predict(self, trial: Trial, fold: Fold) -> Plan[tuple[np.ndarray, np.ndarray]]:
        """A finished trial's output and labels on a fold, without building its estimator."""
        assert trial.combiner
        members = [chosen.member for chosen in trial.members]
        chosen = yield from subsets(self.problem, members, [fold])
        outputs, _ = yield from predictions(self.problem, members, [fold], chosen)
        ballots = self.ballots(outputs)
        if trial.combiner.passthrough:
            ballots = self.passed_through(ballots, fold, chosen[0], fold.test)
        output = combine(trial.combiner, ballots)
        return output, self.task.decide(output, trial.combiner.threshold)


def _with_members(trial: Trial, members: Iterable[Member]) -> Trial:
    return replace(trial, design=replace(trial.design, members=tuple(members)))


def _listed(scores: Sequence[float] | np.ndarray) -> tuple[float | None, ...]:
    return tuple(None if np.isnan(score) else float(score) for score in scores)
