"""What prediction intervals and sets are made of: the misfits of held-out rows."""

import logging
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import GroupKFold, cross_val_predict

from subspacer.data.folds import units
from subspacer.data.table import Table
from subspacer.engine.cross_validation import CrossValidator
from subspacer.engine.ensembles import cross_predict
from subspacer.engine.runner import Plan, Runner
from subspacer.errors import FitError
from subspacer.export.assembly import features_of
from subspacer.records import Trial
from subspacer.sampling import sample_rows
from subspacer.stock.answers import SMALLEST_SCALE
from subspacer.targets.outputs import Predictions

logger = logging.getLogger(__name__)

MOST_SCORES, MOST_SPREAD_ROWS, FEWEST_SPREAD_ROWS, ROWS_PER_COLUMN = 2000, 6000, 60, 10
POWERS, USUAL_LEVEL = (0.0, 0.5, 0.75, 1.0), 0.9


def add_conformal(
    validator: CrossValidator, trial: Trial, model: Any, honest: pd.DataFrame | None = None
) -> Plan[None]:
    """Give the model `conformal_`, which `stock/answers.py` reads.

    The winner was picked on its own out-of-fold outputs, so on few rows they are a little too good.
    The `honest` held-out predictions of a nested estimate are a little too poor, so both count.
    """
    table, target = validator.table, validator.target
    assert trial.combiner
    if trial.combiner.hard or target.misfit(table.y[:1], target.ideal(table.y[:1])) is None:
        return
    if trial.origin == "pool":
        members = tuple(chosen.member for chosen in trial.members)
        trial = replace(trial, design=replace(trial.design, members=members))
    once = CrossValidator(validator.problem, validator.first_repeat, validator.whole)
    # As a pool, its voting needs neither inner folds nor a worker.
    rows, output = once.rows, (yield from cross_predict(once, replace(trial, origin="pool"))).output
    spread: dict[str, Any] = {}
    scale = np.ones(len(table.y))
    if not target.nominal and len(rows) >= FEWEST_SPREAD_ROWS:
        some = sample_rows(np.zeros(len(rows), int), MOST_SPREAD_ROWS, 0)[0]
        rows, output = rows[some], output[some]
        spread, scale[rows] = _spread(table, rows, output[:, 0], features_of(once.problem, trial))
    count = len(rows)
    if honest is not None:
        theirs = pd.Index(table.origin).get_indexer(honest["row"] - 1)
        seen, names = np.isin(theirs, rows), [*target.prediction_columns(Predictions(output))]
        further = honest[names[-target.width :]].to_numpy(float)[seen]
        rows, output = np.append(rows, theirs[seen]), np.vstack([output, further])
    misfits = target.misfit(table.y[rows], output)
    assert misfits is not None
    shares = (np.arange(size := min(count, MOST_SCORES)) + 0.5) / size
    weights = table.weights_at(rows)
    scores = np.quantile(misfits / scale[rows], shares, weights=weights, method="inverted_cdf")
    model.conformal_ = {"scores": scores, "bounds": getattr(target, "bounds", None), **spread}


def try_conformal(runner: Runner, validator: CrossValidator, trial: Trial, model: Any) -> None:
    """A model is worth writing even if it fails on some fold."""
    try:
        runner.run(add_conformal(validator, trial, model))
    except FitError:
        logger.warning("The model gets no prediction intervals or sets.", exc_info=True)


def _spread(
    table: Table, rows: np.ndarray, predicted: np.ndarray, read: np.ndarray
) -> tuple[dict[str, Any], np.ndarray]:
    """A forest that predicts the error's size, and each row's scale by the trees that lacked it."""
    errors, columns = abs(table.y[rows] - predicted), np.arange(len(read))
    if len(read) * ROWS_PER_COLUMN > len(rows) or table.is_sparse:
        columns = columns[:0]
    if not (usual := errors.mean()):
        return {}, np.ones(len(rows))
    forest = ExtraTreesRegressor(
        25,
        min_samples_leaf=int(np.clip(len(rows) ** 0.5 / 3, 8, 20)),
        max_features=min(len(columns) + 1, 12),
        bootstrap=True,
        oob_score=True,
        random_state=0,
    )
    X = np.column_stack([predicted, table.cells(rows, read[columns])])
    with warnings.catch_warnings(action="ignore"):  # Now and then, every tree has had a row.
        sizes = vars(forest.fit(X, errors / usual)).pop("oob_prediction_")
    sizes[sizes == 0] = 1.0
    if table.groups is not None or table.times is not None:  # Neighbours give an error away.
        unit = units(table, rows)
        if unit.max() < 2:
            return {}, np.ones(len(rows))
        sizes = cross_val_predict(forest, X, errors / usual, groups=unit, cv=GroupKFold(3))
    sizes = sizes.clip(SMALLEST_SCALE)

    def loss(power: float) -> float:
        """The pinball loss, which rewards narrow intervals and punishes rows outside them."""
        beyond = errors - sizes**power * np.quantile(errors / sizes**power, USUAL_LEVEL)
        return float(np.maximum(USUAL_LEVEL * beyond, (USUAL_LEVEL - 1) * beyond).mean())

    power = min(POWERS, key=loss)
    return {"forest": forest, "columns": columns, "power": power} if power else {}, sizes**power
