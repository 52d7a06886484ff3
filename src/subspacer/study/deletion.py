"""Deleting a study from MLflow, the cache, Optuna and the disk, in that order.

Each step can be repeated, and what says where the rest is goes last. So a deletion that was
interrupted is finished by running it again.
"""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from subspacer.engine.cache_cleaning import keep_only
from subspacer.errors import UserError, listing, redact, suggest
from subspacer.files import sweep_drafts, write_errors_explained
from subspacer.search.database import sqlite_url, without_password
from subspacer.search.removal import StoredStudy, compact, is_ruined, study_names
from subspacer.study.folder import StudyFolder
from subspacer.study.location import OWN_FILES, ROOT, AlreadyRunning, read_card
from subspacer.study.sources import Sources

logger = logging.getLogger(__name__)

_LAST_FILES = ("id", "study.json", "lock")
_LOCAL_ONLY = "If it is gone for good, --local-only deletes what is in this folder."


@dataclass(frozen=True)
class Deletion:
    """
    Attributes
    ----------
    database
        The URL of the Optuna database that has the study, if one still does.
    tracking_uris
        The MLflow stores to delete it from. None is the embedded one.
    """

    folder: StudyFolder
    study_id: str | None
    database: str | None
    tracking_uris: tuple[str | None, ...]

    @classmethod
    def plan(
        cls,
        name: str,
        storage: str | None = None,
        tracking_uri: str | None = None,
        *,
        local_only: bool = False,
    ) -> Deletion:
        """Find what there is of the study. Nothing is changed."""
        folder = _find_folder(name)
        study_id, database = _id_in(folder), None
        for url in _databases(folder, None if local_only else storage, local_only):
            with _or_local_only(url != sqlite_url(folder.database)):
                if folder.name not in study_names(url):
                    continue
                with closing(StoredStudy(url, folder.name)) as stored:
                    its_id = stored.identity()
            # Someone else may have begun a study of this name in a shared database.
            if study_id in (None, its_id) or its_id is None or url == sqlite_url(folder.database):
                study_id, database = its_id or study_id, url
                break
        if not (database or folder.path.exists()):
            known = {*_embedded_names(folder), *(other.name for other in StudyFolder.all())}
            raise UserError(
                f"There is no study {name!r}. {suggest(name, sorted(known)) + ' ' if known else ''}"
                "For one that is only in a shared database, pass --storage."
            )
        embedded = [None] * (folder.root / "mlflow.db").exists()
        servers = [] if local_only else _servers(folder, study_id, tracking_uri)
        deletion = cls(folder, study_id, database, (*servers, *embedded))
        if (folder / "lock").exists():
            with deletion._idle():  # There is no use in asking about a running study.
                pass
        return deletion

    def description(self) -> str:
        folder, parts = self.folder, []
        if self.database:
            embedded = self.database == sqlite_url(folder.database)
            where = _short(folder.database) if embedded else without_password(self.database)
            parts.append(f"its trials and findings, in {where}")
        for uri in self.tracking_uris:
            where = redact(uri) if uri else _short(folder.root / "mlflow.db")
            parts.append(f"its MLflow runs, files and models, in {where}")
        if folder.path.exists():
            parts.append(f"its copy of the table, model and report, in {_short(folder.path)}")
        parts.append("the cached fits that no other study uses")
        lines = ["\n  ".join([f"This deletes the study {folder.name!r} for good:", *parts])]
        if added := self._added_files():
            lines.append(f"Files that you added to its folder stay: {listing(added)}.")
        return "\n".join(lines)

    def carry_out(self) -> None:
        from subspacer.tracking.deleting import delete_study

        folder = self.folder
        with self._idle() as stored:
            # The question may have been open for long.
            if stored and stored.identity() not in (None, self.study_id):
                raise UserError(f"The study {folder.name!r} has just been replaced. Try again.")
            for uri in self.tracking_uris:
                with _or_local_only(uri is not None):
                    delete_study(folder.root, folder.name, self.study_id, uri)
            others = (other for other in StudyFolder.all() if other.path != folder.path)
            in_use = {key for other in others if (key := Sources.load(other).cache_key)}
            keep_only(folder.root / "cache", in_use)
            if stored:
                stored.remove()
            if folder.database.exists() and not is_ruined(folder.database):
                compact(folder.database)
            self._remove_files()

    @contextmanager
    def _idle(self) -> Iterator[StoredStudy | None]:
        """Keep runs off the study, here and on other machines."""
        with ExitStack() as stack:
            try:
                stack.enter_context(self.folder.lock())
                stored = StoredStudy(self.database, self.folder.name) if self.database else None
                if stored and not stack.enter_context(closing(stored)).claim():
                    raise AlreadyRunning(self.folder.name)
            except AlreadyRunning:
                raise UserError(
                    f"The study {self.folder.name!r} is running. Stop it, or wait for it to end."
                ) from None
            yield stored

    def _added_files(self) -> list[str]:
        names = (path.name for path in self.folder.path.glob("[!.]*"))
        return sorted(name for name in names if name not in OWN_FILES)

    def _remove_files(self) -> None:
        folder = self.folder
        with write_errors_explained(folder.path):
            sweep_drafts(folder.path, OWN_FILES)
            for name in sorted(OWN_FILES, key=lambda name: name in _LAST_FILES):
                (folder / name).unlink(missing_ok=True)
            if not (folder.path.is_symlink() or any(folder.path.iterdir())):
                folder.path.rmdir()


def _short(path: Path) -> str:
    return os.path.relpath(path)


@contextmanager
def _or_local_only(is_server: bool) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        if not is_server:
            raise
        raise UserError(f"{error} {_LOCAL_ONLY}") from error


def _embedded_names(folder: StudyFolder) -> list[str]:
    usable = folder.database.exists() and not is_ruined(folder.database)
    return study_names(sqlite_url(folder.database)) if usable else []


def _find_folder(name: str) -> StudyFolder:
    """`list` may know a study with a damaged study.json only by the name of its folder."""
    root = ROOT.resolve()
    listed = next((f for f in StudyFolder.all() if f.name == name), StudyFolder(root, name))
    named = (StudyFolder(root, known) for known in _embedded_names(listed))
    return next((folder for folder in named if folder.path == listed.path), listed)


def _id_in(folder: StudyFolder) -> str | None:
    try:
        stored = (folder / "id").read_text("ascii")
    except OSError, ValueError:
        logger.info("The folder of %r has no readable id.", folder.name, exc_info=True)
        return None
    return stored if re.fullmatch("[0-9a-f]{32}", stored) else None


def _databases(folder: StudyFolder, storage: str | None, local_only: bool) -> list[str]:
    """Where to look for the study. If its folder says where it is, any other is a namesake."""
    embedded = [sqlite_url(folder.database)] * (folder.name in _embedded_names(folder))
    if folder.storage:
        return [] if local_only else [storage or folder.storage]
    return [storage, *embedded] if storage and not read_card(folder.path) else embedded


def _servers(folder: StudyFolder, study_id: str | None, given: str | None) -> list[str]:
    """A URI that is given lends its password to a remembered one, or else replaces them all."""
    sources, usual = Sources.load(folder), os.environ.get("MLFLOW_TRACKING_URI")
    remembered = sources.tracking_uris
    if given and redact(given) not in remembered:
        return [given]
    if usual and study_id and sources.cache_key is None:  # No run has left a record.
        return [usual]
    in_full = {redact(uri): uri for uri in (usual, given) if uri}
    return [in_full.get(uri, uri) for uri in remembered]
