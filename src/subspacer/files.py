"""Writing files whole or not at all, and digests that name things."""

import hashlib
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from subspacer.errors import UserError


@contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    # The real name comes last, so that writers that go by the suffix still see it.
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path that takes the place of `path` once the block has succeeded."""
    try:
        if path.exists() and not path.is_file() and not path.is_dir():
            yield path  # A pipe or device is written to, never replaced.
            return
        with _draft_beside(path) as draft:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def create_once(path: Path, create: Callable[[Path], None]) -> None:
    """Create a database under another name and link it in: no race or kill leaves half of one."""
    if not path.exists():
        with _draft_beside(path) as draft:
            create(draft)
            with suppress(FileExistsError):
                os.link(draft, path)


def digest(*parts: object) -> str:
    """A short name for the parts: buffers by their bytes, all else by its text."""
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(part if isinstance(part, bytes | memoryview) else repr(part).encode())
        hashed.update(b"\0")
    return hashed.hexdigest()[:32]
