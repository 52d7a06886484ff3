"""What MLflow holds after its runs were deleted, when it is shared, and when it fails."""

import logging
import sqlite3
from contextlib import closing
from pathlib import Path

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
