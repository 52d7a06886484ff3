"""Deleting a study, by our own SQL and by MLflow's client."""

import shutil
from pathlib import Path

import mlflow
import pytest
from helpers import numeric, query, quick_search

from subspacer.errors import UserError
from subspacer.tracking.database import Database
from subspacer.tracking.deleting import delete_study
from subspacer.tracking.location import Location

ROOT, DATABASE = Path("mlruns"), "mlruns/mlflow.db"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("studies"))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        for name in ("gone", "kept"):
            quick_search(name=name, n_trials=1).fit(*numeric())
    return folder / "mlruns"


@pytest.fixture
def client(original):
    shutil.copytree(original, ROOT)
    yield mlflow.MlflowClient(f"sqlite:///{Path(DATABASE).resolve()}")
    assert len(list(original.rglob("model.pkl"))) == 2, "a copy's studies are its own"


def count(name):
    return len(list(ROOT.glob(f"artifacts/**/{name}")))


@pytest.mark.parametrize("by_client", [False, True])
def test_a_study_goes_and_frees_its_name(client, monkeypatch, by_client):
    if by_client:
        monkeypatch.setattr(Database, "has_known_schema", lambda _: False)
        monkeypatch.setattr("subspacer.tracking.embedded.URI", client.tracking_uri)
    delete_study(ROOT, "gone", "another", None)
    assert count("model.pkl") == 2
    for _ in range(2):
        delete_study(ROOT, "gone", None, None)
    assert count("model.pkl") == count("report.html") == count("members.json") == 1
    active = query(DATABASE, "SELECT name FROM runs WHERE lifecycle_stage = 'active' ORDER BY name")
    assert active == [("kept",), ("trial 0",)]
    assert by_client or query(DATABASE, "SELECT count(*) FROM runs") == [(2,)]
    assert query(DATABASE, "PRAGMA foreign_key_check") == []
    assert client.create_experiment("gone")


def test_the_users_runs_and_registered_models_stay(client):
    experiment = client.get_experiment_by_name("gone").experiment_id
    mine, (model,) = client.create_run(experiment), client.search_logged_models([experiment])
    client.create_registered_model("in use")
    client.create_model_version("in use", model.artifact_location)
    delete_study(ROOT, "gone", None, None)
    assert [run.info.run_id for run in client.search_runs([experiment])] == [mine.info.run_id]
    assert (count("model.pkl"), count("report.html")) == (2, 1)


def test_a_name_alone_does_not_pick_among_a_teams_studies():
    Location(ROOT, uri := f"sqlite:///{Path('team.db').resolve()}").open().close()
    client = mlflow.MlflowClient(uri)
    experiment = client.create_experiment("s", Path("files").resolve().as_uri())
    for study in ("mine", "theirs"):
        client.create_run(experiment, tags={"subspacer.study": study}, run_name=study)
    with pytest.raises(UserError, match="several studies"):
        delete_study(ROOT, "s", None, uri)
    delete_study(ROOT, "s", "mine", uri)
    assert query("team.db", "SELECT name FROM runs") == [("theirs",)]


def test_no_store_is_no_study_and_a_broken_one_is_an_error():
    delete_study(ROOT, "s", None, None)
    assert not ROOT.exists()
    Path("notes.db").write_text("These are notes. " * 100)
    with pytest.raises(UserError, match="not a database"):
        delete_study(ROOT, "s", None, "sqlite:///notes.db")
