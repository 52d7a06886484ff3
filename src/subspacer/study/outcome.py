"""A study as it stands, and the summaries that are made of it."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from subspacer.engine.cache import Cache
from subspacer.engine.executors import local_workers
from subspacer.engine.problem import Problem
from subspacer.engine.runner import Runner
from subspacer.engine.workbench import Workbench
from subspacer.errors import UserError, describe
from subspacer.export import bundle
from subspacer.export.assembly import features_of, final_model
from subspacer.records import Trial
from subspacer.report.page import write_report
from subspacer.search import choice
from subspacer.study.conclusion import outdated_notes
from subspacer.study.definition import Definition, worker_count
from subspacer.study.folder import StudyFolder

logger = logging.getLogger(__name__)

LEADERBOARD_LENGTH = 10


@dataclass(frozen=True)
class Outcome:
    """`findings` is what the last run that reached its end concluded, as plain JSON."""

    definition: Definition
    problem: Problem
    trials: Sequence[Trial]
    findings: dict[str, Any]

    @classmethod
    def load(
        cls, folder: StudyFolder, storage: str | None = None, *, with_own: bool = False
    ) -> "Outcome":
        """Writes nothing. Only `export` needs the user's own selectors, models and scorer."""
        if folder.directory:
            raise UserError(
                f"{folder / 'study.json'} is damaged. Run that study again, or delete its folder."
            )
        with closing(folder.open_store(storage, create=False)) as store:
            if (stored := store.read("definition")) is None:
                raise UserError(f"The study {folder.name!r} has no trials yet. Run it again.")
            trials, findings = store.trials(), store.read("findings") or {}
        with folder.damage_explained():
            definition = Definition.from_json(stored)
            if not folder.holds(definition.id):
                raise UserError(
                    f"The files of {folder.name!r} are incomplete or another study's. "
                    "Run it again here."
                )
            current = findings.get("trials") == len(trials)
            problem = folder.load_problem(with_own=with_own)
        return cls(definition, problem, trials, findings if current else {})

    @property
    def winner(self) -> Trial:
        return self.trials[self.findings["winner"]] if self.findings else choice.best(self.trials)

    def manifest(self, trial: Trial) -> dict[str, Any]:
        # The estimate is for the search's own choice, and says nothing of another trial.
        estimate = (
            self.findings.get("estimate") if trial.number == self.findings.get("winner") else None
        )
        details = {
            "study": self.definition.name,
            "data": self.definition.data,
            "estimate": estimate,
        }
        return bundle.make_manifest(self.problem, trial, details)

    def export(self, folder: StudyFolder, trial: Trial, path: Path) -> None:
        """Reuse the model that the run fitted, if it is this trial's and still loads."""
        manifest, model = self.manifest(trial), None
        try:
            stored, its = bundle.load(folder / "best.pkl")
            if all(its[key] == manifest[key] for key in ("trial", "members", "libraries", "data")):
                model = stored
        except UserError:
            logger.info("The stored model cannot be reused, so it is fitted anew.", exc_info=True)
        if model is None:
            with local_workers(partial(Workbench, self.problem), worker_count(None)) as workers:
                runner = Runner(self.problem, workers, Cache(), timed=False)
                model = runner.run(final_model(self.problem, trial))
        bundle.save(model, manifest, path)

    def report(self, path: Path) -> None:
        choice.best(self.trials)  # It says why, if there is no winner to report on.
        write_report(path, self.summary(), self.trials, self.findings.get("diagnostics", {}))

    def summary(self) -> dict[str, Any]:
        """What `run` and `show` print."""
        table, findings, definition = self.problem.table, self.findings, self.definition
        states = [trial.state for trial in self.trials]
        ranked = choice.leaderboard(self.trials)
        winner = self.winner if ranked else None
        return {
            "name": definition.name,
            "task": table.task.kind,
            "target": table.target,
            "positive_class": table.task.classes[table.task.positive]
            if table.task.binary
            else None,
            "scoring": table.task.scoring,
            "rows": len(table.y),
            "columns": len(table.columns),
            "search_rows": definition.search_rows,
            "folds": definition.folds,
            "repeats": definition.repeats,
            "settings": definition.settings,
            "seconds": findings.get("seconds", sum(trial.seconds for trial in self.trials)),
            "trials": {state: states.count(state) for state in ("complete", "pruned", "failed")},
            "best": winner
            and _brief(winner) | {"members": bundle.describe_members(self.problem, winner)},
            "estimate": findings.get("estimate"),
            "baselines": findings.get("baselines", {}),
            "comparisons": findings.get("comparisons", {}),
            "features": table.named(features_of(self.problem, winner).tolist()) if winner else [],
            "stable_features": findings.get("stable_features", []),
            "false_discovery_rate": findings.get("false_discovery_rate"),
            "stability_index": findings.get("stability_index"),
            "feature_table": findings.get("feature_table", []),
            "smallest": _brief(choice.smallest(self.trials)) if winner else None,
            "leaderboard": [_brief(trial) for trial in ranked[:LEADERBOARD_LENGTH]],
            "fixed_designs": [
                _brief(trial)
                | {"member_scores": [chosen.score for chosen in trial.members]}
                | {"state": trial.state, "reason": trial.reason}
                for trial in self._fixed
            ],
            "verdict": findings.get(
                "verdict",
                ["The last run did not reach its end, so there is no estimate. Run it again."],
            ),
            "ignored": {column.name: column.reason for column in table.ignored},
            "notes": self._notes(),
        }

    @property
    def _fixed(self) -> list[Trial]:
        """The last try of each fixed design."""
        return list({t.design: t for t in self.trials if t.origin == "fixed"}.values())

    def _notes(self) -> list[str]:
        notes = [*self.problem.table.notes, *self.findings.get("notes", [])]
        listed = len(set(self.definition.settings.get("designs", ())))
        if (owed := listed - sum(not trial.cut_short for trial in self._fixed)) > 0:
            notes.append(f"Fixed designs not finished: {owed}. Run the study again to go on.")
        return notes + outdated_notes(self.findings)


def _brief(trial: Trial) -> dict[str, Any]:
    return {
        "trial": trial.number,
        "score": trial.score,
        "voting": trial.design.voting.name,
        "n_members": len(trial.members),
        "n_features": trial.n_features,
        "design": trial.description,
    }


def overview(storage: str | None) -> list[dict[str, Any]]:
    """A line for each study in this folder. One that cannot be read is named, with the reason."""
    rows = []
    for folder in StudyFolder.all():
        try:
            summary = Outcome.load(folder, storage if folder.storage else None).summary()
        except Exception as error:
            logger.warning("Cannot read the study %r.", folder.name, exc_info=True)
            reason = str(error) if isinstance(error, UserError) else describe(error)
            summary = {"name": folder.name, "trials": {}, "error": reason}
        keys = ("name", "task", "rows", "scoring", "trials", "estimate", "error")
        rows.append(
            {key: summary.get(key) for key in keys}
            | {"score": (summary.get("best") or {}).get("score")}
        )
    return rows
