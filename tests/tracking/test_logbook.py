"""What MLflow holds after a resume, after its runs were deleted, when shared, and on failure."""

import logging
import sqlite3
from contextlib import closing
from pathlib import Path

import mlflow
import numpy as np
import pytest
from helpers import numeric, query, quick_search

SHARED = "team/shared.db"


def fit(database, n_trials=2):
    search = quick_search(name="s", n_trials=n_trials, tracking_uri=f"sqlite:///{database}")
    return search.fit(*numeric())


def execute(sql):
    with closing(sqlite3.connect(SHARED)) as database, database:
        database.execute(sql)


def assert_one_family(trials):
    active = "FROM runs WHERE lifecycle_stage = 'active'"
    (parent,) = query(SHARED, f"SELECT run_uuid {active} AND name = 's'")
    assert query(SHARED, f"SELECT count(*) {active}") == [(trials + 1,)]
    links = query(SHARED, "SELECT value FROM tags WHERE key = 'mlflow.parentRunId'")
    assert links == [parent] * trials
    assert parent in query(SHARED, "SELECT run_uuid FROM metrics WHERE key = 'best_cv_score'")


def embedded_client():
    return mlflow.MlflowClient(f"sqlite:///{Path('mlruns/mlflow.db').resolve()}")


def test_the_winner_and_its_one_model_follow_a_resume():
    uris = []
    for count in (1, 2, 2):
        quick_search(name="s", n_trials=count, designs=[{"model": "dummy"}]).fit(*numeric())
        client = embedded_client()
        (winner,) = client.search_runs(["1"], "tags.`subspacer.winner` = 'true'")
        (model,) = client.search_logged_models(["1"])
        assert winner.info.run_name == f"trial {count - 1}"
        assert model.params == winner.data.params
        scores = [metric.value for metric in model.metrics if metric.key == "cv_score"]
        assert scores == [winner.data.metrics["selection_score"]]
        assert len(list(Path().rglob("model.pkl"))) == 1
        first, second = Path().rglob("report.html")
        assert first.samefile(second)
        uris.append(model.model_uri)
        # Earlier releases' runs lack these, and a resume adds them.
        with closing(sqlite3.connect("mlruns/mlflow.db")) as database, database:
            for table in ("tags", "params", "latest_metrics"):
                keys = "('subspacer.format', 'model_family', 'selection_score')"
                database.execute(f"DELETE FROM {table} WHERE key IN {keys}")
    assert uris[0] != uris[1] == uris[2]


def test_a_trials_table_and_a_typed_model_that_takes_integers_and_gaps():
    X, y = numeric()
    X["colour"] = np.where(X["x0"] > 0, "red", "blue")
    X["x4"], X["x5"] = (
        X["x4"].round().astype(int),
        (X["x5"] > 0).map(" {}!".format).astype("category"),
    )
    designs = [{"selectors": "anova", "k": [7, 6], "model": "linear"}]
    search = quick_search(name="s", n_trials=None, designs=designs).fit(X, y)
    client = embedded_client()
    (model,) = client.search_logged_models(["1"])
    assert {"k": "[7, 6]", "k_min": "6", "model_family": "linear"}.items() <= model.params.items()
    table = client.load_table("1", "members_table.json")
    assert table["features"].str.split(", ").map(len).tolist() == table["k"].tolist() == [7, 6]
    loaded = mlflow.pyfunc.load_model(model.artifact_location)
    types = {c["name"]: c["type"] for c in loaded.metadata.get_input_schema().to_dict()}
    assert types == dict.fromkeys(X, "double") | {"colour": "string", "x4": "any", "x5": "any"}
    for rows in (X, X.assign(x4=np.nan, x1=None), X.assign(x4=2.0, colour=None)):
        np.testing.assert_array_equal(loaded.predict(rows), search.predict(rows))


def test_a_deleted_parent_leaves_no_orphans():
    Path("team").mkdir()
    fit(SHARED)
    execute("UPDATE runs SET lifecycle_stage = 'deleted' WHERE name = 's'")
    fit(SHARED, 3)
    assert_one_family(3)
    execute("DELETE FROM runs WHERE name = 's'")  # As `mlflow gc` does.
    fit(SHARED, 3)
    assert_one_family(3)


def test_shared_artifacts_lie_beside_the_database_and_stay_private():
    Path("team").mkdir()
    Path("team").chmod(0o2777)
    Path("mlruns").mkdir(0o700)
    fit(SHARED)
    files = [path for path in Path("team").glob("*/**/*") if path.is_file()]
    assert {"report.html", "model.pkl", "members.json"} <= {path.name for path in files}
    for path in files:
        assert any(part.stat().st_mode & 0o077 == 0 for part in (path, *path.parents[:-1])), path
    assert Path("team/shared-artifacts").stat().st_mode & 0o7777 == 0o2777
    assert not Path("mlruns/artifacts").exists()


def test_a_lasting_error_is_reported_as_its_cause_and_logged(caplog):
    Path("notes.db").write_text("These are notes. " * 100)
    caplog.set_level(logging.INFO, "subspacer")
    with pytest.warns(UserWarning):
        notes = fit("notes.db").summary_["notes"]
    (note,) = (note for note in notes if "MLflow" in note)
    assert "not a database" in note
    assert "catch up" not in note
    assert "in _open" in caplog.text
