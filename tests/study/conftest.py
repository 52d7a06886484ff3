import shlex
import shutil
from contextlib import chdir

import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import mixed

from subspacer.cli.main import cli

QUICK = "--models linear,tree --selectors anova --folds 3 --repeats 1 --n-jobs 1"


def run(arguments, answer=None):
    return CliRunner().invoke(cli, shlex.split(arguments), answer, catch_exceptions=False)


@pytest.fixture(scope="session")
def two_studies(tmp_path_factory):
    """`classes` has roles by position and an odd file; `amounts` is a regression with a panel."""
    folder = tmp_path_factory.mktemp("two studies?")
    X, y = mixed(rows=90)
    labels = pd.Series(y).map({"no": "benign", "yes": "malign"}).mask(X.index < 8, "benign")
    table = X.drop(columns="born").assign(note=X["x0"] ** 2, site=X.index % 15, y=labels)
    text = table.to_csv(sep="|", decimal=",", index=False)
    (folder / "classes.txt").write_text(text.replace("\n", f"\n{'|'.join('u' * 8)}\n", 1))
    reading = "--separator | --decimal , --skip-lines 2 --target -1 --drop 5 --group 6"
    options = f"{reading} --random-state 7 --n-trials 8 --estimate none {QUICK}"
    with chdir(folder):
        run(f"run classes.txt --name classes {options}")
    X, y = mixed("regression", rows=60)
    X.iloc[:, :4].assign(y=y).to_csv(folder / "amounts.csv", index=False)
    options = f"--n-trials 2 --estimate holdout {QUICK}"
    with chdir(folder):
        run(f"run amounts.csv --target y --name amounts {options}")
    return folder


@pytest.fixture
def command(two_studies, tmp_path):
    """Runs a command in this process, in a copy of the two studies' folder."""
    shutil.copytree(two_studies, tmp_path, dirs_exist_ok=True)
    return run
