"""The Optuna study, which is the record of what has been done.

A trial is written once, whole, when it has finished. So a kill leaves none half done.
"""

import logging
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import optuna
import sqlalchemy
from optuna.distributions import BaseDistribution

from subspacer.errors import UserError, describe, redact
from subspacer.files import NoSpaceError, create_once
from subspacer.records import Trial
from subspacer.search.bulk import BulkWriter
from subspacer.search.snapshot import distributions_of, frozen
from subspacer.search.space import Space

logger = logging.getLogger(__name__)

# How many writes in a row may fail. A server comes back by itself; a full disk seldom clears.
MOST_REFUSALS, MOST_REFUSALS_OF_FULL_DISK = 20, 1
_TROUBLE = (
    sqlalchemy.exc.SQLAlchemyError,
    optuna.exceptions.StorageInternalError,
    OSError,
    ImportError,
)
# SQLite reports a used-up quota as a failed write.
_NO_SPACE = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_FSYNC")
# As a query, this does nothing on servers before version 14, which lack the setting.
_NEVER_TIME_OUT = (
    "SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout'"
)


def sqlite_url(path: Path) -> str:
    return sqlalchemy.URL.create("sqlite", database=str(path.resolve())).render_as_string()


def embedded_url(path: Path) -> str:
    """The URL of the database at `path`, which is created if need be."""
    with _explained(sqlite_url(path)):
        create_once(path, lambda draft: _connect(sqlite_url(draft), create=True).engine.dispose())
    return sqlite_url(path)


def without_password(url: str) -> str:
    return redact(_encode_password(url))


def _encode_password(url: str) -> str:
    """The URL with its password percent-encoded, whether it was typed that way or not."""

    def encoded(match: re.Match[str]) -> str:
        try:
            password = unquote(match[2], errors="strict")
        except UnicodeDecodeError:  # Then its % signs stand for themselves.
            password = match[2]
        return match[1] + quote(password, safe="")

    return re.sub(r"^([\w+]+://[^:/]*:)([^@]*)(?=@)", encoded, url)


def _connect(url: str, *, create: bool) -> optuna.storages.RDBStorage:
    try:
        parsed = sqlalchemy.make_url(url)
    except ValueError:  # Its message would quote a part of the URL.
        raise sqlalchemy.exc.ArgumentError("its port is not a number") from None
    options: dict[str, Any] = {"pool_pre_ping": True}
    if parsed.get_backend_name() == "sqlite":
        options = {"connect_args": {"timeout": 30}}
        if not create:
            Path(parsed.database or "").stat()  # SQLite would create a missing file.
    template = url.replace("{", "{{").replace("}", "}}")  # Optuna calls str.format on it.
    storage = optuna.storages.RDBStorage(template, options, skip_table_creation=not create)
    sqlalchemy.event.listen(storage.engine, "handle_error", _fail_at_once_if_full)
    return storage


