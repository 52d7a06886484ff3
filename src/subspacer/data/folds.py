"""Splitting rows. Every split in the product comes from here, so all honour groups and time."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import model_selection

from subspacer.data.table import Table
from subspacer.errors import UserError
from subspacer.files import digest
from subspacer.sampling import size_with_enough_rare_rows

MANY_GROUPS = 200
ENOUGH_EVENTS = 10


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows of the table to train on and to predict. The final fit has none to predict."""

    train: np.ndarray
    test: np.ndarray
    repeat: int = 0

    @classmethod
    def whole(cls, rows: np.ndarray) -> Fold:
        return cls(rows, rows[:0])

    @cached_property
    def train_key(self) -> str:
        return digest(self.train.astype(np.int32).data)

    @cached_property
    def key(self) -> str:
        return digest(self.train_key, self.test.astype(np.int32).data)


def most_folds(table: Table, rows: np.ndarray) -> int:
    most = len(rows)
    if len(rows):
        most = int(np.bincount(table.target.strata(table.y[rows])).max())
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
    # One generator serves all the repeats, as in RepeatedKFold.
    shuffling = (
        {} if seed is None else {"shuffle": True, "random_state": np.random.RandomState(seed)}
    )
    with warnings.catch_warnings(action="ignore"):
        return [
            Fold(rows[train], rows[test], repeat)
            for repeat in range(repeats)
            for train, test in _splits(table, rows, count, shuffling)
            if len(test) and len(train)
        ]


def _splits(table: Table, rows: np.ndarray, count: int, shuffling: dict[str, Any]) -> Any:
    strata = table.target.strata(table.y[rows])
    plain = model_selection.StratifiedKFold if strata.any() else model_selection.KFold
    if table.groups is None:
        return plain(count, **shuffling).split(strata, strata)
    group = units(table, rows)
    if group.max() < MANY_GROUPS or count > MANY_GROUPS // 10:
        kind = model_selection.StratifiedGroupKFold if strata.any() else model_selection.GroupKFold
        return kind(count, **shuffling).split(strata, strata, group)
    # The stratified one loops over groups in Python. With many, their sizes even out anyway.
    of_group = unit_strata(strata, group)
    splits = plain(count, **shuffling).split(of_group, of_group)
    return [
        (np.flatnonzero(np.isin(group, a)), np.flatnonzero(np.isin(group, b))) for a, b in splits
    ]


def unit_strata(strata: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """For each unit, the rarest stratum among its rows."""
    by_rarity = np.argsort(np.bincount(strata), kind="stable")
    rarest = np.full(unit.max() + 1, len(by_rarity))
    np.minimum.at(rarest, unit, np.argsort(by_rarity)[strata])
    return by_rarity[rarest]


def events(table: Table, rows: np.ndarray) -> np.ndarray:
    """Which of the rows are of the rarer stratum. None are, unless there are just two."""
    counts = np.bincount(strata := table.target.strata(table.y[rows]))
    return (strata == counts.argmin()) & (len(counts) == 2)


def _block_ends(table: Table, rows: np.ndarray, moment: np.ndarray, count: int) -> np.ndarray:
    """Blocks of equally many times, or of equally many events where that leaves one short."""
    ends = np.linspace(0, moment.max() + 1, count + 1)[1:].round()
    when = np.sort(moment[events(table, rows)])
    if len(when) < count or np.diff([0, *np.searchsorted(when, ends)]).min() >= ENOUGH_EVENTS:
        return ends
    later = np.arange(1, count) * len(when) // count
    by_events = np.append((when[later - 1] + when[later]) // 2 + 1, ends[-1])
    return by_events if (np.diff(by_events) > 0).all() else ends


def _forward_folds(table: Table, rows: np.ndarray, count: int) -> list[Fold]:
    """Each block of times is predicted from the times before it."""
    assert table.times is not None
    moment = np.unique(table.times[rows], return_inverse=True)[1]
    block = np.searchsorted(_block_ends(table, rows, moment, count + 1), moment, "right")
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
    splitter = model_selection.check_cv(cv, table.y, classifier=table.target.nominal)
    if not hasattr(cv, "split") and not isinstance(cv, Integral):
        # Listed indices count the rows that were left out, too.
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


def shuffled_units(table: Table, rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each row's place from 0 to 1 in an order that keeps units whole and spreads each stratum."""
    unit = units(table, rows)
    strata = unit_strata(table.target.strata(table.y[rows]), unit)
    place = random.permutation(len(strata)).astype(float)
    for stratum in np.unique(strata):
        among = strata == stratum
        place[among] = place[among].argsort().argsort() / among.sum()
    return place[unit]


def set_aside(table: Table, rows: np.ndarray, size: int, seed: int) -> Fold:
    """About `size` rows to train on and the others to test on; with time, the later ones."""
    if table.times is None:
        place = shuffled_units(table, rows, np.random.default_rng(seed))
    elif table.groups is None:
        place = table.times[rows]
        if len(when := np.flatnonzero(events(table, rows))) > 1:  # Both sides need some.
            least = min(ENOUGH_EVENTS, len(when) // 2)
            size = int(np.clip(size, when[least - 1] + 1, when[-least]))
    else:
        last = make_folds(table, rows, 4, 1, seed)[-1]
        size = size_with_enough_rare_rows(table.target.strata(table.y[last.train]), size)
        return Fold(last.train[-size:], last.test)
    chosen = place < max(np.sort(place)[size], np.unique(place)[:2].max())
    return Fold(rows[chosen], rows[~chosen])


def unseen_rows(table: Table, folds: Sequence[Fold]) -> Fold:
    """The rows that the folds use, against those that a model of all these may be scored on."""
    used = np.zeros(len(table.y), dtype=bool)
    for fold in folds:
        used[fold.train] = used[fold.test] = True
    fair = ~used
    if table.groups is not None:
        fair &= ~np.isin(table.groups, table.groups[used])
    if table.times is not None:
        fair &= table.times > table.times[used].max()
    return Fold(np.flatnonzero(used), np.flatnonzero(fair))


def with_groups_whole(table: Table, folds: Sequence[Fold]) -> list[Fold]:
    """The same folds, but where one splits a group, the group follows its first row."""
    if table.groups is None:
        return list(folds)
    _, first, group = np.unique(table.groups, return_index=True, return_inverse=True)
    mended = []
    for fold in folds:
        if np.isin(group[fold.test], group[fold.train]).any():
            sides = (np.flatnonzero(np.isin(first[group], s)) for s in (fold.train, fold.test))
            fold = Fold(next(sides), next(sides), fold.repeat)
        mended += [fold] if len(fold.train) and len(fold.test) else []
    return mended


def follow_in_time(table: Table, folds: Sequence[Fold]) -> bool:
    """Whether each fold is predicted from the past, by `time` or by a splitter of that kind."""
    return table.times is not None or (
        len(folds) > 1
        and all(len(f.train) and len(f.test) and f.train.max() < f.test.min() for f in folds)
    )


def refit_folds(table: Table, outer: Fold, count: int, seed: int) -> list[Fold]:
    """The outer fold's test rows in up to `count` parts, each trained on all the other rows."""
    if table.times is not None or min(count, most_folds(table, outer.test)) < 2:
        return [outer]
    parts = make_folds(table, outer.test, count, 1, seed)
    return [Fold(np.union1d(outer.train, part.train), part.test) for part in parts]
