"""Gathering one run's evidence: the estimate, the baselines and the feature table."""

import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from subspacer.clock import Deadline
from subspacer.data.folds import Fold, make_folds, refit_folds
from subspacer.engine.arena import Arena
from subspacer.engine.runner import OutOfTime, Runner
from subspacer.engine.scoring import Predictions, Scorer
from subspacer.errors import describe
from subspacer.evidence import estimate as estimates
from subspacer.evidence import verdict
from subspacer.evidence.baselines import Results, baselines_for, run_baseline
from subspacer.evidence.chance import chance
from subspacer.evidence.diagnostics import diagnostics
from subspacer.evidence.estimate import Evaluation, OuterFold
from subspacer.evidence.features import DETAILED_COLUMNS, feature_table
from subspacer.evidence.importance import importances
from subspacer.evidence.intervals import Resampled, compare, has_heavy_tails
from subspacer.evidence.stability import Stability, stable_features
from subspacer.export.assembly import fit_core
from subspacer.records import Comparison, Estimate, Trial
from subspacer.search import choice, closing
from subspacer.search.loop import Search
from subspacer.study.conclusion import FINDINGS_FORMAT, Conclusion, Earlier, Effort

logger = logging.getLogger(__name__)
MOST_REFITS, REFITS_WITHOUT_BUDGET, REFITTING = 4, 3, 0.15
# Shares of the time that is left when each stage begins.
BASELINES, STABILITY, NESTED = 0.06, 0.08, 0.6
# Shares of the whole budget that are kept back for after the final fit.
BOOTSTRAP, IMPORTANCE = 0.03, 0.04
INNER_FOLDS, MOST_NESTED_TRIALS = 3, 36
MORE_TIME = 1.25


