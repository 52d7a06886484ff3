"""The table that a study works on, and how it is made from raw cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from subspacer.data import limits
from subspacer.data.cells import natural_order
from subspacer.data.column import Column
from subspacer.data.columns import learn_columns
from subspacer.data.events import event_value
from subspacer.data.grid import RawTable
from subspacer.data.notes import column_notes, target_notes
from subspacer.data.options import TableOptions
from subspacer.data.sparse_tables import survey_block
from subspacer.data.target import make_target, read_target
from subspacer.data.text_column import TextColumn
from subspacer.data.unusable import reasons_to_ignore
from subspacer.errors import UserError, listing
from subspacer.files import digest
from subspacer.matrices import Matrix, covariances
from subspacer.targets import Target

FEWEST_SPARSE_COLUMNS, FEWEST_SPARSE_CELLS, SPARSE_SHARE = 1000, 1_000_000, 0.04
ROLES = ("group", "time", "weight")


@dataclass(frozen=True, eq=False)
class Table:
    """The usable rows and columns as numbers.

    Attributes
    ----------
    values
        One column per entry of `columns`, which are sorted by name so that the order in the
        file cannot change a result. It is a sparse array if a dense one would be too large.
    y
        Class codes, or numbers.
    keep
        Positions of the columns that every member gets.
    ignored
        The other columns, each with its reason.
    origin
        Each row's position among the rows that were read.
    file_order
        The positions of the columns in the order that the file has them.
    reading
        How its file was read, as options that may serve for the next such file.
    """

    values: Matrix
    columns: tuple[Column, ...]
    y: np.ndarray
    target: Target
    origin: np.ndarray
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    weights: np.ndarray | None = None
    keep: tuple[int, ...] = ()
    na_values: tuple[str, ...] = ()
    ignored: tuple[Column, ...] = ()
    notes: tuple[str, ...] = ()
    file_order: tuple[int, ...] = ()
    reading: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def kinds(self) -> np.ndarray:
        return np.array([column.kind for column in self.columns])

    @cached_property
    def censored(self) -> list[int]:
        """The positions of the columns that have detection limits."""
        return [n for n, column in enumerate(self.columns) if column.limits]

    @cached_property
    def annotations(self) -> dict[str, str]:
        return {column.name: column.annotation for column in self.columns if column.annotation}

    @cached_property
    def digest(self) -> str:
        X = self.values
        cells = (X.data, X.indices, X.indptr) if sparse.issparse(X) else (X.T,)
        arrays = (*cells, self.y, self.groups, self.times, self.weights)
        parts = [None if a is None else np.ascontiguousarray(a).data for a in arrays]
        levels = [column.levels for column in self.columns if column.levels]
        if self.target.outcome(self.y) is not None:  # Uncensored times look like any numbers.
            parts.append(memoryview(self.target.kind.encode()))
        return digest(*parts, self.names, self.kinds.tobytes(), levels, self.target.classes)

    @cached_property
    def filled_per_row(self) -> int:
        """How many of a row's cells are not zero, on average."""
        X = self.values
        return 1 + int(X.nnz if sparse.issparse(X) else np.count_nonzero(X)) // len(self.y)

    @cached_property
    def is_sparse(self) -> bool:
        """Whether methods get sparse arrays. That goes by the cells, not by how they were given."""
        if sparse.issparse(self.values):
            return True
        width = len(self.columns)
        return (
            width >= FEWEST_SPARSE_COLUMNS
            and self.values.size >= FEWEST_SPARSE_CELLS
            and all(column.kind == "numeric" and not column.missing for column in self.columns)
            and self.filled_per_row <= SPARSE_SHARE * width
        )

    @cached_property
    def by_column(self) -> sparse.csc_array:
        return sparse.csc_array(self.values)

    def cells(self, rows: np.ndarray, columns: Any) -> np.ndarray:
        """A dense part, or a single column."""
        if np.ndim(columns) == 0:
            return self.cells(rows, [columns])[:, 0]
        if sparse.issparse(self.values):
            return self.values[:, columns].tocsr()[rows].toarray()
        return self.values.T[np.ix_(columns, rows)].T

    def worth_testing(self, most: int) -> np.ndarray:
        """All columns; but of a sparse table, the `most` that go most with the target."""
        if not self.is_sparse:
            return np.arange(len(self.columns))
        contrasts, shares = self.target.contrasts(self.y), np.ones(len(self.y))
        contrasts = contrasts / contrasts.std(axis=0).clip(1e-300)
        forms = self.by_column, self.by_column.sign()
        strength = np.vstack([abs(covariances(X, contrasts, shares)) for X in forms]).max(axis=0)
        return np.sort(np.argsort(-strength, kind="stable")[:most])

    def named(self, columns: Sequence[int] | None) -> list[str]:
        return self.names if columns is None else [self.names[column] for column in columns]

    def in_file_order_of(self, names: Sequence[str], order: Sequence[int]) -> Table:
        """With the order that the same columns had in another file. Spectra depend on it."""
        return replace(self, file_order=tuple(order)) if list(names) == self.names else self

    def weights_at(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.weights is None else self.weights[rows]


@dataclass(frozen=True)
class Labels:
    """A target that Python code gave apart from the table, with its groups and weights."""

    y: np.ndarray
    kind: str
    groups: Any = None
    weights: Any = None


def survey(
    raw: RawTable, options: TableOptions, target: str | None, used: np.ndarray
) -> tuple[list[Column], np.ndarray, list[Column]]:
    """The feature columns, their values in the used rows, and the ignored columns."""
    kinds = {raw.find(name, "kinds"): kind for name, kind in options.kinds.items()}
    keep = {raw.find(name, "keep") for name in options.keep}
    aside = {raw.find(name, "drop"): "named in `drop`" for name in options.drop}
    aside |= {name: "named in `kinds`" for name, kind in kinds.items() if kind == "ignored"}
    for role in (*ROLES, "event"):
        if (name := getattr(options, role)) is not None:
            aside[raw.find(name, role)] = f"the `{role}` column"
    if clash := (keep & {*aside, target}) or ({target} & set(aside)):
        raise UserError(
            f"Column {clash.pop()!r} has two roles. Name it in only one of `target`, `keep`, "
            "`drop`, `event`, `group`, `time` and `weight`."
        )
    aside = {n: why for n, why in raw.aside.items() if n not in {*keep, *kinds, target}} | aside
    names = sorted(set(raw.names.tolist()) - {*aside, target}, key=natural_order)
    options = replace(options, kinds=kinds)
    ignored = [
        Column(name, "ignored", int(raw.frame[name].isna().sum()) if name in raw.frame else 0, why)
        for name, why in aside.items()
    ]
    if raw.block:
        columns, values, constant = survey_block(raw, names, options, used, keep)
        return columns, values, ignored + constant
    columns, values = learn_columns(raw, names, options, used)
    reasons = reasons_to_ignore(columns, values, used)
    features = []
    for position, (column, reason) in enumerate(zip(columns, reasons, strict=True)):
        if reason and column.name not in keep and column.name not in kinds:
            ignored.append(Column(column.name, "ignored", column.missing, reason))
        else:
            features.append(position)
    if len(features) < len(columns):
        values = _compacted(values, features)
    return [columns[n] for n in features], values if used.all() else values[used], ignored


def _compacted(values: np.ndarray, columns: list[int]) -> np.ndarray:
    """`values[:, columns]` in the same memory, since a copy of a large table is slow."""
    for place, column in enumerate(columns):
        if place != column:
            values[:, place] = values[:, column]
    return values[:, : len(columns)]


@limits.within_memory()
def make_table(raw: RawTable, options: TableOptions, given: Labels | None = None) -> Table:
    """The target is `given`, or else the column that the options name."""
    target, about, options = None, [], with_weights_of(raw, options)
    if given is None:
        if options.target is None and "target" not in raw.frame:
            raise UserError(f"Name the column to predict with --target. {raw.target_choices()}")
        target = raw.find("target" if options.target is None else options.target, "target")
        column, y, kind = read_target(raw, target, options)
        given, about = Labels(y, kind), target_notes(column)
    notes, (groups, times, weights) = [*raw.notes, *about], roles(raw, options, given)
    used = ~pd.isna(given.y)
    if not used.all():
        notes.append(f"{(~used).sum():,} rows with an empty target are left out.")
    if weights is not None and (weightless := used & (weights == 0)).any():
        notes.append(f"{weightless.sum():,} rows with weight 0 are left out.")
        used &= ~weightless
    event, positive = "event", options.positive_class
    if options.event is not None:
        event, positive = raw.find(options.event, "event"), event_value(raw, options)
    predicted, y = make_target(target or "target", given.y[used], given.kind, positive, event)
    columns, values, ignored = survey(raw, options, target, used)
    if not columns:
        why = listing(f"{column.name} ({column.reason})" for column in ignored)
        raise UserError(f"No column is left to learn from. Ignored: {why or 'none'}.")
    rows = np.flatnonzero(used)
    for role, role_values in zip(ROLES, (groups, times, weights), strict=True):
        if role_values is not None and np.isnan(role_values[rows]).any():
            place = raw.frame.index[rows[np.isnan(role_values[rows]).argmax()]]
            raise UserError(
                f"The `{role}` is empty in {raw.place} {place}. Fill it in or remove it."
            )
    if times is not None:
        order = np.argsort(times[rows], kind="stable")
        rows, values, y = rows[order], values[order], y[order]
    kept = {raw.find(name, "keep") for name in options.keep}
    return Table(
        values if raw.block else np.asfortranarray(values),
        tuple(columns),
        y,
        predicted,
        rows,
        groups=None if groups is None else groups[rows],
        times=None if times is None else times[rows],
        weights=None if weights is None else weights[rows],
        keep=tuple(n for n, column in enumerate(columns) if column.name in kept),
        na_values=tuple(options.na_values),
        ignored=tuple(ignored),
        notes=(*notes, *column_notes(columns)),
        file_order=tuple(raw.names.get_indexer([c.name for c in columns]).argsort().tolist()),
        reading=raw.reading,
    )


def with_weights_of(raw: RawTable, options: TableOptions) -> TableOptions:
    """Row weights that the file's format declares count, unless they are dropped."""
    unnamed = options.weight is None and raw.weights not in options.drop
    return replace(options, weight=raw.weights) if unnamed else options


def roles(raw: RawTable, options: TableOptions, given: Labels) -> list[np.ndarray | None]:
    def ordered(name: str, role: str) -> np.ndarray:
        name = raw.find(name, role)
        (column,), values = learn_columns(raw, [name], options)
        if column.kind == "categorical":
            text = TextColumn(raw, name, options)
            if np.isnan(numbers := text.numbers()[0][text.rows]).all():
                raise UserError(f"The `{role}` column {name!r} must hold numbers or dates.")
            return numbers
        return values[:, 0]

    groups, weights = given.groups, given.weights
    if options.group is not None:
        text = TextColumn(raw, raw.find(options.group, "group"), options)
        groups = np.array([name or None for name in text.texts], dtype=object)[text.rows]
    if groups is not None:
        codes = pd.factorize(np.asarray(groups))[0]
        groups = np.where(codes < 0, np.nan, codes)
    if options.weight is not None:
        weights = ordered(options.weight, "weight")
    if weights is not None and ((weights < 0).any() or not np.nansum(weights)):
        raise UserError("Row weights must not be negative, and not all zero.")
    return [groups, None if options.time is None else ordered(options.time, "time"), weights]
