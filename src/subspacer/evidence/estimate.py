"""The winner's score, corrected for its having been picked."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from subspacer.clock import Deadline
from subspacer.data.folds import Fold, units
from subspacer.data.table import Table
from subspacer.design import Design
from subspacer.engine.arena import Arena, Judged, mean_score
from subspacer.engine.runner import Plan, Runner
from subspacer.errors import FitError, UserError
from subspacer.records import Estimate, Trial
from subspacer.voting.combining import combine, learn

# Outer folds share most of their training rows, so their errors move together, and resampling
# rows understates the spread. Its variance is about half the true one on noise.
NESTED_WIDENING = 2**0.5
DRAWS, FEWEST_DRAWS = 200, 30


@dataclass(frozen=True)
class HeldOut:
    """Predictions for rows that had no part in making them. `parts` numbers their folds."""

    rows: np.ndarray
    output: np.ndarray
    labels: np.ndarray | None
    parts: np.ndarray

    def within(self, rows: np.ndarray) -> "HeldOut":
        at = np.isin(self.rows, rows)
        labels = None if self.labels is None else self.labels[at]
        return HeldOut(self.rows[at], self.output[at], labels, self.parts[at])

    def score(self, table: Table, counts: np.ndarray | None = None) -> float:
        """The pooled score, with each row taken `counts` times."""
        at = np.arange(len(self.rows))
        return self._score_at(table, at if counts is None else np.repeat(at, counts))

    def _score_at(self, table: Table, at: np.ndarray) -> float:
        rows, labels = self.rows[at], None if self.labels is None else self.labels[at]
        return table.task.score(table.y[rows], self.output[at], table.weights_at(rows), labels)

    def fair_score(self, table: Table) -> float:
        """Pooled, since small folds flatter RMSE and the like. AUC goes fold by fold, since it
        must not rank one model's probabilities against another's."""
        if table.task.scoring.startswith("roc_auc"):
            parts = (np.flatnonzero(self.parts == part) for part in np.unique(self.parts))
            if not np.isnan(score := mean_score([self._score_at(table, at) for at in parts])):
                return score
        return self.score(table)


def _draws(table: Table, rows: np.ndarray, seed: int, deadline: Deadline) -> Iterator[np.ndarray]:
    """How often each bootstrap sample holds each of the rows."""
    unit, random = units(table, rows), np.random.default_rng(seed)
    count = unit.max() + 1
    for drawn in range(DRAWS if len(rows) < 20_000 else 2 * FEWEST_DRAWS):
        if drawn >= FEWEST_DRAWS and deadline.passed:
            return
        yield np.bincount(random.integers(count, size=count), minlength=count)[unit]


def _bounded(table: Table, score: float, low: float, high: float, *words: str) -> Estimate:
    if np.isnan(score) or np.isnan(low):
        raise FitError(f"{table.task.scoring} is undefined on the held-out rows")
    if not table.task.scorer:
        high = min(high, 0.0 if table.task.scoring.startswith("neg_") else 1.0)
    return Estimate(float(score), float(min(low, score)), float(max(high, score)), *words)


def with_interval(
    table: Table, held: HeldOut, seed: int, method: str, detail: str, widening: float = 1.0
) -> Estimate:
    score = held.fair_score(table)
    draws = _draws(table, held.rows, seed, Deadline())
    margin = 1.96 * widening * np.nanstd([held.score(table, counts) for counts in draws])
    wilson = score
    if table.task.classes and table.task.reads != "probabilities":
        if 0.5 < score < 1 and margin:
            wilson = _wilson_low(score, margin)
        # A flawless run resamples to no spread at all; the rule of three still applies.
        margin = max(margin, 3 / (units(table, held.rows).max() + 1))
    return _bounded(table, score, min(wilson, score - margin), score + margin, method, detail)


def _wilson_low(share: float, margin: float) -> float:
    """A lucky high share resamples to less spread than its true, lower value has."""
    pull = margin**2 / (share * (1 - share))
    return (share + pull / 2 - (margin**2 + pull**2 / 4) ** 0.5) / (1 + pull)


def nested(
    arena: Arena,
    runner: Runner,
    search: Callable[[Fold, Deadline], Trial],
    deadline: Deadline,
) -> tuple[Estimate, HeldOut]:
    """Run a search of its own in each outer fold, and score its winner on that fold."""
    outer = [fold for fold in arena.folds if fold.repeat == 0]
    done: list[tuple[Fold, np.ndarray, np.ndarray]] = []
    for number, fold in enumerate(outer):
        if deadline.earlier(-0.5).passed and len(done) >= 2:
            break
        try:
            winner = search(fold, deadline.share(0.85 / (len(outer) - number)))
            done.append((fold, *runner.run(arena.predict(winner, fold))))
        except (FitError, UserError):  # Too few rows to search in, as in the first fold in time.
            continue
    if not done:
        raise FitError("no outer fold could be searched")
    folds, outputs, labels = zip(*done, strict=True)
    parts = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
    rows = np.concatenate([fold.test for fold in folds])
    held = HeldOut(rows, np.concatenate(outputs), np.concatenate(labels), parts)
    some = f"{len(folds)} of the " * (len(folds) < len(outer))
    detail = f"the whole search was repeated inside {some}{len(outer)} outer folds"
    seed = arena.problem.seed
    return with_interval(arena.table, held, seed, "nested", detail, NESTED_WIDENING), held


def holdout(arena: Arena, winner: Trial, fold: Fold) -> Plan[tuple[Estimate, HeldOut]]:
    output, labels = yield from arena.predict(winner, fold)
    held = HeldOut(fold.test, output, labels, np.zeros(len(fold.test), dtype=int))
    detail = f"scored on {len(fold.test):,} rows that the search never saw"
    return with_interval(arena.table, held, arena.problem.seed, "holdout", detail), held


def first_repeat(arena: Arena, judged: Judged) -> HeldOut:
    end = arena.parts[sum(fold.repeat == 0 for fold in arena.folds) - 1].stop
    labels = None if judged.labels is None else judged.labels[:end]
    return HeldOut(arena.rows[:end], judged.output[:end], labels, arena.fold_of[:end])


def bootstrap(
    arena: Arena, rivals: Sequence[Trial], pool: Design | None, deadline: Deadline
) -> Plan[Estimate]:
    """Bootstrap bias correction: choose again on the drawn rows, and score on the others.

    The choice is among the rivals, and the `pool` with its weights and threshold learned anew.
    """
    table, task, problem = arena.table, arena.task, arena.problem
    candidates: list[HeldOut] = []
    reading = deadline.share(0.3)
    for trial in rivals:
        if len(candidates) >= 5 and reading.passed:
            break
        candidates.append(first_repeat(arena, (yield from arena.out_of_fold(trial))))
    first = candidates[0]
    if pool:
        standings = yield from arena.standings(pool.members)
        outputs = np.stack([standing.output for standing in standings.values()])
        ballots = arena.ballots(outputs).at(slice(len(first.rows)))
        margins = arena.margins(list(standings))
    scores = []
    for counts in _draws(table, first.rows, problem.seed, deadline):
        contenders = list(candidates)
        if pool:
            drawn = ballots.at(counts > 0)
            drawn = replace(drawn, weights=drawn.shares * counts[counts > 0])
            combiner = learn(pool.voting, drawn, margins, problem.calibrate)
            output = combine(combiner, ballots)
            labels = task.decide(output, combiner.threshold)
            contenders.append(replace(first, output=output, labels=labels))
        merits = np.nan_to_num([held.score(table, counts) for held in contenders], nan=-np.inf)
        scores.append(contenders[int(merits.argmax())].score(table, counts == 0))
    detail = f"the choice of the winner was repeated on {len(scores)} bootstrap samples"
    low, high = np.nanpercentile(scores, [2.5, 97.5])
    return _bounded(table, mean_score(scores), low, high, "bootstrap", detail)
