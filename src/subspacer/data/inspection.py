"""How a table is read, as plain JSON."""

from dataclasses import replace
from typing import Any

import numpy as np

from subspacer.data import limits
from subspacer.data.column import Column
from subspacer.data.guards import check_inferred_task, check_table
from subspacer.data.notes import column_notes
from subspacer.data.options import TableOptions
from subspacer.data.quantities import CLOCKS
from subspacer.data.sources import read_source
from subspacer.data.table import make_table, survey
from subspacer.data.target import UnclearTask, read_target
from subspacer.errors import UserError, listing


def _described(column: Column) -> dict[str, Any]:
    facts = {"name": column.name, "kind": column.kind, "missing": column.missing}
    facts |= {"annotation": column.annotation} if column.annotation else {}
    if column.kind == "ignored":
        return facts | {"reason": column.reason}
    if column.kind == "categorical":
        return facts | {"detail": f"{len(column.levels):,} levels: {listing(column.levels, 4)}"}
    if column.limits:
        return facts | {"detail": f"with the limits {listing(column.limits, 4)}"}
    if column.unit in CLOCKS:
        return facts | {"detail": "in seconds"}
    return facts | ({"detail": column.style} if column.kind == "date" and column.style else {})


@limits.within_memory()
def inspect_table(source: str, options: TableOptions) -> dict[str, Any]:
    """What would stop a run, such as a leak, is a note here."""
    raw = read_source(source, options)
    target = task = None
    if options.target is None:
        features, _, ignored = survey(raw, options, None, np.ones(len(raw.frame), dtype=bool))
        columns, notes = [*features, *ignored], [*raw.notes, *column_notes(features)]
    else:
        try:
            table = make_table(raw, options)
        except UnclearTask as error:
            raw.notes.append(f"A run would stop here. {error}")
            options = replace(options, task="regression")
            table = make_table(raw, options)
        target, task = table.target.name, table.target.kind
        columns = [*table.columns, *table.ignored, read_target(raw, target, options)[0]]
        try:
            notes = [*table.notes, *check_table(table)]
            check_inferred_task(table, options)
        except UserError as error:
            notes = [*table.notes, f"A run would stop here. {error}"]
    places = raw.names.get_indexer([column.name for column in columns])
    listed = [_described(columns[number]) for number in np.argsort(places)]
    return {
        "rows": len(raw.frame),
        "target": target,
        "task": task,
        "columns": listed,
        "notes": notes,
    }
