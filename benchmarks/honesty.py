"""Is the estimate right, and the feature list?

Parts: grid, signal, noise, few, many, groups, shuffled, cap. Each run has default
settings and a short budget on one core. The last two parts need a folder of tables, named last.
SEEDS and FIRST_SEED in the environment set the runs per cell of `grid`; CELLS picks its lines.
"""

import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import run_parts
from joblib import Parallel, delayed
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from subspacer import SubspaceSearchClassifier, SubspaceSearchRegressor

SECONDS = 5


def search(X, y, groups=None, kind=SubspaceSearchClassifier, weights=None, **settings):
    with warnings.catch_warnings(action="ignore"):
        return kind(**{"time_budget": SECONDS, "n_jobs": 1} | settings).fit(X, y, groups, weights)


def over_seeds(function, count):
    return pd.DataFrame(Parallel(-1)(delayed(function)(seed) for seed in range(count)))


def on_noise(rows, columns, seeds, copies=1):
    def one(seed):
        random, patient = np.random.default_rng(seed), np.repeat(np.arange(rows), copies)
        X = random.normal(size=(rows, columns))[patient]
        X += random.normal(0, 0.1, X.shape)
        return search(X, patient % 2, patient if copies > 1 else None)

    against_chance(one, seeds)


def stable_count(found):
    tested = found.feature_table_["q_value"].notna().all()
    return len(found.stable_features_) if tested else None


def listed(runs):
    return f"no stable feature in {(runs['stable'] == 0).sum()} of {runs['stable'].count()} tested"


def shuffled():
    """Real columns are correlated."""
    for name in ("colon", "tox_171", "warpar10p"):
        X = pd.read_csv(Path(sys.argv[-1], f"{name}.csv.gz")).drop(columns="target")

        def one(seed, X=X):
            return search(X, np.random.default_rng(seed).permutation(len(X)) % 2)

        print(name, end=": ")
        against_chance(one, 10)


def against_chance(fitted, seeds):
    def one(seed):
        found = fitted(seed)
        return found.estimate_ | {"own": found.best_score_, "stable": stable_count(found)}

    runs = over_seeds(one, seeds)
    print(
        f"{seeds} seeds, {runs['method'][0]}: mean estimate {runs['score'].mean():.3f}, "
        f"search's own {runs['own'].mean():.3f}; "
        f"interval holds 0.5 in {((runs['low'] <= 0.5) & (runs['high'] >= 0.5)).sum()}, "
        f"mean width {(runs['high'] - runs['low']).mean():.2f}; {listed(runs)}"
    )


def simulate(random, rows, columns):
    """Five columns act linearly, and two of them together as well."""
    X = random.normal(size=(rows, columns))
    signal = (
        X[:, :5] @ [1.2, 1.0, 0.8, 0.6, 0.4] + 0.6 * X[:, 0] * X[:, 1] + random.normal(size=rows)
    )
    return X, signal


def signal():
    """R squared, where training on fewer rows costs the estimate most."""
    for rows, columns, seeds in ((100, 50, 20), (250, 500, 12), (500, 20, 12), (5000, 30, 6)):

        def one(seed, shape=(rows, columns)):
            random = np.random.default_rng(seed)
            found = search(
                *simulate(random, *shape),
                kind=SubspaceSearchRegressor,
                scoring="r2",
                time_budget=10,
            )
            return found.estimate_ | {"fresh": found.score(*simulate(random, 10_000, shape[1]))}

        runs = over_seeds(one, seeds)
        held = runs["fresh"].between(runs["low"], runs["high"]).sum()
        gap = runs["score"] - runs["fresh"]
        print(
            f"{rows} x {columns}, {runs['method'][0]}: fresh {runs['fresh'].mean():.3f}, "
            f"estimate minus fresh {gap.mean():+.3f} (standard error {gap.sem():.3f}); "
            f"interval holds it in {held} of {seeds}",
            flush=True,
        )


