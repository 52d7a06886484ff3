"""All that the terminal shows of a study, and the copy of it that a run leaves in its folder.

Making it needs Optuna and scikit-learn, which take seconds to import. The copy bears a stamp of
everything that it was made from, so it is used only while making it anew would give the same.
"""

import json
import logging
import sqlite3
from importlib import metadata
from typing import Self

from pydantic import BaseModel

from subspacer.files import digest, write_text
from subspacer.schema import Summary
from subspacer.search.stamp import records_stamp
from subspacer.study.location import StudyLocation

logger = logging.getLogger(__name__)

OVERVIEW_FORMAT = 1


class Overview(BaseModel):
    """`metric` is what readers call the scoring. If it `is_error`, the summary has it negated."""

    summary: Summary
    metric: str
    is_error: bool
    on_performance: list[str]

    def save(self, folder: StudyLocation) -> None:
        stamp = _stamp(folder)
        stored = {"format": OVERVIEW_FORMAT, "stamp": stamp, "overview": self.model_dump()}
        write_text(folder / "summary.json", json.dumps(stored, default=str))

    @classmethod
    def stored(cls, folder: StudyLocation) -> Self | None:
        """The copy, if there is one and it is up to date."""
        try:
            stored = json.loads((folder / "summary.json").read_bytes())
            if (stored["format"], stored["stamp"]) == (OVERVIEW_FORMAT, _stamp(folder)):
                return cls(**stored["overview"])
        except OSError, sqlite3.Error, ValueError, LookupError, TypeError:
            logger.debug("The stored summary of %r is not used.", folder.name, exc_info=True)
        return None


def _stamp(folder: StudyLocation) -> str:
    files = ((folder / name).read_bytes() for name in ("id", "table.json", "rows.npz"))
    with folder.values_file.open("rb") as values:  # The summary has only its shape.
        shape = values.read(128), values.seek(0, 2)
    records = records_stamp(folder.database, folder.name)
    return digest(metadata.version("subspacer"), records, shape, *files)
