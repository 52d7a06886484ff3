"""Subspacer beside plain scikit-learn. Parts: study, design, predict, mutual_info, wide, start."""

import sys
import tempfile
import warnings
from functools import partial

import numpy as np
from common import measure, run_parts, stored_trials, timed
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import VotingClassifier
from sklearn.feature_selection import (
    RFE,
    SelectFromModel,
    SelectKBest,
    f_classif,
    mutual_info_classif,
)
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from subspacer import SubspaceEnsembleClassifier, SubspaceSearchClassifier, SubspaceSelector
from subspacer.selectors import SELECTORS as SELECTOR_METHODS

SHAPE = {
    "n_samples": 1000,
    "n_features": 20,
    "n_informative": 15,
    "n_redundant": 5,
    "random_state": 1,
}
X, y = make_classification(**SHAPE)
FOLDS = RepeatedStratifiedKFold(n_splits=10, n_repeats=3, random_state=1)
SELECTORS = ["anova", "mutual_info", "rfe"]
SAMPLED_DESIGNS = 10


def plain_vote(members):
    def member(selector, k):
        select = {
            "anova": SelectKBest(f_classif, k=k),
            "mutual_info": SelectKBest(partial(mutual_info_classif, random_state=1), k=k),
            "rfe": RFE(DecisionTreeClassifier(random_state=1), n_features_to_select=k),
        }
        return make_pipeline(select[selector], DecisionTreeClassifier(random_state=1))

    named = [(f"{selector}{k}", member(selector, k)) for selector, k, *_ in members]
    # Whatever the design's voting: learning it would cost the plain way inner folds on top.
    return VotingClassifier(named, voting="hard")


def study():
    table = f"sklearn:make_classification({', '.join(f'{k}={v}' for k, v in SHAPE.items())})"
    space = f"--selectors {','.join(SELECTORS)} --models tree --folds 10 --repeats 3"
    space += " --scoring accuracy --random-state 1"
    with tempfile.TemporaryDirectory() as folder:
        ours = measure(
            f"run '{table}' {space} --n-trials 100 --estimate none",
            folder,
        )
        trials = [trial for trial in stored_trials(folder) if trial["state"] == "complete"]
    designs = list({str(trial["design"]): trial["design"] for trial in trials}.values())
    print(
        f"ours: {ours.seconds:.1f} s, largest process {ours.largest_gb:.2f} GB; "
        f"{len(designs)} distinct"
    )
    print(f"best score {max(trial['score'] for trial in trials):.3f}")
    # Evenly spread over the sizes, and scaled up by member count.
    designs.sort(key=lambda design: len(design["members"]))
    places = (np.arange(SAMPLED_DESIGNS) + 0.5) * len(designs) / SAMPLED_DESIGNS
    sample = [designs[int(place)] for place in places]
    cross_val_score(DecisionTreeClassifier(), X, y, n_jobs=-1)  # Its workers' start-up is free.
    seconds = sum(
        timed(cross_val_score, plain_vote(d["members"]), X, y, cv=FOLDS, n_jobs=-1)[0]
        for d in sample
    )
    members = [sum(len(design["members"]) for design in some) for some in (designs, sample)]
    plain = seconds * members[0] / members[1]
    print(f"plain: {seconds:.0f} s for {members[1]} of {members[0]} members, so {plain:.0f} s")
    print(f"{plain / ours.seconds:.0f}x")


def sixty_members():
    plain = plain_vote([(selector, k) for selector in SELECTORS for k in range(1, 21)])
    ours = SubspaceEnsembleClassifier(SELECTORS, range(1, 21), "tree", "hard", random_state=1)
    return ours, plain


def design():
    ours, plain = sixty_members()
    (fast, a), (slow, b) = (
        timed(cross_val_score, model, X, y, cv=FOLDS) for model in (ours, plain)
    )
    print(
        f"cross_val_score: ours {fast:.1f} s ({a.mean():.3f}), "
        f"plain {slow:.1f} s ({b.mean():.3f}): {slow / fast:.1f}x"
    )