AUC, AP, F1, LOG_LOSS = "roc_auc", "average_precision", "f1", "neg_log_loss"
RMSE = "neg_root_mean_squared_error"
GRID = [
    *(("nested", "plain", metric, 200) for metric in (AUC, F1, LOG_LOSS, RMSE)),
    *(("nested", "copies", metric, 200) for metric in (AUC, RMSE)),
    *(("nested", "groups", metric, 320) for metric in (AUC, RMSE)),
    *(("nested", "time", metric, 600) for metric in (AUC, LOG_LOSS)),
    *(("nested", "rare", metric, 3000) for metric in (AP, F1)),
    ("nested", "weights", AUC, 300),
    *(("bootstrap", "plain", metric, 1500) for metric in (F1, RMSE)),
    ("bootstrap", "copies", AUC, 1500),
    ("bootstrap", "groups", LOG_LOSS, 2000),
    *(("bootstrap", "time", metric, 3000) for metric in (AUC, RMSE)),
    ("bootstrap", "rare", AP, 8000),
    ("bootstrap", "weights", RMSE, 1500),
    ("holdout", "copies", AUC, 1500),
    ("holdout", "groups", RMSE, 2000),
    ("holdout", "time", AP, 3000),
    ("holdout", "rare", AUC, 10_000),
    ("holdout", "weights", F1, 2000),
]


