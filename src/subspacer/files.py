"""Writing files whole or not at all and as privately as their source, and digests as names."""

import errno
import hashlib
import logging
import os
import re
import shutil
import stat
import tempfile
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from subspacer.errors import UserError

logger = logging.getLogger(__name__)

NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_MOST_LINKS = 40  # As in Linux. More are a loop.


class NoSpaceError(UserError):
    """The disk is full, or a quota is used up."""


@contextmanager
def write_errors_explained(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # The reader has seen enough, as `head` does.
        raise
    except OSError as error:
        message = f"Cannot write {path}: {error.strerror or error}."
        if error.errno in (*NO_SPACE, None):  # numpy gives no errno for a short write.
            raise NoSpaceError(f"{message} Free some disk space, and try again.") from error
        raise UserError(f"{message} Check the path and its permissions.") from error


def _descriptor(path: Path) -> int | None:
    """The open file that a path such as /dev/stdout stands for."""
    descriptors = os.path.realpath("/dev/fd")
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == descriptors:
            return int(path.name)
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))


def is_stream(path: Path) -> bool:
    """Whether the path is a pipe, a device or an open file: written to, but never replaced."""
    special = path.exists() and not path.is_file() and not path.is_dir()
    return special or _descriptor(path) is not None


@contextmanager
def _draft(folder: Path, name: str, mode: int) -> Iterator[Path]:
    # The real name comes last, so that writers that go by the suffix still see it.
    draft = folder / f".{uuid.uuid4().hex[:8]}.{name}"
    draft.touch(mode, exist_ok=False)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def sweep_drafts(folder: Path, names: Collection[str]) -> None:
    """Delete the drafts of these files that a kill left. Hold the lock that their writers take."""
    for path in folder.glob(".*"):
        if (draft := re.fullmatch(r"\.[0-9a-f]{8}\.(.+)", path.name)) and draft[1] in names:
            path.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path that takes the place of `path` once the block has succeeded.

    A link stays, and its target is replaced. A file that is replaced keeps its permissions.
    """
    with write_errors_explained(path):
        if is_stream(path):
            with _draft(Path(tempfile.gettempdir()), path.name, 0o600) as draft:
                yield draft
                _send(draft, path)
            return
        target = Path(os.path.realpath(path))
        earlier = target.stat() if target.exists() else None
        with _draft(target.parent, path.name, 0o600 if earlier else 0o666) as draft:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if earlier:
                _take_permissions(draft, earlier)
            draft.replace(target)


def _send(draft: Path, stream: Path) -> None:
    # Opening /dev/stdout anew would empty a file that the shell is appending to.
    descriptor = _descriptor(stream)
    destination = stream if descriptor is None else os.dup(descriptor)
    with draft.open("rb") as source, open(destination, "wb") as sink:
        shutil.copyfileobj(source, sink)


def _take_permissions(draft: Path, earlier: os.stat_result) -> None:
    mode, now = stat.S_IMODE(earlier.st_mode), draft.stat()
    if now.st_gid != earlier.st_gid:
        try:
            os.chown(draft, -1, earlier.st_gid)
        except PermissionError:  # Our own group then gets what everyone else had.
            mode = mode & ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    if now.st_uid != earlier.st_uid:
        with suppress(PermissionError):  # Only root may give a file away.
            os.chown(draft, earlier.st_uid, -1)
    _set_mode(draft, mode)


def _set_mode(path: Path, mode: int) -> None:
    try:
        path.chmod(mode)
    except OSError:
        if path.stat().st_uid != os.geteuid():
            raise
        logger.warning("The file system of %s keeps no permissions.", path, exc_info=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def create_once(path: Path, create: Callable[[Path], None]) -> None:
    """Create a database under another name and move it in: no race or kill leaves half of one."""
    if path.exists():
        return
    lock = path.with_name(f".{path.name}.lock")
    with write_errors_explained(path), filelock.FileLock(lock):
        if not path.exists():
            sweep_drafts(path.parent, [path.name, f"{path.name}-journal"])
            with _draft(path.parent, path.name, 0o666) as draft:
                create(draft)
                draft.replace(path)
    with suppress(OSError):  # Now that the database exists, the lock guards nothing.
        lock.unlink()


def _group_of(path: Path) -> int:
    """The group that the file has, or will get."""
    if path.exists():
        return path.stat().st_gid
    folder = next(parent for parent in Path(os.path.realpath(path)).parents if parent.exists())
    return folder.stat().st_gid if folder.stat().st_mode & stat.S_ISGID else os.getegid()


def _withheld(sources: Sequence[Path] | None, copy: Path) -> int:
    """The permission bits that would open `copy` to someone who cannot read every source."""
    if sources is None:
        return stat.S_IRWXG | stat.S_IRWXO
    bits = 0
    parts = (part for source in sources if source.is_dir() for part in source.rglob("*"))
    for source in (source.stat() for source in (*sources, *parts) if source.exists()):
        if not source.st_mode & stat.S_IROTH:
            for_group = source.st_mode & stat.S_IRGRP and source.st_gid == _group_of(copy)
            bits |= stat.S_IRWXO if for_group else stat.S_IRWXG | stat.S_IRWXO
    return bits


@contextmanager
def as_private_as(sources: Sequence[Path] | None, copies: Sequence[Path]) -> Iterator[None]:
    """Close `copies`, and whatever the block creates, to those who cannot read the sources.

    Data from an unknown source (None) is for its owner alone. The umask is used because it also
    binds SQLite, MLflow and child processes.
    """
    withheld = 0
    for copy in copies:
        with write_errors_explained(copy):
            withheld |= (bits := _withheld(sources, copy))
            if copy.exists() and (mode := stat.S_IMODE(copy.stat().st_mode)) & bits:
                _close(copy, mode & ~bits)
    usual = os.umask(0o077)  # It can only be read by setting it.
    os.umask(usual | withheld)
    try:
        yield
    finally:
        os.umask(usual)


def _close(path: Path, mode: int) -> None:
    try:
        _set_mode(path, mode)
    except PermissionError as error:
        raise UserError(
            f"The data is private, but {path} is another user's and is open to others. "
            "Work in a folder of your own."
        ) from error


def digest(*parts: object) -> str:
    """A short name for the parts: buffers by their bytes, all else by its text."""
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(part if isinstance(part, bytes | memoryview) else repr(part).encode())
        hashed.update(b"\0")
    return hashed.hexdigest()[:32]
