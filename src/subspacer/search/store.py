"""The Optuna study, which is the record of what has been done.

A trial is written once, in one transaction, when it has finished. So a kill leaves none half done.
"""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import optuna
import sqlalchemy
from optuna.distributions import CategoricalDistribution
from optuna.trial import TrialState, create_trial

from subspacer.errors import UserError, describe, redact
from subspacer.files import create_once
from subspacer.records import Trial
from subspacer.search.space import Space

_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}
_TROUBLE = (
    sqlalchemy.exc.SQLAlchemyError,
    optuna.exceptions.StorageInternalError,
    OSError,
    ImportError,
)


def sqlite_url(path: Path) -> str:
    return sqlalchemy.URL.create("sqlite", database=str(path.resolve())).render_as_string()


def embedded_url(path: Path) -> str:
    create_once(path, lambda draft: optuna.storages.RDBStorage(sqlite_url(draft)).engine.dispose())
    return sqlite_url(path)


class Store:
    """With no URL, the study lives in memory."""

    def __init__(self, url: str | None, name: str) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._url, self._unsaved = url, list[optuna.trial.FrozenTrial]()
        self._claim: Any = None
        if re.search(r"://[^/]*@[^/]*@", url or ""):  # The driver would print the rest as a host.
            raise UserError("The `storage` URL has two @ signs. Write an @ in a password as %40.")
        with self._explained():
            options = (
                {"connect_args": {"timeout": 30}}
                if str(url).startswith("sqlite")
                else {"pool_pre_ping": True}
            )
            self._storage = optuna.storages.RDBStorage(url, options) if url else None
            self.study = optuna.create_study(
                storage=self._storage, study_name=name, direction="maximize", load_if_exists=True
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except _TROUBLE as error:
            cause = error.__cause__ or error
            raise UserError(
                f"Cannot use the study database {redact(str(self._url))} "
                f"({describe(getattr(cause, 'orig', cause))}). {self._advice(error)}"
            ) from None

    def _advice(self, error: Exception) -> str:
        url = str(self._url)
        if url.startswith("sqlite"):
            return "Check the path and the free disk space, and run the command again."
        if not url.startswith("postgresql"):
            return "Check `storage`. A PostgreSQL URL begins with postgresql://."
        if isinstance(error, ImportError):
            return "PostgreSQL needs Subspacer's `postgres` extra."
        return (
            "Check that the server is up and has that database, and give the password in "
            "`storage`, PGPASSWORD or ~/.pgpass."
        )

    def claim(self) -> bool:
        """On PostgreSQL, keep other machines off this study until `close`."""
        if self._storage is None or self._storage.engine.name != "postgresql":
            return True
        self._claim = self._storage.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        key = zlib.crc32(self.study.study_name.encode())
        return self._claim.scalar(sqlalchemy.select(sqlalchemy.func.pg_try_advisory_lock(key)))

    def read(self, key: str) -> Any:
        with self._explained():
            return self.study.user_attrs.get(key)

    def write(self, key: str, value: Any) -> None:
        with self._explained():
            self.study.set_user_attr(key, value)

    def trials(self) -> list[Trial]:
        with self._explained():
            stored = self.study.get_trials(deepcopy=False)
        return [Trial.from_json(t.user_attrs["record"]) for t in stored if "record" in t.user_attrs]

    def add(self, trial: Trial, space: Space) -> None:
        """If the database refuses, the trial is kept and goes in with the next one or `flush`."""
        frozen = create_trial(
            state=_STATES[trial.state],
            value=trial.score,
            params=trial.params,
            distributions={
                name: CategoricalDistribution(space.choices[name]) for name in trial.params
            },
            user_attrs={"record": trial.to_json()},
        )
        frozen.datetime_start = datetime.now() - timedelta(seconds=trial.seconds)
        self._unsaved.append(frozen)
        try:
            self.flush()
        except UserError:
            if len(self._unsaved) > 20:
                raise

    def flush(self) -> None:
        with self._explained():
            while self._unsaved:
                self.study.add_trial(self._unsaved[0])
                self._unsaved.pop(0)

    def close(self) -> None:
        if self._claim is not None:
            self._claim.invalidate()
        if self._storage is not None:
            self._storage.remove_session()
            self._storage.engine.dispose()
