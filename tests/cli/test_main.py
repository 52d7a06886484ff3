"""The commands, and what a study leaves in MLflow."""

import json
import os
import pickle
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from helpers import (
    QUICK,
    mixed,
    numeric,
    predict_without_subspacer,
    query,
    quick_search,
    stored_trials,
    subspacer,
    write_table,
)
from sklearn.model_selection import cross_val_score

from subspacer import SubspaceEnsembleClassifier

HOSTILE = ["=1+1", "<script>alert(1)</script>", "a,b", "β"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """One study, run in a folder with an awkward name which is then renamed."""
    before = tmp_path_factory.mktemp("study") / "my études? 100%20"
    before.mkdir()
    X, y = mixed(rows=120)
    X.columns = [*HOSTILE, *X.columns[4:]]
    X.assign(ref=[f"{n:04d}" for n in range(120)], y=y).to_csv(before / "table.csv", index=False)
    options = "--n-trials 10 --models linear,tree --selectors anova,rfe --repeats 1 --folds 3"
    command = f"run table.csv --target y --name first {options} --json"
    summary = subspacer(command, cwd=before)
    after = before.rename(before.with_name("moved 5% à?"))
    assert subspacer(command, cwd=after)["best"] == summary["best"]
    return after, summary


@pytest.fixture
def study(finished, monkeypatch):
    monkeypatch.chdir(finished[0])
    return finished[1]


def client_and_runs(name):
    from subspacer.search.database import sqlite_url

    client = mlflow.MlflowClient(sqlite_url(Path("mlruns/mlflow.db")))
    runs = client.search_runs([client.get_experiment_by_name(name).experiment_id])
    (parent,) = [run for run in runs if "mlflow.parentRunId" not in run.data.tags]
    children = [
        run for run in runs if run.data.tags.get("mlflow.parentRunId") == parent.info.run_id
    ]
    return client, parent, sorted(children, key=lambda run: int(run.data.tags["subspacer.trial"]))


def artifact(client, run, name):
    return json.loads(Path(client.download_artifacts(run.info.run_id, name)).read_text())


def test_summary_show_and_list(study):
    assert sum(study["trials"].values()) == 10
    assert study["estimate"]["low"] > study["baselines"]["dummy"]
    assert set(study["features"]) == {f for m in study["best"]["members"] for f in m["features"]}
    assert subspacer("show --json") | {"seconds": 0} == study | {"seconds": 0}
    assert [row["name"] for row in subspacer("list --json")] == ["first"]
    assert all(name in subspacer("show first").stdout for name in HOSTILE)


def test_mlflow_holds_every_trial_and_the_model(study):
    client, parent, children = client_and_runs("first")
    assert [run.data.metrics.get("cv_score") for run in children] == [
        t["score"] for t in stored_trials()
    ]
    assert parent.info.status == "FINISHED"
    assert (
        artifact(client, children[study["best"]["trial"]], "members.json")
        == study["best"]["members"]
    )
    assert {"report.html", "features.csv", "folds.json"} <= {
        a.path for a in client.list_artifacts(parent.info.run_id)
    }
    location = client.search_logged_models([parent.info.experiment_id])[0].artifact_location
    table = pd.read_csv("table.csv")
    assert (mlflow.pyfunc.load_model(location).predict(table) == table["y"]).mean() > 0.7


def test_a_logged_score_follows_from_its_logged_folds_and_design(study):
    client, parent, children = client_and_runs("first")
    (member,) = artifact(client, children[0], "members.json")
    folds = [(fold["train"], fold["test"]) for fold in artifact(client, parent, "folds.json")]
    table, spec = pd.read_csv("table.csv", dtype={"ref": str}), member["spec"]
    model = SubspaceEnsembleClassifier(spec["selector"], spec["k"], spec["model"])
    scores = cross_val_score(
        model, table.drop(columns="y"), table["y"], cv=folds, scoring="roc_auc"
    )
    assert scores.mean() == pytest.approx(children[0].data.metrics["cv_score"])


def test_export_predict_and_evaluate(study, tmp_path, monkeypatch):
    subspacer(f"export -o {tmp_path}/best.pkl")
    subspacer(f"export first --trial 1 -o {tmp_path}/other.pkl")
    subspacer(f"export --smallest -o {tmp_path}/lean.pkl")
    table = pd.read_csv("table.csv", dtype={"ref": str})
    monkeypatch.chdir(tmp_path)
    manifests = {
        name: json.loads(Path(f"{name}.pkl.json").read_text()) for name in ("best", "other", "lean")
    }
    assert [manifests[name]["trial"] for name in ("best", "other")] == [study["best"]["trial"], 1]
    assert sorted(manifests["lean"]["features"]) == sorted(study["panel"]["features"])
    assert manifests["lean"]["estimate"] == study["panel"]["estimate"]
    assert manifests["best"]["features"] == study["features"]
    Path("best.pkl.json").unlink()
    table[table.columns[::-1]].to_csv("new.csv", sep=";", decimal=",", index=False)
    subspacer("predict best.pkl new.csv -o out.csv --id ref")
    written = pd.read_csv("out.csv", dtype={"ref": str})
    assert written.columns.tolist() == ["ref", "prediction", "probability_no", "probability_yes"]
    assert written["ref"].equals(table["ref"])
    (expected,) = predict_without_subspacer(
        [(Path("best.pkl").read_bytes(), table[study["features"]], "predict_proba")]
    )
    np.testing.assert_allclose(written.iloc[:, 2:], expected, atol=1e-9)
    from sklearn.metrics import roc_auc_score

    assert subspacer("evaluate best.pkl new.csv --json")["score"] == pytest.approx(
        roc_auc_score(table["y"], expected[:, 1])
    )
    assert "an input" in subspacer("predict best.pkl new.csv -o new.csv", 2).stderr
    assert pickle.loads(Path("lean.pkl").read_bytes()).predict(
        table[manifests["lean"]["features"]]
    ).shape == (120,)


def test_predict_keeps_a_row_of_empty_cells(study, tmp_path):
    header, *rows = Path("table.csv").read_text().splitlines()
    Path(tmp_path / "new.csv").write_text(
        "\n".join([header, rows[0], "", "," * 7, rows[1], "," * 7])
    )
    (model,) = Path("mlruns/studies").glob("*/best.pkl")
    written = subspacer(f"predict {model} {tmp_path}/new.csv --id ref").stdout.splitlines()
    assert [line.split(",")[0] for line in written] == ["ref", "0000", "", "0001"]


def test_names_stay_text_in_the_feature_file(study):
    (path,) = Path("mlruns/studies").glob("*/features.csv")
    assert {"'=1+1", *HOSTILE[1:]} <= set(pd.read_csv(path)["feature"])


def test_report_writes_the_stored_study(study, tmp_path):
    subspacer(f"report -o {tmp_path}/r.html")
    assert 'id="features"' in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run tabel.csv --target y", "no file tabel.csv. Did you mean 'table.csv'"),
        ("run table.csv --target colur", "Did you mean 'colour'"),
        ("run typo.toml", "Unknown setting 'n_trails'. Did you mean 'n_trials'"),
        ("run table.csv --target y --folds 1", "`folds`"),
        ("run table.csv --target y --models lihgtgbm", "Did you mean 'lightgbm'"),
        ("run table.csv --target x0 --selectors chi2", "classification only"),
        ("run table.csv --target y --scoring r2", "does not suit"),
        ("run few.csv --target y", "Too few rows"),
        ("run one.csv --target y", "only one class"),
        ("show", "no study"),
    ],
)
def test_bad_input_gets_one_message_before_any_trial(arguments, message):
    X, _ = write_table()
    X[:6].assign(y=[0, 1] * 3).to_csv("few.csv", index=False)
    X.assign(y="yes").to_csv("one.csv", index=False)
    Path("typo.toml").write_text('data = "table.csv"\nn_trails = 3\n')
    done = subspacer(arguments, 2)
    assert message in done.stderr
    assert done.stderr.count("\n") == 1
    assert not Path("mlruns").exists()