def _is_full(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorname", None) in _NO_SPACE


def _fail_at_once_if_full(context: sqlalchemy.engine.ExceptionContext) -> None:
    """Optuna would take the database's own error for a deadlock, and retry for seconds."""
    if _is_full(context.original_exception):
        raise OSError("The disk is full.") from context.original_exception


@contextmanager
def _explained(url: str) -> Iterator[None]:
    try:
        yield
    except _TROUBLE as error:
        cause = error.__cause__ or error
        cause = getattr(cause, "orig", cause)
        message = f"Cannot use the study database {redact(url)} ({describe(cause)})."
        if _is_full(cause):
            raise NoSpaceError(f"{message} Free some disk space, and try again.") from None
        raise UserError(f"{message} {_advice(url, error)}") from None


def _advice(url: str, error: Exception) -> str:
    if url.startswith("sqlite"):
        return "Check the path, its permissions and the free disk space, and try again."
    if not url.startswith("postgresql"):
        return "Check `storage`. A PostgreSQL URL begins with postgresql://."
    if isinstance(error, ImportError):
        return "PostgreSQL needs Subspacer's `postgres` extra."
    return (
        "Check that the server is up and has that database, and give the password in "
        "`storage`, PGPASSWORD or ~/.pgpass. In a URL, write a % as %25."
    )


class Store:
    """With no URL, no trial is stored. Without `create`, opening it writes nothing."""

    def __init__(self, url: str | None, name: str, *, create: bool = True) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._url, self._unsaved = _encode_password(url or ""), list[optuna.trial.FrozenTrial]()
        self._claim: Any = None
        self._name, self._refusals = name, 0
        self._writer: BulkWriter | None = None
        self._stored_kinds: dict[str, BaseDistribution] = {}
        self._distributions: dict[str, BaseDistribution] = {}
        # The driver would print the rest of the password as a host.
        if re.search(r"://[^/]+@([^/]*|[^=]*)@", self._url):
            raise UserError("The `storage` URL has two @ signs. Write an @ in a password as %40.")
        with _explained(self._url):
            self._storage = _connect(self._url, create=create) if url else None
            self.study = self._open(name, create)

    def _open(self, name: str, create: bool) -> optuna.Study:
        if create:
            return optuna.create_study(
                storage=self._storage, study_name=name, direction="maximize", load_if_exists=True
            )
        assert self._storage
        try:
            return optuna.load_study(storage=self._storage, study_name=name)
        except KeyError:
            raise UserError(
                f"The database {redact(self._url)} has no study {name!r}. "
                "Check `storage`, or run the study again."
            ) from None

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with _explained(self._url):
                yield
        except UserError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise UserError(
                f"The records of the study {self.study.study_name!r} are damaged "
                f"({describe(error)}). Restore the database, or run it under another `name`."
            ) from error

    def claim(self) -> bool:
        """On PostgreSQL, keep other machines off this study until `close`."""
        if self._storage is None or self._storage.engine.name != "postgresql":
            return True
        key = zlib.crc32(self.study.study_name.encode())
        with _explained(self._url):
            self._claim = self._storage.engine.connect()
            self._claim.execution_options(isolation_level="AUTOCOMMIT")
            # The lock lasts as long as this connection, which is idle from now on.
            self._claim.execute(sqlalchemy.text(_NEVER_TIME_OUT))
            return self._claim.scalar(sqlalchemy.select(sqlalchemy.func.pg_try_advisory_lock(key)))

    def read(self, key: str) -> Any:
        with self._reading():
            return self.study.user_attrs.get(key)

    def write(self, key: str, value: Any) -> None:
        with _explained(self._url):
            self.study.set_user_attr(key, value)

    def trials(self, load: Callable[[list[dict[str, Any]]], list[Trial]]) -> list[Trial]:
        """`load` gets the records as `Trial.to_json` gave them, in this release or an earlier."""
        with self._reading():
            stored = self.study.get_trials(deepcopy=False)
            self._stored_kinds = {n: d for t in stored for n, d in t.distributions.items()}
            return load([t.user_attrs["record"] for t in stored if "record" in t.user_attrs])

    def add(self, trials: Sequence[Trial], space: Space) -> None:
        """If the database refuses, they are kept and go in with the next ones or `flush`."""
        # Optuna forbids a parameter to change its kind, so a study keeps those it began with.
        self._distributions = self._distributions or distributions_of(space) | self._stored_kinds
        self._unsaved += [frozen(trial, self._distributions) for trial in trials]
        try:
            self.flush()
        except UserError as error:
            self._refusals += 1
            most = MOST_REFUSALS_OF_FULL_DISK if isinstance(error, NoSpaceError) else MOST_REFUSALS
            if self._refusals > most:
                raise
            logger.warning("Trial %s is not saved yet.", trials[-1].number, exc_info=True)

    def flush(self) -> None:
        with _explained(self._url):
            if self._unsaved and self._storage:
                self._writer = self._writer or BulkWriter(self._storage.engine, self._name)
                self._writer.write(self._unsaved)
        self._unsaved, self._refusals = [], 0

    def close(self) -> None:
        if self._claim is not None:
            self._claim.invalidate()
        if self._storage is not None:
            self._storage.remove_session()
            self._storage.engine.dispose()
