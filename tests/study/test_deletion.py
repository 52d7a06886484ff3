import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import diskcache
import pytest
from helpers import query

from subspacer.errors import UserError
from subspacer.search.removal import StoredStudy
from subspacer.settings import make_settings
from subspacer.study.deletion import Deletion
from subspacer.study.folder import StudyFolder
from subspacer.study.sources import Sources


def names(database="mlruns/optuna.db"):
    return {name for (name,) in query(database, "SELECT study_name FROM studies")}


def cached():
    with diskcache.Cache("mlruns/cache") as cache:
        return set(cache)


@pytest.fixture
def asked_of_mlflow(monkeypatch):
    calls = []
    monkeypatch.setattr("subspacer.tracking.deleting.delete_study", lambda *a: calls.append(a[1:]))
    return calls


def test_nothing_of_the_study_stays_and_the_other_is_whole(command):
    other, key = command("show amounts").stdout, Sources.load(StudyFolder.find("amounts")).cache_key
    its_fits = {name for name in cached() if name.startswith(key)}
    assert set() < its_fits < cached()
    assert "optuna.db" in command("delete classes", "y\n").stderr
    files = (path for path in Path("mlruns").rglob("*") if path.is_file())
    assert [path for path in files if b"malign" in path.read_bytes()] == []
    assert (names(), cached()) == ({"amounts"}, its_fits)
    experiments = query("mlruns/mlflow.db", "SELECT name FROM experiments")
    assert ("amounts",) in experiments
    assert ("classes",) not in experiments
    assert [path.name[:7] for path in Path("mlruns/studies").iterdir()] == ["amounts"]
    assert command("show").stdout == other


def test_nothing_goes_without_a_yes_or_during_a_run(command):
    for answer in ("n\n", "\n", ""):
        with pytest.raises(UserError, match="Nothing was deleted"):
            command("delete classes", answer)
    with StudyFolder.find("classes").lock(), pytest.raises(UserError, match="is running"):
        command("delete classes --yes")
    with pytest.raises(UserError, match="Did you mean 'classes'"):
        command("delete clases --yes")
    assert "Leaderboard" in command("show classes").stdout


@pytest.mark.parametrize("damage", ["no folder", "files", "records", "database"])
def test_a_damaged_study(command, asked_of_mlflow, damage):
    folder = StudyFolder.find("classes")
    study_id = (folder / "id").read_text()
    if damage == "no folder":
        shutil.rmtree(folder.path)
    elif damage == "records":
        with closing(sqlite3.connect(folder.database)) as database, database:
            for table in ("study", "trial"):
                database.execute(f"UPDATE {table}_user_attributes SET value_json = '{{'")
    else:
        for path in folder.path.iterdir() if damage == "files" else [folder.database]:
            path.write_bytes(b"\xff" * 200)
    command("delete classes --yes")
    assert asked_of_mlflow == [("classes", study_id, None)]
    assert not folder.path.exists()
    assert damage == "database" or names() == {"amounts"}


def test_an_interrupted_deletion_is_finished_and_added_files_stay(
    command, asked_of_mlflow, monkeypatch
):
    def interrupted(study, remove=StoredStudy.remove):
        remove(study)
        raise KeyboardInterrupt

    folder = StudyFolder.find("classes")
    (folder / "mine.txt").write_text("notes")
    monkeypatch.setattr(StoredStudy, "remove", interrupted)
    assert command("delete classes --yes").exit_code
    assert "stay: mine.txt" in command("delete classes --yes").stderr
    assert [path.name for path in folder.path.iterdir()] == ["mine.txt"]


def test_a_shared_database_loses_the_study_but_not_a_namesake(command, asked_of_mlflow):
    url = f"sqlite:///{shutil.copy('mlruns/optuna.db', 'shared.db')}"
    command(f"delete amounts --yes --storage {url}")  # Its folder says that it is embedded.
    assert (names(), names("shared.db")) == ({"classes"}, {"classes", "amounts"})
    (folder := StudyFolder.find("classes")).mark_run(url)
    assert Deletion.plan("classes").database == url
    assert Deletion.plan("classes", local_only=True).database is None
    (folder / "id").write_text("0" * 32)
    assert Deletion.plan("classes").database is None
    command(f"delete amounts --yes --storage {url}")
    assert names("shared.db") == {"classes"}


def test_a_tracking_server_is_remembered_without_its_password(command, asked_of_mlflow):
    folder, uri = StudyFolder.find("classes"), "http://me:s3cret@127.0.0.1:9"
    Sources().with_run(folder, make_settings({}), uri, "key").save(folder)
    assert "s3cret" not in (folder / "sources.json").read_text()
    assert Deletion.plan("classes").tracking_uris == ("http://me@127.0.0.1:9", None)
    assert "s3cret" not in command(f"delete classes --yes --tracking-uri {uri}").output
    assert [call[-1] for call in asked_of_mlflow] == [uri, None]
