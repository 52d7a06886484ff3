"""Checks for tables whose score would mislead: too few rows, leaks, and repeated subjects."""

import re

import numpy as np
from scipy.stats import rankdata

from subspacer.data import limits
from subspacer.data.table import Table
from subspacer.errors import UserError, listing

_SUBJECTS = "patient|subject|subj|participant|person|donor|animal|mouse|individual|customer|user"
_SUBJECT_NAME = re.compile(
    rf"(?i)(.*[\W_])?({_SUBJECTS}|pat|client)[\W_]?(id|no|nr|code)|{_SUBJECTS}|p?id|mrn"
)
SCREENED_ROWS = 1000
FEWEST_ROWS_FOR_A_LEAK = 20  # With fewer, a column can match the target by chance.


def check_table(table: Table) -> list[str]:
    """Raise where the run must stop. Return what the user should know."""
    if len(table.y) < limits.FEWEST_ROWS:
        raise UserError(
            f"Too few rows: {len(table.y)} have a target, and a study needs {limits.FEWEST_ROWS}."
        )
    _refuse_repeated_subjects(table)
    return _rare_classes(table) + _leaks(table)


def _rare_classes(table: Table) -> list[str]:
    counts = np.bincount(table.y) if table.task.classes else np.zeros(0)
    if len(counts) and counts.max() < 2:
        raise UserError(f"Every row of {table.target!r} is a class of its own. Check `target`.")
    rare = [f"{table.task.classes[code]!r} ({counts[code]})" for code in np.flatnonzero(counts < 5)]
    return [f"Rare classes, missing from some folds: {listing(rare)}."] if rare else []


def _refuse_repeated_subjects(table: Table) -> None:
    for position, name in enumerate(table.names if table.groups is None else []):
        if _SUBJECT_NAME.fullmatch(name) and position not in table.keep:
            values = table.values[:, position]
            values = values[~np.isnan(values)]
            if 2 < len(np.unique(values)) < len(values) and (values % 1 == 0).all():
                raise UserError(
                    f"Column {name!r} looks like a subject id, and its values repeat. Rows of one "
                    "subject on both sides of a split flatter the score. Name it in `group` to "
                    "hold subjects out together, or in `drop` (or `keep`) if rows are independent."
                )


def _leaks(table: Table) -> list[str]:
    if len(table.y) < FEWEST_ROWS_FOR_A_LEAK:
        return []
    rows = np.random.default_rng(0).permutation(len(table.y))[:SCREENED_ROWS]
    notes = []
    for position in np.flatnonzero(_closeness(table, rows) >= 0.97).tolist():
        name = table.names[position]
        if position in table.keep:
            continue
        if _is_recoding(table, position):
            raise UserError(
                f"Column {name!r} is the target in disguise: each gives the other exactly. Name "
                "it in `drop`, or in `keep` if it really is known before the target is."
            )
        notes.append(repr(name))
    if not notes:
        return []
    return [f"Almost the same as the target: {listing(notes)}. If that is a leak, use `drop`."]


def _closeness(table: Table, rows: np.ndarray) -> np.ndarray:
    """For each column, 1 if it orders or sorts the rows just as the target does."""
    values, y = table.values[rows], table.y[rows]
    blocks = (values[:, start : start + 2000] for start in range(0, values.shape[1], 2000))
    closeness = np.concatenate([_rank_closeness(block, y, table.task.width) for block in blocks])
    for position in np.flatnonzero(table.kinds == "categorical"):
        level = np.unique(values[:, position], return_inverse=True)[1]
        if level.max() < len(rows) / 4:
            ideal = table.task.ideal(y)
            means = np.column_stack([np.bincount(level, c) / np.bincount(level) for c in ideal.T])
            closeness[position] = means[level].var(axis=0).sum() / (ideal.var(axis=0).sum() or 1)
    return closeness


def _rank_closeness(values: np.ndarray, y: np.ndarray, width: int) -> np.ndarray:
    ranks = rankdata(np.nan_to_num(values, nan=-1e300), axis=0) - (len(y) + 1) / 2
    ideal = rankdata(y) - (len(y) + 1) / 2
    if width == 1:
        return (ideal @ ranks) ** 2 / np.maximum((ranks**2).sum(axis=0) * (ideal @ ideal), 1e-300)
    membership = np.eye(width)[y].T
    between = ((membership @ ranks) ** 2 / np.maximum(membership.sum(axis=1), 1)[:, None]).sum(0)
    return between / ((ideal @ ideal) or 1)


def _is_recoding(table: Table, position: int) -> bool:
    values = table.values[:, position]
    known = ~np.isnan(values) | (len(np.unique(values)) == table.task.width)
    level = np.unique(values[known], return_inverse=True)[1]
    target = np.unique(table.y[known], return_inverse=True)[1]
    if table.task.classes or table.kinds[position] == "categorical":
        pairs = len(np.unique(level * (target.max() + 1) + target))
        return bool(pairs == level.max() + 1 == target.max() + 1)
    return bool((level == target).all() or (level == target.max() - target).all())
