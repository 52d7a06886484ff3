"""A study as it stands, and the summaries that are made of it."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np

from subspacer.data.folds import Fold
from subspacer.engine.cache import Cache
from subspacer.engine.cross_validation import CrossValidator
from subspacer.engine.executors import local_workers
from subspacer.engine.fold_worker import FoldWorker
from subspacer.engine.problem import Problem
from subspacer.engine.runner import Runner
from subspacer.errors import UserError
from subspacer.export import bundle
from subspacer.export.assembly import features_of, final_model
from subspacer.export.conformal import try_conformal
from subspacer.records import Performance, State, Trial
from subspacer.report.page import write_report
from subspacer.report.performance import performance_sentences
from subspacer.schema import (
    Evidence,
    Findings,
    FixedDesignSummary,
    Manifest,
    Summary,
    TrialSummary,
    WinnerSummary,
)
from subspacer.search import choice
from subspacer.search.effects import what_mattered
from subspacer.study import migration
from subspacer.study.definition import Definition, worker_count
from subspacer.study.folder import StudyFolder
from subspacer.study.overview import Overview

logger = logging.getLogger(__name__)

LEADERBOARD_LENGTH = 10
UNFINISHED = "The last run did not reach its end, so there is no estimate. Run it again."


@dataclass(frozen=True)
class StudyResult:
    """A study as it stands. `findings` are empty unless its last run reached its end."""

    definition: Definition
    problem: Problem
    trials: Sequence[Trial]
    findings: Findings

    @classmethod
    def load(
        cls, folder: StudyFolder, storage: str | None = None, *, with_own: bool = False
    ) -> StudyResult:
        """Writes nothing. Only `export` needs the user's own selectors, models and scorer."""
        if folder.directory:
            raise UserError(
                f"{folder / 'study.json'} is damaged. Run that study again, or delete its folder."
            )
        with closing(folder.open_store(storage, create=False)) as store:
            if (stored := store.read("definition")) is None:
                raise UserError(f"The study {folder.name!r} has no trials yet. Run it again.")
            trials, findings = store.trials(migration.trials), store.read("findings")
        with folder.damage_explained():
            definition = Definition.from_json(stored)
            if not folder.holds(definition.id):
                raise UserError(
                    f"The files of {folder.name!r} are incomplete or another study's. "
                    "Run it again here."
                )
            findings = migration.findings(findings)
            problem = folder.load_problem(with_own=with_own)
        return cls(
            definition, problem, trials, findings if findings.trials == len(trials) else Findings()
        )

    @property
    def winner(self) -> Trial:
        number = self.findings.winner
        return choice.best(self.trials) if number is None else self.trials[number]

    @property
    def smallest(self) -> Trial:
        """The panel or, in a study without one, the leanest trial that is about as good."""
        stored = self.findings.panel_trial
        return Trial.from_json(stored) if stored else choice.smallest(self.trials)

    def manifest(self, trial: Trial) -> Manifest:
        # The estimate is for the search's own choice, and says nothing of another trial.
        estimate = self.findings.estimate if trial.number == self.findings.winner else None
        if trial.origin == "panel" and self.findings.panel:
            estimate = self.findings.panel.estimate
        name, data = self.definition.name, self.definition.data
        return bundle.make_manifest(self.problem, trial, name, data, estimate)

    def export(self, folder: StudyFolder, trial: Trial, path: Path) -> None:
        """Reuse the model that the run fitted, if it is this trial's and still loads."""
        manifest, model = self.manifest(trial), None
        try:
            stored, its = migration.load_model(folder / "best.pkl")
            same = {"format", "trial", "members", "libraries", "data"}
            if its.model_dump(include=same) == manifest.model_dump(include=same):
                model = stored
        except UserError:
            logger.info("The stored model cannot be reused, so it is fitted anew.", exc_info=True)
        if not hasattr(model, "conformal_"):
            with local_workers(partial(FoldWorker, self.problem), worker_count(None)) as workers:
                runner = Runner(self.problem, workers, Cache(), timed=False)
                model = runner.run(final_model(self.problem, trial)) if model is None else model
                whole = Fold.whole(np.arange(len(self.problem.table.y)))
                validator = CrossValidator(self.problem, folder.load_folds(), whole)
                try_conformal(runner, validator, trial, model)
        bundle.save(model, manifest, path)

    def report(self, path: Path) -> None:
        choice.best(self.trials)  # It says why, if there is no winner to report on.
        write_report(path, self.summary(), self.trials, self.findings.diagnostics)

    def pick(self, number: int | None, smallest: bool) -> Trial:
        """The trial that `--trial` or `--smallest` asks for, or else the winner."""
        if number is not None:
            return choice.numbered(self.trials, number)
        return self.smallest if smallest else self.winner

    def overview(self) -> Overview:
        summary, metric = self.summary(), self.problem.table.target.metric
        return Overview(
            summary=summary,
            metric=metric.label,
            is_error=metric.is_loss,
            on_performance=performance_sentences(summary.performance or Performance()),
        )

    def summary(self) -> Summary:
        """What `run` and `show` print."""
        problem, definition = self.problem, self.definition
        table, states = problem.table, Counter(trial.state for trial in self.trials)
        ranked = choice.leaderboard(self.trials)
        best, features, smallest = None, [], None
        if ranked:
            members = bundle.describe_members(problem, self.winner)
            best = WinnerSummary(**dict(_summary(self.winner)), members=members)
            features = table.named(features_of(problem, self.winner).tolist())
            smallest = _summary(choice.smallest(self.trials))
        evidence: dict[str, Any] = {
            name: getattr(self.findings, name) for name in Evidence.model_fields
        }
        evidence["notes"] = self._notes()
        if self.findings.winner is None:
            evidence |= {"verdict": [UNFINISHED], "seconds": sum(t.seconds for t in self.trials)}
        return Summary(
            name=definition.name,
            task=table.target.kind,
            target=table.target.name,
            positive_class=table.target.positive_class,
            scoring=table.target.metric.name,
            rows=len(table.y),
            columns=len(table.columns),
            search_rows=definition.search_rows,
            folds=definition.folds,
            repeats=definition.repeats,
            settings=definition.settings,
            trials={state: states[state] for state in get_args(State)},
            best=best,
            features=features,
            smallest=smallest,
            leaderboard=[_summary(trial) for trial in ranked[:LEADERBOARD_LENGTH]],
            fixed_designs=[
                FixedDesignSummary(
                    **dict(_summary(trial)),
                    member_scores=[chosen.score for chosen in trial.members],
                    state=trial.state,
                    reason=trial.reason,
                )
                for trial in self._fixed
            ],
            what_mattered=what_mattered(table, self.trials, definition.folds),
            ignored={column.name: column.reason for column in table.ignored},
            annotations=self._annotations(features),
            **evidence,
        )

    def _annotations(self, features: list[str]) -> dict[str, str]:
        """Those of the columns that a summary names."""
        found, known = self.findings, self.problem.table.annotations
        names = [
            *features,
            *found.stable_features,
            *(row["feature"] for row in found.feature_table),
        ]
        names += found.panel.features if found.panel else []
        names += [name for entry in found.signature for name in (entry.feature, *entry.stand_ins)]
        return {name: known[name] for name in names if name in known}

    @property
    def _fixed(self) -> list[Trial]:
        """The last try of each fixed design."""
        return list({t.design: t for t in self.trials if t.origin == "fixed"}.values())

    def _notes(self) -> list[str]:
        notes = [*self.problem.table.notes, *self.findings.notes]
        listed = len(set(self.definition.settings.get("designs", ())))
        if (pending := listed - sum(not trial.cut_short for trial in self._fixed)) > 0:
            notes.append(f"Fixed designs not finished: {pending}. Run the study again to go on.")
        return notes


def trial_name(trial: Trial) -> str:
    return "the panel" if trial.origin == "panel" else f"trial {trial.number}"


def _summary(trial: Trial) -> TrialSummary:
    return TrialSummary(
        trial=trial.number,
        score=trial.score,
        selection_score=trial.selection_score,
        voting=trial.design.voting.name,
        n_members=len(trial.members),
        n_features=trial.n_features,
        design=trial.description,
    )
