"""From a table with features in rows, and its labels, to one with a row for each sample."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from subspacer.data import limits
from subspacer.data.annotations import annotations_in
from subspacer.data.cells import as_text, is_padded_code
from subspacer.data.grid import RawTable, named, unused_name
from subspacer.data.options import TableOptions
from subspacer.data.sample_names import labelled, sample_columns, sample_pattern
from subspacer.data.text_column import TextColumn
from subspacer.errors import UserError, listing

TRAIT = "a sample trait; name it in `keep` or `kinds` to use it"
_ID_COLUMN = re.compile(r"(?i)(?<![a-z])ids?$|probe|precursor")
_TECHNICAL = {
    (
        *("__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not"),
        *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),
    ): "a count of unassigned reads",
    ("REV__", "CON__"): "a decoy or contaminant",
}


@dataclass(frozen=True)
class FeatureRows:
    """
    Attributes
    ----------
    samples
        The table's sample columns, if its format says which they are.
    traits
        What the file itself says of the samples, with their names as the index.
    """

    table: RawTable
    samples: list[str] | None = None
    traits: pd.DataFrame | None = None


def by_sample(given: FeatureRows, labels: RawTable | None, options: TableOptions) -> RawTable:
    table, frame = given.table, given.table.frame
    key, rows = None, pd.Series(dtype=int)
    if labels:
        key, rows = _matched(given, labels, options)
    pattern = sample_pattern(frame.columns[1:].tolist(), rows.index.tolist(), options)
    samples = given.samples or sample_columns(frame, rows.index.tolist(), pattern, options)
    used = rows.index.tolist() if labels else samples
    if not used:
        raise UserError("No column of the table seems to be a sample. Name them in --labels.")
    limits.check_shape(len(used), len(frame))
    about = frame.drop(columns=samples)
    if about.columns.empty:
        raise UserError("Every column of the table is a sample. Add one that names the features.")
    ids = about.pop(_id_column(about))

    details = labels.frame.iloc[rows].set_axis(used) if labels else pd.DataFrame(index=used)
    aside = dict(labels.aside) if labels else {}
    if given.traits is not None:
        own = given.traits.loc[used].drop(columns=details.columns, errors="ignore")
        details, aside = details.join(own), aside | dict.fromkeys(own, TRAIT)
    if key is None:
        details.insert(0, key := unused_name("sample", {*details, *ids}), used)
    aside[key] = "id: it joins `labels` to the table" if labels else "id: the sample's name"

    both = pd.concat([_transposed(table, used, options), details.reset_index(drop=True)], axis=1)
    notes = [*table.notes, *(labels.notes if labels else ())]
    raw = named(
        both, [*ids.tolist(), *details], decimal=table.decimal, notes=notes, features=len(ids)
    )
    final = dict(zip(details, raw.frame.columns[len(ids) :], strict=True))
    raw.aside = {final[name]: reason for name, reason in aside.items()}
    raw.aside |= _technical_rows(raw.frame.columns[: len(ids)])
    _refuse_twins_in_roles(final, options)
    raw.key = None if labels and len(used) == len(samples) else final[key]
    raw.annotations = annotations_in(about, raw.frame.columns[: len(ids)].tolist())
    raw.reading = {"features_in_rows": True}
    raw.reading |= {"sample_pattern": pattern} if pattern else {"annotation_columns": list(about)}
    if labels:
        raw.percentages = {final[name] for name in labels.percentages}
        raw.unreadable = {final[name]: why for name, why in labels.unreadable.items()}
    _guard_repeated_names(raw, ids, options)
    for why in (table.unreadable[name] for name in used if name in table.unreadable):
        raise UserError(why)
    raw.notes += _notes(samples, used, list(about), len(labels.frame) if labels else 0, options)
    return raw


def _matched(
    given: FeatureRows, labels: RawTable, options: TableOptions
) -> tuple[str | None, pd.Series]:
    if not str(options.labels).lower().endswith(".cls"):
        return labelled(given.samples or given.table.names.tolist(), labels.frame, options)
    columns = given.samples or sample_columns(given.table.frame, [], "", options)
    if len(columns) != len(labels.frame):
        raise UserError(
            f"{options.labels} has {len(labels.frame)} labels for {len(columns)} samples."
        )
    return None, pd.Series(range(len(columns)), columns)


def _id_column(about: pd.DataFrame) -> str:
    """The first, unless it only counts the rows, or repeats its names and has ids beside it."""
    first, others = about.iloc[:, 0], [n for n in about.columns[1:] if about[n].dtype.kind == "O"]
    if first.dtype.kind in "iu" and first.iloc[0] in (0, 1) and (np.diff(first) == 1).all():
        return about.columns[1] if others[:1] == about.columns[1:2].tolist() != [] else first.name
    ids = (n for n in others if _ID_COLUMN.search(n) and about[n].is_unique)
    return first.name if first.is_unique else next(ids, first.name)


def _technical_rows(features: pd.Index) -> dict[str, str]:
    return {
        name: reason
        for starts, reason in _TECHNICAL.items()
        for name in features.tolist()
        if name.startswith(starts)
    }


def _refuse_twins_in_roles(final: dict[str, str], options: TableOptions) -> None:
    """A setting would find the feature, where the user likely means the labels' column."""
    given = {
        *options.drop,
        *options.keep,
        options.event,
        options.group,
        options.time,
        options.weight,
    }
    for name, later in final.items():
        if name != later and name in given and later not in given:
            raise UserError(
                f"{name!r} is both a feature and a column of the labels. Write {later!r} for the "
                "labels' column, or name both."
            )


