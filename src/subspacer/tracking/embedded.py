"""The MLflow database under mlruns/.

MLflow always opens it from inside that folder by a relative URI, since it parses URIs and a `?`
or `%` in a folder's name would send the database elsewhere.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from subspacer.files import create_once

DATABASE = "mlflow.db"
URI = f"sqlite:///{DATABASE}"
_LOCATIONS = (("runs", "artifact_uri"), ("logged_models", "artifact_location"))


def artifact_root(root: Path) -> str:
    return (root.resolve() / "artifacts").as_uri()


def create(root: Path) -> None:
    """By MLflow's own migrations. Call this with `root` as the working directory."""

    def migrate(draft: Path) -> None:
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        SqlAlchemyStore(f"sqlite:///{draft.name}", artifact_root(root)).engine.dispose()

    create_once(root / DATABASE, migrate)


def follow_move(root: Path) -> None:
    """MLflow stores absolute artifact paths. Point them at where the folder is now."""
    now = artifact_root(root)
    with closing(sqlite3.connect(root / DATABASE, timeout=30)) as database, database:
        stored = database.execute("SELECT artifact_location FROM experiments").fetchall()
        marker = f"/{root.name}/artifacts"
        roots = {place.rpartition(marker)[0] + marker for (place,) in stored if marker in place}
        for before in roots - {now}:
            for table, column in (("experiments", "artifact_location"), *_LOCATIONS):
                database.execute(
                    f"UPDATE {table} SET {column} = ?1 || substr({column}, length(?2) + 1) "
                    f"WHERE substr({column}, 1, length(?2)) = ?2",
                    (now, before),
                )
