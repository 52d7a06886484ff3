"""The settings that an exported design and a refit take over from their study."""

from dataclasses import replace
from typing import Any

from subspacer.data.table import ROLES
from subspacer.study.folder import StudyFolder
from subspacer.study.result import StudyResult
from subspacer.study.sources import Sources
from subspacer.targets.base import OWN_SETTINGS

# The defining settings that say how to read and score a table, and not what to search.
INHERITED = (
    *("positive_class", *ROLES, "drop", "keep", "kinds", "na_values"),
    *OWN_SETTINGS,
    *("scoring", "calibrate", "max_features", "random_state"),
)


def inherited_settings(folder: StudyFolder, result: StudyResult) -> dict[str, Any]:
    """As the study was given them. None of them can hold a password."""
    definition, table = result.definition, result.problem.table
    reading = Sources.load(folder).reading_settings(folder)
    if not reading:  # The columns show a little of how their file was read.
        if table.target.name.isdecimal() and all(isinstance(c.source, int) for c in table.columns):
            reading["header"] = False
        if orders := {column.dayfirst for column in table.columns} - {None}:
            reading["dayfirst"] = orders.pop()
    return {
        **reading,
        "target": reading.get("target", table.target.name),
        "task": table.target.kind,
        **{name: definition.settings[name] for name in INHERITED if name in definition.settings},
        **table.target.reading,
        "folds": definition.folds,
        "repeats": definition.repeats,
    }


def roles_from_python(result: StudyResult) -> list[str]:
    """The roles whose values were passed to `fit`, so that no column is known to hold them."""
    table, definition = result.problem.table, result.definition
    from_column = any(column.reason == "the `weight` column" for column in table.ignored)
    found = ["weight"] if table.weights is not None and not from_column else []
    # Copies of a row are grouped too, but only after the table's digest is taken.
    unnamed = table.groups is not None and "group" not in definition.settings
    if unnamed and replace(table, groups=None).digest != definition.data["digest"]:
        found.append("group")
    return found