def predict():
    ours, plain = sixty_members()
    rows = np.random.default_rng(0).normal(0, 3, (100_000, 20))
    models = (ours.fit(X, y).estimator_, plain.fit(X, y))
    fast, slow = (min(timed(model.predict, rows)[0] for _ in range(3)) for model in models)
    print(f"predicting 100,000 rows: export {fast:.2f} s, plain {slow:.2f} s")


def mutual_info():
    wide, labels = make_classification(200, 5000, n_informative=50, random_state=0)
    fast, ours = min(
        (timed(SubspaceSelector("mutual_info", 100).fit, wide, labels) for _ in range(3)),
        key=lambda pair: pair[0],
    )
    slow, scores = timed(mutual_info_classif, wide, labels, random_state=0)
    shared = ours.get_support()[np.argsort(-scores)[:100]].sum()
    print(
        f"ours {fast:.2f} s, scikit-learn {slow:.2f} s: {slow / fast:.0f}x; "
        f"{shared} of the top 100 shared"
    )


def wide():
    """Five folds of sweeps whose members can share work, against the members one by one."""
    rows, labels = make_classification(200, 5000, n_informative=50, random_state=0)
    folds, ks = list(StratifiedKFold(5).split(rows, labels)), [500, 1000, 1500, 2000, 3000, 5000]

    def sparse(name, option, plain):
        values = SELECTOR_METHODS[name].ladders[option]
        design = {
            "selectors": [f"{name}({option}={v})" for v in values],
            "k": 20,
            "model": "linear",
        }
        top = partial(SelectFromModel, max_features=20, threshold=-np.inf)
        return design, [(top(plain(**{option: v})), LogisticRegression()) for v in values]

    def nested(ks, models):
        members = [(SelectKBest(k=k), plain) for k in ks for plain in models.values()]
        return {"k": list(ks), "model": list(models)}, members

    strengths = (0.1, 1, 10, 100)
    sweeps = {
        "lasso, 9 alphas": sparse("lasso", "alpha", Lasso),
        "l1_svc, 7 Cs": sparse("l1_svc", "C", partial(LinearSVC, penalty="l1", dual=False)),
        "svc, 6 ks x 4 Cs": nested(ks, {f"svc(C={C})": SVC(C=C) for C in strengths}),
        "svc, 30 neighbouring ks": nested(range(2001, 2031), {"svc": SVC()}),
        "linear, 6 ks x 4 alphas": nested(
            ks, {f"linear(alpha={a})": LogisticRegression(alpha=a, max_iter=300) for a in strengths}
        ),
        "lda, 3 ks": nested(ks[:3], {"lda": LinearDiscriminantAnalysis("lsqr", "auto")}),
    }
    for name, (design, members) in sweeps.items():
        search = SubspaceSearchClassifier(
            designs=[design], cv=folds, estimate="none", calibrate=False, n_jobs=1
        )
        fast = min(timed(search.fit, rows, labels)[0] for _ in range(2))
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            slow = sum(
                timed(
                    cross_val_score, make_pipeline(StandardScaler(), *steps), rows, labels, cv=folds
                )[0]
                for steps in members
            )
        print(f"{name}: ours {fast:.2f} s, plain {slow:.2f} s: {slow / fast:.1f}x", flush=True)


def tiny_run():
    """In a new folder, so that both databases are created."""
    with tempfile.TemporaryDirectory() as folder:
        table = np.column_stack([X[:100, :5], y[:100]])
        np.savetxt(f"{folder}/t.csv", table, "%.6g", ",", header="a,b,c,d,e,target", comments="")
        run = measure("run t.csv --n-trials 1 --models linear --estimate none", folder).seconds
        return run, measure("show", folder).seconds, measure("list", folder).seconds


def start():
    run, show, listing = np.median([tiny_run() for _ in range(5)], axis=0)
    print(f"a run of one trial {run:.2f} s, show {show:.2f} s, list {listing:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        ours = min(measure("--help", folder).seconds for _ in range(5))
        theirs = min(
            measure("-c 'import mlflow'", folder, [sys.executable]).seconds for _ in range(5)
        )
    print(f"--help {ours:.2f} s, import mlflow {theirs:.2f} s")


if __name__ == "__main__":
    run_parts({part.__name__: part for part in (study, design, predict, mutual_info, wide, start)})
