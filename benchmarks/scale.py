"""The largest tables, and more workers. Parts: wide, tall, workers."""

import json
import resource
import socket
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from common import (
    COMMAND,
    measure,
    run_parts,
    same_trials,
    start,
    stored_trials,
    table,
    write_table,
)

from subspacer import SubspaceSearchClassifier


def large(shape):
    with tempfile.TemporaryDirectory() as folder:
        write_table(folder, *shape)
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
            write_table(folder, 10_000, 30)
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
    run_parts(parts | {"workers": workers})
