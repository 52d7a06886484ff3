"""One run's work in order, and how its time is shared out."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from subspacer.clock import Deadline
from subspacer.data.folds import Fold, make_folds
from subspacer.engine.arena import Arena
from subspacer.engine.runner import Runner
from subspacer.errors import FitError, UserError, describe
from subspacer.evidence import estimate as estimates
from subspacer.evidence import verdict
from subspacer.evidence.baselines import baseline_scores, baselines
from subspacer.evidence.diagnostics import diagnostics
from subspacer.evidence.features import DETAILED_COLUMNS, feature_table
from subspacer.evidence.stability import Stability, stable_features
from subspacer.export.assembly import final_model, fit_core
from subspacer.records import Estimate, Trial
from subspacer.search import choice, closing
from subspacer.search.loop import Search
from subspacer.study.conclusion import FINDINGS_FORMAT, Conclusion, Earlier

# Shares of the time that is left when each stage begins.
OPENING, BASELINES, STABILITY, NESTED = 0.1, 0.08, 0.08, 0.6
# Shares of the whole budget that are kept back for after the search.
REFIT, REFIT_AFTER_SAMPLING, CLOSING, BOOTSTRAP, IMPORTANCE = 0.15, 0.45, 0.03, 0.03, 0.04
INNER_FOLDS, MOST_NESTED_TRIALS = 3, 36
MORE_TIME = 1.25


class Conductor:
    """`aside` holds the rows that the search may use against those that it may not."""

    def __init__(
        self,
        search: Search,
        method: str,
        aside: Fold,
        deadline: Callable[[], Deadline],
        on_stage: Callable[[str], None],
        earlier: Earlier,
    ) -> None:
        self.search, self.method, self.aside = search, method, aside
        self.deadline, self.on_stage = deadline, on_stage
        self.arena: Arena = search.arena
        self.runner: Runner = search.runner
        self.budget = deadline().left
        # Evidence is gathered anew only with more time: less would thin it, and luck would move it.
        self.earlier, self._builds_on = earlier, self.budget < MORE_TIME * earlier.budget
        self._evidence_budget = earlier.budget if self._builds_on else self.budget
        self.estimate: Estimate | None = None
        self.held: estimates.HeldOut | None = None
        self.baselines: dict[str, float | None] = {}
        self.stability: Stability | None = None
        self.notes: list[str] = []
        self._plots: dict[str, Any] = {}
        sampled = len(aside.train) < len(self.arena.whole.train) / 2
        self._refit_allowance = self.budget * (REFIT_AFTER_SAMPLING if sampled else REFIT)
        # A holdout fits the winner a second time, on the search's rows.
        self._refits = 1 + (method == "holdout") * len(aside.train) / len(self.arena.whole.train)

    def conduct(self) -> Conclusion:
        """What does not depend on the winner comes early, so that the search can have the rest."""
        search = self.search
        self.on_stage("searching")
        if self.method != "none":
            pause = self.deadline().share(OPENING) if search.brief.timed else None
            search.explore(self._end_of_search, self._refit_allowance, pause=pause)
            choice.best(search.trials)
            self._before_the_winner()
            self.on_stage("searching")
        search.explore(self._end_of_search, self._refit_allowance)
        self.on_stage("pooling")
        afterwards = self.deadline().earlier(self._evidence_seconds())
        left = max(afterwards.left - CLOSING * self.budget, 0.3) if afterwards.timed else np.inf
        search.close(
            afterwards.earlier(-0.05 * self.budget - 0.5) if afterwards.timed else afterwards,
            left * self.runner.workers.count / self._refits,
        )
        self.on_stage("fitting")
        winner, model = self._fit_winner()
        self.on_stage("evidence")
        return self._conclude(winner, model)

    def _evidence_seconds(self) -> float:
        if self.method == "none" or not self.search.brief.timed:
            return 0.0
        # Importances need the winner fitted once more, which a short budget's share cannot cover.
        once_more = min(self.search.likely_refit_seconds + 0.2, 1.2, 0.2 * self.budget)
        importance = max(IMPORTANCE * self.budget, once_more)
        return importance + BOOTSTRAP * self.budget * (self.method != "nested")

    def _end_of_search(self) -> Deadline:
        if not (deadline := self.deadline()).timed:
            return deadline
        refit = self.search.likely_refit_seconds * self._refits
        kept = min(refit, self._refit_allowance * self._refits) + CLOSING * self.budget
        return deadline.earlier(kept + self._evidence_seconds())

    def _before_the_winner(self) -> None:
        arena, nests = self.arena, self.method == "nested"
        carried = nests and self._builds_on and self._carry_over()
        self.on_stage("baselines")
        plain = {} if carried else baselines(arena, self.runner, self.deadline().share(BASELINES))
        self.on_stage("stability")
        self.stability = stable_features(
            arena.problem, self.runner, self.deadline().share(STABILITY)
        )
        if nests and not carried:
            self.on_stage("nesting")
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
        findings, self._evidence_budget = self.earlier.findings, self.earlier.budget
        self.estimate, self.baselines = estimate, findings["baselines"]
        self._plots = findings["diagnostics"]
        return True

    def _fall_back(self, error: FitError, winner: Trial | None = None) -> None:
        if not self._carry_over(winner):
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
        inner.close(deadline.earlier(-1.0))
        return choice.best(inner.trials)

    def _fit_winner(self) -> tuple[Trial, Any]:
        """If the best trial cannot be fitted on all rows, the next best takes its place."""
        choice.best(self.search.trials)
        for trial in choice.leaderboard(self.search.trials)[:5]:
            self.runner.workers.timeout = self._final_timeout(trial)
            try:
                return trial, self.runner.run(final_model(self.arena.problem, trial))
            except FitError as error:
                self.notes.append(f"Trial {trial.number} failed on all rows: {describe(error)}.")
        raise UserError(f"No model could be fitted. {self.notes[-1]}")

    def _final_timeout(self, trial: Trial) -> float:
        expected = self.search.ledger.refit_seconds([chosen.member for chosen in trial.members])
        return max(self.runner.workers.timeout or 0, 5 * expected)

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

    def _conclude(self, winner: Trial, model: Any) -> Conclusion:
        arena, table, thorough = self.arena, self.arena.table, self.method != "none"
        try:
            self._estimate_afterwards(winner)
        except FitError as error:
            self._fall_back(error, winner)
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
        stability = self.stability
        findings = {
            "format": FINDINGS_FORMAT,
            "trials": len(self.search.trials),
            "winner": winner.number,
            "estimate": self.estimate and asdict(self.estimate),
            "baselines": self.baselines,
            "evidence_budget": self._evidence_budget if self._evidence_budget < np.inf else None,
            "stable_features": table.named(stability.stable if stability else []),
            "false_discovery_rate": stability and stability.false_discovery_rate,
            "stability_index": index,
            "feature_table": json.loads(features[:DETAILED_COLUMNS].to_json(orient="records")),
            "diagnostics": self._plots or self._diagnostics(winner),
            "verdict": sentences + [verdict.on_features(table, stability)] * thorough,
            "notes": self.notes,
        }
        return Conclusion(model, features, findings)
