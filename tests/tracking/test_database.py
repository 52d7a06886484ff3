"""Our own SQL, against MLflow's."""

import math
import sqlite3
from contextlib import closing
from pathlib import Path

import mlflow
from helpers import query

from subspacer.tracking import database
from subspacer.tracking.location import Location
from subspacer.tracking.server import Server


def schema(path):
    """MLflow's migrations write a table's constraints in any order."""
    rows = query(path, "SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL")
    found = {
        name: sorted(" ".join(sql.split()).rstrip(" )").replace(")", "").split(", "))
        for name, sql in rows
    }
    tables = [
        name for (name,) in query(path, "SELECT name FROM sqlite_master WHERE type = 'table'")
    ]
    return found, {table: query(path, f"SELECT count(*) FROM {table}") for table in tables}


def test_both_ways_make_the_same_database_and_the_same_runs():
    uris = {name: f"sqlite:///{Path(name).resolve()}" for name in ("ours.db", "theirs.db")}
    stores = [Location(Path(), uris["ours.db"]).open(), Server(uris["theirs.db"])]
    assert isinstance(stores[0], database.Database), "MLflow has a new migration: renew schema.sql."
    assert schema("ours.db") == schema("theirs.db")
    read = []
    for store, uri in zip(stores, uris.values(), strict=True):
        with closing(store), store.transaction():
            experiment = store.create_experiment("it's", Path("files").resolve().as_uri()).id
            run = store.create_run(experiment, "r", 1, {"a": "b", "gone": "soon"})
            metrics = [("m", 2.0, 5), ("m", 1.0, 3), ("gap", math.nan, 0), ("big", math.inf, 0)]
            store.log(run, {"p": "'; --"}, metrics, {"c": "d"})
            store.untag(run, "gone")
            store.set_status(run, "KILLED")
            model = store.create_model(experiment, run, {"p": "1"}, {"t": "u"})
            store.log_model_metrics(model, run, {"big": math.inf})
            store.finish_model(model)
        client = mlflow.MlflowClient(uri)
        found, logged = client.get_run(run.id), client.get_logged_model(model.id)
        assert [output.model_id for output in found.outputs.model_outputs] == [model.id]
        assert math.isnan(found.data.metrics.pop("gap"))
        read.append(
            (
                (found.info.status, found.info.artifact_uri.replace(run.id, "")),
                (found.data.params, found.data.metrics, found.data.tags),
                (logged.status, logged.params, logged.tags["t"], [m.key for m in logged.metrics]),
                logged.artifact_location.replace(model.id, ""),
            )
        )
    assert read[0] == read[1]


def test_another_schema_is_left_to_mlflow(monkeypatch):
    database.create(Path("other.db"), "file:///unused")
    with closing(sqlite3.connect("other.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'later'")
    monkeypatch.setattr(Server, "__init__", lambda *_: None)
    assert isinstance(Location(Path(), "sqlite:///other.db").open(), Server)
