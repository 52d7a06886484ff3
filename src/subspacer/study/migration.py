"""The forms in which earlier releases stored things, brought to today's as they are loaded.

Nothing is rewritten on disk, and no other module knows of these forms.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
import numpy as np
from scipy import sparse

from subspacer import stock
from subspacer.data import limits
from subspacer.data.cells import is_too_long_for_float
from subspacer.data.column import PERCENT, Column
from subspacer.data.table import Table
from subspacer.errors import FailureKind, UserError, listing
from subspacer.export import bundle
from subspacer.export.reader import stock_reader
from subspacer.files import digest
from subspacer.fingerprint import name_for
from subspacer.records import Trial
from subspacer.schema import FINDINGS_FORMAT, Findings, Manifest
from subspacer.search import choice

Json = dict[str, Any]
OUTDATED_NOTE = (
    "These findings are from an earlier Subspacer, whose estimate and feature list could be wrong "
    "on some tables (see the changelog). Run the study again before you quote them."
)


def findings(stored: Json | None) -> Findings:
    if not stored:
        return Findings()
    if (version := stored.get("format", 1)) > FINDINGS_FORMAT:
        raise UserError("The study was last run by a newer Subspacer. Upgrade.")
    found = Findings(**stored)
    if version < FINDINGS_FORMAT:
        found.reusable = False
        found.notes += [OUTDATED_NOTE] * bool(found.estimate or found.stable_features)
    return found


def trials(records: list[Json]) -> list[Trial]:
    """Study format 1 had no selection score, and favoured only the latest pool."""
    loaded = [Trial.from_json(trial_record(record)) for record in records]
    old = [t for t in loaded if t.score is not None and t.selection_score is None]
    latest, top = max((t.number for t in old if t.origin != "pool"), default=-1), None
    for trial in old:
        favoured = trial if trial.number > latest else replace(trial, origin="local")
        value = choice.with_selection_score(favoured, top).selection_score or 0.0
        loaded[loaded.index(trial)] = replace(trial, selection_score=value)
        top = value if top is None else max(top, value)
    return loaded


def trial_record(stored: Json) -> Json:
    """Study format 1 had other names, and told why a trial failed only in words."""
    if "failure" in stored:
        return stored
    reason, combiner = stored["reason"], stored["combiner"] and dict(stored["combiner"])
    failure = {
        "complete": None,
        "pruned": FailureKind.HOPELESS if reason == "hopeless" else FailureKind.OUT_OF_TIME,
        "failed": FailureKind.ERROR,
    }[stored["state"]]
    if "`fit_timeout`" in reason:
        failure = FailureKind.HUNG
    elif "out of memory" in reason:
        failure = FailureKind.MEMORY
    if combiner:
        combiner["inverse_temperatures"] = combiner.pop("sharpness")
    origin = "pool" if stored["origin"] == "closing" else stored["origin"]
    return stored | {"origin": origin, "combiner": combiner, "failure": failure}


def _columns(stored: list[Json]) -> list[Json]:
    return [
        {key: value for key, value in column.items() if key != "spellings"} for column in stored
    ]


def table_facts(stored: Json) -> Json:
    if "format" in stored:
        return stored
    columns = _columns(stored["columns"])
    return stored | {"format": 1, "columns": columns, "file_order": [*range(len(columns))]}


def load_model(path: Path) -> tuple[Any, Manifest]:
    model, stored = bundle.load(path)
    if stored["format"] == 1:  # Its reader knew only the spellings that training had seen.
        stored |= {"columns": _columns(stored["columns"]), "ranges": {}}
        reader = stock_reader([Column.from_json(c) for c in stored["columns"]], stored["na_values"])
        model.steps[0] = ("read", reader)
        stock.pin_output(model)
    return model, Manifest(**stored)


def to_resume(
    version: int, table: Table, stored: Callable[[], Table]
) -> tuple[Table, Callable[[Any], str]]:
    """The table, and the names for a user's own objects, that a study of this format knows."""
    if version > 1:
        return table, name_for
    if sparse.issparse(table.values):  # Format 1 stored every table dense.
        limits.check_shape(*table.values.shape)
        table = replace(table, values=table.values.toarray(order="F"))
    return _with_stored_columns(table, stored()), _name_in_format_1


def _with_stored_columns(table: Table, stored: Table) -> Table:
    """Format 1 found other identifiers, and other kinds for limits, durations and long codes.

    Its trials count on those columns, so they are kept if all others are the same.
    """
    aside, added = (set(a.names) - set(b.names) for a, b in ((stored, table), (table, stored)))
    ignored = {column.name for column in (*table.ignored, *stored.ignored)}
    before = {column.name: column for column in stored.columns}
    changed = {
        c.name for c in table.columns if c.name in before and _is_read_anew(c, before[c.name])
    }
    if not aside | added | changed or not aside | added <= ignored:
        return table
    shared = (t.values[:, ~np.isin(t.names, [*aside, *added, *changed])] for t in (stored, table))
    if not np.array_equal(next(shared), next(shared), equal_nan=True):
        return table
    notes = [
        f"This study was begun with {listing(map(repr, sorted(aside)))} as a feature, which new "
        "studies set aside. Its scores may flatter: run it under another `name`."
    ] * bool(aside) + [
        f"This study goes on with {listing(map(repr, sorted(changed)))} as it first read them. "
        "A study under another `name` reads them better."
    ] * bool(changed)
    return replace(
        table,
        values=stored.values,
        columns=stored.columns,
        keep=stored.keep,
        ignored=stored.ignored,
        file_order=stored.file_order,
        notes=(*table.notes, *notes),
    )


def _is_read_anew(now: Column, before: Column) -> bool:
    if now.kind == before.kind:
        return now.unit == PERCENT
    return bool(now.limits or now.unit) or any(map(is_too_long_for_float, now.levels))


def _name_in_format_1(given: Any) -> str:
    try:
        content = joblib.hash(given)
    except Exception:  # Lambdas and local classes need pickling by value.
        content = digest(cloudpickle.dumps(given))
    code = getattr(getattr(given, "__code__", None), "co_code", b"")
    return name_for(given)[:-8] + digest(content, code)[:8]
