import json
import shlex
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from sklearn.datasets import make_classification, make_regression
from sklearn.model_selection import KFold

from subspacer import SubspaceSearchClassifier, SubspaceSearchRegressor
from subspacer.data.folds import Fold, make_folds
from subspacer.data.frames import from_python
from subspacer.data.guards import check_table
from subspacer.data.options import TableOptions
from subspacer.data.sources import read_source
from subspacer.data.table import Labels, make_table
from subspacer.engine.cross_validation import CrossValidator
from subspacer.engine.runner import inline_runner
from subspacer.sample import Sample
from subspacer.settings import make_settings
from subspacer.study.definition import make_problem

PROJECT = Path(__file__).resolve().parents[1]
SHARED = PROJECT.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/data is not here")
COMMAND = [sys.executable, "-m", "subspacer"]
QUICK = "--models linear,tree --selectors anova --estimate none --repeats 1"


def subspacer(arguments, status=0, **options):
    done = subprocess.run(
        [*COMMAND, *shlex.split(arguments)], capture_output=True, text=True, timeout=240, **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return json.loads(done.stdout) if "--json" in arguments and not status else done


def start(arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*COMMAND, *shlex.split(arguments)], **pipes, **options)


def wait_until(condition, seconds=90):
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.05)
    return result


def query(database, sql):
    if not Path(database).exists():
        return []
    with closing(sqlite3.connect(database, timeout=30)) as connection:
        return connection.execute(sql).fetchall()


def stored_trials(root="mlruns"):
    rows = query(
        Path(root, "optuna.db"), "SELECT value_json FROM trial_user_attributes ORDER BY trial_id"
    )
    return [json.loads(row[0]) | {"seconds": 0} for row in rows]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def numeric(task="binary", rows=120, columns=6, seed=0):
    if task == "regression":
        X, y = make_regression(rows, columns, n_informative=4, noise=20, random_state=seed)
    else:
        classes = 2 if task == "binary" else 3
        X, y = make_classification(
            rows, columns, n_informative=4, n_redundant=0, n_classes=classes, random_state=seed
        )
    return pd.DataFrame(X).add_prefix("x"), y


def mixed(task="binary", rows=90, seed=0):
    X, y = numeric(task, rows, 4, seed)
    random = np.random.default_rng(seed)
    X["colour"] = np.where(X["x0"] > 0, "red", random.choice(["blue", "green"], rows))
    X["born"] = (
        pd.Timestamp("2001-01-13") + pd.to_timedelta(random.integers(0, 900, rows), "D")
    ).strftime("%Y-%m-%d")
    X.loc[::9, "x1"] = np.nan
    X.loc[::11, "colour"] = np.nan
    return X, y if task == "regression" else np.array(["no", "yes", "maybe"])[y]


def write_table(path="table.csv", task="binary", rows=90):
    X, y = mixed(task, rows)
    X.assign(y=y).to_csv(path, index=False)
    return X, y


def quick_search(task="binary", **settings):
    search = SubspaceSearchRegressor if task == "regression" else SubspaceSearchClassifier
    defaults = {"n_trials": 4, "n_jobs": 1, "models": ["linear", "tree"], "selectors": ["anova"]}
    return search(**defaults | {"estimate": "none", "repeats": 1} | settings)


def table_from(path, **settings):
    options = TableOptions.among(dict(make_settings(settings)))
    return make_table(read_source(str(path), options), options)


def engine(X, y, task, folds=4, repeats=1, groups=None, weights=None, **settings):
    """A validator, its runner, and the fixed designs of the settings."""
    settings = make_settings({"calibrate": False} | settings)
    labels = Labels(
        np.asarray(y), "regression" if task == "regression" else "classification", groups, weights
    )
    table = make_table(from_python(X), TableOptions.among(dict(settings)), labels)
    problem, designs = make_problem(table, settings)
    rows = np.arange(len(table.y))
    validator = CrossValidator(
        problem, make_folds(table, rows, folds, repeats, problem.seed), Fold.whole(rows)
    )
    return (
        validator,
        inline_runner(problem),
        designs,
    )


def predict_without_subspacer(cases):
    """For each (pickled model, frame, method), the output in a Python that cannot import us."""
    pd.to_pickle(cases, "cases.pkl")
    script = (
        "import pickle, sys\n"
        "sys.modules.update(dict.fromkeys(['subspacer', 'boruta', 'genetic_selection']))\n"
        "cases = pickle.load(open('cases.pkl', 'rb'))\n"
        "outputs = [getattr(pickle.loads(model), method)(X) for model, X, method in cases]\n"
        "pickle.dump(outputs, open('outputs.pkl', 'wb'))\n"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    return pd.read_pickle("outputs.pkl")


def noise(seed, rows=80, columns=5000):
    return np.random.default_rng(seed).normal(size=(rows, columns)), np.arange(rows) % 2


def sample_of(seed, classes, tied=False, rows=60):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes if classes else random.normal(size=rows)
    X = random.normal(size=(rows, 8)) + y[:, None] * random.random(8)
    return Sample(X.round() if tied else X, y, None, classes, seed, None, None)


seeds = st.integers(0, 10_000)


def wide_sample(seed, classes, weighted, rows=40, columns=150):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes if classes else random.normal(size=rows)
    X = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    X[:, :4] += y[:, None]
    weights = random.integers(1, 4, rows).astype(float) if weighted else None
    splits = lambda count, shuffle=True: list(KFold(count).split(X))  # noqa: E731
    return Sample(X, y, weights, classes, seed, splits, None)


RUN = f"run table.csv --target y --name s {QUICK}"


def read(frame, **options):
    frame.to_csv("t.csv", index=False)
    table = table_from("t.csv", target="y", **options)
    return table, check_table(table)


def cohort(rows=200, columns=5, seed=0, tied=False):
    """The hazard rises with x0 and falls with x1. About a third of the rows are censored."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")
    time = 10 * random.exponential(np.exp(-X["x0"] + 0.7 * X["x1"]))
    left = random.exponential(25, rows)
    y = pd.DataFrame({"time": np.minimum(time, left), "event": time <= left})
    return X, y.assign(time=y["time"].round()) if tied else y


def scikit_survival(module):
    reason = "scikit-survival is not installed; .ci/run shows how"
    return pytest.importorskip(f"sksurv.{module}", reason=reason)
