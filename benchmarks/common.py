"""What the benchmarks share."""

import json
import shlex
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from pyarrow import Table, csv

COMMAND = [sys.executable, "-m", "subspacer"]


@dataclass
class Measured:
    seconds: float
    output: str
    total_gb: float
    largest_gb: float


def table(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)).round(4)
    signal = X[:, :5].sum(axis=1) + X[:, 0] * X[:, 1] + random.normal(size=rows)
    return pd.DataFrame(X).add_prefix("x").assign(target=(signal > 0).astype(int))


def write_table(folder, *shape):
    csv.write_csv(Table.from_pandas(table(*shape)), str(Path(folder, "t.csv")))


def measure(arguments, folder, command=COMMAND):
    """Run a command. Memory is the peak proportional set size, which counts shared pages once."""
    log = Path(folder, "output.txt")
    with log.open("w") as output, Path(folder, "errors.txt").open("w") as errors:
        start = time.perf_counter()
        process = psutil.Popen(
            [*command, *shlex.split(arguments)], cwd=folder, stdout=output, stderr=errors
        )
        total = largest = looked = 0
        while process.poll() is None:
            time.sleep(0.005)
            if time.perf_counter() - looked > min(0.5, (looked - start) / 10):
                with suppress(psutil.Error):
                    sizes = [
                        p.memory_full_info() for p in [process, *process.children(recursive=True)]
                    ]
                    total = max(total, sum(size.pss for size in sizes))
                    largest = max(largest, *(size.rss for size in sizes))
                looked = time.perf_counter()
        seconds = time.perf_counter() - start
    assert process.returncode == 0, Path(folder, "errors.txt").read_text()
    return Measured(seconds, log.read_text(), total / 1e9, largest / 1e9)


def start(arguments, folder, command=COMMAND):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return psutil.Popen([*command, *shlex.split(arguments)], cwd=folder, **quiet)


def query(folder, database, sql):
    with closing(sqlite3.connect(Path(folder, "mlruns", database))) as connection:
        return connection.execute(sql).fetchall()


def stored_trials(folder):
    rows = query(
        folder, "optuna.db", "SELECT value_json FROM trial_user_attributes ORDER BY trial_id"
    )
    return [json.loads(row[0]) for row in rows]


def same_trials(*folders):
    first, second = ([trial | {"seconds": 0} for trial in stored_trials(f)] for f in folders)
    return first == second


def timed(function, *arguments, **keywords):
    start = time.perf_counter()
    result = function(*arguments, **keywords)
    return time.perf_counter() - start, result


def explain_if_asked():
    if {"-h", "--help"} & set(sys.argv):
        print(sys.modules["__main__"].__doc__)
        sys.exit()


def run_parts(parts):
    """Run the parts named on the command line, or all."""
    explain_if_asked()
    for name in [word for word in sys.argv[1:] if word in parts] or parts:
        print(f"\n== {name}", flush=True)
        parts[name]()
