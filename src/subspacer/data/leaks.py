"""Columns that give the target away: made from it, or the ones that it was made from.

A quick screen of all columns picks suspects, and each of those is then tested with care. A finding
must be both close and beyond what chance gives among so many columns.
"""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.special import gammaln
from scipy.stats import hypergeom, rankdata

from subspacer.data.copies import row_hashes
from subspacer.data.dependence import (
    levels_of,
    log_arrangements,
    mean_step,
    rough_screen,
    roughness,
)
from subspacer.data.table import Table
from subspacer.errors import UserError, listing

FEWEST_ROWS = 20
SCREENED_ROWS, PAIR_SCREENED_ROWS = 1000, 150
MOST_SUSPECTS, MOST_PAIRS = 300, 3000
FALSE_ALARMS = 1e-3  # The accepted chance that a table of noise gets a note.
# The most roughness of: a suspect, a copy with some wrong labels, a function, a formula.
SUSPECT, MISLABELLED, FUNCTION, FORMULA = 0.55, 0.25, 0.04, 0.002
MOST_SPARSE_SUSPECTS = 200
OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


def check_leaks(table: Table) -> list[str]:
    """Raise for an exact recoding of the target. Return notes on other likely leaks."""
    if len(table.y) < FEWEST_ROWS:
        return []
    rows = _sample(table, SCREENED_ROWS)
    needed = np.log(len(table.columns) / FALSE_ALARMS)
    found: dict[int, str] = {}
    for position in _suspects(table, rows):
        if _is_recoding(table, position, rows):
            raise UserError(
                f"Column {table.names[position]!r} is the target in disguise: each gives the "
                "other exactly. Name it in `drop`, or in `keep` if it really is known before the "
                "target is."
            )
        if finding := _finding(table, position, rows, needed):
            found[position] = finding
    named = defaultdict(list)
    for position, finding in (_filled_for_one_class(table, rows, needed) | found).items():
        named[finding].append(repr(table.names[position]))
    if formula := _formula(table, rows, found):
        named["The target follows from two columns"].append(formula)
    return [
        f"{finding}: {listing(names)}. If that is a leak, use `drop`."
        for finding, names in named.items()
    ]


def _sample(table: Table, size: int) -> np.ndarray:
    """Independent rows in random order, with every class, or both ends of a numeric target."""
    random = np.random.default_rng(0)
    rows = random.permutation(len(table.y))
    if table.groups is not None:
        first = rows[~pd.Index(table.groups[rows]).duplicated()]
        label = pd.Series(table.y[first], index=table.groups[first])
        if (label[table.groups].to_numpy() == table.y).all():  # Each group has one outcome.
            rows = first
    rows = rows[table.target.screening_rows(table.y[rows], size)]
    return _without_copies(table, random.permutation(rows))


def _without_copies(table: Table, rows: np.ndarray) -> np.ndarray:
    """Copies of a row agree in everything, so they would make any column look like a leak."""
    some = table.cells(rows, table.worth_testing(100)[:100])
    combinations = sum(np.log(len(np.unique(column))) for column in some.T)
    if combinations < np.log(10 * len(rows)):  # In so coarse a table, rows repeat by chance.
        return rows
    alike = pd.DataFrame(some).duplicated(keep=False).to_numpy()
    keys = row_hashes(table.values, rows[alike], np.arange(len(table.columns)))
    whole = pd.MultiIndex.from_arrays([keys, table.y[rows[alike]]])
    return np.delete(rows, np.flatnonzero(alike)[whole.duplicated()])


def _blank(values: np.ndarray) -> np.ndarray:
    """The gaps, or in a column without any, the zeros."""
    gaps = np.isnan(values)
    return np.where(gaps.any(axis=0), gaps, values == 0)


