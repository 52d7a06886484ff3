"""Time and memory as tables and machines grow. Parts: wide, tall, methods, commands, workers."""

import json
import resource
import socket
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import COMMAND, measure, run_parts, same_trials, start, stored_trials, timed
from joblib import Parallel, delayed

from subspacer import SubspaceEnsembleClassifier, SubspaceSelector
from subspacer.models import MODELS
from subspacer.selectors import SELECTORS
from subspacer.voting import VOTINGS

# Each shape, and the same with ten times the rows or the columns.
SHAPES = {
    "small": [(200, 10), (2000, 10)],
    "wide": [(100, 500), (100, 5000)],
    "tall": [(10_000, 20), (100_000, 20)],
}
PATIENCE = 0.5  # A method slower than this on a shape is not tried at ten times its size.


def table(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)).round(4)
    signal = X[:, :5].sum(axis=1) + X[:, 0] * X[:, 1] + random.normal(size=rows)
    return pd.DataFrame(X).add_prefix("x").assign(target=(signal > 0).astype(int))


def methods():
    def row(role, name):
        estimator = {
            "selector": SubspaceSelector(name, 5),
            "model": SubspaceEnsembleClassifier(model=name),
            "voting": SubspaceEnsembleClassifier(k=range(1, 6), model="linear", voting=name),
        }[role]
        method = {"selector": SELECTORS, "model": MODELS, "voting": VOTINGS}[role][name]
        cells = {"method": f"{role} {name}"}
        for shapes in SHAPES.values():
            for rows, columns in shapes:
                if role == "model" and (
                    rows > method.most_rows > 0 or columns > method.most_columns
                ):
                    break
                frame = table(rows, columns)
                fit = partial(estimator.fit, frame.drop(columns="target"), frame["target"])
                if rows == 200:
                    fit()  # Imports.
                seconds = cells[f"{rows}x{columns}"] = timed(fit)[0]
                if seconds > PATIENCE:
                    break
                if (rows, columns) == SHAPES["tall"][0]:
                    tracemalloc.start()
                    fit()
                    cells["MB, tall"] = tracemalloc.get_traced_memory()[1] / 1e6
                    tracemalloc.stop()
        return cells

    names = [("selector", SELECTORS), ("model", MODELS), ("voting", VOTINGS)]
    rows = Parallel(-1)(delayed(row)(role, name) for role, catalogue in names for name in catalogue)
    print(
        pd.DataFrame(rows).set_index("method").to_string(float_format="{:.3f}".format, na_rep="-")
    )


def commands():
    study = "run t.csv --selectors anova --models linear,lightgbm "
    study += "--n-trials 3 --folds 3 --repeats 1 --estimate none"
    steps = {
        "inspect": "inspect t.csv",
        "run": study,
        "resume": study,
        "export": "export -o m.pkl",
        "predict": "predict m.pkl t.csv -o p.csv",
        "report": "report",
    }
    for shape in (shape for shapes in SHAPES.values() for shape in shapes):
        with tempfile.TemporaryDirectory() as folder:
            table(*shape).to_csv(Path(folder, "t.csv"), index=False)
            results = {name: measure(arguments, folder) for name, arguments in steps.items()}
            per_trial = np.mean([trial["seconds"] for trial in stored_trials(folder)])
        print(
            shape,
            *(f"{name} {m.seconds:.1f} s;" for name, m in results.items()),
            f"per trial {per_trial:.2f} s; peak {max(m.total_gb for m in results.values()):.2f} GB",
            flush=True,
        )


def large(shape):
    from pyarrow import Table, csv

    with tempfile.TemporaryDirectory() as folder:
        csv.write_csv(Table.from_pandas(table(*shape)), str(Path(folder, "t.csv")))
        run = measure("run t.csv --time-budget 120 --json", folder)
    found = json.loads(run.output)
    print(
        shape,
        f"{run.seconds:.0f} s, {run.total_gb:.1f} GB;",
        {key: found[key] for key in ("estimate", "baselines", "trials", "search_rows")},
        flush=True,
    )


def workers():
    study = "run t.csv --selectors anova,extra_trees --models lightgbm,extra_trees "
    study += "--n-trials 20 --estimate none"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    with tempfile.TemporaryDirectory() as scratch:

        def run(name, options, command=COMMAND):
            (folder := Path(scratch, name)).mkdir()
            table(10_000, 30).to_csv(folder / "t.csv", index=False)
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            seconds = measure(f"{study} {options}", folder, command).seconds
            cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
            return folder, seconds, cpu

        one, two = (
            run("one", "--n-jobs 1", ["taskset", "-c", "0", *COMMAND]),
            run("two", "--n-jobs 2"),
        )
        fitting = sum(trial["seconds"] for trial in stored_trials(one[0]))
        print(f"one core {one[1]:.1f} s, two {two[1]:.1f} s: {one[1] / two[1]:.2f}x")
        print(f"the trials' fits and predictions took {fitting:.1f} of {one[2]:.1f} CPU seconds")
        cluster = [start(f"scheduler --port {port} {local}", scratch, dask)]
        cluster += [
            start(f"worker {address} --nthreads 1 --no-nanny {local}", scratch, dask)
            for _ in range(2)
        ]
        try:
            time.sleep(4)
            remote = run("dask", f"--scheduler {address}")
            print(f"two Dask workers {remote[1]:.1f} s: {two[1] / remote[1]:.0%} of two processes")
            print(
                "the same trials:", same_trials(one[0], two[0]) and same_trials(one[0], remote[0])
            )
            print(f"the coordinator's cost per job: {cost_per_job(address) * 1000:.1f} ms")
        finally:
            for process in cluster:
                process.kill()


def cost_per_job(address):
    """CPU time in this process per job, for a design of one trivial member on 100 folds a time."""
    from subspacer import SubspaceSearchClassifier

    frame, spent = table(2000, 5), []
    for repeats in (1, 1, 9):
        search = SubspaceSearchClassifier(
            designs=[{"model": "dummy"}],
            folds=100,
            repeats=repeats,
            estimate="none",
            calibrate=False,
            scheduler=address,
        )
        before = time.process_time()
        search.fit(frame.drop(columns="target"), frame["target"])
        spent.append(time.process_time() - before)
    return (spent[2] - spent[1]) / 800


if __name__ == "__main__":
    parts = {"wide": partial(large, (200, 50_000)), "tall": partial(large, (1_000_000, 50))}
    run_parts(parts | {part.__name__: part for part in (methods, commands, workers)})
