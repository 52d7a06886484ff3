"""What users should hear about how their columns were read."""

from collections.abc import Sequence

from subspacer.data.column import Column
from subspacer.data.quantities import CLOCKS
from subspacer.data.target import case_twins
from subspacer.errors import listing


def target_notes(column: Column) -> list[str]:
    if column.unit in CLOCKS:
        return [f"The target {column.name!r} is read, and predicted, in seconds."]
    limits = f"In the target, a limit counts as that value: {listing(column.limits, 3)}."
    return [limits] if column.limits else []


def column_notes(columns: Sequence[Column]) -> list[str]:
    notes = []
    if censored := [f"{c.name} ({listing(c.limits, 2)})" for c in columns if c.limits]:
        notes.append(f"Limits are read as the limit's value, with a marker: {listing(censored)}.")
    if timed := [column.name for column in columns if column.unit in CLOCKS]:
        notes.append(f"Durations and clock times are read in seconds: {listing(timed)}.")
    return notes + [
        f"Column {column.name!r} has values that differ only in letter case, and they are kept "
        f"apart: {listing(twins)}."
        for column in columns
        if column.levels and (twins := case_twins(column))
    ]
