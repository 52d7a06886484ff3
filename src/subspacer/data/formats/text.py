"""A file's bytes, unpacked, and their text encoding."""

import bz2
import gzip
import io
import lzma
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from bs4 import UnicodeDammit

from subspacer.data import limits
from subspacer.data.formats.foreign import refuse_foreign
from subspacer.data.options import TableOptions
from subspacer.errors import UserError


@dataclass(frozen=True)
class Text:
    """`path` is given if that file holds exactly `content`."""

    content: bytes
    encoding: str
    notes: list[str]
    path: Path | None = None

    def lines(self) -> IO[str]:
        return io.TextIOWrapper(io.BytesIO(self.content), self.encoding)

    def first_line(self, comment: str | tuple[str, ...] = ()) -> str:
        """The first that is neither empty nor a comment."""
        lines = (line.strip("\ufeff \t\n") for line in self.lines())
        return next((line for line in lines if line and not line.startswith(comment)), "")


def _only_file_in_zip(path: Path) -> IO[bytes]:
    archive = zipfile.ZipFile(path)
    names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
    if len(names := [name for name in names if not name.endswith("/")]) != 1:
        raise UserError(f"{path} holds {len(names)} files. Unpack the one with the table.")
    return archive.open(names[0])


OPENERS: dict[str, Any] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_file_in_zip,
}


def inner_suffix(path: Path) -> str:
    """`.dta` for both `a.dta` and `a.dta.gz`."""
    return (Path(path.stem) if path.suffix.lower() in OPENERS else path).suffix.lower()


def unpacked(path: Path) -> bytes:
    opener, most = OPENERS.get(path.suffix.lower()), limits.spare_bytes()
    chunks, size = [], 0
    with opener(path) if opener else path.open("rb") as file:
        step = 2**24 if opener else max(2**24, path.stat().st_size)
        while size <= most >= path.stat().st_size and (chunk := file.read(step)):
            chunks.append(chunk)
            size += len(chunk)
    if max(size, path.stat().st_size) > most:
        raise UserError(
            f"{path} holds over {most / 1e9:.1f} GB, too much for the free memory. "
            + limits.MEMORY_REMEDY
        )
    return b"".join(chunks)


def plain_file(path: Path) -> IO[bytes]:
    """For a reader that must seek."""
    return io.BytesIO(unpacked(path)) if path.suffix.lower() in OPENERS else path.open("rb")


def read_text(path: Path, options: TableOptions) -> Text:
    """There is a note if the encoding was a guess beyond UTF-8."""
    content = unpacked(path)
    refuse_foreign(path, content, named_encoding=bool(options.encoding))
    if options.encoding or not content:
        return Text(content, options.encoding or "utf-8", [])
    # These are tried in order, unless a byte order mark says more.
    tried = ["utf-8", (options.usual_encoding or "windows-1252").lower()]
    found = UnicodeDammit(content, user_encodings=tried)
    encoding = str(found.original_encoding)
    if found.contains_replacement_characters or encoding not in (
        *tried,
        found.detector.sniffed_encoding,
    ):
        raise UserError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text. Set `encoding`.")
    note = (
        f"{path.name} is not UTF-8, and was read as {encoding}. If that is wrong, set `encoding`."
    )
    markup = found.detector.markup  # Without a byte order mark.
    same = len(markup) == len(content) and path.suffix.lower() not in OPENERS
    return Text(markup, encoding, [] if encoding == "utf-8" else [note], path if same else None)
