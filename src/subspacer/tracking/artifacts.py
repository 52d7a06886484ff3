"""Where MLflow keeps its copies of a study's files on disk, and who may read them."""

import os
import shutil
import sqlite3
import stat
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from mlflow.utils.file_utils import local_file_uri_to_path
from sqlalchemy import make_url

from subspacer.files import digest
from subspacer.tracking import embedded
from subspacer.tracking.entries import Heading


def prepare_location(heading: Heading) -> str | None:
    """The experiment's artifact URI, beside its SQLite database. A server chooses for itself."""
    if heading.remote:
        return None
    name = digest(heading.name)[:12]
    database = Path(make_url(heading.uri or embedded.URI).database or embedded.DATABASE).resolve()
    if database == (heading.root / embedded.DATABASE).resolve():
        return f"{embedded.artifact_root(heading.root)}/{name}"
    place = database.with_name(f"{database.stem}-artifacts") / name
    for folder in (place.parent, place, place / "models"):
        with suppress(FileExistsError):
            folder.mkdir()
            shutil.copymode(database.parent, folder)  # Whoever shares the database may add runs.
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        # Version 0.2.0 chose its first user's folder. Runs that are there keep their place.
        connection.execute(
            "UPDATE experiments SET artifact_location = ? WHERE artifact_location LIKE ?",
            (place.as_uri(), f"file:%/{heading.root.name}/artifacts/{name}"),
        )
    return place.as_uri()


@contextmanager
def as_private_as(sources: Sequence[Path], root: Path, artifact_uri: str) -> Iterator[None]:
    """Whoever cannot read the sources cannot read the run's artifacts, or what the block writes.

    MLflow gives a copy its file's mode, but a private folder may be all that hid the file.
    """
    if not artifact_uri.startswith("file:"):
        yield
        return
    folder = Path(local_file_uri_to_path(artifact_uri))
    folder.mkdir(parents=True, exist_ok=True)
    mask, found = 0, folder.stat()
    for source in sources:
        mask |= _withheld(source, root, found.st_gid)
    if found.st_mode & mask:
        folder.chmod(stat.S_IMODE(found.st_mode) & ~mask)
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
