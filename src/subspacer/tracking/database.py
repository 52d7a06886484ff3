"""An MLflow store in SQLite, written with plain SQL.

MLflow's client needs seconds to import and to create a database, and a transaction for each write.
This serves only the schema in schema.sql. The client serves any other.
"""

import math
import sqlite3
import sys
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from subspacer.files import create_once
from subspacer.sqlite_schemas import apply_schema, is_last_migration
from subspacer.tracking.store import MODEL_NAME, STUDY_TAG, Experiment, Metrics, Model, Run, now

REVISION = "a8f7c2d654e9"  # The last of MLflow's migrations that schema.sql includes.
_PENDING, _READY = 1, 2  # A logged model's status.


def create(path: Path, artifact_root: str) -> None:
    """An empty database, unless there is one, or the installed MLflow has another schema."""

    def fill(draft: Path) -> None:
        apply_schema(draft, Path(__file__).with_name("schema.sql"), REVISION)
        with closing(sqlite3.connect(draft)) as connection, connection:
            connection.execute(
                "INSERT INTO experiments VALUES (0, 'Default', ?1, 'active', ?2, ?2, 'default')",
                (f"{artifact_root}/0", now()),
            )

    if not path.exists() and is_last_migration(REVISION, "mlflow", "store/db_migrations/versions"):
        path.parent.mkdir(parents=True, exist_ok=True)
        create_once(path, fill)


