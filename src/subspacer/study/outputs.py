"""The guard on the files that commands write: what they may replace, and who may read them.

A file is judged by what it holds. So a table is safe by any name or link, wherever it has moved,
and whether or not a study knows of it.
"""

import json
import logging
import mmap
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from subspacer.errors import UserError
from subspacer.export.bundle import manifests_beside
from subspacer.files import as_private_as, is_stream, write_errors_explained
from subspacer.study.design_file import FIRST_LINE
from subspacer.study.location import belongs_to_studies

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Kind:
    """A kind of output, and how to tell an earlier one."""

    name: str
    matches: Callable[[Path], bool]


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8192)


def _is_model(path: Path) -> bool:
    """A pickle with our manifest inside. It is searched, since loading it would run its code."""
    start = _start(path)
    if not start.startswith(b"\x80") or b"subspacer.estimators" in start:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.rfind(b"manifest_") >= 0 and content.rfind(b'"subspacer":') >= 0


def _is_manifest(path: Path) -> bool:
    if b'"subspacer"' not in _start(path):
        return False
    try:
        return {"format", "subspacer", "members"} <= json.loads(path.read_bytes()).keys()
    except ValueError, AttributeError:
        return False


def _is_report(path: Path) -> bool:
    return bool(re.match(rb"(?s)\s*<!doctype html>.*Subspacer report</title>", _start(path)))


MODEL = Kind("a model exported by Subspacer", _is_model)
MANIFEST = Kind("a model's manifest", _is_manifest)
DESIGN = Kind("an exported design", lambda path: _start(path).startswith(FIRST_LINE.encode()))
REPORT = Kind("a Subspacer report", _is_report)


def model_files(path: Path) -> dict[Path, Kind]:
    if not path.name:
        raise UserError("`-o` needs the name of a file.")
    with write_errors_explained(path):
        return {path: MODEL} | dict.fromkeys(manifests_beside(path), MANIFEST)


def _header(path: Path) -> list[str]:
    try:
        return pd.read_csv(path, header=None, nrows=1, dtype=str, na_filter=False).iloc[0].tolist()
    except Exception:  # Each compression format has errors of its own.
        logger.debug("%s is not a CSV file.", path, exc_info=True)
        return []


def _is_scored_rows(path: Path) -> bool:
    layout = r"row\0actual(\0event)?\0prediction(\0(probability|survival)_[^\0]*)*"
    return bool(re.fullmatch(layout, "\0".join(_header(path))))


SCORED_ROWS = Kind("a file of predictions beside their truth", _is_scored_rows)


def predictions_like(columns: Sequence[str], target: str) -> Kind:
    """`columns` are about to be written, by a model that predicts `target`."""

    def matches(path: Path) -> bool:
        header = _header(path)
        if target == "prediction":  # The training table may then look like predictions.
            return header == list(columns)
        further = r"(probability_|survival_|reason_\d)[^\0]*|lower|upper|prediction_set"
        layout = rf"([^\0]*\0)?prediction(\0({further}))*"  # The id column is optional.
        return bool(re.fullmatch(layout, "\0".join(header)))

    return Kind("a file of predictions", matches)


def _is_placeholder(path: Path) -> bool:
    """Empty, or a single short word: too little to be a table, a study file or a model."""
    return path.stat().st_size <= 16 and bool(re.fullmatch(rb"[A-Za-z]*\s*", _start(path)))


def _check(path: Path, kind: Kind, sources: Sequence[Path], flag: str) -> None:
    remedy = f"Give `{flag}` another path"
    if belongs_to_studies(Path(os.path.realpath(path))):
        raise UserError(f"{path} is among the studies' own files. {remedy}.")
    if not path.exists():
        return
    if any(source.exists() and path.samefile(source) for source in sources):
        raise UserError(f"{path} is an input of this command. {remedy}.")
    if not (path.is_file() and (_is_placeholder(path) or kind.matches(path))):
        raise UserError(
            f"{path} exists and is not {kind.name}, so it was not overwritten. "
            f"{remedy}, or delete that file first."
        )


@contextmanager
def guarded(
    outputs: Mapping[Path, Kind], sources: Sequence[Path], flag: str = "-o"
) -> Iterator[None]:
    """Enter the block that writes `outputs` from `sources`, unless a file would be lost."""
    files = []
    for path, kind in outputs.items():
        with write_errors_explained(path):
            if not is_stream(path):
                _check(path, kind, sources, flag)
                files.append(path)
    with as_private_as(sources, files):
        yield
