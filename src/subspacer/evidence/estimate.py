"""The winner's score, corrected for its having been picked."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from subspacer.budget import READING_RIVALS, Deadline, SearchLimits
from subspacer.data.folds import ENOUGH_EVENTS, Fold, events, most_folds
from subspacer.data.table import Table
from subspacer.design import Design
from subspacer.engine.cross_validation import CrossValidator
from subspacer.engine.ensembles import cross_predict, predict
from subspacer.engine.members import member_results
from subspacer.engine.runner import Plan, PlanHandle, Runner
from subspacer.engine.scoring import Scorer
from subspacer.errors import FitError, UserError, describe
from subspacer.evidence.intervals import Resampled, compare, draws, expected_fall, interval
from subspacer.records import Comparison, Estimate, Trial
from subspacer.targets.outputs import Predictions
from subspacer.voting.combining import combine, learn

logger = logging.getLogger(__name__)
# Outer folds share most of their training rows, so their errors move together, and resampling
# rows understates the spread. Its variance is about half the true one on noise.
NESTED_WIDENING = 2**0.5
FEWEST_OUTER_FOLDS, HELD_OUT_PERIODS = 2, 4


@dataclass(frozen=True, eq=False)
class OuterFold:
    """A design is chosen on `fold`'s training rows, and then fitted on each of the `refits`.

    Those predict `fold`'s test rows part by part, and also train on its other parts. So each fit
    has nearly as many rows as the exported model, and still neither it nor the choice has seen a
    row that it is scored on.
    """

    fold: Fold
    refits: Sequence[Fold]

    def predict(self, validator: CrossValidator, trial: Trial, runner: Runner) -> Predictions:
        handles = runner.run_all([predict(validator, trial, refit) for refit in self.refits])
        return self.in_order([handle.result() for handle in handles])

    def in_order(self, parts: Sequence[Predictions]) -> Predictions:
        rows = np.concatenate([refit.test for refit in self.refits])
        return Predictions.joined(parts)[rows.argsort()[self.fold.test.argsort().argsort()]]


@dataclass(frozen=True)
class Evaluation:
    """An estimate with all that is needed to score a baseline on the very same rows and resamples.

    `predicted` is for the test rows of `outer`. With `honest`, those had no part in any choice.
    """

    method: str
    detail: str
    outer: Sequence[OuterFold]
    scorer: Scorer
    predicted: Predictions
    counts: Sequence[np.ndarray]
    found: Resampled
    widening: float = 1.0
    honest: bool = True

    @property
    def estimate(self) -> Estimate:
        low, high = interval(self.scorer, self.found, self.widening)
        score, detail = self.found.score, self.detail
        # A holdout is the latest rows already, and its periods are too short to show a trend.
        if self.method != "holdout" and (fall := expected_fall(self.scorer, self.found)):
            worst = self.scorer.target.metric.worst
            score, low = max(score - fall, worst), max(low - fall, worst)
            detail += ", and the figure was made worse since later periods scored worse"
        return Estimate(score, low, high, self.method, detail)

    def joined(self, results: Mapping[OuterFold, PlanHandle[Predictions]]) -> Predictions:
        """A baseline's predictions for the same rows. Raises its error if it lacks a fold."""
        return Predictions.joined([results[one].result() for one in self.outer])

    def against(self, predicted: Predictions, widening: float = 1.0) -> tuple[float, Comparison]:
        """Another model's score on the same rows, and this one's paired lead over it."""
        theirs = Resampled.of(self.scorer, predicted, self.counts)
        return theirs.score, compare(self.scorer, self.found, theirs, self.widening * widening)


def evaluation_of(
    words: tuple[str, str],
    outer: Sequence[OuterFold],
    scorer: Scorer,
    predicted: Predictions,
    seed: int,
) -> Evaluation:
    counts = list(draws(scorer, seed))
    return Evaluation(
        *words, outer, scorer, predicted, counts, Resampled.of(scorer, predicted, counts)
    )


