"""LightGBM, XGBoost and CatBoost, with native categories and early stopping.

`rounds="auto"` stops early on a part of the training rows. Where rows are too few for that part
to tell anything, the number of rounds follows from the learning rate.
"""

from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import PositiveFloat

from subspacer import stock
from subspacer.catalogue import Count, Share, Size, TwoOrMore
from subspacer.design import Spec
from subspacer.models import MODELS
from subspacer.sample import Sample

EARLY_STOPPING_ROWS = 2500
MOST_ROUNDS, MOST_ROUNDS_TIMES_RATE = 2000, 100
MOST_COLUMNS = 2048  # Beyond this, their histograms take gigabytes.
RATES = (0.01, 0.02, 0.03, 0.05, 0.08, 0.12)
SHARES = (0.15, 0.3, 0.5, 0.7, 0.9)


def _most_rounds(learning_rate: float) -> int:
    return round(np.clip(MOST_ROUNDS_TIMES_RATE / learning_rate, MOST_ROUNDS, 5 * MOST_ROUNDS))


def _rounds(rounds: int | str, rows: int, learning_rate: float) -> int:
    if isinstance(rounds, int):
        return rounds
    return _most_rounds(learning_rate) if rows >= EARLY_STOPPING_ROWS else round(6 / learning_rate)


def patience(learning_rate: float) -> int:
    return round(10 + 1.5 / learning_rate)


def _likely_rounds(size: Size, spec: Spec, learning_rate: float) -> float:
    rate, rounds = spec.get("learning_rate", learning_rate), spec.get("rounds", "auto")
    if rounds == "auto" and size.rows >= EARLY_STOPPING_ROWS:
        return min(16 / rate * (3 if spec.get("randomised") else 1), _most_rounds(rate))
    return _rounds(rounds, size.rows, rate)


def _stop_lightgbm(model: Any, train: Sample, check: Sample) -> int:
    from lightgbm import early_stopping

    model.fit(
        train.X,
        train.y,
        sample_weight=train.weights,
        eval_X=check.X,
        eval_y=check.y,
        eval_sample_weight=[check.weights],
        callbacks=[early_stopping(patience(model.learning_rate), verbose=False)],
    )
    return model.best_iteration_


def _lightgbm_seconds(size: Size, spec: Spec) -> float:
    leaves = min(spec.get("leaves", 16), size.rows / 8)
    columns = size.columns * spec.get("features", 0.7)
    histograms = 6e-9 * leaves * columns * min(size.rows / 3, spec.get("bins", 255))
    per_round = 4e-5 + histograms + size.rows * (1.5e-8 + 3e-10 * columns * np.log2(leaves + 1))
    binning = 3e-5 * size.columns + 5e-8 * size.cells
    return 3e-3 + binning + _likely_rounds(size, spec, 0.05) * size.outputs * per_round


