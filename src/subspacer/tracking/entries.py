"""What the tracker's process is sent. It imports little, so that a spawned one starts soon."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from subspacer.tracking.location import Location

FORMAT_TAG = "subspacer.format"  # The runs of trials in format 1 have no such tag.


@dataclass(frozen=True)
class Heading:
    """The parent run. With no `uri` it goes into the database in `root`."""

    root: Path
    name: str
    study_id: str
    params: Mapping[str, str]
    uri: str | None
    register: str | None

    @property
    def location(self) -> Location:
        return Location(self.root, self.uri)

    @property
    def batch_size(self) -> int:
        """How many trials are written together. A server gains nothing by more than one."""
        return 1 if self.location.remote else 100


@dataclass(frozen=True)
class TrialEntry:
    number: int
    status: str
    seconds: float
    tags: Mapping[str, str]
    params: Mapping[str, str]
    metrics: Sequence[tuple[str, float, int]]
    files: Mapping[str, str]
    best_so_far: float | None
