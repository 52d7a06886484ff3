"""A study's design fitted on a new table, with no search."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from subspacer import stock
from subspacer.data.grid import RawTable
from subspacer.data.guards import check_table
from subspacer.data.options import TableOptions
from subspacer.data.sources import read_source
from subspacer.data.table import ROLES, Table, make_table
from subspacer.errors import UserError, listing
from subspacer.export import bundle
from subspacer.records import Trial
from subspacer.schema import Manifest
from subspacer.settings import Settings, make_settings
from subspacer.study.definition import data_facts, lay_out, make_problem, worker_count
from subspacer.study.fixed import fit_on_folds
from subspacer.study.folder import StudyFolder
from subspacer.study.inheritance import inherited_settings, roles_from_python
from subspacer.study.outputs import guarded, model_files
from subspacer.study.result import StudyResult
from subspacer.targets.thresholds import RULES

_FILE_SPECIFIC = ("header", "skip_lines", "sheet", "labels")


def refit_to(
    output: Path, folder: StudyFolder, result: StudyResult, trial: Trial, given: Mapping[str, Any]
) -> tuple[Manifest, list[str]]:
    """Write the new model. `given` has `data`, and any settings that replace the study's."""
    old = result.problem.table
    if role := next((role for role in roles_from_python(result) if role not in given), None):
        raise UserError(
            f"The study got its {role}s from Python. Name their column with --{role}, or pass "
            f"--{role} '' to do without."
        )
    inherited = _by_name(inherited_settings(folder, result), old)
    dropped = inherited.pop("drop")
    replaced = {*given, *(RULES if given.keys() & RULES else ())}  # Any rule replaces the study's.
    inherited = {name: value for name, value in inherited.items() if name not in replaced}
    settings = make_settings({k: v for k, v in {**inherited, **given}.items() if v != ""})
    sources = [Path(source) for source in (settings.data, settings.labels) if source]
    with guarded(model_files(output), sources), stock.settings(), threadpool_limits(1):
        table = _read(settings, old, dropped, own_kinds="kinds" in given)
        model, manifest, notes = _fit(table, settings, result, trial)
        bundle.save(model, manifest, output)
    if taken := [f"{name}={inherited[name]}" for name in _FILE_SPECIFIC if name in inherited]:
        notes.append(f"The file was read as the study's was, with {', '.join(taken)}.")
    return manifest, [*notes, *_differences(old, table)]


def _by_name(settings: dict[str, Any], old: Table) -> dict[str, Any]:
    """The study may have been given positions, which mean other columns in another order."""

    def set_aside_as(reason: str) -> list[str]:
        return [column.name for column in old.ignored if column.reason == reason]

    named = {role: name for role in ROLES for name in set_aside_as(f"the `{role}` column")}
    aside = (column.name for column in old.ignored)
    names = {name.casefold() for name in (*old.names, *aside, old.target.name)}
    kinds = {n: kind for n, kind in settings.get("kinds", {}).items() if kind != "ignored"}
    if any(name.casefold() not in names for name in kinds):
        kinds = {column.name: column.kind for column in old.columns}
    return settings | {
        **named,
        "target": old.target.name,
        "keep": old.named(old.keep),
        "drop": [*set_aside_as("named in `drop`"), *set_aside_as("named in `kinds`")],
        "kinds": kinds,
        "positive_class": None,  # It holds only if the new table has that class.
        **old.target.reading,
        **{name: value for name, value in old.target.options.items() if name in old.target.takes},
    }


def _read(settings: Settings, old: Table, dropped: list[str], *, own_kinds: bool) -> Table:
    """What the study `dropped` stays out, unless it is given a role. It need not be there."""
    options = TableOptions.among(dict(settings))
    raw = read_source(str(settings.data), options)
    roles = (options.target, *options.keep, *(getattr(options, role) for role in ROLES))
    taken = {str(name).casefold() for name in roles if name is not None}
    dropped = [name for name in dropped if _has(raw, name) and name.casefold() not in taken]
    options = replace(options, drop=[*options.drop, *dropped])
    if not own_kinds:
        options = replace(options, kinds={n: k for n, k in options.kinds.items() if _has(raw, n)})
    table = make_table(raw, options)
    # By default the rarer class is the positive one, and that may now be the other.
    positive, target = old.target.positive_class, table.target
    stays = len(target.classes) == 2 and positive in target.classes
    if stays and options.positive_class is None and target.positive_class != positive:
        table = make_table(raw, replace(options, positive_class=positive))
    table = table.in_file_order_of(old.names, old.file_order)
    return replace(table, notes=(*table.notes, *check_table(table)))


def _has(raw: RawTable, name: str) -> bool:
    return name in raw.frame or name.casefold() in map(str.casefold, raw.frame)


def _fit(
    table: Table, settings: Settings, result: StudyResult, trial: Trial
) -> tuple[Any, Manifest, list[str]]:
    definition, old = result.definition, result.problem
    scorer = old.table.target.metric.scorer
    if scorer and settings.scoring == definition.settings.get("scoring"):
        settings = settings.model_copy(update={"scoring": scorer})
    problem = replace(make_problem(table, settings)[0], own=old.own)
    design = trial.design
    if trial.origin == "pool":  # Picking anew among all its candidates would be a search.
        design = replace(design, members=tuple(chosen.member for chosen in trial.members))
    problem.check(design)
    # The voting learns from the same share of the rows as in the study.
    rows = round(len(table.y) * definition.search_rows / definition.data["rows"])
    folds = lay_out(replace(definition, search_rows=rows), problem)
    # Inner folds would serve only the score, which is not kept.
    design = replace(design, voting=design.voting.with_defaults(inner_folds=False))
    fresh = Trial(design, trial.origin, number=trial.number)
    fitted, model = fit_on_folds(problem, fresh, folds, worker_count(settings.n_jobs))
    # The new table may hold the rows that picked the design, so any score of it would flatter.
    unscored = replace(fitted, design=trial.design, score=None)
    manifest = bundle.make_manifest(problem, unscored, definition.name, data_facts(table), None)
    return model, manifest, list(problem.table.notes)


def _differences(old: Table, new: Table) -> Iterator[str]:
    if added := sorted(set(new.names) - set(old.names)):
        yield (
            f"The study did not use {listing(map(repr, added))}, which selectors could now pick. "
            "--drop leaves out more columns."
        )
    if gone := sorted(set(old.names) - set(new.names)):
        yield f"The study had {listing(map(repr, gone))}, missing or unusable in this table."
    if new.target.classes != old.target.classes:
        now, then = (listing(map(repr, t.target.classes)) or "none" for t in (new, old))
        yield f"The classes are {now}; the study's were {then}."
