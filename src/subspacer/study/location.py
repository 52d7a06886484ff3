"""Where studies are under mlruns/. It imports nothing slow, so that `show` and `list` are quick."""

import json
import logging
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from subspacer.errors import UserError, suggest
from subspacer.files import digest

logger = logging.getLogger(__name__)

ROOT = Path("mlruns")
SHARED = ("optuna.db", "mlflow.db", "cache", "artifacts")  # Every study in a root writes to these.
OWN_FILES = (
    *(
        "study.json",
        "id",
        "values.npy",
        "values.npz",
        "rows.npz",
        "table.json",
        "folds.json",
        "own.pkl",
    ),
    *("best.pkl", "best.pkl.json", "features.csv", "features.parquet", "report.html"),
    *("held_out.csv", "held_out.parquet", "sources.json", "summary.json"),
    *("lock", "study.log", "study.log.1"),
)


@dataclass(frozen=True)
class StudyLocation:
    """`directory` is given only for a study so damaged that its name is lost."""

    root: Path
    name: str
    directory: str | None = None

    @classmethod
    def all(cls, root: Path = ROOT) -> list[Self]:
        """The studies in `root`, the one that was run last first."""
        try:
            cards = [card for card in root.glob("studies/*/study.json") if card.is_file()]
        except OSError as error:
            raise UserError(f"Cannot read {root}: {error.strerror}. Ask its owner.") from error
        cards.sort(key=lambda card: -card.stat().st_mtime)
        folders = [cls._in(root.resolve(), card.parent) for card in cards]
        return sorted(folders, key=lambda folder: folder.directory is not None)

    @classmethod
    def _in(cls, root: Path, directory: Path) -> Self:
        if name := read_card(directory).get("name"):
            return cls(root, name)
        guess = cls(root, directory.name.rpartition("-")[0])
        found = guess.path.name == directory.name
        return guess if found else cls(root, directory.name, directory.name)

    @classmethod
    def find(cls, name: str | None, root: Path = ROOT) -> Self:
        if not (folders := {folder.name: folder for folder in cls.all(root)}):
            raise UserError(
                f"There is no study in {root}/. Start one with `subspacer run`. "
                "A study in a shared database needs one run here too, which brings its table."
            )
        if name is not None and name not in folders:
            raise UserError(f"There is no study {name!r}. {suggest(name, folders)}")
        return folders[name or next(iter(folders))]

    @property
    def path(self) -> Path:
        slug = re.sub(r"[^A-Za-z0-9_-]+", "_", self.name)[:60]
        return self.root / "studies" / (self.directory or f"{slug}-{digest(self.name)[:6]}")

    def __truediv__(self, file: str) -> Path:
        return self.path / file

    @property
    def values_file(self) -> Path:
        """A sparse table has a file of another kind."""
        return sparse if (sparse := self / "values.npz").exists() else self / "values.npy"

    @property
    def table_copy(self) -> list[Path]:
        """What is written from the study is as private as these."""
        return [self.path, self.values_file]

    @property
    def storage(self) -> str | None:
        """The study's database URL without its password; None for the embedded one."""
        return read_card(self.path).get("storage")

    @property
    def database(self) -> Path:
        """The embedded Optuna database."""
        return self.root / "optuna.db"


def read_card(directory: Path) -> dict[str, str]:
    """What is left of study.json. The next run writes it anew."""
    try:
        card = json.loads((directory / "study.json").read_text("utf-8"))
        return {key: value for key, value in card.items() if isinstance(value, str)}
    except FileNotFoundError:
        return {}
    except OSError, ValueError, AttributeError:
        logger.warning("Cannot read study.json in %s.", directory, exc_info=True)
        return {}


def belongs_to_studies(path: Path) -> bool:
    """Whether a resolved path is one that studies keep for themselves, in any root."""
    for root in path.parents:
        top, *below = (part.casefold() for part in path.relative_to(root).parts)
        own = top == "studies" and len(below) == 2 and below[1] in OWN_FILES
        if (own or top in SHARED) and any(root.glob("studies/*-??????/study.json")):
            return True
    return False


class AlreadyRunning(UserError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"The study {name!r} is already running. Wait for it, or give another `name`."
        )
