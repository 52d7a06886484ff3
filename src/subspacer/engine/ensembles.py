"""Scoring a design: combining its members' out-of-fold outputs, and learning its final voting."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from subspacer.data.folds import Fold, make_folds
from subspacer.design import STANDARD, Design, Member, Spec
from subspacer.engine.cross_validation import CrossValidator, MemberResult
from subspacer.engine.fold_worker import FoldWorker
from subspacer.engine.jobs import Job
from subspacer.engine.members import alone, member_results
from subspacer.engine.runner import Plan
from subspacer.engine.subsets import predictions, subsets
from subspacer.errors import FailureKind, FitError
from subspacer.records import ChosenMember, Trial
from subspacer.targets.outputs import MemberTraits, OutOfFold, Predictions
from subspacer.voting import VOTINGS
from subspacer.voting.combining import combine, learn, learns, pruned

FEW_ROWS = 3000
VOTING_FOLDS = 5
MANY_FITS, MOST_SENT_BYTES = 200, 20_000_000  # Members times folds, for a voting to go to a worker.
Race = Callable[[np.ndarray], bool]


def evaluate(
    cv: CrossValidator, trial: Trial, race: Race | None = None, *, scored: bool = True
) -> Plan[Trial]:
    """Score the trial's design, and learn what its export needs.

    `race` is shown the scores of the first folds, and says whether to go on.
    """
    problem, design = cv.problem, trial.design
    if race and not race(scores := (yield from _first_scores(cv.first_third, design))):
        stopped = replace(trial, state="pruned", reason="hopeless", failure=FailureKind.HOPELESS)
        return replace(stopped, fold_scores=_listed(scores))
    (final,) = yield from subsets(problem, design.members, [cv.whole])
    columns = {m: c for m, c in zip(design.members, final, strict=True) if len(c)}
    members = list(columns)
    results: dict[Member, MemberResult] = {}
    outputs = np.zeros((len(members), len(cv.y), cv.target.width))
    if scored or learns(design.voting, cv.target, problem.traits(members), problem.calibrate):
        results = yield from member_results(cv, design.members)
        members = [member for member in members if member in results]
        outputs = np.array([results[member].output for member in members])
    if not members:
        raise FitError("no member was left with a column; use a weaker penalty or a fixed k")
    if scored:
        predicted = yield from _combined(cv, _with_members(trial, members), outputs, to_score=True)
        trial = _scored(cv, trial, predicted)
    held = cv.out_of_fold(outputs)
    if design.voting.get("passthrough"):
        held = _with_columns(cv, held, cv.whole, [columns[m] for m in members], cv.rows)
    combiner = learn(design.voting, held, problem.traits(members), problem.calibrate)
    used = [m for m, weight in zip(members, combiner.weights, strict=True) if weight]
    return replace(
        trial,
        state="complete",
        members=tuple(_chosen(cv, trial, m, columns[m], results.get(m)) for m in used),
        combiner=pruned(combiner),
        n_features=len(problem.columns_read(used, [columns[member] for member in used])),
    )


def cross_predict(cv: CrossValidator, trial: Trial) -> Plan[Predictions]:
    """The design's out-of-fold predictions."""
    results = yield from member_results(cv, trial.design.members)
    outputs = np.stack([result.output for result in results.values()])
    return (yield from _combined(cv, _with_members(trial, results), outputs))


def moved_to(cv: CrossValidator, trial: Trial, fold: Fold) -> Plan[tuple[Trial, list[np.ndarray]]]:
    """A finished trial as it is fitted on another fold, and its members' columns there.

    Coefficients on passed-through columns are learned anew, since the columns may differ.
    """
    assert trial.combiner
    problem, members = cv.problem, [chosen.member for chosen in trial.members]
    (columns,) = yield from subsets(problem, members, [fold])
    if trial.combiner.passthrough:
        results = yield from member_results(cv, members)
        known = np.isin(cv.rows, fold.train)
        held = cv.out_of_fold([results[member].output for member in members]).at(known)
        held = _with_columns(cv, held, fold, columns, cv.rows[known])
        combiner = learn(trial.design.voting, held, problem.traits(members), problem.calibrate)
        trial = replace(trial, combiner=combiner)
    return trial, columns