def _guard_repeated_names(raw: RawTable, ids: pd.Series, options: TableOptions) -> None:
    """Such features are told apart by their order, which means nothing if their count changes."""
    counts = Counter(texts := [*map(as_text, ids.tolist())])
    raw.reading["repeated_names"] = {text: count for text, count in counts.items() if count > 1}
    if (before := options.repeated_names) is None:
        return
    for text, name in zip(texts, raw.frame.columns.tolist(), strict=False):
        if counts[text] != before.get(text, 1):
            raw.unreadable[name] = (
                f"The table has {counts[text]} rows named {text!r}, and training had "
                f"{before.get(text, 1)}. Give each row a name of its own."
            )


def _transposed(table: RawTable, samples: list[str], options: TableOptions) -> pd.DataFrame:
    """Numbers go in one block. Only a feature with some other cell keeps its cells as they are."""
    frame = table.frame
    values, worded = np.empty((len(frame), len(samples)), order="F"), np.zeros(len(frame), bool)
    for position, name in enumerate(samples):
        if (column := frame[name]).dtype.kind in "iuf":
            values[:, position] = column
            continue
        text = TextColumn(table, name, options)
        numbers = text.numbers()[0]
        special = [is_padded_code(cell) or cell[:1].isalpha() for cell in text.texts]
        odd = text.valued & (np.isnan(numbers) | np.isin(text.texts, text.limits) | special)
        values[:, position] = numbers[text.rows]
        worded |= odd[text.rows]
    plain = pd.DataFrame(values.T, copy=False)
    if not worded.any():
        return plain
    places = np.flatnonzero(worded)
    words = frame[samples].iloc[places].T.reset_index(drop=True).set_axis(places, axis=1)
    return pd.concat([plain.loc[:, ~worded], words.infer_objects()], axis=1).sort_index(axis=1)


def _notes(
    samples: list[str], used: list[str], others: list[str], label_rows: int, options: TableOptions
) -> list[str]:
    notes = [f"Set aside as annotations, not samples: {listing(others)}."] * bool(others)
    if not label_rows:
        return [f"The file has features in rows, and {len(used):,} samples in columns.", *notes]
    if left := pd.Index(samples).difference(used, sort=False).tolist():
        hint = " Without --labels, all are predicted." if options.keep_empty_rows else ""
        notes.append(
            f"{len(left):,} of {len(samples):,} samples have no label and are left out: "
            f"{listing(left, 3)}.{hint}"
        )
    if spare := label_rows - len(used):
        notes.append(f"{spare:,} rows of {options.labels} name no further sample of the table.")
    return notes