def test_headerless_prediction_with_the_target_blank_or_absent():
    X, y = numeric()
    X.insert(0, "y", y)
    for name, frame in {"t": X, "blank": X.assign(y=None), "absent": X.drop(columns="y")}.items():
        frame.to_csv(f"{name}.csv", header=False, index=False)
    subspacer(f"run t.csv --no-header --target 0 --n-trials 1 {QUICK}")
    (model,) = Path("mlruns/studies").glob("*/best.pkl")
    assert (
        len({subspacer(f"predict {model} {n}.csv").stdout for n in ("t", "blank", "absent")}) == 1
    )


def test_inspect():
    X, y = mixed()
    X.assign(y=y, one=1).to_csv("t.csv", index=False)
    found = subspacer("inspect t.csv --target Y --json")
    assert found["rows"] == 90
    kinds = [(column["kind"], column["missing"]) for column in found["columns"]]
    assert kinds[1] == ("numeric", 10)
    assert kinds[4:] == [("categorical", 9), ("date", 0), ("categorical", 0), ("ignored", 0)]


def test_inside_a_users_own_run_with_autolog_and_5000_names():
    X, y = numeric(rows=40, columns=5000)
    mlflow.set_tracking_uri(f"sqlite:///{Path('theirs.db').resolve()}")
    del os.environ["MLFLOW_TRACKING_URI"]  # Or the study would rightly go there too.
    mlflow.sklearn.autolog(log_models=False, log_datasets=False)
    try:
        with mlflow.start_run() as theirs:
            quick_search(name="wide", n_trials=None, designs=[{"model": "linear"}]).fit(X, y)
            assert mlflow.active_run().info.run_id == theirs.info.run_id
        assert query("theirs.db", "SELECT count(*) FROM runs") == [(1,)]
        assert query("theirs.db", "SELECT count(*) FROM params") == [(0,)]
    finally:
        mlflow.sklearn.autolog(disable=True)
        mlflow.set_tracking_uri(None)
    client, parent, (child,) = client_and_runs("wide")
    assert parent.info.status == child.info.status == "FINISHED"
    assert artifact(client, child, "members.json")[0]["features"] == X.columns.tolist()
