"""Removing a study from its Optuna database, however damaged its records are."""

import logging
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import optuna

from subspacer.errors import UserError
from subspacer.search.store import Store, _explained

logger = logging.getLogger(__name__)


class _Database(Store):
    """Connects as a store does, with its checks and messages, but opens no study."""

    def _open(self, name: str, create: bool) -> Any:
        return None

    def names(self) -> list[str]:
        assert self._storage
        # Optuna's own listing parses every study's records, and fails if one is damaged.
        with _explained(self._url), self._storage.engine.connect() as connection:
            return list(connection.exec_driver_sql("SELECT study_name FROM studies").scalars())


def study_names(url: str) -> list[str]:
    with closing(_Database(url, "", create=False)) as database:
        return database.names()


def is_ruined(database: Path) -> bool:
    """Whether an SQLite file is so damaged that no study can be found in it."""
    try:
        with closing(sqlite3.connect(database, timeout=30)) as connection:
            connection.execute("SELECT * FROM studies").fetchall()
    except sqlite3.Error as error:
        logger.warning("Cannot read %s.", database, exc_info=True)
        return error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR")
    return False


class StoredStudy(Store):
    """A study that its database is known to have."""

    def __init__(self, url: str, name: str) -> None:
        super().__init__(url, name, create=False)

    def identity(self) -> str | None:
        """The id in its definition, unless that is missing or damaged."""
        try:
            return str(self.read("definition")["id"])
        except (UserError, LookupError, TypeError):
            logger.warning("The study has no readable definition.", exc_info=True)
            return None

    def remove(self) -> None:
        assert self._storage
        with _explained(self._url):
            optuna.delete_study(study_name=self.study.study_name, storage=self._storage)


def compact(database: Path) -> None:
    """SQLite keeps what was deleted in its file until that is rewritten."""
    try:
        with closing(sqlite3.connect(database, timeout=30)) as connection:
            connection.execute("VACUUM")
    except sqlite3.Error as error:
        raise UserError(
            f"Cannot rewrite {database} ({error}). Check its permissions and the free disk "
            "space, and try again."
        ) from error
