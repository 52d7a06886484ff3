"""The feature lists and the panel on real tables, beside a lasso path with twice the columns.

Name the tables' files (`NAME.csv.gz`, with a column `target`). Each is split into three outer
folds, of which a table of 1,000 rows or more uses the first. The loss is 1 - AUC, log loss or RMSE.
BUDGET in the environment sets each run's seconds, on one core.
"""

import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import explain_if_asked
from joblib import Parallel, delayed
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LogisticRegression, RidgeCV
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from subspacer import SubspaceSearchClassifier, SubspaceSearchRegressor

MOST_CLASSES = 13


def loss(model, X, y):
    if not hasattr(model, "predict_proba"):
        return root_mean_squared_error(y, model.predict(X))
    chances = model.predict_proba(X)
    if chances.shape[1] > 2:
        return log_loss(y, chances, labels=model.classes_)
    return 1 - roc_auc_score(y, chances[:, 1])


def lasso_with(columns, X, y, regression):
    """The weakest penalty that keeps to so many columns, and a ridge model of those columns."""
    prepare = make_pipeline(SimpleImputer(), StandardScaler())
    X, low, high, best = prepare.fit_transform(X), 1e-3, 1.0, None
    for _ in range(10):
        alpha = (low * high) ** 0.5
        logistic = LogisticRegression(
            C=1 / alpha / len(y), l1_ratio=1, solver="liblinear", intercept_scaling=100
        )
        model = (Lasso(alpha * y.std()) if regression else OneVsRestClassifier(logistic)).fit(X, y)
        coef = np.vstack([part.coef_ for part in getattr(model, "estimators_", [model])])
        if coef.any(axis=0).sum() <= columns:
            best, high = model, alpha
            chosen = np.flatnonzero(coef.any(axis=0)) if coef.any() else [0]
        else:
            low = alpha
    pick = FunctionTransformer(lambda values: values[:, chosen])
    ridge = (RidgeCV() if regression else LogisticRegression()).fit(X[:, chosen], y)
    return make_pipeline(prepare, best), make_pipeline(prepare, pick, ridge)


def splits(path):
    table = pd.read_csv(path)
    X, y = table.drop(columns="target"), table["target"]
    regression = y.dtype.kind == "f" or (y.dtype.kind == "i" and y.nunique() > MOST_CLASSES)
    folds = list(
        (KFold if regression else StratifiedKFold)(3, shuffle=True, random_state=0).split(X, y)
    )
    return X, y, regression, folds[: 3 if len(y) < 1000 else 1]


def one(path, fold):
    X, y, regression, folds = splits(path)
    if fold >= len(folds):
        return None
    (train, test), kind = (
        folds[fold],
        SubspaceSearchRegressor if regression else SubspaceSearchClassifier,
    )
    with warnings.catch_warnings(action="ignore"):
        search = kind(time_budget=int(os.environ.get("BUDGET", 30)), n_jobs=1)
        search.fit(X.iloc[train], y[train])
        row = {"table": path.name.split(".")[0], "winner": loss(search, X.iloc[test], y[test])}
        if panel := getattr(search, "panel_", None):
            row["columns"] = size = len(panel["features"])
            row["panel"] = loss(search.panel_estimator_, X.iloc[test], y[test])
            if X.shape[1] >= 100:
                models = lasso_with(2 * size, X.iloc[train], y[train], regression)
                row["lasso"], row["refitted"] = (loss(m, X.iloc[test], y[test]) for m in models)
    return row | {
        "above chance": search.summary_["comparisons"]["dummy"]["low"] > 0,
        "associated": len(search.stable_features_),
        "signature": len(getattr(search, "signature_", [])),
    }


if __name__ == "__main__":
    explain_if_asked()
    rows = Parallel(-1)(delayed(one)(Path(p), fold) for p in sys.argv[1:] for fold in range(3))
    runs = pd.DataFrame(filter(None, rows))
    table = runs.groupby("table", sort=False).mean()
    print(table.to_string(float_format="{:.4g}".format))
    above = runs[runs["above chance"]]
    print(
        f"Of {len(above)} runs clearly above chance, {(above['associated'] > 0).sum()} have "
        f"associated columns and {(above['signature'] > 0).sum()} a signature."
    )
    if "lasso" in table:
        ratios = np.exp(np.log(table[["lasso", "refitted"]].rdiv(table["panel"], axis=0)).mean())
        print(
            f"Panel over {ratios.round(3).to_dict()} (geometric means). Median panel: "
            f"{runs['columns'].median():g} columns. {runs['panel'].isna().sum()} runs had none."
        )
