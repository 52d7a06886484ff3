"""A linear panel as an equation in its columns' own units.

The coefficients are read off the exported model's own outputs, and its calibration is multiplied
in. So scaling and imputing are in them too, and a model that no such equation describes gets none.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from subspacer.data.table import Table
from subspacer.matrices import dense
from subspacer.records import Trial
from subspacer.schema import Equation
from subspacer.transforms.skewed import log_units

PROBES, MOST_VALUES, MOST_LEVELS = 400, 12, 30


def equations(table: Table, trial: Trial, columns: np.ndarray, model: Any) -> list[Equation]:
    """One equation or, with more than two classes, one for each but the first."""
    member, target = trial.members[0].member, table.target
    plain = member.model.name == "linear" and member.transform.name in ("none", "log")
    many_levels = any(len(table.columns[column].levels) > MOST_LEVELS for column in columns)
    if not plain or many_levels or "date" in table.kinds[columns]:
        return []
    rows = _probes(dense(table.values[:, columns]), table.kinds[columns] == "categorical")
    terms = {
        name: values
        for place, column in enumerate(columns)
        for name, values in _terms(table, column, rows[:, place], member.transform.name == "log")
    }
    (fitted,) = model["members"].named_estimators_.values()
    sides = target.linear_predictors(target.output_of(fitted, model["encode"].transform(rows)))
    if trial.combiner and trial.combiner.calibration:
        even, slope = np.full((1, target.width), 1 / target.width), trial.combiner.calibration[0]
        before, after = map(target.linear_predictors, (even, target.finish(even, trial.combiner)))
        sides = {left: slope * (v - before[left]) + after[left] for left, v in sides.items()}
    design, found = np.column_stack([np.ones(len(rows)), *terms.values()]), []
    sizes = abs(design).max(axis=0).clip(1e-300)
    for left, values in sides.items():
        known = np.isfinite(values)
        solved, _, rank, _ = np.linalg.lstsq(design[known] / sizes, values[known])
        coef = solved / sizes
        if rank < len(coef) or abs(design[known] @ coef - values[known]).max() > (
            1e-4 * np.ptp(values[known]) + 1e-9
        ):
            return []
        found.append(
            Equation(left, float(coef[0]), dict(zip(terms, coef[1:].tolist(), strict=True)))
        )
    return found


def _probes(values: np.ndarray, categorical: np.ndarray) -> np.ndarray:
    """Real rows, each changed in one column to another value that the column has."""
    random, parts = np.random.default_rng(0), []
    for place, column in enumerate(values.T):
        distinct = np.unique(column)
        if not categorical[place]:  # Its ends stay, and a gap sorts last.
            distinct = distinct[np.linspace(0, len(distinct) - 1, MOST_VALUES).astype(int)]
        count = len(distinct) * max(3, PROBES // values.shape[1] // len(distinct))
        parts.append(rows := values[random.integers(len(values), size=count)])
        rows[:, place] = np.resize(distinct, count)
    return np.vstack(parts)


def _terms(
    table: Table, column: int, values: np.ndarray, logged: bool
) -> Iterator[tuple[str, np.ndarray]]:
    """A gap counts as 0 in a column's term, and has a term of its own."""
    name, gaps = table.names[column], np.isnan(values)
    if table.kinds[column] == "categorical":
        for code in np.unique(values[~gaps])[1:]:
            yield f"[{name} is {table.columns[column].levels[int(code)]}]", values == code
    elif logged:
        (unit,) = log_units(dense(table.values[:, [column]]))
        text = f"ln(1 + {name})" if unit == 1 else f"ln(1 + {name} / {unit:.6g})"
        if np.nanmin(values) < 0:
            text = f"sign({name}) * ln(1 + |{name}| / {unit:.6g})"
        yield text, np.nan_to_num(np.sign(values) * np.log1p(abs(values) / unit))
    else:
        yield name, np.nan_to_num(values)
    for side, limits in table.columns[column].censored_values.items():
        yield f"[{name} is {side} its limit]", np.isin(values, limits)
    if gaps.any():
        yield f"[{name} is missing]", gaps
