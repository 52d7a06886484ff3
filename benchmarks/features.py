"""Do the two feature lists find planted columns, and stay empty on noise?

Parts: planted, noise, hard. `planted` runs the package ipss too (pip install ipss xgboost-cpu),
and needs a folder with tox_171.csv.gz, named last. SEEDS and FIRST_SEED in the environment set the
runs per design; PEERS=0 leaves ipss out.
"""

import os
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import run_parts
from joblib import Parallel, delayed
from scipy.signal import lfilter
from scipy.stats import false_discovery_control
from sklearn.feature_selection import f_regression
from threadpoolctl import threadpool_limits

from subspacer.budget import Deadline
from subspacer.data.frames import from_python
from subspacer.data.options import TableOptions
from subspacer.data.table import Labels, make_table
from subspacer.engine.problem import Problem
from subspacer.engine.runner import inline_runner
from subspacer.evidence.feature_lists import feature_lists

FDR = 0.1
SEEDS = range(
    first := int(os.environ.get("FIRST_SEED", 1000)), first + int(os.environ.get("SEEDS", 10))
)


def ours(X, y, groups=None, weights=None, **options):
    """The two lists by column position, as a run's stage makes them."""
    kind = "regression" if y.dtype.kind == "f" else "classification"
    labels = Labels(y, kind, groups, weights)
    table = make_table(
        from_python(pd.DataFrame(X).add_prefix("x")), TableOptions(**options), labels
    )
    found = feature_lists(inline_runner(Problem(table)), FDR, Deadline(), Deadline())
    entries = [{int(n[1:]) for n in (e.feature, *e.stand_ins)} for e in found.signature]
    return [{int(name[1:])} for name in table.named(found.stable)], entries


def independent(random, rows=150, columns=2000):
    return random.normal(size=(rows, columns))


def chained(random, rows=200, columns=1000, link=0.7):
    X = lfilter([(1 - link**2) ** 0.5], [1, -link], random.normal(size=(rows, columns + 30)))
    return X[:, 30:]


def tox_171():
    return pd.read_csv(Path(sys.argv[-1], "tox_171.csv.gz")).drop(columns="target").to_numpy()


def genes(random):
    X = random.permutation(tox_171(), axis=1)[:, :1000]
    return (X - X.mean(axis=0)) / X.std(axis=0)


def blocks(random):
    return (
        random.normal(size=(1000, 10)).repeat(10, axis=1) + random.normal(size=(1000, 100))
    ) / 2**0.5


def straight(X, random):
    return X @ random.choice([-1, 1], X.shape[1])


def curved(X, random):
    return np.exp(-(X**2)).sum(axis=1)


def interacting(X, random):
    """Two products, one of them without a main effect, and one straight effect."""
    return X[:, 0] * X[:, 1] + X[:, 2] * (1 + X[:, 3]) + X[:, 4]


TOEPLITZ = partial(chained, rows=500, columns=500, link=0.5)
DESIGNS = {
    "150 x 2,000, 1 cause": (independent, 1, straight),
    "150 x 2,000, 3": (independent, 3, straight),
    "150 x 2,000, 10": (independent, 10, straight),
    "200 x 1,000 AR(0.7), 10": (chained, 10, straight),
    "tox_171, 3": (genes, 3, straight),
    "tox_171, 8": (genes, 8, straight),
    "1,000 x 100 in blocks, 8": (blocks, 8, straight),
    "500 x 500 AR(0.5), 10 curved": (TOEPLITZ, 10, curved),
    "500 x 500 AR(0.5), 5 interacting": (TOEPLITZ, 5, interacting),
}


def judged(name, entries, causes):
    return {
        f"{name} power": len(causes & set().union(*entries)) / len(causes),
        f"{name} false": sum(not entry & causes for entry in entries) / max(len(entries), 1),
    }


def cpu_seconds(function, *arguments, **keywords):
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        result = function(*arguments, **keywords)
    return time.process_time() - start, result


def one_planted(design, classes, seed):
    columns, count, effect = DESIGNS[design]
    random = np.random.default_rng([seed, list(DESIGNS).index(design)])
    X = columns(random)
    causes = random.choice(X.shape[1], count, replace=False)
    signal = effect(X[:, causes], random)
    y = signal + random.normal(0, signal.std() / 2**0.5, len(X))
    y, causes = (y > np.median(y)).astype(int) if classes else y, set(causes.tolist())
    seconds, (stable, signature) = cpu_seconds(ours, X, y)
    by_f = np.flatnonzero(false_discovery_control(f_regression(X, y)[1]) <= FDR)
    row = judged("signature", signature, causes) | {"signature s": seconds}
    row |= {
        "size": np.mean([*map(len, signature)] or np.nan),
        "largest": max(map(len, signature), default=0),
    }
    if os.environ.get("PEERS") != "0":
        from ipss import ipss

        for form in ("l1", "gb"):
            np.random.seed(seed)
            row[f"{form} s"], found = cpu_seconds(ipss, X, y, form, target_fdr=FDR)
            row |= judged(form, [{int(n)} for n in found["selected_features"]], causes)
    return row | judged("stable", stable, causes) | judged("F", [{n} for n in by_f], causes)


def over_seeds(function, *arguments):
    return pd.DataFrame(Parallel(-1)(delayed(function)(*arguments, seed) for seed in SEEDS))


