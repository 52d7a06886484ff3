"""Studies and exports that released versions stored still open, export and resume.

Each release's own source makes them, from the project's history, with the libraries at hand.
"""

import json
import os
import pickle
import subprocess
import sys
import tarfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import PROJECT, mixed, numeric, quick_search, stored_trials, subspacer
from sklearn.naive_bayes import GaussianNB

pytestmark = pytest.mark.filterwarnings("ignore")
SPACE = "--models linear,tree --selectors anova --folds 2 --repeats 1 --n-jobs 1"


def released(commit):
    """A function that runs Python with that release in the place of this one."""
    archive = subprocess.run(["git", "archive", commit, "src"], cwd=PROJECT, capture_output=True)
    if archive.returncode:
        pytest.skip("this copy of the project has no git history")
    with tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall("release", filter="data")

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(Path("release/src").resolve())}
        done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    return python


@pytest.mark.parametrize(("commit", "task"), [("719e4eb", "multiclass"), ("8db4941", "binary")])
def test_open_show_export_predict_and_resume(commit, task):
    python, (X, y) = released(commit), mixed(task)
    X.assign(y=y).to_csv("t.csv", index=False)
    run = f"run t.csv --target y {SPACE} --json"
    then = json.loads(python("-m", "subspacer", *f"{run} --n-trials 6".split()))
    python("-m", "subspacer", "export", "-o", "then.pkl")
    expected, trials = pickle.loads(Path("then.pkl").read_bytes()).predict_proba(X), stored_trials()

    now = subspacer("show --json")
    then["best"]["members"] = [{"transform": "none"} | m for m in then["best"]["members"]]
    assert now["best"].pop("selection_score") >= now["best"]["score"]
    for key in ("name", "best", "estimate", "baselines", "stable_features", "features"):
        assert now[key] == then[key], key
    assert "Run the study again" in now["notes"][-1]
    subspacer("report")
    subspacer("predict then.pkl t.csv -o then.csv")
    np.testing.assert_allclose(pd.read_csv("then.csv").iloc[:, 1:], expected)
    for _ in ("from the stored model", "fitted anew"):
        subspacer("export -o now.pkl")
        model = pickle.loads(Path("now.pkl").read_bytes())
        np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-9)
        for stored in Path("mlruns/studies").glob("*/best.pkl"):
            stored.unlink()

    resumed = subspacer(f"{run} --n-trials 8")
    assert (resumed["name"], sum(resumed["trials"].values())) == (then["name"], 8)
    assert stored_trials()[:6] == trials
    assert set(resumed["comparisons"]) == {"dummy", "linear", "boosted_trees"}
    assert not resumed["notes"]


def test_a_flattered_estimate_is_made_anew():
    """The study has copied rows in its folds, an id among its columns, and a user's own model."""
    random = np.random.default_rng(0)
    X, y = numeric(rows=200)[0], (np.arange(200) < 40).astype(int)
    X["serial"] = 70_000 + random.permutation(200)
    rows = np.append(np.arange(200), random.integers(0, 40, 120))
    leaky = {"name": "leaky", "estimate": "bootstrap", "n_trials": 2, "models": ["tree"]}
    own = {"name": "own", "n_trials": 1, "models": [GaussianNB()], "estimate": "bootstrap"}
    studies = [(quick_search(**leaky), X.iloc[rows, :-1], y[rows]), (quick_search(**own), X, y)]
    pd.to_pickle([(search.get_params(), *data) for search, *data in studies], "studies.pkl")
    script = (
        "import pandas as pd, subspacer\n"
        "for settings, X, y in pd.read_pickle('studies.pkl'):\n"
        "    known = subspacer.SubspaceSearchClassifier().get_params().keys() & settings.keys()\n"
        "    search = subspacer.SubspaceSearchClassifier(**{n: settings[n] for n in known})\n"
        "    print(search.fit(X, y).estimate_['score'])\n"
    )
    assert float(released("8db4941")("-c", script).split()[0]) > 0.75
    first, second = (search.fit(*data) for search, *data in studies)
    assert first.estimate_["score"] < 0.62
    assert "another `name`" in " ".join(first.summary_["notes"])
    assert "'serial'" in " ".join(second.summary_["notes"])


def test_a_named_study_resumes_with_the_kinds_that_it_began_with():
    X, y = numeric()
    X.assign(lap=[f"0:0{n % 5}:30" for n in range(len(y))], y=y).to_csv("t.csv", index=False)
    run = f"run t.csv --target y --name laps --estimate none {SPACE} --json"
    released("8db4941")("-m", "subspacer", *f"{run} --n-trials 2".split())
    trials, resumed = stored_trials(), subspacer(f"{run} --n-trials 3")
    assert stored_trials()[:2] == trials
    assert sum(resumed["trials"].values()) == 3
    assert "goes on with 'lap' as it first read them" in " ".join(resumed["notes"])
