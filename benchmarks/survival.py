"""Held-out concordance beside scikit-survival's elastic-net Cox model and survival forest.

FOLDER holds `surv_NAME.csv.gz` files with the columns `time` and `event`. Each fit has one core.
The outer folds are 3; from 1,000 rows on, only the first is run.
"""

import argparse
import os
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.model_selection import KFold
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

from subspacer import SubspaceSearchSurvival


def encoded(train, test):
    both = pd.get_dummies(pd.concat([train, test]), dtype=float)
    both = both.fillna(both[: len(train)].median())
    known = both[: len(train)]
    both = ((both - known.mean()) / known.std()).loc[:, known.std() > 0].to_numpy()
    return both[: len(train)], both[len(train) :]


def subspacer(train, y, test, seconds):
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        search = SubspaceSearchSurvival(time_budget=seconds, n_jobs=1, name="benchmark")
        risks = search.fit(train, y).predict(test)
        os.chdir("/")
    return risks, {"estimate": search.estimate_["score"], "notes": search.summary_["notes"]}


def elastic_net(train, y, test, seconds):
    train, test = encoded(train, test)
    ratio = 0.05 if train.shape[1] > len(y) else 0.001
    path = CoxnetSurvivalAnalysis(l1_ratio=0.5, n_alphas=15, alpha_min_ratio=ratio).fit(train, y)
    scores = np.zeros(len(path.alphas_))
    # A whole path for each fold, since a small alpha alone can take minutes.
    for fit, held in KFold(5, shuffle=True, random_state=0).split(train):
        model = CoxnetSurvivalAnalysis(l1_ratio=0.5, alphas=path.alphas_).fit(train[fit], y[fit])
        for n, alpha in enumerate(path.alphas_.clip(model.alphas_.min())):
            risks = model.predict(train[held], alpha)
            scores[n] += concordance_index_censored(y["event"][held], y["time"][held], risks)[0]
    return path.predict(test, path.alphas_[scores.argmax()]), {}


def forest(train, y, test, seconds):
    train, test = encoded(train, test)
    leaf = 5 if len(y) < 1000 else 15
    model = RandomSurvivalForest(200, min_samples_leaf=leaf, low_memory=True, random_state=0)
    return model.fit(train, y).predict(test), {}


def one_fit(tool, path, fold, seconds):
    X = pd.read_csv(path)
    y = Surv.from_arrays(X.pop("event").astype(bool), X.pop("time"))
    train, test = list(KFold(3, shuffle=True, random_state=0).split(X))[fold]
    start = time.monotonic()
    with warnings.catch_warnings(action="ignore"):
        risks, extra = tool(X.iloc[train], y[train], X.iloc[test], seconds)
    score = concordance_index_censored(y["event"][test], y["time"][test], risks)[0]
    name, spent = path.name.removeprefix("surv_").split(".")[0], time.monotonic() - start
    return {"tool": tool.__name__, "table": name, "score": score, "seconds": spent} | extra


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--tables", default="")
    options = parser.parse_args()
    paths = sorted(options.folder.resolve().glob("surv_*.csv.gz"))
    paths = [path for path in paths if any(n in path.name for n in options.tables.split(","))]
    jobs = [
        delayed(one_fit)(tool, path, fold, options.seconds)
        for tool in (elastic_net, forest, subspacer)
        for path in paths
        for fold in range(3 if len(pd.read_csv(path, usecols=["time"])) < 1000 else 1)
    ]
    fits = pd.DataFrame(Parallel(-1, batch_size=1)(jobs))
    scores = fits.pivot_table("score", "table", "tool")
    scores["estimate"] = fits.groupby("table")["estimate"].mean()
    scores.loc["mean"] = scores.mean()
    print(scores.round(3), fits.groupby("tool")["seconds"].max().round(1), sep="\n")
    print(np.unique(fits["notes"].explode().dropna()))


if __name__ == "__main__":
    main()
