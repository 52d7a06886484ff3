"""What is frozen when a study is created: its data, settings, folds and search space."""

import re
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from subspacer.budget import NOMINAL_CORE_SECONDS, TYPICAL_FIT
from subspacer.data.copies import with_copies_grouped
from subspacer.data.folds import (
    ENOUGH_EVENTS,
    Fold,
    events,
    make_folds,
    most_folds,
    set_aside,
    unseen_rows,
)
from subspacer.data.table import Table
from subspacer.design import Design, Member, Spec
from subspacer.engine.costs import Costs
from subspacer.engine.problem import Problem, as_spec
from subspacer.errors import UserError, listing
from subspacer.files import digest
from subspacer.fingerprint import name_for
from subspacer.sampling import size_with_enough_rare_rows
from subspacer.search.ladders import make_space
from subspacer.settings import FOR_FILES, PER_RUN, FixedDesign, Settings
from subspacer.settings.limits import check_clipped_ks

STUDY_FORMAT = 2
FEWEST_SAMPLED_ROWS, MOST_HELD_OUT_ROWS = 5000, 50_000


@dataclass(frozen=True)
class Definition:
    """Plain JSON. `search_rows` is fewer than the table's where some are set aside."""

    format: int
    id: str
    name: str
    settings: dict[str, Any]
    data: dict[str, Any]
    folds: int
    repeats: int
    search_rows: int
    estimate: str
    space: dict[str, list[Any]]

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Definition:
        if stored["format"] > STUDY_FORMAT:
            raise UserError(f"The study {stored['name']!r} is from a newer Subspacer. Upgrade.")
        return cls(**stored)


def worker_count(n_jobs: int | None) -> int:
    if n_jobs == 0:
        raise UserError("`n_jobs` cannot be 0. Leave it out to use all cores.")
    return (
        joblib.cpu_count()
        if n_jobs is None
        else n_jobs
        if n_jobs > 0
        else max(1, joblib.cpu_count() + 1 + n_jobs)
    )


def core_seconds(settings: Settings) -> float:
    if settings.seconds is None:
        return NOMINAL_CORE_SECONDS
    return settings.seconds * worker_count(settings.n_jobs)


def as_design(fixed: FixedDesign, own: dict[str, Any], naming: Callable[[Any], str]) -> Design:
    def spec(method: Any) -> Spec:
        return as_spec(method, own, naming)

    if fixed.members:
        listed = (
            Member(spec(m.selector), m.k, spec(m.model), spec(m.transform)) for m in fixed.members
        )
        return Design(tuple(dict.fromkeys(listed)), spec(fixed.voting))
    selectors, models, transforms = (
        map(spec, methods) for methods in (fixed.selectors, fixed.model, fixed.transforms)
    )
    return Design.grid(selectors, fixed.k, models, spec(fixed.voting), transforms)


def make_problem(
    table: Table, settings: Settings, naming: Callable[[Any], str] = name_for
) -> tuple[Problem, tuple[Design, ...]]:
    """The problem and the fixed designs, both checked."""
    own: dict[str, Any] = {}
    for method in (*(settings.selectors or ()), *(settings.models or ())):
        as_spec(method, own, naming)
    for fixed in settings.designs or ():
        check_clipped_ks(fixed.k, len(table.columns))
    designs = tuple(as_design(fixed, own, naming) for fixed in settings.designs or ())
    if settings.max_features and len(table.keep) > settings.max_features:
        raise UserError("`keep` names more columns than `max_features` allows. Raise it.")
    target = table.target.configured(dict(settings)).scored_by(settings.scoring)
    table = with_copies_grouped(replace(table, target=target.learned_from(table.y)))
    problem = Problem(table, settings.seed, settings.calibrate, settings.max_features, own, naming)
    for design in designs:
        problem.check(design)
    return problem, designs


def defining_settings(
    settings: Settings, own_folds: list[Fold] | None, naming: Callable[[Any], str]
) -> dict[str, Any]:
    """The settings that make a study what it is, as JSON. Reading options show in the data."""

    def methods(given: Any) -> list[str] | None:
        return given and [str(as_spec(method, {}, naming)) for method in given]

    objects = {
        "selectors": methods(settings.selectors),
        "models": methods(settings.models),
        "voting": methods(settings.voting),
        "transforms": methods(settings.transforms),
        "scoring": naming(settings.scoring) if callable(settings.scoring) else settings.scoring,
        "positive_class": None if settings.positive_class is None else str(settings.positive_class),
        "designs": settings.designs
        and [digest(as_design(fixed, {}, naming)) for fixed in settings.designs],
        "sampler": settings.sampler_name,
        "cv": own_folds and digest(*(fold.key for fold in own_folds)),
    }
    plain = settings.model_dump(
        mode="json", exclude={*PER_RUN, *FOR_FILES, *objects, "decimal", "dayfirst"}
    )
    return {key: value for key, value in (plain | objects).items() if value is not None}


