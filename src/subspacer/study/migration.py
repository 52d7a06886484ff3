"""All that Subspacer knows of the forms in which earlier releases stored their studies."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import cloudpickle
import joblib
import numpy as np

from subspacer.data.table import Table
from subspacer.errors import listing
from subspacer.files import digest
from subspacer.fingerprint import name_for
from subspacer.study.folder import StudyFolder


def as_stored(folder: StudyFolder, table: Table) -> tuple[Table, Callable[[Any], str]]:
    """The table and the names for a user's own objects under which this study can resume."""
    if not (folder / "id").exists():
        return table, name_for
    with folder.damage_explained():
        if "format" in json.loads((folder / "table.json").read_text("utf-8")):
            return table, name_for
        stored = folder.load_problem(with_own=False).table
    return _with_stored_columns(table, stored), _name_in_format_1


def _with_stored_columns(table: Table, stored: Table) -> Table:
    """Format 1 set other columns aside as identifiers. Its trials count on their positions."""
    aside, added = (set(a.names) - set(b.names) for a, b in ((stored, table), (table, stored)))
    ignored = {column.name for column in (*table.ignored, *stored.ignored)}
    if not aside | added or not aside | added <= ignored:
        return table
    shared = (t.values[:, ~np.isin(t.names, [*aside, *added])] for t in (stored, table))
    if not np.array_equal(next(shared), next(shared), equal_nan=True):
        return table
    note = (
        f"This study was begun with {listing(map(repr, sorted(aside)))} as a feature, which new "
        "studies set aside. Its scores may flatter: run it under another `name`."
    )
    return replace(
        table,
        values=stored.values,
        columns=stored.columns,
        keep=stored.keep,
        ignored=stored.ignored,
        notes=(*table.notes, note) if aside else table.notes,
    )


def _name_in_format_1(given: Any) -> str:
    try:
        content = joblib.hash(given)
    except Exception:  # Lambdas and local classes need pickling by value.
        content = digest(cloudpickle.dumps(given))
    code = getattr(getattr(given, "__code__", None), "co_code", b"")
    return name_for(given)[:-8] + digest(content, code)[:8]
