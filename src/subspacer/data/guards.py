"""Checks for tables whose score would mislead: too few rows, leaks, and repeated subjects."""

import re
from collections.abc import Collection

import numpy as np

from subspacer.data import limits
from subspacer.data.events import is_named_like_an_event
from subspacer.data.identifiers import MOST_DIFFER
from subspacer.data.leaks import check_leaks
from subspacer.data.options import TableOptions
from subspacer.data.table import Table
from subspacer.errors import UserError

_SUBJECTS = "patient|subject|subj|participant|person|donor|animal|mouse|individual|customer|user"
_SUBJECT_NAME = re.compile(
    rf"(?i)(.*[\W_])?({_SUBJECTS}|pat|client)[\W_]?(id|no|nr|code)|{_SUBJECTS}|p?id|mrn"
)


@limits.within_memory()
def check_table(table: Table) -> list[str]:
    """Raise where the run must stop. Return what the user should know."""
    if len(table.y) < limits.FEWEST_ROWS:
        raise UserError(
            f"Too few rows: {len(table.y)} have a target, and a study needs {limits.FEWEST_ROWS}."
        )
    _refuse_repeated_subjects(table)
    return table.target.check(table.y) + check_leaks(table)


def check_inferred_task(table: Table, options: TableOptions) -> None:
    """Raise if no `task` was given, and the table looks like another than was inferred."""
    if options.task is None:
        _refuse_unnamed_event(table, options.kinds)


def _refuse_unnamed_event(table: Table, kinds: Collection[str]) -> None:
    """Times that were cut short are no plain numbers, and their flag would be the top feature."""
    if table.target.kind != "regression" or table.y.min() < 0:
        return
    for position, name in enumerate(table.names):
        settled = position in table.keep or name in kinds
        if not settled and is_named_like_an_event(name, table.target.name):
            values = table.cells(np.arange(len(table.y)), position)
            if len(np.unique(values[~np.isnan(values)])) == 2:
                raise UserError(
                    f"This looks like survival data: {table.target.name!r} may be a time, and "
                    f"{name!r} may say whether an event was seen. If so, name it in `event` (in "
                    "Python, use SubspaceSearchSurvival). If not, pass --task regression, or name "
                    "it in `kinds`, `keep` or `drop`."
                )


def _refuse_repeated_subjects(table: Table) -> None:
    if table.groups is None and (names := _repeated_subjects(table)):
        raise UserError(
            f"Column {names[0]!r} looks like a subject id, and its values repeat. Rows of one "
            "subject on both sides of a split flatter the score. Name it in `group` to "
            "hold subjects out together, or in `drop` (or `keep`) if rows are independent."
        )


def _repeated_subjects(table: Table) -> list[str]:
    names = []
    for position, name in enumerate(table.names):
        if _SUBJECT_NAME.fullmatch(name) and position not in table.keep:
            values = table.cells(np.arange(len(table.y)), position)
            values = values[~np.isnan(values)]
            if 2 < len(np.unique(values)) < len(values) and (values % 1 == 0).all():
                names.append(name)
    # Setting an id aside does not keep the rows of one subject together.
    aside = [column.name for column in table.ignored if column.reason == MOST_DIFFER]
    return names + [name for name in aside if _SUBJECT_NAME.fullmatch(name)]
