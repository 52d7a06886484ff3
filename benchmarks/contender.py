"""Fit one AutoML tool on one split. `peers.py` runs this file in the tool's own environment."""

import json
import sys
import time
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd
from by_hand import fit_snv_pls, fit_ten_lines
from panels import measures
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import KFold, StratifiedKFold

PACKAGES = [
    *("subspacer", "autogluon.tabular", "flaml", "scikit-learn", "torch"),
    *("lightgbm", "xgboost", "xgboost-cpu", "catboost"),
]


def fit_subspacer(train, task, seconds, cores):
    from subspacer import SubspaceSearchClassifier, SubspaceSearchRegressor

    search = SubspaceSearchRegressor if task == "regression" else SubspaceSearchClassifier
    # A name turns on tracking and the report, so that we pay for them as the command does.
    model = search(time_budget=seconds, n_jobs=cores, name="benchmark")
    model.fit(train.drop(columns="target"), train["target"])
    return model.predict if task == "regression" else model.predict_proba


def fit_autogluon(train, task, seconds, cores, **options):
    from autogluon.tabular import TabularPredictor

    metric = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}[task]
    model = TabularPredictor("target", problem_type=task, eval_metric=metric, verbosity=0)
    model.fit(train, time_limit=seconds, num_cpus=cores, **options)
    model.persist()  # Or it would load its models for every call.
    if task == "regression":
        return model.predict
    classes = sorted(train["target"].unique())
    return lambda rows: model.predict_proba(rows).reindex(columns=classes, fill_value=0.0)


def fit_autogluon_bagged(*arguments):
    in_sequence = {"fold_fitting_strategy": "sequential_local"}
    return fit_autogluon(*arguments, num_bag_folds=5, ag_args_ensemble=in_sequence)


def fit_flaml(train, task, seconds, cores):
    from flaml import AutoML

    model = AutoML()
    model.fit(
        train.drop(columns="target"),
        train["target"],
        task="regression" if task == "regression" else "classification",
        metric={"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}[task],
        time_budget=seconds,
        n_jobs=cores,
        seed=0,
        verbose=0,
    )
    return model.predict if task == "regression" else model.predict_proba


TOOLS = {
    "subspacer": fit_subspacer,
    "autogluon_bagged": fit_autogluon_bagged,
    "autogluon": fit_autogluon,
    "flaml": fit_flaml,
    "earlier": fit_subspacer,
    "ten_lines": fit_ten_lines,
    "snv_pls": fit_snv_pls,
}


def held_out_loss(task, truth, output, classes):
    output = np.asarray(output, dtype=float)
    if task == "regression":
        return root_mean_squared_error(truth, output)
    if task == "binary":
        return 1 - roc_auc_score(truth == classes[1], output[:, 1])
    return log_loss(truth, output / output.sum(axis=1, keepdims=True), labels=classes)


def row_milliseconds(predict, rows):
    times = []
    for row in range(9):
        start = time.perf_counter()
        predict(rows[row : row + 1])
        times.append(1000 * (time.perf_counter() - start))
    return float(np.median(times))


def main(tool, path, task, fold, seconds, cores):
    table = pd.read_csv(path, keep_default_na=False, na_values=[""])
    if "is_test" in table:  # TabArena's own split. It declares text columns as categories.
        held = table.pop("is_test").to_numpy() == 1
        train_rows, test_rows = np.flatnonzero(~held), np.flatnonzero(held)
        text = table.drop(columns="target").select_dtypes(exclude="number").columns
        table = table.astype(dict.fromkeys(text, "category"))
    else:
        splitter = (KFold if task == "regression" else StratifiedKFold)(
            3, shuffle=True, random_state=0
        )
        train_rows, test_rows = list(splitter.split(table, table["target"]))[int(fold)]
    train, test = table.iloc[train_rows].reset_index(drop=True), table.iloc[test_rows]
    start = time.perf_counter()
    predict = TOOLS[tool](train, task, float(seconds), int(cores))
    spent = time.perf_counter() - start
    classes, rows = sorted(train["target"].unique()), test.drop(columns="target")
    result = {"loss": held_out_loss(task, test["target"], predict(rows), classes), "spent": spent}
    result["row_ms"] = row_milliseconds(predict, rows)
    if tool == "subspacer":
        method = "predict" if task == "regression" else "predict_proba"

        def loss_of(model):
            return held_out_loss(task, test["target"], getattr(model, method)(rows), classes)

        result["pickle_ms"] = row_milliseconds(
            getattr(predict.__self__.best_estimator_, method), rows
        )
        X, y = train.drop(columns="target"), train["target"]
        result |= measures(predict.__self__, X, y, task == "regression", loss_of)
    installed = {d.name.lower(): d.version for d in metadata.distributions()}
    versions = {name: installed[name] for name in PACKAGES if name in installed}
    Path("result.json").write_text(json.dumps(result | {"with": versions}))


if __name__ == "__main__":
    main(*sys.argv[1:])