def predict(cv: CrossValidator, trial: Trial, fold: Fold) -> Plan[Predictions]:
    """A finished trial's predictions on a fold, without building its estimator."""
    trial, columns = yield from moved_to(cv, trial, fold)
    assert trial.combiner
    members = [chosen.member for chosen in trial.members]
    outputs, _ = yield from predictions(cv.problem, members, [fold], [columns])
    held = cv.out_of_fold(outputs)
    if trial.combiner.passthrough:
        held = _with_columns(cv, held, fold, columns, fold.test)
    return combine(trial.combiner, held)


def _scored(cv: CrossValidator, trial: Trial, predicted: Predictions) -> Trial:
    name, fold_scores = cv.target.metric.label, cv.scorer.by_fold(predicted)
    if np.isnan(score := cv.scorer(predicted)):
        raise FitError(f"{name} is undefined on the held-out rows")
    if (np.isnan(fold_scores) & cv.scorer.scorable_folds).any():
        raise FitError(f"{name} is undefined for some of its predictions")
    return replace(trial, score=score, fold_scores=_listed(fold_scores))


def _combined(
    cv: CrossValidator, trial: Trial, outputs: np.ndarray, *, to_score: bool = False
) -> Plan[Predictions]:
    """Combine each fold's outputs by what its voting learns from the fold's training rows.

    `to_score` skips a calibration that cannot change the score.
    """
    design, target = trial.design, cv.target
    held, traits = cv.out_of_fold(outputs), cv.problem.traits(design.members)
    matters = VOTINGS[design.voting.name].calibrates_members or target.score_needs_calibration
    calibrate = cv.problem.calibrate and (matters or not to_score)
    if not learns(design.voting, target, traits, calibrate):
        return combine(learn(design.voting, held, traits, calibrate), held)
    chosen, passes = None, design.voting.get("passthrough")
    # A pool is scored at the very end, when its workers may have been stopped.
    slow = trial.origin != "pool" and len(outputs) * len(cv.folds) >= MANY_FITS
    if slow and not passes and not _has_inner_folds(cv, trial) and outputs.nbytes < MOST_SENT_BYTES:
        # This process would otherwise work alone through a run of trials that fit no member.
        entries = [*zip(cv.combiner_rows, cv.parts, strict=True)]
        return (yield [_Vote(cv.whole, design.voting, held, entries, traits, calibrate)])[0]
    if passes:
        chosen = yield from subsets(cv.problem, design.members, cv.folds)
    sources = yield from _to_learn_from(cv, trial, held)

    def pairs() -> Iterator[tuple[OutOfFold, OutOfFold]]:
        for number, (known, rows) in enumerate(sources):
            fold, scored = cv.folds[number], held.at(cv.parts[number])
            if chosen:
                known = _with_columns(cv, known, fold, chosen[number], rows)
                scored = _with_columns(cv, scored, fold, chosen[number], fold.test)
            yield known, scored

    return _voted(design.voting, pairs(), traits, calibrate)


def _voted(
    voting: Spec,
    pairs: Iterable[tuple[OutOfFold, OutOfFold]],
    traits: MemberTraits,
    calibrate: bool,
) -> Predictions:
    """For each pair, learn the voting on the first rows and apply it to the second."""
    parts = [combine(learn(voting, known, traits, calibrate), scored) for known, scored in pairs]
    return Predictions.joined(parts)


