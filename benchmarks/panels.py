"""A search's feature lists, and its panel beside a lasso path with twice the columns.

peers.py records and prints these for every fit of Subspacer.
"""

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LogisticRegression, RidgeCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

WIDE = 100


def lasso_with(columns, X, y, regression):
    """The weakest penalty that keeps to so many columns, and a ridge model of those columns."""
    prepare = make_pipeline(SimpleImputer(), StandardScaler())
    X, low, high, best = prepare.fit_transform(X), 1e-3, 1.0, None
    for _ in range(10):
        alpha = (low * high) ** 0.5
        logistic = LogisticRegression(
            alpha=alpha * len(y), l1_ratio=1, solver="liblinear", intercept_scaling=100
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


def measures(search, X, y, regression, loss):
    """`loss` gives a model's held-out loss."""
    chance = search.summary_.get("comparisons", {}).get("dummy")
    found = {
        "above chance": bool(chance and chance["low"] > 0),
        "associated": len(search.stable_features_),
        "signature": len(search.signature_),
    }
    if search.panel_:
        size = len(search.panel_["features"])
        found |= {"columns": size, "panel": loss(search.panel_estimator_)}
        if X.select_dtypes("number").shape[1] == X.shape[1] >= WIDE:
            found["lasso"], found["refitted"] = map(loss, lasso_with(2 * size, X, y, regression))
    return found


def print_panels(runs):
    shown = ["associated", "signature", "columns", "panel", "lasso", "refitted"]
    table = runs.groupby("table", sort=False)[[name for name in shown if name in runs]].mean()
    print(table.to_string(float_format="{:.4g}".format))
    above = runs[runs["above chance"].astype(bool)]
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
