"""Connecting to an Optuna database, and explaining what goes wrong with it."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import optuna
import sqlalchemy

from subspacer.errors import UserError, describe, redact
from subspacer.files import NoSpaceError, create_once
from subspacer.sqlite_schemas import apply_schema, is_last_migration

REVISION = "v3.2.0.a"  # The last of Optuna's migrations that schema.sql includes.
_TROUBLE = (
    sqlalchemy.exc.SQLAlchemyError,
    sqlite3.Error,
    optuna.exceptions.StorageInternalError,
    OSError,
    ImportError,
)
# SQLite reports a used-up quota as a failed write.
_NO_SPACE = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_FSYNC")


def sqlite_url(path: Path) -> str:
    return sqlalchemy.URL.create("sqlite", database=str(path.resolve())).render_as_string()


def embedded_url(path: Path) -> str:
    """The URL of the database at `path`, which is created if need be."""

    def create(draft: Path) -> None:
        if _schema_is_current():
            apply_schema(draft, Path(__file__).with_name("schema.sql"), REVISION)
        else:
            connect(sqlite_url(draft), create=True).dispose()

    with explained(sqlite_url(path)):
        create_once(path, create)
    return sqlite_url(path)


def _schema_is_current() -> bool:
    return is_last_migration(REVISION, "optuna", "storages/_rdb/alembic/versions")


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


def connect(url: str, *, create: bool) -> sqlalchemy.Engine:
    """Without `create`, nothing is written."""
    url = _encode_password(url)
    # The driver would print the rest of the password as a host.
    if re.search(r"://[^/]+@([^/]*|[^=]*)@", url):
        raise UserError("The `storage` URL has two @ signs. Write an @ in a password as %40.")
    try:
        parsed = sqlalchemy.make_url(url)
    except ValueError:  # Its message would quote a part of the URL.
        raise sqlalchemy.exc.ArgumentError("its port is not a number") from None
    if parsed.get_backend_name() == "sqlite" and not create:
        Path(parsed.database or "").stat()  # SQLite would create a missing file.
    engine = sqlalchemy.create_engine(parsed, **_options(parsed))
    if not _has_our_schema(engine):
        with optunas_storage(engine, create=create):  # It creates the tables, or checks them.
            pass
    return engine


@contextmanager
def optunas_storage(engine: sqlalchemy.Engine, *, create: bool) -> Iterator[Any]:
    url = engine.url.render_as_string(hide_password=False)
    template = url.replace("{", "{{").replace("}", "}}")  # Optuna calls str.format on it.
    storage = optuna.storages.RDBStorage(
        template, _options(engine.url), skip_table_creation=not create
    )
    try:
        yield storage
    finally:
        storage.remove_session()
        storage.engine.dispose()


def _options(url: sqlalchemy.URL) -> dict[str, Any]:
    waits = {"connect_args": {"timeout": 30}}
    return waits if url.get_backend_name() == "sqlite" else {"pool_pre_ping": True}


def _has_our_schema(engine: sqlalchemy.Engine) -> bool:
    with engine.connect() as connection:
        if not sqlalchemy.inspect(connection).has_table("alembic_version"):
            return False
        return connection.exec_driver_sql("SELECT * FROM alembic_version").scalar() == REVISION


def _is_full(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorname", None) in _NO_SPACE


@contextmanager
def explained(url: str) -> Iterator[None]:
    try:
        yield
    except _TROUBLE as error:
        cause = error.__cause__ or error
        cause = getattr(cause, "orig", cause)
        message = f"Cannot use the study database {without_password(url)} ({describe(cause)})."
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
