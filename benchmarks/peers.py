"""Held-out loss of Subspacer, AutoGluon and FLAML on a folder of tables, at equal time.

The folder holds `NAME.csv.gz` files with a column `target`, and an `INDEX.csv` with the columns
`name`, `task` (binary, multiclass or regression), `rows` and `kind` (or `family`). A folder of
TabArena splits has `published.csv` instead, and a column `is_test`. Each finished fit is appended
to the results file, so a stopped run resumes and the peers are run once per machine.

Further tools are `ten_lines` and `snv_pls` (by_hand.py), and `earlier`, which is Subspacer from
`--earlier-src`.
"""

import argparse
import json
import os
import queue
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from panels import print_panels

PEERS = ["autogluon_bagged", "autogluon", "flaml"]
TIMED_OUT = 124  # The exit status of `timeout`.
KEY = ["tool", "table", "fold", "seconds", "cores"]


def read_results(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def run_fit(job, task, options, free_cores):
    python = options.peer_python if job["tool"] in PEERS else sys.executable
    table = options.folder.resolve() / f"{job['table']}.csv.gz"
    script = Path(__file__).resolve().with_name("contender.py")
    cores = free_cores.get()
    command = [
        "timeout",
        max(600, 5 * job["seconds"]),
        "taskset",
        "-c",
        ",".join(map(str, cores)),
        python,
        script,
        job["tool"],
        table,
        task,
    ]
    command += [job["fold"], job["seconds"], job["cores"]]
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(job["cores"]))
    if job["tool"] == "earlier":
        threads["PYTHONPATH"] = options.earlier_src
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(
            list(map(str, command)), cwd=scratch, env=os.environ | threads, capture_output=True
        )
        free_cores.put(cores)
        if done.returncode == TIMED_OUT:
            result = job | {"loss": None}
        elif done.returncode:
            print(job, "failed:", done.stderr.decode()[-1500:], file=sys.stderr)
            return
        else:
            result = job | json.loads(Path(scratch, "result.json").read_text())
    with options.results.open("a") as results:
        print(json.dumps(result), file=results)


def run_missing(index, options):
    finished = {tuple(row[key] for key in KEY) for row in read_results(options.results)}
    usable = sorted(os.sched_getaffinity(0))
    free_cores = queue.Queue()
    for start in range(0, len(usable) - options.cores + 1, options.cores):
        free_cores.put(usable[start : start + options.cores])
    with ThreadPoolExecutor(free_cores.qsize()) as pool:
        for name, table in index.iterrows():
            for fold in range(min(options.folds, 3 if table["rows"] < 1000 else 1)):
                for tool in options.tools:
                    seconds = (tool == "subspacer" and options.our_seconds) or options.seconds
                    key = (tool, name, fold, seconds, options.cores)
                    if key not in finished:
                        job = dict(zip(KEY, key, strict=True))
                        pool.submit(run_fit, job, table["task"], options, free_cores)


def print_table(index, options):
    fits = pd.DataFrame(read_results(options.results))
    budget = np.where(
        fits["tool"] == "subspacer", options.our_seconds or options.seconds, options.seconds
    )
    fits = fits[(fits["seconds"] == budget) & (fits["cores"] == options.cores)]
    fits = fits[fits["table"].isin(index.index) & (fits["fold"] < options.folds)]
    losses = fits.pivot_table("loss", "table", "tool").reindex(index.index)
    print(losses.to_string(float_format="{:.5g}".format))
    for fit in fits[fits["loss"].isna()].itertuples():
        print(f"{fit.tool} was stopped on {fit.table}, fold {fit.fold}; its mean is of the others")
    print("\nlongest fit, s:", fits.groupby("tool")["spent"].max().round(1).to_dict())
    print("one row, ms:")
    one_row = fits.pivot_table("row_ms", "table", "tool")
    if "pickle_ms" in fits:
        one_row["our pickle"] = fits.groupby("table")["pickle_ms"].mean()
    print(one_row.round(1).to_string())
    for tool, versions in fits.groupby("tool")["with"].last().items():
        print(f"{tool} had {versions}")
    if "subspacer" in losses and (published := options.folder / "published.csv").exists():
        print_places(losses["subspacer"], pd.read_csv(published))
    if "subspacer" in losses:
        print_panels(fits[fits["tool"] == "subspacer"].dropna(axis=1, how="all"))
    peers = [peer for peer in losses if peer != "subspacer"]
    if "subspacer" not in losses or not peers:
        return
    for peer in peers:
        ratio = np.log(losses["subspacer"] / losses[peer]).dropna()
        wide = ratio[index["kind"].reindex(ratio.index) == "wide"]
        print(
            f"against {peer}: lower loss on {(ratio < 0).sum()} of {len(ratio)};"
            f" loss ratio {np.exp(ratio.mean()):.3f}, on wide tables {np.exp(wide.mean()):.3f}"
        )
    behind = (losses["subspacer"] / losses[peers].min(axis=1) - 1)[index["rows"] >= 5000]
    print("against the best peer, 5,000 rows or more:", behind.map("{:+.1%}".format).to_dict())


def print_places(ours, published):
    errors = published.pivot_table("metric_error", "dataset", "method").loc[ours.index]
    errors = errors.dropna(axis=1).assign(Subspacer=ours)
    ratios = errors.div(errors["GBM (default)"], axis=0)
    means = np.exp(np.log(ratios).mean()).sort_values()
    print("over default LightGBM:", ratios["Subspacer"].round(3).to_dict())
    print(f"place {means.index.get_loc('Subspacer') + 1} of {len(means)}, by the geometric mean:")
    print(means.filter(regex="Subspacer|AutoGluon|^(GBM|CAT) ").round(3).to_string())


def read_index(folder):
    if (folder / "INDEX.csv").exists():
        index = pd.read_csv(folder / "INDEX.csv", index_col="name")
        return index.rename(columns={"family": "kind"}).query("task != 'survival'")
    tasks = pd.read_csv(folder / "published.csv").groupby("dataset")["problem_type"].first()
    return pd.DataFrame({"task": tasks, "rows": np.inf, "kind": "tabarena"})


def main():
    def names(text):
        return text.split(",")

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--peer-python", help="the Python that has AutoGluon and FLAML")
    parser.add_argument("--earlier-src", help="the src folder of another commit")
    parser.add_argument("--tools", type=names, default=["subspacer", *PEERS])
    parser.add_argument("--tables", type=names)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--our-seconds", type=int, help="another budget for Subspacer alone")
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--folds", type=int, default=3, help="outer folds under 1,000 rows")
    parser.add_argument("--results", type=Path, default=Path("peers.jsonl"))
    options = parser.parse_args()
    if not options.peer_python and set(options.tools) & set(PEERS):
        parser.error("the peers need --peer-python")
    index = read_index(options.folder)
    index = index.loc[options.tables] if options.tables else index
    run_missing(index, options)
    print_table(index, options)


if __name__ == "__main__":
    main()