def source(random, structure, regression, strength, rows):
    """A table of this structure, and many fresh rows: new subjects, or the period that follows."""
    total = rows + (100_000 if structure == "rare" else 20_000)
    X, noise, roles = random.normal(size=(total, 15)), random.normal(size=total), {}
    if structure == "groups":
        roles["groups"] = subject = np.arange(total) // 4
        X, noise = 0.95 * X[subject] + 0.3 * X, 0.9 * noise[subject] + 0.45 * noise
    if structure == "weights":
        roles["weights"] = random.lognormal(0, 0.8, total)
        noise *= np.where(roles["weights"] > 1, 1.4, 0.7)
    level = strength * (X[:, :3] @ [1.0, 0.7, 0.5] + 0.5 * X[:, 0] * X[:, 1]) + noise
    frame = pd.DataFrame(X).add_prefix("x")
    if structure == "time":  # The base rate wanders or climbs, and no column knows.
        day = np.append(np.linspace(0, 100, rows), np.linspace(100, 119, total - rows)).astype(int)
        level += (random.normal(random.normal(0, 0.015), 0.05, 120).cumsum() - 0.3)[day]
        frame["day"] = day
    cut = np.quantile(level, 0.99 if structure == "rare" else 0.7) if structure != "time" else 0
    y, train = level if regression else (level > cut).astype(int), np.arange(rows)
    if structure == "copies":
        train = np.append(train, random.choice(train[y[train] > np.median(y)], rows // 2))
    return [
        (frame.iloc[part], y[part], {name: role[part] for name, role in roles.items()})
        for part in (random.permutation(train), np.arange(rows, total))
    ]


def in_cell(method, structure, metric, rows, strength, seed):
    regression = metric == RMSE
    random = np.random.default_rng([seed, rows, len(metric), len(structure)])
    (X, y, roles), (new_X, new_y, new) = source(random, structure, regression, strength, rows)
    kind = SubspaceSearchRegressor if regression else SubspaceSearchClassifier
    settings = {"time": "day"} if structure == "time" else {}
    found = search(X, y, kind=kind, scoring=metric, estimate=method, **roles, **settings)
    if structure == "copies" and regression:  # An error depends on the mix, so keep it.
        extra = random.choice(np.flatnonzero(new_y > np.median(new_y)), len(new_y) // 2)
        new_X, new_y = pd.concat([new_X, new_X.iloc[extra]]), np.append(new_y, new_y[extra])

    def on_fresh_rows(model):
        with warnings.catch_warnings(action="ignore"):
            return get_scorer(metric)(model, new_X, new_y, sample_weight=new.get("weights"))

    fresh = on_fresh_rows(found)
    estimate, leads = found.estimate_, found.summary_["comparisons"]
    panel = {"panel gap": np.nan, "panel held": np.nan}
    if found.panel_:
        its, its_fresh = found.panel_["estimate"], on_fresh_rows(found.panel_estimator_)
        panel = {
            "panel gap": its["score"] - its_fresh,
            "panel held": float(its["low"] <= its_fresh <= its["high"]),
        }
    return panel | {
        "listed": bool(found.stable_features_ or found.signature_),
        "gap": estimate["score"] - fresh,
        "held": estimate["low"] <= fresh <= estimate["high"],
        "width": estimate["high"] - estimate["low"],
        "leads": any(lead["low"] > 0 for lead in leads.values()),
        "said": any(
            "beats" in s or "clearly better than chance" in s for s in found.summary_["verdict"]
        ),
        "compared": len(leads),
    }


def grid():
    """The estimate minus the exported model's score on fresh rows. Above 0 flatters."""
    seeds, first = int(os.environ.get("SEEDS", 10)), int(os.environ.get("FIRST_SEED", 1000))
    cells = [GRID[int(n)] for n in os.environ.get("CELLS", "").split()] or GRID
    everything, flattering, panels_flattering = [], 0, 0
    for cell in cells:
        line = "| {} | {} | {} | {:,} |".format(*cell)
        for strength in (1, 0):
            runs = over_seeds(lambda n, c=cell, s=strength: in_cell(*c, s, first + n), seeds)
            gap, everything = runs["gap"], [*everything, runs.assign(noise=not strength)]
            flattering += gap.mean() > 2 * gap.sem() + 0.01
            panels_flattering += (its := runs["panel gap"]).mean() > 2 * its.sem() + 0.01
            line += f" {gap.mean():+.3f} ({gap.sem():.3f}) | {runs['held'].sum()} |"
            line += f" {its.mean():+.3f} ({its.sem():.3f}) |"
        print(line, f"{runs['leads'].sum()} |", flush=True)
    runs = pd.concat(everything)
    noise = runs[runs["noise"]]
    print(
        f"{flattering} of {len(everything)} cells flatter by over two standard errors plus 0.01. "
        f"The interval held in {runs['held'].sum()} of {len(runs)} runs, and "
        f"{(runs['compared'] == 3).sum()} finished all three baselines. Of {len(noise)} on noise, "
        f"{noise['said'].sum()} were said to beat a baseline, and {noise['leads'].sum()} had some "
        f"comparison whose interval lay above 0, and {noise['listed'].sum()} a feature list. "
        f"The panel flatters in {panels_flattering} cells, and its interval held in "
        f"{runs['panel held'].sum():.0f} of {runs['panel held'].count()} runs."
    )


def cap():
    for name, scoring in (("tox_171", "neg_log_loss"), ("madelon", "roc_auc")):
        table = pd.read_csv(Path(sys.argv[-1], f"{name}.csv.gz"))

        def one(fold, X=table.drop(columns="target"), y=table["target"], scoring=scoring):  # noqa: B008
            train, test = list(StratifiedKFold(4, shuffle=True, random_state=0).split(X, y))[fold]
            ours = search(X.iloc[train], y[train], max_features=20, time_budget=15)
            plain = make_pipeline(SelectKBest(k=20), StandardScaler(), LogisticRegression())
            plain.fit(X.iloc[train], y[train])
            scores = {"columns": len(ours.features_)}
            for metric in (scoring, "accuracy"):
                scores[f"ours {metric}"] = get_scorer(metric)(
                    ours.best_estimator_, X.iloc[test][ours.features_], y[test]
                )
                scores[f"plain {metric}"] = get_scorer(metric)(plain, X.iloc[test], y[test])
            return scores

        runs = over_seeds(one, 4)
        print(name, runs.mean().round(3).to_dict() | {"columns": int(runs["columns"].max())})


if __name__ == "__main__":
    parts = {
        "noise": lambda: on_noise(80, 2000, 40),
        "few": lambda: on_noise(30, 10_000, 20),
        "many": lambda: on_noise(2000, 50, 20),
        "groups": lambda: on_noise(80, 2000, 20, copies=3),
    }
    run_parts(parts | {part.__name__: part for part in (grid, signal, shuffled, cap)})