def data_facts(table: Table) -> dict[str, Any]:
    return {
        "digest": table.digest,
        "rows": len(table.y),
        "columns": len(table.columns),
        "target": table.target.name,
        "task": table.target.kind,
    }


def default_name(table: Table, settings: Settings, defining: Mapping[str, Any]) -> str:
    stem = re.split(r"[.(]", Path(str(settings.data).removeprefix("sklearn:")).name)[0]
    words = re.sub(r"[^\w-]+", "_", f"{stem}-{table.target.name}")[:60].lstrip("-")
    return f"{words}-{digest(table.digest, sorted(defining.items()))[:6]}"


def check_unchanged(stored: Definition, new: Definition) -> None:
    def changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
        keys = [
            key for key in {**before, **now} if before.get(key) != now.get(key) and key != "digest"
        ]
        return [
            f"`{key}` (was {before.get(key, 'unset')}, now {now.get(key, 'unset')})" for key in keys
        ]

    changed, facts = changes(stored.settings, new.settings), new.data
    if stored.data["digest"] != facts["digest"]:
        how = listing(changes(stored.data, facts)) or "its values or column names"
        changed.append(f"the data ({how})")
    if changed:
        raise UserError(
            f"The study {stored.name!r} exists, and this has changed: {listing(changed)}. "
            "Give another `name`, or change it back to resume."
        )


def define(
    name: str,
    problem: Problem,
    settings: Settings,
    defining: dict[str, Any],
    data: dict[str, Any],
    own_folds: list[Fold] | None,
) -> Definition:
    table, budget = problem.table, core_seconds(settings)
    total, costs = len(table.y), Costs(problem, learn=False)

    def typical_fit(rows: int) -> float:
        return costs.model(
            Spec("lightgbm"), rows, min(problem.width, 64 if problem.width > rows else 500)
        )

    affordable = max(FEWEST_SAMPLED_ROWS, int(total * TYPICAL_FIT * budget / typical_fit(total)))
    too_tall = affordable < 0.8 * total
    affordable = size_with_enough_rare_rows(table.target.strata(table.y), affordable)
    listed = own_folds or settings.designs
    rows = affordable if affordable < 0.8 * total and not listed else total
    estimate = settings.estimate or (
        "holdout"
        if rows < total
        else "bootstrap"
        if too_tall and not listed
        else _default_estimate(table)
    )
    if estimate == "holdout":
        if own_folds:
            raise UserError("`estimate='holdout'` cannot set rows aside from your own `cv`.")
        rows = min(rows, int(0.8 * total))
    fits = budget / typical_fit(rows)
    folds = settings.folds or (3 if fits < rows / 50 else 5)
    if not settings.folds:
        folds = min(folds, max(2, table.target.most_folds(table.y)))
    rare = int(events(table, np.arange(total)).sum())
    if not settings.folds and table.times is not None and rare:
        folds = min(folds, max(2, rare // ENOUGH_EVENTS - 1))
    folds = min(folds, max(2, most_folds(table, np.arange(total))))
    repeats = settings.repeats or (1 if rows > 600 or fits < 100 else 2 if rows > 100 else 3)
    repeats = 1 if table.times is not None else repeats
    space = make_space(problem, settings, rows, len(own_folds or ()) or folds * repeats, budget)
    return Definition(
        STUDY_FORMAT,
        uuid.uuid4().hex,
        name,
        defining,
        data,
        folds,
        repeats,
        rows,
        estimate,
        {key: list(values) for key, values in space.choices.items()},
    )


def _default_estimate(table: Table) -> str:
    """Bias correction is enough only where rows are many, and many per column."""
    rows = len(table.y) if table.groups is None else len(np.unique(table.groups))
    rare = np.flatnonzero(events(table, np.arange(len(table.y))))
    rarest = len(rare if table.groups is None else np.unique(table.groups[rare])) or rows
    few = rows < 1000 or rarest < 60 or (rows < 3000 and len(table.columns) > rows)
    return "nested" if few else "bootstrap"


def lay_out(definition: Definition, problem: Problem) -> list[Fold]:
    """The search's folds."""
    table, rows = problem.table, np.arange(len(problem.table.y))
    if definition.search_rows < len(rows):
        rows = set_aside(table, rows, definition.search_rows, problem.seed).train
    return make_folds(table, rows, definition.folds, definition.repeats, problem.seed)


def held_out(table: Table, folds: list[Fold]) -> Fold:
    """The rows that the search uses, against as many others as an estimate needs."""
    aside = unseen_rows(table, folds)
    size = size_with_enough_rare_rows(table.target.strata(table.y[aside.test]), MOST_HELD_OUT_ROWS)
    some = np.random.default_rng(0).choice(aside.test, size, replace=False)
    return Fold(aside.train, np.sort(some))
