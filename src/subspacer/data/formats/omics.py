"""Text formats that always have features in rows: GCT, GEO, featureCounts, QIIME and MaxQuant."""

import csv
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import chain, count, islice, takewhile

import pandas as pd

from subspacer.data.formats.delimited import read_delimited
from subspacer.data.formats.text import Text
from subspacer.data.grid import RawTable, is_position, named
from subspacer.data.options import TableOptions
from subspacer.data.samples import TRAIT, FeatureRows
from subspacer.errors import UserError

_GCT = re.compile(r"#1\.[23]\s*")
_HEADERS = re.compile(r'"?(Geneid"?\t"?Chr"?\t|#OTU ?ID"?\t|Protein IDs"?\t)')
_GEO_BEGIN, _GEO_END = "!series_matrix_table_begin", "!series_matrix_table_end"
_GEO_NAMES = ("geo_accession", "title", "source_name_ch1", "description")


def read_omics(text: Text, options: TableOptions, known: Collection[str]) -> FeatureRows | None:
    """Nothing if the text is in none of these formats."""
    tabbed = replace(
        options, features_in_rows=True, separator=options.separator or "tab", keep_empty_rows=False
    )
    if is_geo(text):
        return _read_geo(text, tabbed)
    if _GCT.fullmatch(text.first_line()):
        return _read_gct(text, tabbed)
    header = text.first_line(("# ", "##"))
    if _HEADERS.match(header) and (
        options.features_in_rows or not _has_any(header, known, options)
    ):
        return FeatureRows(read_delimited(text, replace(tabbed, header=options.header or True), ()))
    return None


def _has_any(header: str, known: Collection[str], options: TableOptions) -> bool:
    """Whether the user asks for one of its columns, and so means the rows as they are."""
    names = {name.strip().casefold() for name in _cells([header])[0]}
    return is_position(options.target) or any(name.casefold() in names for name in known)


def _cells(lines: Iterable[str]) -> list[list[str]]:
    return [next(csv.reader([line], delimiter="\t"), []) for line in lines]


def _read_gct(text: Text, options: TableOptions) -> FeatureRows:
    """Line 2 counts features and samples; in version 1.3 also annotations and sample traits."""
    counts = "".join(islice(text.lines(), 1, 2))
    if len(sizes := [int(n) for n in counts.split() if n.isdecimal()]) not in (2, 4):
        raise UserError("Line 2 of a GCT file must count its features and samples.")
    features, samples, annotations, traits = [*sizes, 1, 0][:4]
    skipped = [*options.skip_lines, *range(4, 4 + min(traits, text.content.count(b"\n")))]
    raw = read_delimited(text, replace(options, header=3, skip_lines=skipped), ())
    names = raw.frame.columns[1 + annotations :].tolist()
    if (len(raw.frame) + len(options.skip_lines), len(names)) != (features, samples):
        raw.notes.append(
            f"Line 2 promises {features:,} features and {samples:,} samples, but the file has "
            f"{len(raw.frame):,} and {len(names):,}. Check that it is whole."
        )
    rows = _cells(islice(text.lines(), 3, 3 + traits))
    found = {row[0]: dict(zip(names, row[1 + annotations :], strict=False)) for row in rows if row}
    return FeatureRows(raw, names, pd.DataFrame(found, index=names))


def is_geo(text: Text) -> bool:
    return text.first_line().lstrip('"').startswith(("!Series_", "!Sample_"))


def _geo_preamble(text: Text) -> list[list[str]]:
    return _cells(takewhile(lambda line: _GEO_BEGIN not in line, text.lines()))


def _traits(line: str, cell: str) -> list[tuple[str, str]]:
    if not (line.startswith("characteristics") and ":" in cell):
        return [(line, cell)] if cell else []
    parts = cell.split(";") if all(":" in part for part in cell.split(";")) else [cell]
    channel = "" if line.endswith("ch1") else f" ({line[-3:]})"
    pairs = (part.split(":", 1) for part in parts)
    return [(name.strip() + channel, value.strip()) for name, value in pairs]


def geo_labels(text: Text) -> RawTable:
    """A row for each sample. A trait is written `name: value`, on any of several lines."""
    found: defaultdict[str, dict[int, str]] = defaultdict(dict)
    spellings: dict[str, str] = {}
    for name, *cells in filter(None, _geo_preamble(text)):
        line = name.removeprefix("!Sample_")
        if line == name or not (line in _GEO_NAMES or line.startswith("characteristics")):
            continue
        for sample, cell in enumerate(cells):
            for trait, value in _traits(line, cell.strip()):
                trait = spellings.setdefault(trait.casefold(), trait)
                names = chain([trait], (f"{trait}.{n}" for n in count(1)))
                found[next(own for own in names if sample not in found[own])][sample] = value
    frame = pd.DataFrame(found).sort_index()
    raw = named(frame, frame.columns.tolist())
    raw.aside = dict.fromkeys(raw.frame, TRAIT)
    return raw


def _read_geo(text: Text, options: TableOptions) -> FeatureRows:
    header = len(_geo_preamble(text)) + 2
    below = islice(text.lines(), header - 1, None)
    lines = list(takewhile(lambda line: _GEO_END not in line, below))
    if len(lines) < 2:
        raise UserError(
            "This GEO series matrix holds no measurements, as is usual for sequencing. Run the "
            "series' supplementary table of counts, and give this file as --labels."
        )
    skipped = [line - header + 1 for line in options.skip_lines if line > header]
    table = Text("".join(lines).encode(), "utf-8", [])
    raw = read_delimited(table, replace(options, header=1, skip_lines=skipped), ())
    raw.frame.index += header - 1
    names, traits = raw.frame.columns[1:].tolist(), geo_labels(text).frame
    if "geo_accession" in traits:
        return FeatureRows(raw, names, traits.set_index("geo_accession").reindex(names))
    return FeatureRows(raw, names, traits.reindex(range(len(names))).set_axis(names))


def cls_labels(text: Text) -> RawTable:
    """GenePattern's labels for a GCT file: counts, class names, and each sample's class in turn."""
    lines = [line.split() for line in text.lines() if line.strip()]
    if len(lines) != 3:
        raise UserError(
            "A .cls file must have three lines: counts, names and the samples' classes."
        )
    names, classes = " ".join(lines[1]).lstrip("#").split(), lines[2]
    if lines[0] == ["#numeric"] or set(classes) <= set(names):
        return RawTable(pd.DataFrame({"target": classes}))
    # Unless the classes count from 0, the names go with them in their order of appearance.
    counted = set(classes) == set(map(str, range(len(names))))
    codes = sorted(set(classes), key=int) if counted else list(dict.fromkeys(classes))
    return RawTable(
        pd.DataFrame({"target": classes}).replace(dict(zip(codes, names, strict=False)))
    )
