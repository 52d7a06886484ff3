"""Intervals and sets beside MAPIE, the cost of the labels, and the time for a row's reasons.

Each FILE is a table with a column `target`, of which a third is held out. Each fit has one core.
MAPIE's are cross-conformal, around a LightGBM that cross-validation has tuned. On large tables of
two classes the study is given costs of 1 and 20.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier, LGBMRegressor
from mapie.classification import CrossConformalClassifier
from mapie.regression import CrossConformalRegressor
from sklearn.model_selection import GridSearchCV, train_test_split

from subspacer import SubspaceSearchClassifier, SubspaceSearchRegressor

LEVEL, COSTS, LARGE, MOST_CLASSES = 0.9, (1, 20), 10_000, 30


def mapie(X, y, new, numbers):
    both = pd.concat([X, new])
    codes = {name: both[name].factorize()[0] for name in both.select_dtypes(exclude="number")}
    X, new = np.split(both.assign(**codes).to_numpy(float), [len(X)])
    trees = (LGBMRegressor if numbers else LGBMClassifier)(
        learning_rate=0.06, min_child_samples=10, colsample_bytree=0.5, verbose=-1, n_jobs=1
    )
    grid = {"num_leaves": [4, 24], "n_estimators": [60, 250]}
    scoring = "neg_mean_squared_error" if numbers else "neg_log_loss"
    trees.set_params(
        **GridSearchCV(trees, grid, scoring=scoring, cv=3, refit=False).fit(X, y).best_params_
    )
    kind = CrossConformalRegressor if numbers else CrossConformalClassifier
    model = kind(trees, confidence_level=LEVEL, cv=5, random_state=0).fit_conformalize(X, y)
    return (model.predict_interval if numbers else model.predict_set)(new)[1][..., 0]


def coverage_and_width(found, truth, numbers):
    if numbers:
        return np.mean((found[:, 0] <= truth) & (truth <= found[:, 1])), np.diff(found).mean()
    return found[np.arange(len(truth)), truth].mean(), found.sum(axis=1).mean()


def cost_over_hindsight(search, new, truth):
    positive = search.summary_["positive_class"]
    hit, chances = truth == positive, search.predict_proba(new)[:, positive]
    order, flagged = np.argsort(-chances), search.predict(new) == positive
    least = (COSTS[0] * (~hit[order]).cumsum() + COSTS[1] * (hit.sum() - hit[order].cumsum())).min()
    return (COSTS[0] * (flagged & ~hit).sum() + COSTS[1] * (hit & ~flagged).sum()) / least


def milliseconds(function, rows):
    times = []
    for row in range(12):
        start = time.perf_counter()
        function(rows[row : row + 1])
        times.append(1000 * (time.perf_counter() - start))
    return np.median(times)


def one_table(path, seconds):
    warnings.simplefilter("ignore")
    X = pd.read_csv(path).drop(columns="is_test", errors="ignore")
    y = X.pop("target")
    numbers = y.nunique() > MOST_CLASSES
    # Classes are numbered from the commonest, so that the rarer of two is the positive one.
    y = y.to_numpy() if numbers else y.value_counts().index.get_indexer(y)
    X, new, y, truth = train_test_split(
        X, y, test_size=1 / 3, random_state=0, stratify=None if numbers else y
    )
    costs = COSTS if len(y) >= LARGE and y.max() == 1 else None
    kind = SubspaceSearchRegressor if numbers else SubspaceSearchClassifier
    search = kind(time_budget=seconds, n_jobs=1, costs=costs).fit(X, y)
    ours = (search.predict_interval if numbers else search.predict_set)(new, LEVEL)
    (covered, width), (theirs, their_width) = (
        coverage_and_width(found, truth, numbers) for found in (ours, mapie(X, y, new, numbers))
    )
    start = time.perf_counter()
    some = search.explain(new[:100])
    return {
        "table": path.name.split(".")[0][:20],
        "covered": covered,
        "MAPIE covered": theirs,
        "width / MAPIE's": width / their_width,
        "reasons, ms a row": 1000 * (time.perf_counter() - start) / len(some),
        "of one row, ms": milliseconds(search.explain, new),
        "cost / best": costs and cost_over_hindsight(search, new, truth),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--seconds", type=int, default=30)
    options = parser.parse_args()
    jobs = (delayed(one_table)(path, options.seconds) for path in options.files)
    found = pd.DataFrame(Parallel(-1, batch_size=1)(jobs)).set_index("table").astype(float)
    found.loc["mean"] = found.mean()
    print(found.round(3).to_string())


if __name__ == "__main__":
    main()