class Database:
    def __init__(self, path: Path) -> None:
        self._connection = sqlite3.connect(path, timeout=30, isolation_level=None)
        self._connection.execute("PRAGMA foreign_keys = ON")
        self._connection.execute("PRAGMA secure_delete = ON")  # Or deleted text stays in the file.

    def has_known_schema(self) -> bool:
        versioned = self._sql("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'")
        return bool(versioned) and self._sql("SELECT * FROM alembic_version") == [(REVISION,)]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connection:
            self._sql("BEGIN IMMEDIATE")  # A reader that turns writer would not wait for the lock.
            yield

    def close(self) -> None:
        self._connection.close()

    def _sql(self, statement: str, *values: object) -> list[Any]:
        return self._connection.execute(statement, values).fetchall()

    def _put(self, table: str, columns: str, rows: list[tuple[object, ...]]) -> None:
        marks = ", ".join("?" for _ in columns.split(","))
        self._connection.executemany(f"REPLACE INTO {table} ({columns}) VALUES ({marks})", rows)

    def _references_to(self, table: str) -> list[tuple[str, str]]:
        return self._sql(
            'SELECT name, "from" FROM sqlite_master, pragma_foreign_key_list(name) '
            "WHERE type = 'table' AND \"table\" = ?",
            table,
        )

    def find_experiment(self, name: str) -> Experiment | None:
        found = self._sql(
            "SELECT experiment_id, lifecycle_stage FROM experiments "
            "WHERE name = ? AND workspace = 'default'",
            name,
        )
        return Experiment(str(found[0][0]), found[0][1] == "deleted") if found else None

    def create_experiment(self, name: str, artifact_uri: str | None) -> Experiment:
        ((number,),) = self._sql("SELECT coalesce(max(experiment_id), 0) + 1 FROM experiments")
        self._sql(
            "INSERT INTO experiments VALUES (?1, ?2, ?3, 'active', ?4, ?4, 'default')",
            *(number, name, artifact_uri, now()),
        )
        return Experiment(str(number))

    def restore_experiment(self, experiment: str) -> None:
        active, there = "SET lifecycle_stage = 'active'", "WHERE experiment_id = ?"
        self._sql(f"UPDATE experiments {active}, last_update_time = ? {there}", now(), experiment)
        self._sql(f"UPDATE runs {active}, deleted_time = NULL {there}", experiment)

    def tag_experiment(self, experiment: str, key: str, value: str) -> None:
        self._put("experiment_tags", "experiment_id, key, value", [(experiment, key, value)])

    def experiment_has_tag(self, experiment: str, key: str) -> bool:
        there = "SELECT 1 FROM experiment_tags WHERE experiment_id = ? AND key = ?"
        return bool(self._sql(there, experiment, key))

    def latest_study(self) -> tuple[str, str] | None:
        """The experiment and the id of the study that was run last."""
        found = self._sql(
            "SELECT experiment_id, value FROM runs JOIN tags USING (run_uuid) "
            "WHERE key = ? AND lifecycle_stage = 'active' "
            "ORDER BY coalesce(end_time, start_time) DESC LIMIT 1",
            STUDY_TAG,
        )
        return (str(found[0][0]), found[0][1]) if found else None

    def delete_experiment_if_empty(self, experiment: str) -> None:
        in_use = experiment == "0" or any(  # MLflow needs its default experiment.
            self._sql(f"SELECT 1 FROM {table} WHERE {column} = ? LIMIT 1", experiment)
            for table, column in self._references_to("experiments")
            if table != "experiment_tags"
        )
        for table in () if in_use else ("experiment_tags", "experiments"):
            self._sql(f"DELETE FROM {table} WHERE experiment_id = ?", experiment)

    def _artifact_uri(self, experiment: str, folder: str) -> str:
        ((location,),) = self._sql(
            "SELECT artifact_location FROM experiments WHERE experiment_id = ?", experiment
        )
        return f"{location.rstrip('/')}/{folder}/artifacts"

    def runs(self, experiment: str, study: str | None) -> list[Run]:
        rows = self._sql(
            "SELECT run_uuid, artifact_uri, status, lifecycle_stage = 'deleted' "
            "FROM runs JOIN tags USING (run_uuid) "
            "WHERE experiment_id = ? AND key = ? AND value = coalesce(?, value)",
            *(experiment, STUDY_TAG, study),
        )
        return [
            Run(
                *row,
                *(
                    dict(self._sql(f"SELECT key, value FROM {table} WHERE run_uuid = ?", row[0]))
                    for table in ("tags", "params", "latest_metrics")
                ),
            )
            for row in rows
        ]

    def is_active(self, run: Run) -> bool:
        stage = self._sql("SELECT lifecycle_stage FROM runs WHERE run_uuid = ?", run.id)
        return stage == [("active",)]

    def create_run(self, experiment: str, name: str, start: int, tags: Mapping[str, str]) -> Run:
        key = uuid.uuid4().hex
        run = Run(key, self._artifact_uri(experiment, key), tags=dict(tags))
        self._sql(
            "INSERT INTO runs VALUES (?, ?, 'UNKNOWN', '', '', 'unknown', 'RUNNING', ?, NULL, '', "
            "'active', ?, ?, NULL)",
            *(key, name, start, run.artifact_uri, experiment),
        )
        self.log(run, {}, (), {**tags, "mlflow.runName": name})
        return run

    def restore_run(self, run: Run) -> None:
        self._sql(
            "UPDATE runs SET lifecycle_stage = 'active', deleted_time = NULL WHERE run_uuid = ?",
            run.id,
        )

    def log(
        self, run: Run, params: Mapping[str, str], metrics: Metrics, tags: Mapping[str, str]
    ) -> None:
        for table, pairs in (("params", params), ("tags", tags)):
            self._put(table, "run_uuid, key, value", [(run.id, *pair) for pair in pairs.items()])
        columns, time = "run_uuid, key, value, is_nan, timestamp, step", now()
        rows: list[tuple[object, ...]] = [
            (run.id, key, _finite(value), math.isnan(value), time, step)
            for key, value, step in metrics
        ]
        self._put("metrics", columns, rows)
        self._connection.executemany(
            f"REPLACE INTO latest_metrics ({columns}) SELECT ?1, ?2, ?3, ?4, ?5, ?6 WHERE NOT "
            "EXISTS (SELECT 1 FROM latest_metrics WHERE run_uuid = ?1 AND key = ?2 AND step > ?6)",
            rows,
        )

    def untag(self, run: Run, key: str) -> None:
        self._sql("DELETE FROM tags WHERE run_uuid = ? AND key = ?", run.id, key)

    def set_status(self, run: Run, status: str) -> None:
        end = None if status == "RUNNING" else now()
        self._sql(
            "UPDATE runs SET status = ?, end_time = ? WHERE run_uuid = ?", status, end, run.id
        )

    def delete_run(self, run: Run) -> None:
        self._delete_links(run.id)
        for table in ("params", "tags", "metrics", "latest_metrics", "runs"):
            self._sql(f"DELETE FROM {table} WHERE run_uuid = ?", run.id)

    def _delete_links(self, key: str) -> None:
        """Between runs, models and data sets."""
        links = "FROM inputs WHERE ?1 IN (source_id, destination_id)"
        self._sql(f"DELETE FROM input_tags WHERE input_uuid IN (SELECT input_uuid {links})", key)
        self._sql(f"DELETE {links}", key)

    def models(self, experiment: str) -> list[Model]:
        rows = self._sql(
            "SELECT model_id, name, source_run_id, artifact_location, "
            "status = ? AND lifecycle_stage = 'active' FROM logged_models WHERE experiment_id = ?",
            *(_READY, experiment),
        )
        tags = "SELECT tag_key, tag_value FROM logged_model_tags WHERE model_id = ?"
        return [Model(*row, dict(self._sql(tags, row[0]))) for row in rows]  # type: ignore[call-arg]

    def create_model(
        self, experiment: str, run: Run, params: Mapping[str, str], tags: Mapping[str, str]
    ) -> Model:
        key = f"m-{uuid.uuid4().hex}"
        model = Model(key, MODEL_NAME, run.id, self._artifact_uri(experiment, f"models/{key}"))
        self._sql(
            "INSERT INTO logged_models "
            "VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6, 'active', NULL, ?7, NULL)",
            *(key, experiment, model.name, model.artifact_uri, now(), _PENDING, run.id),
        )
        for kind, pairs in (("param", params), ("tag", tags)):
            columns = f"model_id, experiment_id, {kind}_key, {kind}_value"
            self._put(
                f"logged_model_{kind}s", columns, [(key, experiment, *p) for p in pairs.items()]
            )
        return model

    def log_model_metrics(self, model: Model, run: Run, metrics: Mapping[str, float]) -> None:
        for key, value in metrics.items():
            self._sql(
                "INSERT INTO logged_model_metrics SELECT model_id, ?, ?, 0, ?, experiment_id, ?, "
                "NULL, NULL, NULL FROM logged_models WHERE model_id = ?",
                *(key, now(), _finite(value), run.id, model.id),
            )

    def finish_model(self, model: Model) -> None:
        self._sql("UPDATE logged_models SET status = ? WHERE model_id = ?", _READY, model.id)
        self._sql(
            "INSERT INTO inputs VALUES (?, 'RUN_OUTPUT', ?, 'MODEL_OUTPUT', ?, 0)",
            *(uuid.uuid4().hex, model.run, model.id),
        )

    def registered_as(self, model: Model) -> set[str]:
        rows = self._sql(
            "SELECT name FROM model_versions WHERE current_stage != 'Deleted_Internal' "
            "AND (instr(source, ?1) OR instr(storage_location, ?1) OR source = ?2)",
            *(model.id, f"runs:/{model.run}/{model.name}"),
        )
        return {name for (name,) in rows}

    def delete_model(self, model: Model) -> None:
        self._delete_links(model.id)
        self._sql("DELETE FROM logged_models WHERE model_id = ?", model.id)  # It cascades.


def _finite(value: float) -> float:
    """As MLflow stores a metric."""
    return 0.0 if math.isnan(value) else max(-sys.float_info.max, min(value, sys.float_info.max))
