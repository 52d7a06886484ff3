"""Splitting rows. Every split in the product comes from here, so all honour groups and time."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import model_selection

from subspacer.data.table import Table
from subspacer.errors import UserError
from subspacer.files import digest


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows of the table to train on and to predict. The final fit has none to predict."""

    train: np.ndarray
    test: np.ndarray
    repeat: int = 0

    @classmethod
    def whole(cls, rows: np.ndarray) -> "Fold":
        return cls(rows, rows[:0])

    @cached_property
    def train_key(self) -> str:
        return digest(self.train.astype(np.int32).data)

    @cached_property
    def key(self) -> str:
        return digest(self.train_key, self.test.astype(np.int32).data)


def most_folds(table: Table, rows: np.ndarray) -> int:
    most = len(rows)
    if table.task.classes:
        most = int(np.bincount(table.y[rows]).max())
    if table.groups is not None:
        most = min(most, len(np.unique(table.groups[rows])))
    if table.times is not None:
        most = min(most, len(np.unique(table.times[rows])) - 1)
    return most


def make_folds(
    table: Table, rows: np.ndarray, count: int, repeats: int, seed: int | None
) -> list[Fold]:
    """Repeated (stratified) K-fold over `rows`, with fewer folds where `count` is impossible.

    Without a seed the rows are not shuffled.
    """
    count = min(count, most_folds(table, rows))
    if table.times is not None and count >= 1:
        return _forward_folds(table, rows, count)
    if count < 2:
        raise UserError(
            "Too few rows, groups or distinct times to split into folds. "
            "Give more, or check `group` and `time`."
        )
    y, classes = table.y[rows], bool(table.task.classes)
    groups = None if table.groups is None else table.groups[rows]
    if groups is None:
        kind = model_selection.StratifiedKFold if classes else model_selection.KFold
    else:
        # The stratified one loops over groups in Python, and with many, chance stratifies well.
        stratify = classes and len(np.unique(groups)) <= 2000
        kind = model_selection.StratifiedGroupKFold if stratify else model_selection.GroupKFold
    # One generator serves all the repeats, as in RepeatedKFold.
    shuffling = (
        {} if seed is None else {"shuffle": True, "random_state": np.random.RandomState(seed)}
    )
    with warnings.catch_warnings(action="ignore"):
        return [
            Fold(rows[train], rows[test], repeat)
            for repeat in range(repeats)
            for train, test in kind(count, **shuffling).split(y, y, groups)
            if len(test) and len(train)
        ]


def _forward_folds(table: Table, rows: np.ndarray, count: int) -> list[Fold]:
    """Each block of times is predicted from the times before it."""
    assert table.times is not None
    times, moment = np.unique(table.times[rows], return_inverse=True)
    block = np.searchsorted(np.linspace(0, len(times), count + 2)[1:].round(), moment, "right")
    folds = []
    for number in range(1, count + 1):
        train, test = rows[block < number], rows[block == number]
        if table.groups is not None:
            held = np.unique(table.groups[test])
            if np.isin(table.groups[train], held).mean() > 0.5:
                # Subjects are followed over time: hold out only some, or none is left to train on.
                parts = min(max(count, 2), len(held))
                held = held[number % parts :: parts]
            test = test[np.isin(table.groups[test], held)]
            train = train[~np.isin(table.groups[train], held)]
        if len(train) and len(test):
            folds.append(Fold(train, test))
    if not folds:
        raise UserError("No split keeps both `group` and `time` apart. Give more groups.")
    return folds


def own_folds(table: Table, cv: Any) -> list[Fold]:
    """The folds of a user's splitter, which sees the rows in the order they were given."""
    rows = np.argsort(table.origin)
    splitter = model_selection.check_cv(cv, table.y, classifier=bool(table.task.classes))
    if not hasattr(cv, "split") and not isinstance(
        cv, int
    ):  # Listed indices count the rows that were left out, too.
        return [
            Fold(rows[np.isin(table.origin[rows], train)], rows[np.isin(table.origin[rows], test)])
            for train, test in splitter.split()
        ]
    groups = None if table.groups is None else table.groups[rows]
    folds: list[Fold] = []
    seen, repeat = np.zeros(len(rows), dtype=bool), 0
    for train, test in splitter.split(table.values[rows], table.y[rows], groups):
        if seen.all():
            seen[:], repeat = False, repeat + 1
        seen[test] = True
        folds.append(Fold(rows[train], rows[test], repeat))
    return folds


def check_own_folds(table: Table, folds: list[Fold]) -> None:
    for fold in folds:
        if (
            table.groups is not None
            and np.isin(table.groups[fold.test], table.groups[fold.train]).any()
        ):
            raise UserError("`cv` puts a group on both sides of a split. Use a group splitter.")
        if table.times is not None and table.times[fold.train].max() > table.times[fold.test].min():
            raise UserError("`cv` trains on later rows than it tests. Leave `cv` or `time` out.")


def units(table: Table, rows: np.ndarray) -> np.ndarray:
    """A code from 0 up for what each row is resampled with: its group, its stretch of time."""
    if table.groups is not None:
        return np.unique(table.groups[rows], return_inverse=True)[1]
    if table.times is not None:
        times, moment = np.unique(table.times[rows], return_inverse=True)
        return moment // max(1, round(len(times) ** (1 / 3)))
    return np.unique(rows, return_inverse=True)[1]


def set_aside(table: Table, rows: np.ndarray, size: int, seed: int) -> Fold:
    """About `size` rows to train on and the others to test on; with time, the later ones."""
    if table.times is not None and table.groups is None:
        cut = max(table.times[rows[size]], np.unique(table.times[rows])[:2].max())
        return Fold(rows[table.times[rows] < cut], rows[table.times[rows] >= cut])
    if table.times is not None:
        last = make_folds(table, rows, 4, 1, seed)[-1]
        return Fold(last.train[-size:], last.test)
    unit = units(table, rows)
    place = np.random.default_rng(seed).permutation(unit.max() + 1)[unit].astype(float)
    if table.task.classes and table.groups is None:
        for code in range(table.task.width):
            of_class = table.y[rows] == code
            place[of_class] = place[of_class].argsort().argsort() / max(1, of_class.sum())
    chosen = place < max(np.sort(place)[size], np.unique(place)[:2].max())
    return Fold(rows[chosen], rows[~chosen])
