"""Removing the cached results that no study needs any more."""

import sqlite3
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

import diskcache

from subspacer.engine.cache import Cache
from subspacer.errors import UserError, describe


class _WholeCache(Cache):
    def keep_only(self, prefixes: tuple[str, ...]) -> None:
        if (disk := self._disk) is None:
            raise OSError("it cannot be opened")
        unused = [key for key in self._on_disk if not key.startswith(prefixes)]
        # In small transactions, since a running study waits only a moment for the cache.
        for start in range(0, len(unused), 500):
            with disk.transact(retry=True):
                for key in unused[start : start + 500]:
                    disk.delete(key)
        # SQLite keeps what was deleted in its file and its log until those are rewritten.
        database = Path(disk.directory, diskcache.core.DBNAME)
        with closing(sqlite3.connect(database, timeout=30)) as connection:
            connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")


def keep_only(folder: Path, problem_keys: Collection[str]) -> None:
    """Remove the results of every problem but these."""
    if not folder.exists():
        return
    try:
        with closing(_WholeCache(folder)) as cache:
            cache.keep_only(tuple(problem_keys))
    except (OSError, sqlite3.Error) as error:
        raise UserError(
            f"Cannot clear {folder} ({describe(error)}). Delete that folder, which only saves "
            "time, and try again."
        ) from error
