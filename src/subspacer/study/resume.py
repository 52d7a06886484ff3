"""Taking up a stored study, or storing a new one."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pandas as pd

from subspacer.data.folds import Fold, with_groups_whole
from subspacer.data.table import Table
from subspacer.engine.problem import Problem
from subspacer.evidence.association import Association
from subspacer.evidence.feature_lists import FeatureLists
from subspacer.fingerprint import name_for
from subspacer.records import Trial
from subspacer.schema import Findings
from subspacer.search.store import Store
from subspacer.study import definition as definitions
from subspacer.study import migration
from subspacer.study.definition import Definition
from subspacer.study.folder import StudyFolder
from subspacer.study.location import AlreadyRunning


def resume_or_create(
    store: Store,
    folder: StudyFolder,
    new: Definition,
    problem: Problem,
    folds: list[Fold],
    storage: str | None,
) -> tuple[Definition, list[Fold]]:
    if not store.claim():
        raise AlreadyRunning(new.name)
    definition = new
    if stored := store.read("definition"):
        definition = Definition.from_json(stored)
        definitions.check_unchanged(definition, new)
    if folder.holds(definition.id):
        folds = folder.load_folds()
    else:
        if stored and "cv" not in definition.settings:  # A colleague began it.
            folds = definitions.lay_out(definition, problem)
        folder.save_problem(definition.id, problem, folds)
    if not stored:
        store.write("definition", asdict(definition))
    folder.mark_run(storage)
    return definition, folds


def without_split_copies(
    definition: Definition, problem: Problem, folds: list[Fold]
) -> tuple[Definition, Problem, list[Fold]]:
    """Stored folds may put copies of a row on both sides, and then the stored scores flatter.

    A nested estimate is the one that owes nothing to those scores.
    """
    table = problem.table
    if (mended := with_groups_whole(table, folds)) == folds:
        return definition, problem, folds
    note = (
        "This study's earlier trials were scored with copies of a row on both sides of a split, "
        "so its winner may be a poor one. Run it under another `name`."
    )
    method = "nested" if definition.estimate == "bootstrap" else definition.estimate
    problem = replace(problem, table=replace(table, notes=(*table.notes, note)))
    return replace(definition, estimate=method), problem, mended


def as_stored(folder: StudyFolder, table: Table) -> tuple[Table, Callable[[Any], str]]:
    """The table and the names for a user's own objects under which this study can resume."""
    if not (folder / "id").exists():
        return table, name_for
    with folder.damage_explained():
        version = folder.table_facts()["format"]
        return migration.to_resume(
            version, table, lambda: folder.load_problem(with_own=False).table
        )


def in_stored_order(folder: StudyFolder, problem: Problem) -> Problem:
    """A study goes on with the column order that it began with, if that was stored."""
    if not (folder / "id").exists():
        return problem
    with folder.damage_explained():
        if (facts := folder.table_facts())["format"] == 1:
            return problem
        names = [column["name"] for column in facts["columns"]]
        return replace(problem, table=problem.table.in_file_order_of(names, facts["file_order"]))


@dataclass(frozen=True)
class PreviousRun:
    """The findings of the last run that reached its end, and its model and feature table."""

    findings: Findings = field(default_factory=Findings)
    model: Any = None
    features: pd.DataFrame | None = None
    held_out_predictions: pd.DataFrame | None = None

    @classmethod
    def load(cls, store: Store, folder: StudyFolder) -> PreviousRun:
        if not (findings := migration.findings(store.read("findings"))).reusable:
            return cls()
        try:
            model, manifest = migration.load_model(folder / "best.pkl")
            features = pd.read_parquet(folder / "features.parquet")
            held_out = pd.read_parquet(folder / "held_out.parquet") if findings.estimate else None
        except OSError, ValueError:
            return cls(findings)
        if manifest.trial != findings.winner:
            return cls(findings)
        return cls(findings, model, features, held_out)

    def feature_lists(self, table: Table, fdr: float) -> FeatureLists | None:
        """Its lists, if they are whole and at this rate."""
        if self.features is None or self.findings.fdr != fdr:
            return None
        columns = ["p_value", "frequency", "signature_probability"]
        p_values, frequency, chances = (
            self.features.set_index("feature").loc[table.names, columns].to_numpy().T
        )
        lists = FeatureLists(
            Association(p_values, frequency), chances, self.findings.signature, fdr
        )
        return None if pd.isna(chances).any() else lists

    def chose(self, winner: Trial | None) -> bool:
        return winner is not None and winner.number == self.findings.winner

    def estimate_holds_for(self, winner: Trial | None) -> bool:
        """A nested estimate is of the search as a whole; any other holds for its winner alone."""
        estimate = self.findings.estimate
        return estimate is not None and (estimate.method == "nested" or self.chose(winner))

    def importances(self, winner: Trial) -> dict[str, float]:
        if self.features is None or not self.chose(winner):
            return {}
        return self.features.set_index("feature")["importance"].dropna().to_dict()
