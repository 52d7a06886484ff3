"""Taking up a stored study, or storing a new one."""

from dataclasses import asdict, replace

from subspacer.data.folds import Fold, with_groups_whole
from subspacer.engine.problem import Problem
from subspacer.search.store import Store
from subspacer.study import definition as definitions
from subspacer.study.definition import Definition
from subspacer.study.folder import StudyFolder, already_running


def resume_or_create(
    store: Store,
    folder: StudyFolder,
    new: Definition,
    problem: Problem,
    folds: list[Fold],
    storage: str | None,
) -> tuple[Definition, list[Fold]]:
    if not store.claim():
        raise already_running(new.name)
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
