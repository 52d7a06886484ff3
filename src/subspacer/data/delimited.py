"""Delimited text: CSV, TSV and columns aligned with spaces."""

import bz2
import csv
import gzip
import io
import lzma
import re
import warnings
import zipfile
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit

from subspacer.data import cells, limits
from subspacer.data.grid import RawTable, find_header, tidied
from subspacer.data.options import TableOptions
from subspacer.errors import UserError

ENCODINGS = ["utf-8", "windows-1252"]  # Tried in this order, unless a byte order mark says more.
HEAD_LINES = 200
HEAD_CHARACTERS = 300_000
SNIFFED_CHARACTERS = 20_000
WIDE = 1000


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


def read_bytes(path: Path, encoding: str | None) -> tuple[bytes, str, list[str]]:
    """The file's content, unpacked, its encoding, and a note if that was a guess beyond UTF-8."""
    content = _unpacked(path)
    if encoding or not content:
        return content, encoding or "utf-8", []
    found = UnicodeDammit(content, user_encodings=ENCODINGS)
    encoding = str(found.original_encoding)
    expected = encoding in (*ENCODINGS, found.detector.sniffed_encoding)
    if found.contains_replacement_characters or not expected:
        raise UserError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text. Set `encoding`.")
    note = (
        f"{path.name} is not UTF-8, and was read as {encoding}. If that is wrong, set `encoding`."
    )
    return found.detector.markup, encoding, [] if encoding == "utf-8" else [note]


def _unpacked(path: Path) -> bytes:
    opener, most = OPENERS.get(path.suffix.lower()), limits.spare_bytes()
    content = bytearray()
    with opener(path) if opener else path.open("rb") as file:
        while len(content) <= most >= path.stat().st_size and (chunk := file.read(2**24)):
            content += chunk
    if max(len(content), path.stat().st_size) > most:
        raise UserError(
            f"{path} holds over {most / 1e9:.1f} GB of text, too much for the free memory. "
            + limits.MEMORY_REMEDY
        )
    return bytes(content)


def read_delimited(path: Path, options: TableOptions, known: Collection[str]) -> RawTable:
    content, encoding, notes = read_bytes(path, options.encoding)
    lines = _head(io.TextIOWrapper(io.BytesIO(content), encoding))
    separator, quote = _dialect(lines, options.separator)
    spaced = separator == " "
    csv.field_size_limit(max(csv.field_size_limit(), HEAD_CHARACTERS))
    split = (line.strip() if spaced else line for line in lines)
    head = list(csv.reader(split, delimiter=separator, quotechar=quote, skipinitialspace=True))
    start, has_names = find_header(head, options, known)
    labels, body = (head[start], head[start + 1 :]) if has_names else (None, head[start:])
    width = max(
        (len(row) for n, row in enumerate(head[start:], start + 1) if n not in options.skip_lines),
        default=1,
    )
    limits.check_shape(content.count(b"\n"), width)
    if (
        labels
        and {len(row) for row in body if row} == {len(labels) + 1}
        and all(r[-1] for r in body if r)
    ):
        labels = ["", *labels]  # R leaves out the name of its row names.
    texts = [cell.strip() for row in body for cell in row]
    decimal = options.decimal or cells.decimal_mark_shown(texts[:5000])
    decimal = decimal or ("." if separator == "," else None)
    skipped = start + has_names
    coded = {name.casefold() for name, kind in options.kinds.items() if kind == "categorical"}
    as_text = _kept_as_text(body, decimal)
    as_text |= {n for n, name in enumerate(labels or ()) if name.strip().casefold() in coded}
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = pd.read_csv(
            io.BytesIO(content),
            encoding=encoding,
            sep=r"\s+" if spaced else separator,
            quotechar=quote,
            skipinitialspace=True,
            header=None,
            names=range(width),
            skiprows={*range(skipped), *(line - 1 for line in options.skip_lines)},
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=list(cells.MISSING),
            decimal="," if decimal == "," != separator else ".",
            dtype=dict.fromkeys(as_text, object) or None,
            low_memory=width < WIDE,
        )
    if width >= WIDE:
        frame = frame.copy()  # Merges its blocks: pandas visits them one by one, at every step.
    numbers = np.arange(skipped + 1, skipped + 1 + len(frame) + len(options.skip_lines))
    frame.index = numbers[~np.isin(numbers, options.skip_lines)][: len(frame)]
    if options.keep_empty_rows and (empty := frame.index[frame.isna().all(axis=1)]).size:
        text = io.TextIOWrapper(io.BytesIO(content), encoding)
        frame = frame.drop(
            index=empty.intersection([n for n, line in enumerate(text, 1) if not line.strip()])
        )
    raw = tidied(frame, labels, options)
    raw.decimal = decimal
    raw.notes += notes
    return raw


def _head(text: IO[str]) -> list[str]:
    lines, size = [], 0
    for line in islice(text, HEAD_LINES):
        lines.append(line.lstrip("\ufeff"))
        size += len(line)
        if size > HEAD_CHARACTERS and len(lines) >= 6:
            break
    return lines


def _dialect(lines: list[str], separator: str | None) -> tuple[str, str]:
    if separator:
        return {"tab": "\t", "\\t": "\t", "space": " "}.get(separator, separator), '"'
    # Runs of spaces would read as empty cells, and very long lines take the sniffer seconds.
    sample = [re.sub(" +", " ", line.strip(" \n")[:2000]) for line in lines if line.strip()]
    text = "\n".join(sample)[:SNIFFED_CHARACTERS]
    marks = [mark for mark in ",;\t|" if 2 * sum(mark in line for line in sample) > len(sample)]
    if "\0" in text:
        raise UserError("The file is not text. Check its suffix, or set `encoding`.")
    if len(marks) == 1 and "'" not in text:  # Nothing is left for the sniffer to decide.
        return marks[0], '"'
    import clevercsv  # It takes a sixth of a second.

    dialect = clevercsv.Sniffer().sniff(text, delimiters=marks or [" "])
    if dialect is None or not dialect.delimiter:
        return (marks or [","])[0], '"'
    return dialect.delimiter, "'" if dialect.quotechar == "'" else '"'


def _kept_as_text(body: list[list[str]], decimal: str | None) -> set[int]:
    """Columns that pandas would read as numbers or truth values, and might be wrong to."""
    doubtful = r"0\d+|true|false" + (r"|[+-]?[1-9]\d{0,2}\.\d{3}" if decimal != "." else "")
    pattern = re.compile(doubtful, re.IGNORECASE)
    return {n for row in body for n, cell in enumerate(row) if pattern.fullmatch(cell.strip())}
