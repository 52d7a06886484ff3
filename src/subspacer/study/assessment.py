"""Gathering one run's evidence: the estimate, the baselines and the feature table."""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from subspacer.clock import Deadline
from subspacer.data.folds import Fold, make_folds
from subspacer.engine.arena import Arena
from subspacer.engine.runner import Runner
from subspacer.errors import FitError, describe
from subspacer.evidence import estimate as estimates
from subspacer.evidence import verdict
from subspacer.evidence.baselines import baseline_scores, baselines
from subspacer.evidence.diagnostics import diagnostics
from subspacer.evidence.features import DETAILED_COLUMNS, feature_table
from subspacer.evidence.stability import Stability, stable_features
from subspacer.export.assembly import fit_core
from subspacer.records import Estimate, Trial
from subspacer.search import choice, closing
from subspacer.search.loop import Search
from subspacer.study.conclusion import FINDINGS_FORMAT, Conclusion, Earlier, Effort

# Shares of the time that is left when each stage begins.
BASELINES, STABILITY, NESTED = 0.08, 0.08, 0.6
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
        self.held: estimates.HeldOut | None = None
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

    def prepare(self, on_stage: Callable[[str], None]) -> None:
        arena, nests = self.arena, self.method == "nested"
        carried = nests and self._builds_on and self._carry_over()
        on_stage("baselines")
        plain = {} if carried else baselines(arena, self.runner, self.deadline().share(BASELINES))
        on_stage("stability")
        self.stability = stable_features(
            arena.problem, self.runner, self.deadline().share(STABILITY)
        )
        if nests and not carried:
            on_stage("nesting")
            try:
                self.estimate, self.held = estimates.nested(
                    arena, self.runner, self._search_within, self.deadline().share(NESTED)
                )
            except FitError as error:
                self._fall_back(error)
        # Where the time allowed only some outer folds, the baselines are scored on just those.
        rows = self.held.rows if self.held else arena.rows
        self.baselines = self.baselines or baseline_scores(arena.table, plain, rows)

    def _carry_over(self, winner: Trial | None = None) -> bool:
        """Take over the last run's estimate with its baselines and plots, if it still holds."""
        if not (estimate := self.earlier.estimate(winner)):
            return False
        findings = self.earlier.findings
        self.estimate, self.baselines = estimate, findings["baselines"]
        self._plots = findings["diagnostics"]
        return True

    def _fall_back(self, error: FitError, winner: Trial | None = None) -> None:
        if self._had_debts or not self._carry_over(winner):
            self.notes.append(f"No estimate: {describe(error)}.")

    def _search_within(self, outer: Fold, deadline: Deadline) -> Trial:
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
        return choice.best(inner.trials)

    def _last_moment(self) -> Deadline:
        """A step that should be quick may still have much to refit, if the cache is gone."""
        return self.deadline().earlier(-0.05 * self.budget - 2 if self.search.brief.timed else 0)

    def _estimate_afterwards(self, winner: Trial) -> None:
        if self.method == "holdout":
            self.estimate, self.held = self.runner.run(
                estimates.holdout(self.arena, winner, self.aside)
            )
        elif self.method == "bootstrap":
            ranked = choice.leaderboard(self.search.trials)
            # A pool learned its weights on all rows, so it competes with weights learned anew.
            rivals = [t for t in ranked if not closing.is_pool(t)]
            pool = next((t.design for t in ranked if closing.is_pool(t)), None)
            limit = self.deadline().share(BOOTSTRAP / (BOOTSTRAP + IMPORTANCE))
            self.estimate = self.runner.run(
                estimates.bootstrap(self.arena, rivals, pool, limit), self._last_moment()
            )

    def _effort(self) -> Effort:
        if self._lacked_designs:
            return Effort()
        if self._builds_on:
            return Effort(self.earlier.effort.seconds)
        timed = self.search.brief.timed
        return Effort(self.budget if timed else time.monotonic() - self._started, timed)

    def _diagnostics(self, winner: Trial) -> dict[str, Any]:
        arena, limit = self.arena, self.deadline().earlier(-0.5)
        try:
            held = self.held or estimates.first_repeat(
                arena, self.runner.run(arena.out_of_fold(winner), limit)
            )
        except FitError:
            return {}
        hard = bool(winner.combiner and winner.combiner.hard)
        plots = diagnostics(arena.table, held, probabilities=not hard)
        return plots | {"honest": self.held is not None}

    def conclude(self, winner: Trial, model: Any) -> Conclusion:
        arena, table, thorough = self.arena, self.arena.table, self.method != "none"
        try:
            self._estimate_afterwards(winner)
        except FitError as error:
            self._fall_back(error, winner)
        if self._lacked_designs:
            self.notes.append(
                "The estimate may be far too low: its searches could not finish every fixed "
                "design. Run the study again with a larger `time_budget` or `fit_timeout`."
            )
        known = self.earlier.importances(winner) if self._builds_on else {}
        fit = partial(fit_core, arena.problem, winner) if thorough and not known else None
        features, index = feature_table(
            arena, self.runner, winner, self.stability, fit, known, self.deadline()
        )
        if thorough and features["importance"].isna().all():
            self.notes.append("No importances were measured. A larger `time_budget` allows them.")
        sentences = ["No estimate was made. The search's own score flatters the winner."]
        if self.estimate:
            sentences = verdict.on_score(table, self.estimate, self.baselines)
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
            "effort": asdict(self._effort()),
            "stable_features": stable,
            "false_discovery_rate": stability and stability.false_discovery_rate,
            "stability_index": index,
            "feature_table": json.loads(features[:DETAILED_COLUMNS].to_json(orient="records")),
            "diagnostics": self._plots or self._diagnostics(winner),
            "verdict": sentences + [verdict.on_features(stability, stable)] * thorough,
            "notes": self.notes,
        }
        return Conclusion(model, features, findings)