class Assessment:
    """`prepare` does what needs no winner, and `conclude` the rest.

    `aside` holds the rows that the search may use against those that it may not.
    """

    def __init__(
        self,
        search: Search,
        method: str,
        aside: Fold,
        deadline: Callable[[], Deadline],
        earlier: Earlier,
    ) -> None:
        self.search, self.method, self.aside = search, method, aside
        self.deadline, self.earlier = deadline, earlier
        self.arena: Arena = search.arena
        self.runner: Runner = search.runner
        self.budget, self._started = deadline().left, time.monotonic()
        # Evidence is gathered anew only with more time: less would thin it, and luck would move it.
        # But a search that lacked some fixed design says nothing of one that has it.
        self._had_debts, self._lacked_designs = search.owes, False
        self._builds_on = self.budget < MORE_TIME * earlier.effort.seconds and not self._had_debts
        self.estimate: Estimate | None = None
        self.comparisons: dict[str, Comparison] = {}
        self._outer: list[OuterFold] = []
        self._plain: dict[str, Results] = {}
        self._failed = False
        self.baselines: dict[str, float | None] = {}
        self.stability: Stability | None = None
        self.notes: list[str] = []
        self._plots: dict[str, Any] = {}

    def standing_conclusion(self) -> Conclusion | None:
        """The last run's, if this one has no trial to add and could not assess it better."""
        search, earlier = self.search, self.earlier
        unchanged = search.finished and earlier.findings.get("trials") == len(search.trials)
        as_thorough = self._builds_on or not earlier.effort.timed
        return earlier.conclusion if unchanged and as_thorough else None

    def seconds_to_conclude(self) -> float:
        if self.method == "none" or not self.search.brief.timed:
            return 0.0
        # Importances need the winner fitted once more, which a short budget's share cannot cover.
        once_more = min(self.search.likely_refit_seconds + 0.2, 0.6, 0.2 * self.budget)
        importance = max(IMPORTANCE * self.budget, once_more)
        return importance + BOOTSTRAP * self.budget * (self.method != "nested")

    @contextmanager
    def _step(self, missing: str) -> Iterator[None]:
        """The model is worth having though a piece of evidence fails. `missing` names the piece."""
        try:
            yield
        except OutOfTime:
            self.notes.append(f"{missing}: there was no time. Give a larger `time_budget`.")
        except Exception as error:
            logger.warning(missing, exc_info=True)
            self.notes.append(f"{missing}, because of an error: {describe(error)}.")
            self._failed = True

    def prepare(self, on_stage: Callable[[str], None]) -> None:
        arena, nests = self.arena, self.method == "nested"
        carried = nests and self._builds_on and self._carry_over()
        on_stage("baselines")
        self._outer, refit_seconds = self._outer_folds()
        ladders = baselines_for(arena.problem, len(self._outer[-1].fold.train))
        for name, baseline in {} if carried else ladders.items():
            limit = self.deadline().share(BASELINES)
            self._plain[name] = run_baseline(baseline, self.runner, self._outer, limit)
        on_stage("stability")
        with self._step("The features were not tested"):
            limit = self.deadline().share(STABILITY)
            self.stability = stable_features(arena.problem, self.runner, limit)
        if nests and not carried:
            on_stage("nesting")
            with self._step("No estimate was made"):
                limit = self.deadline().share(NESTED)
                found, failures = estimates.nested(
                    arena, self.runner, self._outer, self._search_within, limit, refit_seconds
                )
                self.notes += [f"An outer fold failed: {why}." for why in dict.fromkeys(failures)]
                self._take(found)

    def _outer_folds(self) -> tuple[list[OuterFold], float]:
        """The folds that the estimate is scored on, and the seconds for the refits in each."""
        arena, count, seconds = self.arena, 1, 0.0
        folds = [self.aside] if self.method == "holdout" else arena.first_repeat
        if self.method == "nested" and not self.search.brief.own_folds:
            count = REFITS_WITHOUT_BUDGET
            if self.search.brief.timed:
                seconds = self.search.likely_refit_seconds + self.search.likely_ranking_seconds
                affordable = REFITTING * self.deadline().left / len(folds) / (seconds + 0.02)
                count = int(np.clip(affordable, 1, MOST_REFITS))
        refits = partial(refit_folds, arena.table, count=count, seed=arena.problem.seed)
        return [OuterFold(fold, refits(fold)) for fold in folds], seconds * (count - 1)

    def _take(self, found: Evaluation) -> None:
        """Take the estimate, and score the baselines on its rows."""
        self.estimate, scorer = found.estimate, found.scorer

        def set_against(name: str, predicted: Predictions) -> None:
            theirs = Resampled.of(scorer, predicted, found.counts)
            self.comparisons[name] = compare(scorer, found.found, theirs, found.widening)
            self.baselines[name] = theirs.score

        self.baselines = dict.fromkeys(["dummy", *self._plain])
        with self._step("No comparison with chance was made"):
            set_against("dummy", chance(scorer, [one.fold for one in found.outer]))
        for name, results in self._plain.items():
            with self._step(f"No comparison with {verdict.BASELINE_NAMES[name]} was made"):
                set_against(name, Predictions.joined([results[o].result() for o in found.outer]))
        if has_heavy_tails(scorer, found.predicted):
            self.notes.append(verdict.HEAVY_TAILS)
        if found.honest:
            self._plots = self._plotted(found.scorer, found.predicted) | {"honest": True}

    def _plotted(self, scorer: Scorer, predicted: Predictions) -> dict[str, Any]:
        hard = np.isin(predicted.output, (0, 1)).all()
        return diagnostics(scorer, predicted, probabilities=not hard)

    def _carry_over(self, winner: Trial | None = None) -> bool:
        """Take over the last run's estimate with its baselines and plots, if it still holds."""
        if not (estimate := self.earlier.estimate(winner)):
            return False
        findings = self.earlier.findings
        self.estimate, self.baselines = estimate, findings["baselines"]
        self.comparisons = {n: Comparison(**c) for n, c in findings["comparisons"].items()}
        self._plots = findings["diagnostics"]
        self.notes += [note for note in findings["notes"] if note == verdict.HEAVY_TAILS]
        return True

    def _search_within(self, outer: Fold, deadline: Deadline) -> tuple[Arena, Trial]:
        """A search that knows nothing of the main one, nor of the outer fold's test rows."""
        problem, brief = self.arena.problem, self.search.brief
        folds = make_folds(problem.table, outer.train, INNER_FOLDS, 1, problem.seed)
        # Gains flatten early on few rows, so a longer inner search would tell no more.
        most = max(MOST_NESTED_TRIALS, len(brief.fixed))
        count = min(brief.n_trials or most, most)
        seconds = min(deadline.left * self.runner.workers.count, brief.core_seconds)
        brief = replace(brief, n_trials=count, core_seconds=seconds)
        # Rankings on all of the outer fold's training rows are then shared with the main search.
        inner = Search(brief, Arena(problem, folds, Fold.whole(outer.train)), self.runner)
        inner.explore(lambda: deadline)
        self._lacked_designs |= inner.owes
        inner.close(deadline.earlier(-1.0))
        return inner.arena, choice.best(inner.trials)

    def _last_moment(self) -> Deadline:
        """A step that should be quick may still have much to refit, if the cache is gone."""
        return self.deadline().earlier(-0.05 * self.budget - 2 if self.search.brief.timed else 0)

    def _estimate_afterwards(self, winner: Trial) -> None:
        if self.method == "holdout":
            self._take(estimates.holdout(self.arena, self.runner, winner, *self._outer))
        elif self.method == "bootstrap":
            ranked = choice.leaderboard(self.search.trials)
            # A pool learned its weights on all rows, so it competes with weights learned anew.
            rivals = [t for t in ranked if not closing.is_pool(t)]
            pool = next((t.design for t in ranked if closing.is_pool(t)), None)
            limit = self.deadline().share(BOOTSTRAP / (BOOTSTRAP + IMPORTANCE))
            plan = estimates.bootstrap(self.arena, self._outer, rivals, pool, limit)
            self._take(self.runner.run(plan, self._last_moment()))

    def _effort(self) -> Effort:
        if self._lacked_designs or self._failed:
            return Effort()
        if self._builds_on:
            return Effort(self.earlier.effort.seconds)
        timed = self.search.brief.timed
        return Effort(self.budget if timed else time.monotonic() - self._started, timed)

    def _plot_out_of_fold(self, winner: Trial) -> None:
        arena, scorer = self.arena, Scorer(self.arena.table, self.arena.first_repeat)
        predicted = self.runner.run(arena.out_of_fold(winner), self.deadline().earlier(-0.5))
        self._plots = self._plotted(scorer, predicted[: len(scorer.rows)]) | {"honest": False}

    def _importances(self, winner: Trial, columns: np.ndarray) -> np.ndarray:
        known = self.earlier.importances(winner) if self._builds_on else {}
        if self.method != "none" and not known:
            with self._step("No importances were measured"):
                fit = partial(fit_core, self.arena.problem)
                return importances(self.arena, self.runner, winner, fit, columns, self.deadline())
        return np.array(
            [known.get(name, np.nan) for name in self.arena.table.named(columns.tolist())]
        )

    def conclude(self, winner: Trial, model: Any) -> Conclusion:
        arena, table, thorough = self.arena, self.arena.table, self.method != "none"
        with self._step("No estimate was made"):
            self._estimate_afterwards(winner)
        if thorough and not self.estimate and not self._had_debts and self._carry_over(winner):
            self.notes = [note.replace("No estimate", "No new estimate") for note in self.notes]
        if self._lacked_designs:
            self.notes.append(
                "The estimate may be far too low: its searches could not finish every fixed "
                "design. Run the study again with a larger `time_budget` or `fit_timeout`."
            )
        features, index = feature_table(
            arena,
            self.runner,
            winner,
            self.stability,
            partial(self._importances, winner),
            self.deadline(),
        )
        if not self._plots:
            with self._step("The predictions were not plotted"):
                self._plot_out_of_fold(winner)
        sentences = ["There is no estimate. The cross-validation score is optimistic."]
        if self.estimate:
            sentences = verdict.on_score(table, self.estimate, self.baselines, self.comparisons)
        scores = [trial.score for trial in self.search.trials if trial.score is not None]
        if winner.origin == "closing" and max(scores) != winner.score:
            sentences.append(verdict.POOL_PREFERRED)
        stability, stable = self.stability, features["feature"][features["stable"]].tolist()
        findings = {
            "format": FINDINGS_FORMAT,
            "trials": len(self.search.trials),
            "winner": winner.number,
            "estimate": self.estimate and asdict(self.estimate),
            "baselines": self.baselines,
            "comparisons": {name: asdict(found) for name, found in self.comparisons.items()},
            "effort": asdict(self._effort()),
            "stable_features": stable,
            "false_discovery_rate": stability and stability.false_discovery_rate,
            "stability_index": index,
            "feature_table": json.loads(features[:DETAILED_COLUMNS].to_json(orient="records")),
            "diagnostics": self._plots,
            "verdict": sentences + ([verdict.on_features(stability, stable)] if stability else []),
            "notes": self.notes,
        }
        return Conclusion(model, features, findings)