def planted():
    """Among correlated columns a bystander is rightly in `stable`, and shows as false there."""
    table = pd.DataFrame(
        {
            f"{design}{', two classes' * classes}": over_seeds(one_planted, design, classes).mean()
            for design in DESIGNS
            for classes in (False, True)
        }
    ).T
    table.loc["mean"] = table.mean()
    print(table.round(2).to_string())
    if "l1 power" in table:
        better = table[["l1 power", "gb power"]][:-1].max(axis=1).mean()
        print(f"The better IPSS form, design by design, has power {better:.2f}.")


def counts(random, rows=150, columns=1000):
    means = np.exp(random.normal(-1, 1.5, columns) + random.normal(0, 2, (rows, columns)))
    return random.poisson(means).astype(float)


def unrelated(kind, random):
    """Columns, a target that none of them tells of, and the roles."""
    X, y, roles = independent(random, 200, 500), random.normal(size=200), {}
    if kind.startswith("skewed counts"):
        X, y = counts(random, 200), np.exp(1.5 * y)
    if kind.startswith("correlated"):
        X = X + 2 * random.normal(size=(200, 5)) @ random.normal(size=(5, 500))
    if kind.startswith("categories"):
        X = pd.DataFrame(random.integers(0, np.arange(2, 62), (200, 60))).map("v{}".format)
    if kind.startswith("groups"):
        sizes = np.full(40, 1 / 40) if "even" in kind.split() else random.dirichlet(np.ones(40) / 2)
        roles["groups"] = group = random.choice(40, 200, p=sizes)
        X, y = X[group] + 0.5 * X, y[group] + 0.3 * y * ("classes" not in kind)
    if kind.startswith("drift"):
        memory = 1 if "walks" in kind else 0.9
        X, y = (lfilter([1], [1, -memory], values, axis=0) for values in (X, y))
        X, roles["time"] = np.column_stack([X, np.arange(200)]), "x500"
    if kind.startswith("weights"):
        roles["weights"] = random.lognormal(0, 1, 200)
    shares = {"two classes": [0.5], "rare class": [0.95], "five classes": [0.05, 0.2, 0.4, 0.6]}
    if cuts := shares.get(kind.rpartition(", ")[2]):
        y = np.digitize(y, np.quantile(y, cuts), right=True)
    return X, y, roles


NOISE = [
    *("plain", "plain, two classes", "correlated", "weights", "skewed counts"),
    *("skewed counts, rare class", "skewed counts, five classes", "categories"),
    *("categories, rare class", "groups even", "groups uneven", "groups uneven, two classes"),
    *("drift, walks", "drift, memory", "drift, walks, two classes"),
]


def one_noise(kind, seed):
    X, y, roles = unrelated(kind, np.random.default_rng([seed, NOISE.index(kind)]))
    stable, signature = cpu_seconds(ours, X, y, **roles)[1]
    return {"stable": not stable, "signature": not signature, "both": not stable and not signature}


def noise():
    """The share of runs with an empty list."""
    table = pd.DataFrame({kind: over_seeds(one_noise, kind).mean() for kind in NOISE}).T
    table.loc["mean"] = table.mean()
    print(table.round(2).to_string())


def one_hard(kind, seed):
    """Columns 0 and 1 are the causes."""
    random, roles = np.random.default_rng([seed, len(kind)]), {}
    rows = {"2% class, correlated": 5000, "tall, steps, correlated": 5000, "300 levels": 1500}.get(
        kind, 300
    )
    X = chained(random, rows, 200, 0.7 * ("correlated" in kind))
    X[:, [1, 100]] = X[:, [100, 1]]
    noise, signal = random.normal(size=rows), X[:, 0] + X[:, 1]
    if kind == "skewed counts":
        X = random.poisson(np.exp(2 * X))
    if kind == "tall, steps, correlated":
        signal = 2.0 * (X[:, 0] > 1) + np.sin(2 * X[:, 1])
    if kind == "300 levels":
        codes = random.integers(300, size=(rows, 3))
        signal, X = random.normal(size=300)[codes[:, 0]] + X[:, 1], pd.DataFrame(X)
        X[[0, 2, 3]] = np.char.add("v", codes.astype(str))
    if kind == "groups":
        roles["groups"] = group = np.arange(rows) // 5
        X = X[group] + 0.3 * X
        signal, noise = X[:, 0] + X[:, 1], noise[group]
    if kind == "random walks":
        X, roles["time"] = np.column_stack([X.cumsum(axis=0), np.arange(rows)]), "x200"
        signal, noise = X[:, 0] + X[:, 1], noise.cumsum()
    if kind == "weights":
        roles["weights"] = random.lognormal(0, 1, rows)
    y = np.exp(signal + noise) if kind == "skewed target" else signal + noise
    cuts = {"2% class, correlated": [0.98], "skewed counts": [0.5], "four classes": [0.1, 0.4, 0.7]}
    y = np.digitize(y, np.quantile(y, cuts[kind])) if kind in cuts else y
    stable, signature = cpu_seconds(ours, X, y, **roles)[1]
    return judged("stable", stable, {0, 1}) | judged("signature", signature, {0, 1})


def hard():
    kinds = ["skewed counts", "skewed target", "2% class, correlated", "four classes", "300 levels"]
    kinds += ["tall, steps, correlated", "groups", "random walks", "weights"]
    print(pd.DataFrame({k: over_seeds(one_hard, k).mean() for k in kinds}).T.round(2).to_string())


if __name__ == "__main__":
    run_parts({part.__name__: part for part in (planted, noise, hard)})
