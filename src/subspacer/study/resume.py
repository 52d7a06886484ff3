"""Taking up a stored study, or storing a new one."""

from dataclasses import asdict

from subspacer.data.folds import Fold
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
) -> tuple[Definition, list[Fold], Fold]:
    if not store.claim():
        raise already_running(new.name)
    definition = new
    if stored := store.read("definition"):
        definition = Definition.from_json(stored)
        definitions.check_unchanged(definition, problem.table, new.settings)
    its_folds, _ = definitions.lay_out(definition, problem)
    folds = folds if "cv" in definition.settings else its_folds
    if folder.holds(definition.id):
        folds = folder.load_folds()
    else:
        folder.save_problem(definition.id, problem, folds)
    if not stored:
        store.write("definition", asdict(definition))
    folder.mark_run(storage)
    return definition, folds, definitions.held_out(problem.table, folds)
