"""Every method, command and estimator at ten times the size. Parts: methods, commands.

A cell gives the seconds at the larger size, how many times those at the smaller size they are, and
the peak memory. Names of methods on the command line narrow the first part to those.
"""

import multiprocessing
import pickle
import resource
import sys
import tempfile
import tomllib
import warnings
from functools import partial
from pathlib import Path

import psutil
from common import measure, run_parts, stored_trials, table, timed, write_table
from threadpoolctl import threadpool_limits

from subspacer import SubspaceEnsembleClassifier, SubspaceSearchClassifier, SubspaceSelector
from subspacer.models import MODELS
from subspacer.selectors import SELECTORS
from subspacer.targets import target_for
from subspacer.voting import VOTINGS

METHOD_SHAPES = [((200, 10), (2000, 10)), ((200, 200), (200, 2000)), ((200, 2000), (200, 20_000))]
METHOD_SHAPES += [((10_000, 20), (100_000, 20))]
COMMAND_SHAPES = [*METHOD_SHAPES[::2], ((50_000, 20), (500_000, 20))]
# The same trial at every size, which a search would not give.
STUDY = """
folds = 3
repeats = 1
estimate = "bootstrap"

[[designs]]
selectors = "anova"
k = [5, 10]
model = ["linear", "tree", "lightgbm(rounds=100)"]
voting = "soft"
"""
COMMANDS = {
    "--help": "--help",
    "inspect": "inspect t.csv",
    "run": "run study.toml",
    "run, resumed": "run study.toml",
    "show": "show",
    "report": "report",
    "export": "export -o m.pkl",
    "predict": "predict m.pkl t.csv -o p.csv",
    "evaluate": "evaluate m.pkl t.csv",
}


def cell(smaller, larger):
    """From the (seconds, GB) of two sizes."""
    if not larger:
        return "-"
    memory = f", {larger[1]:.1f} GB" if larger[1] >= 0.05 else ""
    return f"{larger[0]:.{1 if larger[0] >= 10 else 2}f} s ({larger[0] / smaller[0]:.0f}x){memory}"


def print_table(title, shapes, names, results):
    heads = [f"{rows:,} x {columns:,}" for _, (rows, columns) in shapes]
    lines = [[title, *heads], ["---"] * (1 + len(heads))]
    lines += [
        [name, *(cell(*(results[name, s] for s in pair)) for pair in shapes)] for name in names
    ]
    print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def best_time(work):
    """Quick work is timed three times."""
    seconds = timed(work)[0]
    return min([seconds, *(timed(work)[0] for _ in range(2 * (seconds < 1)))])


def split(shape):
    frame = table(*shape)
    return frame.drop(columns="target"), frame["target"]


def fit_and_apply(estimator, X, y):
    getattr(estimator.fit(X, y), "predict" if hasattr(estimator, "predict") else "transform")(X)


def time_method(label, shape):
    name, role = label.split()
    if role == "model" and (
        shape[0] > MODELS[name].most_rows or shape[1] > MODELS[name].most_columns
    ):
        return None
    estimator = {
        "selector": SubspaceSelector(name, 5),
        "model": SubspaceEnsembleClassifier(model=name),
        "voting": SubspaceEnsembleClassifier(k=range(1, 6), model="linear", voting=name),
    }[role]
    warnings.simplefilter("ignore")
    fit_and_apply(estimator, *split((40, 5)))  # Imports.
    work = partial(fit_and_apply, estimator, *split(shape))
    before = psutil.Process().memory_info().rss
    with threadpool_limits(1):
        seconds = best_time(work)
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before) / 1e9


def methods():
    catalogues = {"selector": SELECTORS, "model": MODELS, "voting": VOTINGS}
    labels = [
        f"{name} {role}"
        for role, catalogue in catalogues.items()
        for name in catalogue
        if name != "dummy"
        and not catalogue[name].objection(target_for("y", (0, 1)).scored_by("accuracy"))
    ]
    labels = [label for label in labels if label.split()[0] in sys.argv] or labels
    shapes = dict.fromkeys(shape for pair in METHOD_SHAPES for shape in pair)
    cases = [(label, shape) for label in labels for shape in shapes]
    # A process for each case, so that its peak memory is its own.
    with multiprocessing.get_context("fork").Pool(maxtasksperchild=1) as pool:
        results = dict(zip(cases, pool.starmap(time_method, cases, chunksize=1), strict=True))
    print_table("method", METHOD_SHAPES, labels, results)


def time_in_python(folder, shape):
    X, y = split(shape)
    search = SubspaceSearchClassifier(**tomllib.loads(STUDY))
    exported = pickle.loads(Path(folder, "m.pkl").read_bytes())
    works = {
        "search estimator, fit": partial(search.fit, X, y),
        "search estimator, predict": partial(search.predict, X),
        "exported model, predict": partial(exported.predict, X),
    }
    return {name: (best_time(work), 0) for name, work in works.items()}


def commands():
    results = {}
    for shape in (shape for pair in COMMAND_SHAPES for shape in pair):
        with tempfile.TemporaryDirectory() as folder:
            write_table(folder, *shape)
            Path(folder, "study.toml").write_text(f'data = "t.csv"{STUDY}')
            found = {name: measure(arguments, folder) for name, arguments in COMMANDS.items()}
            found = {name: (m.seconds, m.total_gb) for name, m in found.items()}
            found["the trial alone"] = (stored_trials(folder)[0]["seconds"], 0)
            found |= time_in_python(folder, shape)
        results |= {(name, shape): figures for name, figures in found.items()}
    print_table("command", COMMAND_SHAPES, found, results)


if __name__ == "__main__":
    run_parts({part.__name__: part for part in (methods, commands)})
