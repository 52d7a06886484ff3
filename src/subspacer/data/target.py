"""Reading the target: which task it sets, its labels, and what makes it unusable."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from subspacer.data import cells, limits
from subspacer.data.column import Column
from subspacer.data.columns import learn_columns
from subspacer.data.counts import may_be_count
from subspacer.data.events import with_events
from subspacer.data.grid import RawTable
from subspacer.data.options import TableOptions
from subspacer.data.quantities import CLOCKS
from subspacer.data.text_column import TextColumn
from subspacer.errors import UserError, listing
from subspacer.hazards import had_event
from subspacer.targets import Target, target_for

MOST_INTEGER_CLASSES = 20


class UnclearTask(UserError):
    """The target may be amounts or classes, and `task` does not say which."""


def inferred_task(y: np.ndarray) -> str:
    if y.dtype.kind not in "iuf":
        return "classification"
    few = (y % 1 == 0).all() and len(np.unique(y)) <= MOST_INTEGER_CLASSES
    return "classification" if few else "regression"


def read_target(raw: RawTable, name: str, options: TableOptions) -> tuple[Column, np.ndarray, str]:
    """The column, its labels or numbers (missing where empty), and the kind of task."""
    if f"{name}.1" in raw.frame and str(options.target).casefold() == name.casefold():
        places = [raw.frame.columns.get_loc(twin) for twin in (name, f"{name}.1")]
        raise UserError(
            f"Two columns are named {name!r}. Give `target` as a position: {places[0]} for the "
            f"first or {places[1]} for the second."
        )
    (column,), values = learn_columns(raw, [name], options)
    if (column.limits or column.unit in CLOCKS) and options.event is None:
        # A few values such as ">30" or "24h" name classes.
        few = len(np.unique(values)) <= MOST_INTEGER_CLASSES and options.task is None
        if few or options.task == "classification":
            as_classes = replace(options, kinds={name: "categorical"})
            (column,), values = learn_columns(raw, [name], as_classes)
    values = values[:, 0]
    if column.limits:  # Without the hair by which features tell a limit from a measurement.
        at_limit = np.isin(values, np.concatenate([*column.censored_values.values()]))
        values[at_limit] = [round(float(f"{value:.8g}"), 20) for value in values[at_limit]]
    known = values[~np.isnan(values)]
    if column.kind == "date":
        raise UserError(f"The target {name!r} holds dates. Predict a number or a class instead.")
    if (options.event is not None) != ((task := options.task) == "survival") and task:
        raise UserError("`task` survival and `event`, the column of events, go together.")
    if column.kind == "categorical" and (task == "regression" or options.event is not None):
        text = TextColumn(raw, name, options)
        column, values = Column(name), text.strict(text.numbers()[0], "numbers")
    if options.event is not None:
        return column, with_events(raw, name, values, options), "survival"
    if column.kind == "categorical":
        _refuse_case_twins(column, options)
        truths = {level.lower() for level in column.levels} <= {"true", "false"}
        labels = [level.lower() == "true" if truths else level for level in column.levels]
        positions = np.nan_to_num(values, nan=-1).astype(int)
        return column, np.array([*labels, None], dtype=object)[positions], "classification"
    _refuse_missing_code(name, known, options)
    kind = options.task or inferred_task(known)
    if kind == "regression":
        return column, values, kind
    if options.task is None and may_be_count(name, known):
        raise UnclearTask(
            f"The target {name!r} holds {len(np.unique(known))} whole numbers from "
            f"{known.min():g} to {known.max():g}, which may be amounts or class codes. Set `task`: "
            "--task regression for counts and scores, or --task classification for classes."
        )
    if (known % 1).any():
        raise UserError(
            f"The target {name!r} has fractions, so it cannot be classes. Check `task`."
        )
    return column, pd.array(values, dtype="Int64").to_numpy(dtype=object, na_value=None), kind


def _refuse_case_twins(column: Column, options: TableOptions) -> None:
    if (twins := case_twins(column)) and not options.trust_target:
        raise UserError(
            f"The target {column.name!r} has labels that differ only in letter case: "
            f"{listing(twins)}. Mend the file, or set `trust_target` if they are different classes."
        )


def case_twins(column: Column) -> list[str]:
    folded = pd.Index([level.casefold() for level in column.levels])
    return [repr(column.levels[n]) for n in np.flatnonzero(folded.duplicated(keep=False)).tolist()]


def _refuse_missing_code(name: str, known: np.ndarray, options: TableOptions) -> None:
    levels, counts = np.unique(known, return_counts=True)
    if options.trust_target or len(levels) < 3:
        return
    for end, rest in ((0, levels[1:]), (-1, levels[:-1])):
        code, gap = levels[end], abs(rest - levels[end]).min()
        nines = set(cells.as_text(abs(code))) == {"9"} and abs(code) >= 99
        repeated = counts[end] >= max(3, 0.005 * len(known)) and abs(code) >= 9 and code % 1 == 0
        far = gap > np.ptp(rest) * (1 if code < 0 or nines else 5)
        if (far and (repeated or nines)) or (nines and repeated and code < 0 <= rest.min()):
            raise UserError(
                f"The target {name!r} is {code:g} in {counts[end]:,} rows, far from its other "
                f"values ({rest.min():g} to {rest.max():g}). If that means 'missing', pass "
                f"--na-values={code:g}; if it is real, set `trust_target`."
            )


def make_target(
    name: str, labels: np.ndarray, kind: str, positive_class: Any, event: str | None = None
) -> tuple[Target, np.ndarray]:
    """The target, still without its metric, and its values as class codes or floats."""
    if not len(labels):
        raise UserError(f"The target {name!r} is empty in every row.")
    if kind == "survival":
        if not had_event(labels).any():
            raise UserError(f"There are no events: every row is censored. Check {event!r}.")
        value = None if positive_class is None else cells.as_text(positive_class)
        return target_for(name, options={"event": event, "event_value": value}), labels
    if kind == "regression":
        y = labels.astype(float)
        if np.ptp(y) == 0:
            raise UserError(
                f"The target {name!r} is constant ({len(y)} sample(s)): nothing to learn."
            )
        return target_for(name), y
    y, classes = pd.factorize(labels, sort=True)
    found = tuple(label.item() if hasattr(label, "item") else label for label in classes)
    if len(found) < 2:
        raise UserError(f"The target {name!r} has only one class, {found[0]!r}: nothing to learn.")
    if len(found) > limits.MOST_CLASSES:
        raise UserError(
            f"The target {name!r} has {len(found):,} classes; the limit is {limits.MOST_CLASSES}. "
            "Check `target` and `task`, or merge rare classes."
        )
    return target_for(name, found, _positive(found, np.bincount(y), positive_class)), y.astype(
        np.intp
    )


def _positive(classes: tuple[Any, ...], counts: np.ndarray, given: Any) -> int:
    texts = [cells.word_key(cells.as_text(label)) for label in classes]
    if given is not None:
        wanted = cells.word_key(cells.as_text(given))
        if len(classes) != 2 or wanted not in texts:
            raise UserError(
                f"`positive_class` must be one of exactly two classes, but it is {given!r} "
                f"and the classes are {listing(classes)}."
            )
        return texts.index(wanted)
    usual = [code for code, text in enumerate(texts) if text in ("1", "true", "yes")]
    return usual[0] if usual else int(counts[1] <= counts[0])
