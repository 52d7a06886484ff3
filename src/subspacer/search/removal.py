"""Removing a study from its Optuna database, however damaged its records are."""

import logging
import sqlite3
from contextlib import closing
from pathlib import Path

import optuna

from subspacer.errors import UserError
from subspacer.search.database import connect, explained, optunas_storage
from subspacer.search.store import Store
from subspacer.search.tables import Tables

logger = logging.getLogger(__name__)


def study_names(url: str) -> list[str]:
    with explained(url):
        engine = connect(url, create=False)
        try:
            return list(Tables(engine).studies())
        finally:
            engine.dispose()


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
        except UserError, LookupError, TypeError:
            logger.warning("The study has no readable definition.", exc_info=True)
            return None

    def remove(self) -> None:
        with explained(self._url), optunas_storage(self.engine, create=False) as storage:
            optuna.delete_study(study_name=self._name, storage=storage)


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
