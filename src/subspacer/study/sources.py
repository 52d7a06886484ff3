"""What a study's runs read and wrote outside its folder. Its definition leaves that out."""

import logging
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from subspacer.errors import UserError, redact
from subspacer.files import write_text
from subspacer.settings import FOR_FILES, Settings
from subspacer.study.location import StudyLocation

logger = logging.getLogger(__name__)

SOURCES_FORMAT = 1
PATHS = ("data", "labels")


def relative_within(path: str, folder: Path) -> str:
    """Relative for a file within the resolved `folder`, so that the two can be moved together."""
    if path.startswith("sklearn:"):
        return path
    full = Path(path).parent.resolve() / Path(path).name  # A link's name says how it is read.
    return str(full.relative_to(folder) if full.is_relative_to(folder) else full)


class Sources(BaseModel):
    """Empty for a study that only earlier releases have run.

    Attributes
    ----------
    reading
        The table's path and reading options in the last run that read a file.
    tracking_uris
        Every MLflow store but the embedded one that a run has logged to, without passwords.
    cache_key
        What the names of the study's cached results begin with.
    """

    format: int = SOURCES_FORMAT
    reading: dict[str, Any] = {}
    tracking_uris: list[str] = []
    cache_key: str | None = None

    @classmethod
    def load(cls, folder: StudyLocation) -> Self:
        try:
            stored = cls.model_validate_json((folder / "sources.json").read_bytes())
        except FileNotFoundError:
            return cls()
        except OSError, ValueError:
            logger.warning("Cannot read sources.json in %s.", folder.path, exc_info=True)
            return cls()
        if stored.format > SOURCES_FORMAT:
            raise UserError(f"The study {folder.name!r} is from a newer Subspacer. Upgrade.")
        return stored

    def save(self, folder: StudyLocation) -> None:
        write_text(folder / "sources.json", self.model_dump_json())

    def with_run(
        self, folder: StudyLocation, settings: Settings, tracking_uri: str | None, cache_key: str
    ) -> Sources:
        names = {*FOR_FILES, "decimal", "dayfirst"}
        reading = settings.model_dump(mode="json", include=names, exclude_defaults=True)
        for key in reading.keys() & PATHS:
            reading[key] = relative_within(reading[key], folder.root.parent)
        uris = [*self.tracking_uris, *([redact(tracking_uri)] if tracking_uri else [])]
        return Sources(
            reading=reading if settings.data else self.reading,
            tracking_uris=list(dict.fromkeys(uris)),
            cache_key=cache_key,
        )

    def reading_settings(self, folder: StudyLocation) -> dict[str, Any]:
        """`reading`, with its paths in full."""
        return self.reading | {
            key: str(folder.root.parent / path)
            for key in PATHS
            if (path := self.reading.get(key)) and not path.startswith("sklearn:")
        }
