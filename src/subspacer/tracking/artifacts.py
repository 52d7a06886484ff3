"""Where MLflow keeps its copies of a study's files on disk, and who may read them."""

import logging
import os
import shutil
import sqlite3
import stat
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from subspacer.files import digest
from subspacer.tracking.location import Location
from subspacer.tracking.store import Model, Run

logger = logging.getLogger(__name__)


def _experiment_folder(location: Location, experiment: str) -> Path:
    return location.artifact_root / digest(experiment)[:12]


def prepare_location(location: Location, experiment: str) -> str | None:
    """The experiment's artifact URI, beside its SQLite database. A server chooses for itself."""
    if location.remote:
        return None
    place, database = _experiment_folder(location, experiment), location.file
    if location.embedded:
        return place.as_uri()
    for folder in (place.parent, place, place / "models"):
        with suppress(FileExistsError):
            folder.mkdir()
            shutil.copymode(database.parent, folder)  # Whoever shares the database may add runs.
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        # Version 0.2.0 chose its first user's folder. Runs that are there keep their place.
        connection.execute(
            "UPDATE experiments SET artifact_location = ? WHERE artifact_location LIKE ?",
            (place.as_uri(), f"file:%/{location.root.name}/artifacts/{place.name}"),
        )
    return place.as_uri()


def _on_disk(artifact_uri: str) -> Path | None:
    if artifact_uri.startswith("file:"):
        return Path(url2pathname(urlparse(artifact_uri).path))
    return Path(artifact_uri) if os.path.isabs(artifact_uri) else None


def _repository(location: Location, artifact_uri: str) -> Any:
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    return get_artifact_repository(artifact_uri, location.client_uri)


def put(
    location: Location, artifact_uri: str, files: Mapping[str, str | Path], *, link: bool = False
) -> None:
    """Store texts and files by name. With `link`, a file is a hard link where the disk allows."""
    if folder := _on_disk(artifact_uri):
        _write(folder, files, link=link)
    elif files:
        with tempfile.TemporaryDirectory() as staging:
            _write(Path(staging), files, link=link)
            _repository(location, artifact_uri).log_artifacts(staging)


def _write(folder: Path, files: Mapping[str, str | Path], *, link: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (path := folder / name).parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)  # Writing through an earlier link would change its source.
        if isinstance(content, str):
            path.write_text(content, encoding="utf-8")
        elif not (link and _linked(path, content)):
            shutil.copy(content, path)


def _linked(path: Path, source: Path) -> bool:
    try:
        path.hardlink_to(source.resolve())
    except OSError:
        logger.info("%s cannot be linked, so it is copied.", source, exc_info=True)
        return False
    return True


def is_lost(artifact_uri: str, name: str) -> bool:
    """Whether a file that belongs on this disk is gone."""
    return (folder := _on_disk(artifact_uri)) is not None and not (folder / name).exists()


def remove(location: Location, owner: Run | Model) -> None:
    """All that a run or a logged model has stored, if it has a folder of its own."""
    if not owner.artifact_uri.endswith(f"/{owner.id}/artifacts"):
        logger.warning("The files in %s stay: they may not all be the study's.", owner.artifact_uri)
    elif (folder := _on_disk(owner.artifact_uri)) is None:
        _repository(location, owner.artifact_uri).delete_artifacts()
    elif folder.exists():
        shutil.rmtree(folder)
        with suppress(OSError):  # It is not empty.
            folder.parent.rmdir()


def remove_folder_if_empty(location: Location, experiment: str) -> None:
    if not location.remote:
        place = _experiment_folder(location, experiment)
        for folder in (place / "models", place):
            with suppress(OSError):
                folder.rmdir()


def close_to_others(sources: Sequence[Path], root: Path, artifact_uri: str) -> int:
    """Whoever cannot read the sources cannot read these artifacts. Returns the bits withheld.

    A copy has its file's mode, but a private folder may be all that hid the file.
    """
    if (folder := _on_disk(artifact_uri)) is None:
        return 0
    folder.mkdir(parents=True, exist_ok=True)
    mask, found = 0, folder.stat()
    for source in sources:
        mask |= _withheld(source, root, found.st_gid)
    if found.st_mode & mask:
        folder.chmod(stat.S_IMODE(found.st_mode) & ~mask)
    return mask


@contextmanager
def as_private_as(sources: Sequence[Path], root: Path, artifact_uri: str) -> Iterator[None]:
    """Close the artifacts to others, and also whatever the block writes."""
    mask = close_to_others(sources, root, artifact_uri)
    usual = os.umask(0o077)
    os.umask(usual | mask)
    try:
        yield
    finally:
        os.umask(usual)


def _withheld(source: Path, root: Path, group: int) -> int:
    """The permission bits of those who cannot read `source`, or enter its folders from `root`."""
    way = [path.stat() for path in (source, *source.parents) if path.is_relative_to(root)]
    mask = 0
    for found in way:
        needed = stat.S_IXOTH if stat.S_ISDIR(found.st_mode) else stat.S_IROTH
        if not found.st_mode & needed:
            mask |= stat.S_IRWXO
        # To a file of another group, the copy's group are just others.
        if not found.st_mode & (needed << 3 if found.st_gid == group else needed):
            mask |= stat.S_IRWXG
    return mask
