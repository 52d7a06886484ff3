"""Where a study is tracked, and the store that reaches it."""

import os
from dataclasses import dataclass
from pathlib import Path

from subspacer.tracking import QUIET_ENVIRONMENT, database, embedded
from subspacer.tracking.store import Store

_IMPATIENT = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
}


def prepare_environment() -> None:
    """Call this before MLflow is imported."""
    os.environ.update(_IMPATIENT | dict(os.environ) | QUIET_ENVIRONMENT)


@dataclass(frozen=True)
class Location:
    """With no `uri` it is the embedded database in `root`."""

    root: Path
    uri: str | None

    @property
    def remote(self) -> bool:
        return self.uri is not None and not self.uri.startswith("sqlite")

    @property
    def file(self) -> Path:
        """The SQLite database, of a location that is not remote."""
        if self.uri is None:
            return (self.root / embedded.DATABASE).resolve()
        from sqlalchemy import make_url

        return Path(make_url(self.uri).database or embedded.DATABASE).resolve()

    @property
    def embedded(self) -> bool:
        return not self.remote and self.file == (self.root / embedded.DATABASE).resolve()

    @property
    def artifact_root(self) -> Path:
        """Beside the SQLite database."""
        if self.embedded:
            return self.root.resolve() / "artifacts"
        return self.file.with_name(f"{self.file.stem}-artifacts")

    @property
    def client_uri(self) -> str:
        """For MLflow's client, which must work in `root` to find the embedded database."""
        return self.uri or embedded.URI

    def open(self) -> Store:
        """A SQLite database is created if there is none."""
        if not self.remote:
            database.create(self.file, self.artifact_root.as_uri())
            if self.embedded:
                embedded.create(self.root)
                embedded.follow_move(self.root)
            if self.file.exists():
                if (direct := database.Database(self.file)).has_known_schema():
                    return direct
                direct.close()
        from subspacer.tracking.server import Server

        return Server(self.client_uri)