@MODELS.add(
    scale="native",
    most_columns=MOST_COLUMNS,
    takes_sparse=True,
    stop_early=_stop_lightgbm,
    ladders={
        "learning_rate": RATES,
        "leaves": (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128),
        "features": SHARES,
        "leaf": (2, 3, 5, 10, 20, 40, 80),
        "randomised": (False, True),
        "rounds": ("auto", 100, 200, 400, 800, 1600, 3200),
    },
    seconds=_lightgbm_seconds,
)
def lightgbm(
    sample: Sample,
    learning_rate: PositiveFloat = 0.05,
    leaves: TwoOrMore = 16,
    features: Share = 0.7,
    leaf: Count | None = None,
    randomised: bool = False,
    rounds: Count | Literal["auto"] = "auto",
    bins: TwoOrMore = 255,
) -> Any:
    """LightGBM. `randomised` draws its split points at random."""
    from lightgbm import LGBMClassifier, LGBMRegressor

    rows = len(sample.y)
    categories = {"categorical_column": sample.categorical} if sample.categorical else {}
    return sample.pick(LGBMClassifier, LGBMRegressor)(
        n_estimators=_rounds(rounds, rows, learning_rate),
        learning_rate=learning_rate,
        num_leaves=leaves,
        colsample_bytree=features,
        min_child_samples=min(leaf or int(np.clip(rows**0.5 / 3, 2, 20)), max(1, rows // 4)),
        subsample=0.8 if 20 <= rows < EARLY_STOPPING_ROWS * 4 else 1.0,
        subsample_freq=1,
        reg_lambda=1.0,
        extra_trees=randomised,
        max_bin=bins,
        min_data_per_group=int(np.clip(rows // 100, 5, 100)),
        importance_type="gain",
        # Looking for sparse columns to bundle would take most of a fit on so many.
        enable_bundle=sample.X.shape[1] <= MOST_COLUMNS,
        force_col_wise=True,  # Its own choice goes by a stopwatch, and so would the result.
        random_state=sample.seed,
        n_jobs=1,
        verbose=-1,
        **categories,
    )


@MODELS.add(
    scale="robust",
    most_columns=300,
    stop_early=_stop_lightgbm,
    ladders={
        "learning_rate": RATES[1:-1],
        "leaves": (3, 4, 6, 8, 12, 16, 32),
        "features": SHARES[1:],
        "alpha": (1, 10, 100),
        "rounds": ("auto", 100, 200, 400, 800),
    },
    seconds=lambda size, spec: 2 * _lightgbm_seconds(size, spec),
)
def linear_trees(
    sample: Sample,
    learning_rate: PositiveFloat = 0.05,
    leaves: TwoOrMore = 8,
    features: Share = 0.5,
    alpha: PositiveFloat = 10,
    rounds: Count | Literal["auto"] = "auto",
) -> Any:
    """LightGBM with a ridge model in each leaf, for smooth effects."""
    trees = lightgbm(sample, learning_rate, leaves, features, leaf=20, rounds=rounds)
    return trees.set_params(linear_tree=True, linear_lambda=alpha)


def _stop_xgboost(model: Any, train: Sample, check: Sample) -> int:
    model.set_params(early_stopping_rounds=patience(model.learning_rate))
    model.fit(
        train.X,
        train.y,
        sample_weight=train.weights,
        eval_set=[(check.X, check.y)],
        sample_weight_eval_set=None if check.weights is None else [check.weights],
        verbose=False,
    )
    return model.best_iteration + 1


@MODELS.add(
    scale="auto",
    package="xgboost",
    most_columns=MOST_COLUMNS,
    stop_early=_stop_xgboost,
    ladders={"learning_rate": RATES, "depth": (2, 3, 4, 6, 8), "features": SHARES},
    seconds=lambda size, spec: 2 * _lightgbm_seconds(size, spec),
)
def xgboost(
    sample: Sample,
    learning_rate: PositiveFloat = 0.05,
    depth: Count = 4,
    features: Share = 0.7,
    rounds: Count | Literal["auto"] = "auto",
) -> Any:
    """XGBoost, on one-hot categories: it refuses a code that it has not seen."""
    from xgboost import XGBClassifier, XGBRegressor

    return sample.pick(XGBClassifier, XGBRegressor)(
        n_estimators=_rounds(rounds, len(sample.y), learning_rate),
        learning_rate=learning_rate,
        max_depth=depth,
        colsample_bytree=features,
        subsample=0.85,
        random_state=sample.seed,
        n_jobs=1,
    )


def _stop_catboost(model: Any, train: Sample, check: Sample) -> int:
    from catboost import Pool

    def pool(part: Sample) -> Pool:
        X = model[:-1].fit_transform(part.X) if train.categorical else part.X
        return Pool(X, part.y, weight=part.weights, cat_features=train.categorical or None)

    booster = model[-1] if train.categorical else model
    rounds = patience(booster.get_params()["learning_rate"])
    booster.fit(pool(train), eval_set=pool(check), early_stopping_rounds=rounds)
    return booster.tree_count_


def _borders(rows: int) -> int:
    """On few rows, CatBoost's usual 254 split points take twice the time and fit no better."""
    return 64 if rows < EARLY_STOPPING_ROWS else 254


def _catboost_seconds(size: Size, spec: Spec) -> float:
    per_column = 2e-9 * size.rows + 2.4e-9 * _borders(size.rows) * 2 ** spec.get("depth", 6)
    per_round = 2e-4 + 8e-8 * size.rows + size.columns * per_column
    return 0.03 + _likely_rounds(size, spec, 0.05) * size.outputs * per_round


@MODELS.add(
    scale="native",
    package="catboost",
    most_columns=MOST_COLUMNS,
    stop_early=_stop_catboost,
    ladders={"learning_rate": RATES[1:], "depth": (3, 4, 5, 6, 8)},
    seconds=_catboost_seconds,
)
def catboost(
    sample: Sample,
    learning_rate: PositiveFloat = 0.05,
    depth: Count = 6,
    rounds: Count | Literal["auto"] = "auto",
) -> Any:
    """CatBoost."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    model = sample.pick(CatBoostClassifier, CatBoostRegressor)(
        iterations=_rounds(rounds, len(sample.y), learning_rate),
        learning_rate=learning_rate,
        depth=depth,
        cat_features=tuple(sample.categorical) or None,
        border_count=_borders(len(sample.y)),
        one_hot_max_size=16,
        max_ctr_complexity=1,
        random_seed=sample.seed,
        thread_count=1,
        verbose=False,
        allow_writing_files=False,
    )
    if not sample.categorical:
        return model
    return stock.chain(
        stock.call(pd.DataFrame),
        stock.method("fillna", dict.fromkeys(sample.categorical, -1)),
        stock.method("astype", dict.fromkeys(sample.categorical, "int64")),
        model,
    )
