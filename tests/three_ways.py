"""The three ways to predict: the estimator, its bare pickle, and `subspacer predict`."""

import io
import pickle
import subprocess
import sys
import warnings
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pandas as pd
from click.testing import CliRunner

from subspacer import SubspaceEnsembleRegressor
from subspacer.cli.main import cli
from subspacer.estimators import ensemble
from subspacer.export import bundle

_SERVER = """
import pickle, sys, warnings
sys.modules["subspacer"] = None
warnings.simplefilter("error")
while sys.stdin.buffer.peek(1):
    model, X = pickle.load(sys.stdin.buffer)
    try:
        answer = pickle.loads(model).predict(X)
    except Exception as error:
        answer = error
    pickle.dump(answer, sys.stdout.buffer)
    sys.stdout.buffer.flush()
"""


@contextmanager
def bare_python():
    """A function that predicts with model.pkl in a Python that cannot import Subspacer."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _SERVER], **pipes) as process:

        def predict(X):
            pickle.dump((Path("model.pkl").read_bytes(), X), process.stdin)
            process.stdin.flush()
            if isinstance(answer := pickle.load(process.stdout), Exception):
                raise answer
            return answer

        yield predict


def exported(X, y, **parameters):
    """A linear model of every column, also written to model.pkl. It needs no study, so is quick."""
    fit_design = ensemble.fit_design

    def fit_and_export(problem, *arguments):
        trial, model = fit_design(problem, *arguments)
        bundle.save(
            model, bundle.make_manifest(problem, trial, "study", {}, None), Path("model.pkl")
        )
        return trial, model

    with mock.patch.object(ensemble, "fit_design", fit_and_export), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return SubspaceEnsembleRegressor(**{"model": "linear"} | parameters).fit(X, y)


def command(name, X, suffix="csv"):
    """The result of `subspacer predict` or `evaluate` with model.pkl, on the frame as a file."""
    getattr(X, f"to_{suffix}")(f"new.{suffix}", index=False)
    arguments = [name, "model.pkl", f"new.{suffix}"]
    return CliRunner().invoke(cli, arguments, catch_exceptions=False)


def from_file(X, suffix="csv"):
    return pd.read_csv(io.StringIO(command("predict", X, suffix).stdout))["prediction"].to_numpy()
