"""One run's work in order, and how its time is shared out."""

from collections.abc import Callable
from typing import Any

import numpy as np

from subspacer.clock import Deadline
from subspacer.errors import FitError, UserError, describe
from subspacer.export.assembly import final_model
from subspacer.records import Trial
from subspacer.search import choice
from subspacer.study.assessment import Assessment
from subspacer.study.conclusion import Conclusion

OPENING = 0.1  # The share of the time that the search has before any evidence is gathered.
# Shares of the whole budget that are kept back for after the search.
REFIT, REFIT_AFTER_SAMPLING, CLOSING = 0.15, 0.45, 0.03


class Conductor:
    def __init__(self, assessment: Assessment, on_stage: Callable[[str], None]) -> None:
        self.assessment, self.on_stage = assessment, on_stage
        self.search, self.arena, self.runner = (
            assessment.search,
            assessment.arena,
            assessment.runner,
        )
        self.deadline, self.budget = assessment.deadline, assessment.budget
        aside, method = assessment.aside, assessment.method
        sampled = len(aside.train) < len(self.arena.whole.train) / 2
        self._refit_allowance = self.budget * (REFIT_AFTER_SAMPLING if sampled else REFIT)
        # A holdout fits the winner a second time, on the search's rows.
        self._refits = 1 + (method == "holdout") * len(aside.train) / len(self.arena.whole.train)

    def conduct(self) -> Conclusion:
        """What does not depend on the winner comes early, so that the search can have the rest."""
        search, assessment = self.search, self.assessment
        if standing := assessment.standing_conclusion():
            return standing
        self.on_stage("searching")
        if assessment.method != "none":
            pause = self.deadline().share(OPENING) if search.brief.timed else None
            search.explore(self._end_of_search, self._refit_allowance, pause=pause)
            choice.best(search.trials)
            assessment.prepare(self.on_stage)
            self.on_stage("searching")
        search.explore(self._end_of_search, self._refit_allowance)
        self.on_stage("pooling")
        afterwards = self.deadline().earlier(self.assessment.seconds_to_conclude())
        left = max(afterwards.left - CLOSING * self.budget, 0.3) if afterwards.timed else np.inf
        search.close(
            afterwards.earlier(-0.05 * self.budget - 0.5) if afterwards.timed else afterwards,
            left * self.runner.workers.count / self._refits,
        )
        self.on_stage("fitting")
        winner, model = self._fit_winner()
        self.on_stage("evidence")
        return assessment.conclude(winner, model)

    def _end_of_search(self) -> Deadline:
        if not (deadline := self.deadline()).timed:
            return deadline
        refit = self.search.likely_refit_seconds * self._refits
        kept = min(refit, self._refit_allowance * self._refits) + CLOSING * self.budget
        return deadline.earlier(kept + self.assessment.seconds_to_conclude())

    def _fit_winner(self) -> tuple[Trial, Any]:
        """If the best trial cannot be fitted on all rows, the next best takes its place."""
        choice.best(self.search.trials)
        notes = self.assessment.notes
        for trial in choice.leaderboard(self.search.trials)[:5]:
            self.runner.workers.timeout = self._final_timeout(trial)
            try:
                return trial, self.runner.run(final_model(self.arena.problem, trial))
            except FitError as error:
                notes.append(f"Trial {trial.number} failed on all rows: {describe(error)}.")
        raise UserError(f"No model could be fitted. {notes[-1]}")

    def _final_timeout(self, trial: Trial) -> float:
        expected = self.search.ledger.refit_seconds([chosen.member for chosen in trial.members])
        return max(self.runner.workers.timeout or 0, 5 * expected)