@dataclass(frozen=True, eq=False)
class _Vote(Job):
    """`entries` has, for each fold, those of `held` that are learned from and those scored."""

    held: OutOfFold
    entries: list[tuple[np.ndarray, slice]]
    traits: MemberTraits
    calibrate: bool

    def compute(self, worker: FoldWorker) -> Predictions:
        pairs = ((self.held.at(known), self.held.at(part)) for known, part in self.entries)
        return _voted(self.spec, pairs, self.traits, self.calibrate)


def _has_inner_folds(cv: CrossValidator, trial: Trial) -> bool:
    few = len(cv.rows) / (cv.folds[-1].repeat + 1) < FEW_ROWS and cv.table.times is None
    strict = trial.origin == "fixed" and trial.design.voting.get("inner_folds", True)
    return few and strict and VOTINGS[trial.design.voting.name].learns


def _to_learn_from(
    cv: CrossValidator, trial: Trial, held: OutOfFold
) -> Plan[list[tuple[OutOfFold, np.ndarray]]]:
    """For each fold, what its voting learns from, and which rows of the table those are.

    The other folds' predictions are free, but come from members that trained on the scored
    rows. On few rows that is enough to flatter a voting: on noise, stacked neighbour models
    reached an AUC of 0.70. A fixed design's score is read as it stands, so it pays for inner
    folds of its own. A searched one's is only for choosing, and the estimate corrects that.
    """
    if not _has_inner_folds(cv, trial):
        return [(held.at(entries), cv.rows[entries]) for entries in cv.combiner_rows]
    problem, members, found = cv.problem, trial.design.members, []
    for fold in cv.folds:
        folds = make_folds(cv.table, fold.train, VOTING_FOLDS, 1, problem.seed)
        inner = CrossValidator(problem, folds, Fold.whole(fold.train))
        chosen = yield from subsets(problem, members, folds)
        outputs, _ = yield from predictions(problem, members, folds, chosen)
        found.append((inner.out_of_fold(outputs), inner.rows))
    return found


def _first_scores(cv: CrossValidator, design: Design) -> Plan[np.ndarray]:
    """Scores that err high, so that no good trial is stopped: the voting learns on these rows."""
    if not (results := (yield from member_results(cv, design.members))):
        return np.full(len(cv.folds), np.nan)
    held = cv.out_of_fold([result.output for result in results.values()])
    voting, traits = design.voting.without("passthrough"), cv.problem.traits(list(results))
    return cv.scorer.by_fold(combine(learn(voting, held, traits, cv.problem.calibrate), held))


def _with_columns(
    cv: CrossValidator, held: OutOfFold, fold: Fold, columns: Sequence[np.ndarray], rows: np.ndarray
) -> OutOfFold:
    """The outputs, which are for `rows`, with the members' columns as the fold encodes them."""
    union = np.unique(np.concatenate(columns))
    return replace(held, columns=cv.worker.encode(Fold(fold.train, rows), union, STANDARD).test)


def _chosen(
    cv: CrossValidator,
    trial: Trial,
    member: Member,
    columns: np.ndarray,
    result: MemberResult | None,
) -> ChosenMember:
    listed = None if len(columns) == cv.problem.width else tuple(columns.tolist())
    if result is None:
        return ChosenMember(member, listed)
    # Scale the boosting rounds up, since the final fit has more rows than a fold, which also
    # held an eighth of its rows out to stop early.
    growth = len(cv.whole.train) / np.mean([len(fold.train) for fold in cv.folds]) * 8 / 7
    rounds = round(result.rounds * min(growth, 4) ** 0.5)
    by_fold = cv.scorer.by_fold(alone(cv, result.output)) if trial.origin == "fixed" else ()
    return ChosenMember(member, listed, _listed([result.score])[0], rounds, _listed(by_fold))


def _with_members(trial: Trial, members: Iterable[Member]) -> Trial:
    return replace(trial, design=replace(trial.design, members=tuple(members)))


def _listed(scores: Sequence[float] | np.ndarray) -> tuple[float | None, ...]:
    return tuple(None if np.isnan(score) else float(score) for score in scores)
