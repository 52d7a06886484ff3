"""The stored Optuna study, which is the record of what has been done.

A trial is written once, whole, when it has finished. So a kill leaves none half done.
"""

import logging
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial

from subspacer.errors import UserError, describe
from subspacer.files import NoSpaceError
from subspacer.records import Trial
from subspacer.search.database import connect, explained, without_password
from subspacer.search.snapshot import distributions_of, frozen
from subspacer.search.space import Space
from subspacer.search.tables import Tables

logger = logging.getLogger(__name__)

# How many writes in a row may fail. A server comes back by itself; a full disk seldom clears.
MOST_REFUSALS, MOST_REFUSALS_OF_FULL_DISK = 20, 1
# As a query, this does nothing on servers before version 14, which lack the setting.
_NEVER_TIME_OUT = (
    "SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout'"
)


class Store:
    """Without `create`, opening it writes nothing."""

    def __init__(self, url: str, name: str, *, create: bool = True) -> None:
        self._url, self._name = url, name
        self._unsaved, self._refusals = list[FrozenTrial](), 0
        self._distributions: dict[str, BaseDistribution] = {}
        self._claim: Any = None
        with explained(url):
            self.engine = connect(url, create=create)
            self._tables = Tables(self.engine)
            if create and name not in self._tables.studies():
                self._tables.create_study(name)
            studies = self._tables.studies()
        if name not in studies:
            self.engine.dispose()
            raise UserError(
                f"The database {without_password(url)} has no study {name!r}. "
                "Check `storage`, or run the study again."
            )
        self._id = studies[name]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with explained(self._url):
                yield
        except UserError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise UserError(
                f"The records of the study {self._name!r} are damaged "
                f"({describe(error)}). Restore the database, or run it under another `name`."
            ) from error

    def claim(self) -> bool:
        """On PostgreSQL, keep other machines off this study until `close`."""
        if self.engine.name != "postgresql":
            return True
        key = zlib.crc32(self._name.encode())
        with explained(self._url):
            self._claim = self.engine.connect()
            self._claim.execution_options(isolation_level="AUTOCOMMIT")
            # The lock lasts as long as this connection, which is idle from now on.
            self._claim.execute(sqlalchemy.text(_NEVER_TIME_OUT))
            return self._claim.scalar(sqlalchemy.select(sqlalchemy.func.pg_try_advisory_lock(key)))

    def read(self, key: str) -> Any:
        with self._reading():
            return self._tables.attribute(self._id, key)

    def write(self, key: str, value: Any) -> None:
        with explained(self._url):
            self._tables.set_attribute(self._id, key, value)

    def trials(self, load: Callable[[list[dict[str, Any]]], list[Trial]]) -> list[Trial]:
        """`load` gets the records as `Trial.to_json` gave them, in this release or an earlier."""
        with self._reading():
            # Optuna forbids a parameter to change its kind, so a study keeps those it began with.
            self._distributions = self._tables.distributions(self._id)
            return load(self._tables.trial_attributes(self._id, "record"))

    def add(self, trials: Sequence[Trial], space: Space) -> None:
        """If the database refuses, they are kept and go in with the next ones or `flush`."""
        if not space.choices.keys() <= self._distributions.keys():
            self._distributions = distributions_of(space) | self._distributions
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
        if self._unsaved:
            with explained(self._url):
                self._tables.add_trials(self._id, self._unsaved)
        self._unsaved, self._refusals = [], 0

    def close(self) -> None:
        if self._claim is not None:
            self._claim.invalidate()
        self.engine.dispose()
