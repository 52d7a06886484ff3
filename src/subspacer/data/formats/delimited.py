"""Delimited text: CSV, TSV and columns aligned with spaces."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection
from functools import partial
from itertools import islice
from typing import IO, Any

import numpy as np
import pandas as pd

from subspacer.data import cells, limits
from subspacer.data.formats.text import Text
from subspacer.data.grid import RawTable, tidied
from subspacer.data.headers import find_header
from subspacer.data.options import TableOptions
from subspacer.errors import UserError

HEAD_LINES = 200
HEAD_CHARACTERS = 300_000
SNIFFED_CHARACTERS = 20_000
WIDE = 1000
MOST_COMMENTS, MOST_LONG_CODES = 10_000, 20


def read_delimited(text: Text, options: TableOptions, known: Collection[str]) -> RawTable:
    lines = _head(text.lines())
    separator, quote = _dialect(lines, options.separator)
    if separator == "\t" and (mended := _without_stray_quotes(text, lines)):
        text, lines = mended, _head(mended.lines())
    spaced = separator == " "
    csv.field_size_limit(max(csv.field_size_limit(), HEAD_CHARACTERS))
    split = (line.strip() if spaced else line for line in lines)
    head = list(csv.reader(split, delimiter=separator, quotechar=quote, skipinitialspace=True))
    header = find_header(head, options, known)
    start, skipped = header.start, header.body
    labels, body = head[start] if header.has_names else None, head[skipped:]
    width = max(
        (len(row) for n, row in enumerate(head[start:], start + 1) if n not in options.skip_lines),
        default=1,
    )
    shape = text.content.count(b"\n"), width
    limits.check_shape(*(shape[::-1] if options.features_in_rows else shape))
    if (
        labels
        and {len(row) for row in body if row} == {len(labels) + 1}
        and all(r[-1] for r in body if r)
    ):
        labels = ["", *labels]  # R leaves out the name of its row names.
    texts = [cell.strip() for row in body for cell in row]
    decimal = options.decimal or cells.decimal_mark_shown(texts[:5000])
    decimal = decimal or ("." if separator == "," else None)
    coded = {name.casefold() for name, kind in options.kinds.items() if kind == "categorical"}
    as_text = _kept_as_text(body, decimal)
    as_text |= {n for n, name in enumerate(labels or ()) if name.strip().casefold() in coded}
    named_lines = [line - 1 for line in options.skip_lines]
    parse = partial(
        _parsed,
        text,
        sep=r"\s+" if spaced else separator,
        quotechar=quote,
        names=range(width),
        skiprows=[*range(skipped), *named_lines] if named_lines else skipped,
        decimal="," if decimal == "," != separator else ".",
        low_memory=width < WIDE,
    )
    frame = parse(dtype=dict.fromkeys(as_text, object) or None)
    if not options.features_in_rows and (changed := _changed_in_parsing(frame, as_text)):
        frame = parse(dtype=dict.fromkeys({*as_text, *changed}, object))
    if width >= WIDE:
        frame = frame.copy()  # Merges its blocks: pandas visits them one by one, at every step.
    numbers = np.arange(skipped + 1, skipped + 1 + len(frame) + len(options.skip_lines))
    frame.index = numbers[~np.isin(numbers, options.skip_lines)][: len(frame)]
    if options.keep_empty_rows and (empty := frame.index[frame.isna().all(axis=1)]).size:
        frame = frame.drop(
            index=empty.intersection(
                [n for n, line in enumerate(text.lines(), 1) if not line.strip()]
            )
        )
    raw = tidied(frame, labels, options)
    raw.decimal = decimal
    header.record(raw, options)
    return raw


def _without_stray_quotes(text: Text, head: list[str]) -> Text | None:
    """An annotation such as `"5 prime` would swallow the rows up to the next quote.

    A cell that really goes on in the next line leaves one of the two short of tabs.
    """
    if text.content.find(b'"', len(head[0]) * head[0].startswith("#")) < 0:
        return None
    lines, tabs = text.lines().readlines(), head[-1].count("\t")
    odd = [n for n, line in enumerate(lines) if line.count('"') % 2 and line[0] not in "#!"]
    if not odd or not tabs or any(lines[n].count("\t") != tabs for n in odd):
        return None
    for n in odd:
        lines[n] = re.sub(r'(^|\t)"(?=[^"\t]*(\t|$))', r"\1", lines[n])
    return Text("".join(lines).encode(), "utf-8", text.notes)


def _parsed(text: Text, **details: Any) -> pd.DataFrame:
    """pandas uses several cores only on a file's path, and with a count for `skiprows`."""
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        return pd.read_csv(
            text.path.resolve() if text.path else io.BytesIO(text.content),
            compression=None,
            encoding=text.encoding,
            skipinitialspace=True,
            header=None,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=list(cells.MISSING),
            **details,
        )


def _changed_in_parsing(frame: pd.DataFrame, as_text: set[int]) -> list[int]:
    """Columns that pandas read as numbers in only some stretches, or that lost digits."""
    mixed = [n for n in frame.columns[frame.dtypes == "object"] if n not in as_text]
    tops = frame.select_dtypes("float").max()
    long = tops.index[tops.between(cells.EXACT_INTEGERS, cells.HUGE)]
    return [*mixed, *long[:MOST_LONG_CODES]]


def _head(text: IO[str]) -> list[str]:
    """Comments do not count, since there may be hundreds above the table."""
    lines, count, size = [], 0, 0
    for line in islice(text, HEAD_LINES + MOST_COMMENTS):
        lines.append(line.lstrip("\ufeff"))
        if not line.startswith(("# ", "##", "!")):
            count, size = count + 1, size + len(line)
        if count == HEAD_LINES or (size > HEAD_CHARACTERS and count >= 6):
            break
    return lines


def _dialect(lines: list[str], separator: str | None) -> tuple[str, str]:
    if separator:
        return {"tab": "\t", "\\t": "\t", "space": " "}.get(separator, separator), '"'
    lines = [line for line in lines if line.strip() and line[0] not in "#!"] or lines
    tabs = Counter(line.count("\t") for line in lines).most_common(1) or [(0, 0)]
    if tabs[0][0] > 1 and tabs[0][1] > 0.9 * len(lines) and not any("\t'" in x for x in lines):
        return "\t", '"'  # Annotations are full of other marks, which would mislead the sniffer.
    # Runs of spaces would read as empty cells, and very long lines take the sniffer seconds.
    sample = [re.sub(" +", " ", line.strip(" \n")[:2000]) for line in lines if line.strip()]
    text = "\n".join(sample)[:SNIFFED_CHARACTERS]
    marks = [mark for mark in ",;\t|" if 2 * sum(mark in line for line in sample) > len(sample)]
    if "\0" in text:
        raise UserError("The file is not text in this encoding. Check its suffix and `encoding`.")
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
    found = {cell for cell in set().union(*body) if pattern.fullmatch(cell.strip())}
    return {n for row in body for n, cell in enumerate(row) if cell in found} if found else set()