def nested(
    validator: CrossValidator,
    runner: Runner,
    outer: Sequence[OuterFold],
    search: Callable[[Fold, SearchLimits], tuple[CrossValidator, Trial]],
    deadline: Deadline,
    refit_seconds: float,
) -> tuple[Evaluation, list[str]]:
    """Run a search of its own in each outer fold, and score its winner on that fold.

    Also returns why any outer fold failed. `refit_seconds` is kept back in each.
    """
    done: dict[OuterFold, Predictions] = {}
    failures = []
    for number, one in enumerate(outer):
        if deadline.with_grace.passed and len(done) >= FEWEST_OUTER_FOLDS:
            break
        if most_folds(validator.table, one.fold.train) < 2:  # As the first fold in time may have.
            continue
        limits = SearchLimits.in_outer_fold(deadline, len(outer) - number, refit_seconds)
        try:
            done[one] = one.predict(*search(one.fold, limits), runner)
        except (FitError, UserError) as error:
            logger.warning("Outer fold %d failed", number, exc_info=True)
            failures.append(describe(error))
    if not done:
        raise FitError(failures[-1] if failures else "the outer folds have too few rows to search")
    some = f"{len(done)} of the " * (len(done) < len(outer))
    words = "nested", f"the whole search was repeated inside {some}{len(outer)} outer folds"
    scorer, predicted = Scorer(validator.table, [one.fold for one in done]), [*done.values()]
    found = evaluation_of(
        words, [*done], scorer, Predictions.joined(predicted), validator.problem.seed
    )
    return replace(found, widening=NESTED_WIDENING), failures


def holdout_scorer(table: Table, fold: Fold) -> Scorer:
    periods = 1
    if table.times is not None:  # Several, to see how much the score drifts.
        rare = events(table, fold.test).sum() or len(fold.test)
        periods = int(np.clip(rare // ENOUGH_EVENTS, 1, HELD_OUT_PERIODS))
    return Scorer(table, [Fold(fold.train, rows) for rows in np.array_split(fold.test, periods)])


def holdout(
    validator: CrossValidator, runner: Runner, winner: Trial, outer: OuterFold
) -> Evaluation:
    fold, scorer = outer.fold, holdout_scorer(validator.table, outer.fold)
    words = "holdout", f"scored on {len(fold.test):,} rows that the search never saw"
    predicted = outer.predict(validator, winner, runner)
    return evaluation_of(words, [outer], scorer, predicted, validator.problem.seed)


def bootstrap(
    validator: CrossValidator,
    outer: Sequence[OuterFold],
    rivals: Sequence[Trial],
    pool: Design | None,
    deadline: Deadline,
) -> Plan[Evaluation]:
    """Bootstrap bias correction: choose again on the drawn rows, and score on the others.

    The choice is among the rivals, and the `pool` with its weights and threshold learned anew.
    `outer` are the validator's first folds.
    """
    problem, scorer = validator.problem, Scorer(validator.table, [one.fold for one in outer])
    first_repeat, reading = slice(len(scorer.rows)), deadline.slot(READING_RIVALS)
    candidates: list[Predictions] = []
    for trial in rivals:
        if len(candidates) >= 5 and reading.passed:
            break
        candidates.append((yield from cross_predict(validator, trial))[first_repeat])
    if pool:
        results = yield from member_results(validator, pool.members)
        outputs = np.stack([result.output for result in results.values()])
        held, traits = (
            validator.out_of_fold(outputs).at(first_repeat),
            validator.problem.traits(list(results)),
        )
    scores, left_out = [], []
    fixed = [scorer.of_resamples(candidate) for candidate in candidates]
    for counts in draws(scorer, problem.seed, deadline):
        contenders = list(fixed)
        if pool:
            drawn = held.at(counts > 0)
            drawn = replace(drawn, weights=drawn.shares * counts[counts > 0])
            combiner = learn(pool.voting, drawn, traits, problem.calibrate)
            contenders.append(scorer.of_resamples(combine(combiner, held)))
        merits = np.nan_to_num([score(counts) for score in contenders], nan=-np.inf)
        left_out.append(counts == 0)
        scores.append(contenders[int(merits.argmax())](left_out[-1]))
    # A third of the rows give some metrics a bias of their own, as average precision has. So the
    # chosen one's lead over a fixed candidate is added to that candidate's score on all rows.
    anchor = Resampled.of(scorer, candidates[0], left_out)
    if not np.isfinite(leads := np.array(scores) - anchor.resamples).any():
        raise FitError(f"{validator.target.metric.label} is undefined on the held-out rows")
    metric = validator.target.metric
    score = float(
        np.clip(anchor.score + leads[np.isfinite(leads)].mean(), metric.worst, metric.best)
    )
    detail = f"the choice of the winner was repeated on {len(scores)} bootstrap samples"
    found = Resampled(score, np.array(scores), anchor.folds)
    return Evaluation(
        "bootstrap", detail, outer, scorer, candidates[0], left_out, found, honest=False
    )