def _suspects(table: Table, rows: np.ndarray) -> list[int]:
    rows_by_y = np.argsort(table.y[rows], kind="stable")
    scores, columns = [], np.setdiff1d(table.worth_testing(MOST_SPARSE_SUSPECTS), table.keep)
    if not len(columns):
        return []
    step = max(1, 200_000 // len(rows))
    for start in range(0, len(columns), step):
        block = table.cells(rows, columns[start : start + step])
        score = np.minimum(*rough_screen(block, table.y[rows], table.target.nominal))
        if (blank := _blank(block)).any():
            score = np.minimum(score, mean_step(blank[rows_by_y].T.astype(np.float32)))
        scores.append(score)
    score = np.concatenate(scores)
    best = np.argsort(score, kind="stable")[:MOST_SUSPECTS]
    return sorted(columns[best[score[best] < SUSPECT]].tolist())


def _is_recoding(table: Table, position: int, sample: np.ndarray) -> bool:
    nominal = table.target.nominal or table.kinds[position] == "categorical"
    for rows in (sample, np.arange(len(table.y))):  # The sample rules most columns out quickly.
        values = table.cells(rows, position)
        known = ~np.isnan(values) | (len(np.unique(values)) == table.target.width)
        if not known.any():
            return False
        level, target = levels_of(values[known]), levels_of(table.y[rows][known])
        if nominal:
            pairs = len(np.unique(level * (target.max() + 1) + target))
            same = pairs == level.max() + 1 == target.max() + 1
        else:
            same = (level == target).all() or (level == target.max() - target).all()
        if not same:
            return False
    recodings = gammaln(target.max() + 2) if nominal else np.log(2)
    log_chance = np.log(len(table.columns)) + recodings - log_arrangements(target)
    return bool(log_chance < np.log(FALSE_ALARMS))


def _finding(table: Table, position: int, rows: np.ndarray, needed: float) -> str:
    values, y = table.cells(rows, position), table.y[rows]
    classes, categories = table.target.nominal, table.kinds[position] == "categorical"
    known = ~np.isnan(values)
    if known.sum() >= FEWEST_ROWS:
        x, its_y = values[known], y[known]
        forward = roughness(x, its_y, classes, needed)
        if forward < np.inf and (
            (not categories and table.target.is_near_copy(x, its_y))
            or (forward <= MISLABELLED and len(np.unique(x)) <= table.target.width)
        ):
            return "Almost the same as the target"
        if forward <= FUNCTION:
            return "The target follows from one column"
        if roughness(its_y, x, categories, needed) <= FUNCTION:
            return "Seemingly computed from the target"
    if roughness(y, _blank(values), True, needed) <= FUNCTION:
        return "Empty or zero just when the target has certain values"
    return ""


def _filled_for_one_class(table: Table, rows: np.ndarray, needed: float) -> dict[int, str]:
    """Such as a reason for leaving, which only some of those who left have given."""
    gappy = [n for n, column in enumerate(table.columns) if column.missing and n not in table.keep]
    if not gappy:
        return {}
    filled = ~np.isnan(table.cells(rows, gappy))
    strata = table.target.strata(table.y[rows])
    members = np.eye(strata.max() + 1, dtype=np.float32)[strata].T
    counts = members @ filled.astype(np.float32)
    most, size = counts.max(axis=0).astype(int), members.sum(axis=1)[counts.argmax(axis=0)]
    alone = np.flatnonzero((most == counts.sum(axis=0)) & (most >= size / 10))
    log_chance = hypergeom.logpmf(most[alone], len(rows), size[alone].astype(int), most[alone])
    beyond_chance = alone[log_chance + np.log(len(members)) < -needed]
    return {gappy[n]: "Filled for only one class" for n in beyond_chance}


def _formula(table: Table, rows: np.ndarray, leaks: Collection[int]) -> str:
    """A sum, difference, product or ratio of two columns that gives the target, if there is one."""
    classes = table.target.nominal
    usable = np.setdiff1d(table.worth_testing(MOST_SPARSE_SUSPECTS), list(leaks))
    usable = usable[table.kinds[usable] != "categorical"]
    # Among few rows, two honest columns often separate the classes.
    if not 2 <= len(usable) <= MOST_PAIRS or len(rows) < (100 if classes else FEWEST_ROWS):
        return ""
    few = _sample(table, PAIR_SCREENED_ROWS)
    values, y = table.cells(few, usable), table.y[few]
    left, right = _pairs(values, y)
    needed = np.log(len(OPERATIONS) * len(left) / FALSE_ALARMS)
    for sign, operation in OPERATIONS.items():
        with np.errstate(all="ignore"):
            score = rough_screen(operation(values[:, left], values[:, right]), y, classes)[0]
            for pair in np.argsort(score)[:5]:
                a, b = usable[left[pair]], usable[right[pair]]
                made = operation(table.cells(rows, a), table.cells(rows, b))
                known = ~np.isnan(made)
                if {a, b} & set(table.keep) or known.sum() < FEWEST_ROWS:
                    continue
                if roughness(made[known], table.y[rows][known], classes, needed) <= FORMULA:
                    return f"{table.names[a]!r} {sign} {table.names[b]!r}"
    return ""


def _pairs(values: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All pairs of columns or, if they are too many, those with one that the target follows."""
    count = values.shape[1]
    ranks = rankdata(np.nan_to_num(values), axis=0)
    strength = abs((rankdata(y) - (len(y) + 1) / 2) @ ranks) / np.maximum(ranks.std(axis=0), 1)
    order = np.argsort(-strength)
    first, second = np.triu_indices(min(count, 2 * MOST_PAIRS // count + 1), 1, count)
    pairs = np.sort([order[first[:MOST_PAIRS]], order[second[:MOST_PAIRS]]], axis=0)
    return pairs[0], pairs[1]
