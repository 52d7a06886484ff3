"""Turning a table's values into what a model reads, with stock transformers.

Every step treats each column alone. So encoding many columns and then picking some gives the same
numbers as encoding only those, and the engine and the export can each do what is quicker.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from subspacer import stock
from subspacer.units import shift_and_scale

MOST_DUMMIES = 32
EPSILON = np.finfo(float).eps
CYCLES_IN_DAYS = (365.2425, 7.0, 1.0)


@dataclass(frozen=True)
class Encoding:
    """A fitted transformer, and for each column it gives, the input column behind it.

    Where some are made of two input columns, `partners` has the second. `moments` are the
    given columns' means and standard deviations in training, for an encoding that is exported.
    """

    transformer: Any
    sources: np.ndarray
    categorical: np.ndarray
    partners: np.ndarray | None = None
    moments: np.ndarray | None = None


def fit_encoding(
    values: np.ndarray, kinds: np.ndarray, scale: str, *, may_meet_gaps: bool
) -> tuple[Encoding, np.ndarray]:
    """Fit on training rows, and return those encoded too.

    `native` leaves gaps and category codes to the model. The other scales impute medians, mark
    the gaps, and expand categories to dummies. `robust` also pulls in long tails. `auto` and
    `native` rescale only the columns whose units are too extreme for trees.
    """
    numeric, dates, categories = (
        np.flatnonzero(kinds == kind) for kind in ("numeric", "date", "categorical")
    )
    sources = np.concatenate([numeric, np.tile(dates, 1 + len(CYCLES_IN_DAYS))])
    steps: list[Any] = [] if len(numeric) == len(kinds) else [stock.take(sources)]
    if len(dates):
        steps = [_with_date_parts(numeric, dates)]
    blocks, outputs = [], []
    if len(sources):
        encoded = _fit_through(steps, values)
        if scale != "native" and (may_meet_gaps or np.isnan(encoded).any()):
            steps.append(imputer := _imputer(encoded))
            encoded = imputer.transform(encoded)
            sources = np.append(sources, sources[imputer.indicator_.features_])
        scalers, encoded = _scalers(scale, encoded)
        if scale in ("auto", "native") and (scaler := _for_extreme_units(encoded)):
            scalers, encoded = [scaler], scaler.transform(encoded)
        outputs.append(encoded)
        blocks.append(stock.chain(*steps, *scalers, stock.call(np.asarray)))
    plain = len(sources)
    if len(categories):
        steps = [stock.take(categories)]
        if scale != "native":
            steps.append(dummies := _dummies())
        outputs.append(_fit_through(steps, values))
        blocks.append(stock.chain(*steps))
        widths = (
            1 if scale == "native" else [min(len(c), MOST_DUMMIES) for c in dummies.categories_]
        )
        sources = np.append(sources, np.repeat(categories, widths))
    categorical = (np.arange(len(sources)) >= plain) & (scale == "native")
    if len(blocks) == 1:
        return Encoding(blocks[0], sources, categorical), outputs[0]
    return Encoding(stock.side_by_side(blocks), sources, categorical), np.hstack(outputs)


def _fit_through(steps: list[Any], values: np.ndarray) -> np.ndarray:
    for step in steps:
        values = step.fit_transform(values)
    return values


def _with_date_parts(numeric: np.ndarray, dates: np.ndarray) -> FeatureUnion:
    """The day itself, and its place in the year, the week and the day."""
    cycles = [stock.chain(stock.take(dates), stock.method("__mod__", n)) for n in CYCLES_IN_DAYS]
    return stock.side_by_side([stock.take([*numeric, *dates]), *cycles])


def _imputer(values: np.ndarray) -> SimpleImputer:
    """scikit-learn takes medians through masked arrays, which is slow; numpy's are set instead."""
    gappy = np.isnan(values).any(axis=0)
    imputer = SimpleImputer(keep_empty_features=True, add_indicator=True)
    imputer.fit(np.where(gappy, [[np.nan], [0.0]], 0.0))
    imputer.statistics_ = np.median(values, axis=0)
    some = gappy & ~np.isnan(values).all(axis=0)
    imputer.statistics_[gappy] = 0.0
    imputer.statistics_[some] = np.nanmedian(values[:, some], axis=0)
    return imputer.set_params(strategy="median")


def _scalers(scale: str, values: np.ndarray) -> tuple[list[Any], np.ndarray]:
    """The fitted steps, and the values after them."""
    if scale not in ("standard", "robust"):
        return [], values
    first, values = _standardised(values)
    if scale == "standard":
        return [first], values
    second, values = _standardised(np.arcsinh(1.5 * values))
    return [first, stock.method("__mul__", 1.5), stock.call(np.arcsinh), second], values


def _standardised(values: np.ndarray) -> tuple[StandardScaler, np.ndarray]:
    """As `StandardScaler.fit_transform`, which takes twice as long since it allows for gaps."""
    scaler, rows = StandardScaler(), len(values)
    centred = values - (mean := values.mean(axis=0))
    variance = np.einsum("ij,ij->j", centred, centred) / rows
    # What is left of a constant column is rounding error.
    scale = np.where(variance > np.square(rows * mean * EPSILON), np.sqrt(variance), 1.0)
    scaler.mean_, scaler.var_, scaler.scale_ = mean, variance, scale
    scaler.n_features_in_, scaler.n_samples_seen_ = len(mean), rows
    centred /= scale
    return scaler, centred


def _for_extreme_units(values: np.ndarray) -> StandardScaler | None:
    shift, scale = shift_and_scale(values)
    if not shift.any() and (scale == 1).all():
        return None
    scaler = StandardScaler()
    scaler.mean_, scaler.scale_, scaler.n_features_in_ = shift, scale, len(shift)
    return scaler


def _dummies() -> OneHotEncoder:
    return OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=MOST_DUMMIES, sparse_output=False
    )
