"""What the stages of one run read and write."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import pandas as pd

from subspacer.budget import Budget, Deadline, Slot
from subspacer.data.folds import Fold
from subspacer.errors import OutOfTime, describe
from subspacer.evidence.baselines import Results
from subspacer.evidence.estimate import OuterFold
from subspacer.evidence.feature_lists import FeatureLists
from subspacer.evidence.panel import OuterResult
from subspacer.export.assembly import final_model
from subspacer.records import Trial
from subspacer.schema import Effort, Findings
from subspacer.search.loop import Search
from subspacer.settings import Settings
from subspacer.study.resume import PreviousRun

logger = logging.getLogger(__name__)


class RunState:
    """
    Attributes
    ----------
    table, problem, validator, runner
        The search's own.
    method
        How the estimate is made: nested, bootstrap, holdout or none.
    held_out
        The rows that the search may use, against those that it may not.
    findings
        What is stored and shown. Stages fill it in.
    builds_on_previous
        Whether the last run's evidence is kept. With no more time than that run had, gathering it
        anew would only thin it, or move it by luck.
    complete
        Whether every step did all its work. If not, the next run gathers the evidence anew.
    outer_folds, refit_seconds, baselines, lists, panel_results, held_out_predictions
        Each is set by one stage for those after it, if the run wants evidence and has the time.
    winner, model, features
        The winning trial and its export, from `final_fit` on; and the feature table.
    """

    winner: Trial
    model: Any
    features: pd.DataFrame

    def __init__(
        self,
        search: Search,
        settings: Settings,
        method: str,
        held_out: Fold,
        budget: Budget,
        previous: PreviousRun,
    ) -> None:
        self.search, self.method, self.held_out = search, method, held_out
        self.settings, self.budget, self.previous = settings, budget, previous
        self.validator, self.runner = search.validator, search.runner
        self.problem, self.table = self.validator.problem, self.validator.table
        searched_share = len(held_out.train) / len(self.table.y)
        self.search_limits = budget.search_limits(
            method, searched_share, lambda: search.likely_refit_seconds
        )
        # A search that lacked some fixed design says nothing of one that has it.
        self.same_designs = not search.has_pending_designs
        more_time = budget.exceeds(previous.findings.effort.seconds)
        self.builds_on_previous = self.same_designs and not more_time
        self.findings, self.complete = Findings(), True
        self.outer_folds: list[OuterFold] = []
        self.refit_seconds = 0.0
        self.baselines: dict[str, Results] = {}
        self.lists: FeatureLists | None = None
        self.panel_results: dict[OuterFold, OuterResult] = {}
        self.held_out_predictions: pd.DataFrame | None = None

    @cached_property
    def panel_model(self) -> Any:
        """The panel stage sets it. A panel that an earlier run found is fitted on demand."""
        stored = self.findings.panel_trial
        return stored and self.runner.run(final_model(self.problem, Trial.from_json(stored)))

    @property
    def wants_evidence(self) -> bool:
        return self.method != "none"

    @property
    def keeps_nested_estimate(self) -> bool:
        kept = self.builds_on_previous and self.previous.estimate_holds_for(None)
        return kept and self.method == "nested"

    def slot_of_the_search(self, slot: Slot) -> Deadline:
        """A share of what the search would have had. The final fit keeps its own time."""
        return self.budget.slot(slot, self.search_limits.end())

    @contextmanager
    def optional(self, missing: str) -> Iterator[None]:
        """Around a step that the run can do without. `missing` begins the note if it fails."""
        try:
            yield
        except OutOfTime:
            self.findings.notes.append(
                f"{missing}: there was no time. Give a larger `time_budget`."
            )
        except Exception as error:
            logger.warning(missing, exc_info=True)
            self.findings.notes.append(f"{missing}, because of an error: {describe(error)}.")
            self.complete = False

    def take_over_if_unchanged(self) -> bool:
        """Take the last run's results, if this one has no trial to add and no more time."""
        search, previous = self.search, self.previous
        findings = previous.findings
        unchanged = search.finished and findings.trials == len(search.trials)
        unchanged &= findings.fdr in (None, self.settings.fdr)
        unchanged &= findings.asked_permutations >= self.settings.permutations
        as_thorough = self.builds_on_previous or not findings.effort.timed
        if not (unchanged and as_thorough) or previous.features is None or findings.winner is None:
            return False
        self.findings, self.winner = findings, search.trials[findings.winner]
        self.model, self.features = previous.model, previous.features
        self.held_out_predictions = previous.held_out_predictions
        return True

    def record_effort(self) -> None:
        if self.complete and self.builds_on_previous:
            self.findings.effort = Effort(self.previous.findings.effort.seconds)
        elif self.complete:
            self.findings.effort = Effort(self.budget.effort, self.budget.timed)
