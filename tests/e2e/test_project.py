"""The study files, the published selections, and the layers."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import PROJECT, SHARED, needs_shared
from sklearn import datasets
from sklearn.model_selection import train_test_split

from subspacer import SubspaceSelector
from subspacer.data.options import TableOptions
from subspacer.data.sources import read_source
from subspacer.data.table import make_table
from subspacer.models import MODELS
from subspacer.selectors import SELECTORS
from subspacer.settings import Settings, make_settings, read_study_file
from subspacer.study.run import run_study
from subspacer.transforms import TRANSFORMS
from subspacer.voting import VOTINGS


@pytest.mark.parametrize("path", sorted(PROJECT.glob("studies/*.toml")), ids=lambda path: path.stem)
def test_study_file_at_small_size(path):
    values = read_study_file(path)
    count = len(values.get("designs", [])) or 4
    settings = make_settings(
        values
        | {"n_trials": count, "time_budget": None, "folds": 2, "repeats": 1, "estimate": "none"}
    )
    options = TableOptions.among(dict(settings))
    raw = read_source(settings.data, options)
    raw.frame = raw.frame.sample(150, random_state=0)
    summary = (
        run_study(settings, make_table(raw, options), root=None, started=0)
        .result.summary()
        .model_dump()
    )
    assert summary["trials"]["failed"] == 0
    assert sum(summary["trials"].values()) == count
    assert all(None not in design["member_scores"] for design in summary["fixed_designs"])


def dropped(selector, k, X, y):
    return set(X.columns[~SubspaceSelector(selector, k).fit(X, y).get_support()])


def shared(name):
    table = pd.read_csv(SHARED / "sets" / f"{name}.csv.gz")
    return table.drop(columns="target").select_dtypes("number"), table["target"]


def test_published_selections_on_built_in_tables():
    X, y = datasets.load_diabetes(return_X_y=True, as_frame=True)
    X, _, y, _ = train_test_split(X, y, test_size=0.33, random_state=42)
    alphas = [step / 10 for step in range(1, 100)]
    assert dropped({"name": "lasso", "alphas": alphas, "shuffle": False}, "auto", X, y) == {
        "s2",
        "s4",
        "s6",
    }
    X, y = datasets.load_iris(return_X_y=True, as_frame=True)
    assert dropped("l1_svc(C=0.01, scale=none)", "auto", X, y) == {X.columns[3]}
    X, y = datasets.load_breast_cancer(return_X_y=True, as_frame=True)
    assert 25 <= len(dropped("genetic(cap=5, population=100, generations=50)", "auto", X, y)) < 30


@needs_shared
def test_published_selections_on_public_tables():
    assert dropped("lasso(scale=none, shuffle=false)", "auto", *shared("boston")) == {
        "INDUS",
        "CHAS",
        "NOX",
    }
    X, y = shared("pima")
    assert set(X) - dropped("extra_trees", 3, X, y) == {"plas", "mass", "age"}
    assert dropped("rfe(estimator=linear(alpha=0), scale=none)", 5, *shared("diamonds")) == {"z"}
    assert dropped("anova", 5, *shared("diamonds")) == {"depth"}


def test_docs_name_every_setting_and_method():
    for page, names in {
        "settings": Settings.model_fields,
        "methods": [*TRANSFORMS, *SELECTORS, *MODELS, *VOTINGS],
    }.items():
        text = (PROJECT / "docs" / f"{page}.md").read_text()
        assert [name for name in names if f"`{name}`" not in text] == []


def test_imports_follow_the_layers():
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    done = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_help_imports_nothing_heavy():
    script = (
        "import sys, subspacer.cli.main; print({'numpy', 'mlflow', 'optuna'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
