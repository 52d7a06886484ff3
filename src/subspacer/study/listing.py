"""Reading studies for `show` and `list`, the quick way where that is safe."""

import logging
from dataclasses import dataclass
from typing import Any

from subspacer.errors import UserError, describe
from subspacer.study.location import StudyLocation
from subspacer.study.overview import Overview

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Unreadable:
    name: str
    error: str


def overview_of(place: StudyLocation, storage: str | None) -> Overview:
    embedded = not (storage or place.storage or place.directory)
    if embedded and (stored := Overview.stored(place)):
        return stored
    from subspacer.study.folder import StudyFolder
    from subspacer.study.result import StudyResult

    folder = StudyFolder(place.root, place.name, place.directory)
    return StudyResult.load(folder, storage).overview()


def all_overviews(storage: str | None) -> list[Overview | Unreadable]:
    """Each study in this folder. One that cannot be read is named, with the reason."""
    found: list[Overview | Unreadable] = []
    for place in StudyLocation.all():
        try:
            found.append(overview_of(place, storage if place.storage else None))
        except Exception as error:
            logger.warning("Cannot read the study %r.", place.name, exc_info=True)
            reason = str(error) if isinstance(error, UserError) else describe(error)
            found.append(Unreadable(place.name, reason))
    return found


def as_row(found: Overview | Unreadable) -> dict[str, Any]:
    """What `list --json` prints of a study."""
    keys = ("name", "task", "rows", "scoring", "trials", "estimate")
    row: dict[str, Any] = dict.fromkeys([*keys, "error", "score"])
    if isinstance(found, Unreadable):
        return row | {"name": found.name, "trials": {}, "error": found.error}
    best = found.summary.best
    return row | found.summary.model_dump(include={*keys}) | {"score": best and best.score}
