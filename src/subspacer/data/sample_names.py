"""Which columns of a table with features in rows are samples, and which labels they have."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from subspacer.data import cells
from subspacer.data.cells import as_text
from subspacer.data.grid import UNNAMED
from subspacer.data.options import TableOptions
from subspacer.errors import UserError, listing

# MaxQuant, FragPipe and others give several quantities for each sample. The best comes first.
PATTERNS = (
    *("LFQ intensity {}", "Reporter intensity corrected {}", "iBAQ {}", "Intensity {}"),
    *("{} MaxLFQ Intensity", "{} Intensity", "{} Peak area", "{} Peak height", "{}_profile"),
)
_SAMPLE_KEY = re.compile(r"(sample|run|geo)? ?(id|name|accession)?|samples")
_EXTENSION = re.compile(r"(?i)\.(bam|sam|cram|cel|raw|d|mzml|mzxml)(\.gz)?$")
_ANNOTATION = re.compile(
    r"(gene |feature |transcript |effective |sequence |row |average )?"
    r"(chr(om(osome)?)?|start|end|stop|pos(ition)?|strand|length|width|gc|id|m z|mz|mass|rt( min)?"
    r"|retention time|ccs|charge|score|pep|[pq] ?val(ue)?|p ?adj|fdr|log2? ?f(c|old ?change)"
    r"|base ?mean|mean|total|sum|intensity|ibaq( peptides)?|confidence|gweight|entrez.*|.* id"
    r"|.*peptides|mol weight.*|.*coverage|number of .*|ms ms count)"
)


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def _within(pattern: str, name: str) -> str:
    """What stands for `{}` in this name; nothing if the pattern does not fit."""
    start, end = pattern.split("{}")
    fits = name.startswith(start) and name.endswith(end)
    return name.removeprefix(start).removesuffix(end) if fits else ""


def _spellings(preferred: str) -> Iterator[Callable[[str], str]]:
    """Ways from a column's name to the sample's name in it."""

    def path(name: str) -> PurePosixPath:
        return PurePosixPath(name.replace("\\", "/"))

    def bare(pattern: str, name: str) -> str:
        return _EXTENSION.sub("", _within(pattern, name))

    yield str
    for pattern in filter(None, (preferred, *PATTERNS)):
        yield from (partial(_within, pattern), partial(bare, pattern))
    yield lambda name: path(name).name
    yield lambda name: bare("{}", path(name).name)
    yield lambda name: re.sub(r"[._]?(Aligned|sorted)\b.*|\..*", "", path(name).name)
    yield lambda name: path(name).parent.name
    yield lambda name: re.sub(r"^X(?=\d)", "", name)  # R puts an X before a digit.


def _matches(
    columns: Sequence[str], labels: pd.DataFrame, preferred: str
) -> Iterator[dict[str, tuple[pd.Series, list[str]]]]:
    """For each spelling and column of `labels`: the names that both have, and all of its own."""
    texts = {key: labels[key].map(as_text).tolist() for key in labels}
    # Letter case and punctuation count only if they must, to tell the samples apart.
    for loose in (str, _words):
        ids = {key: [*map(loose, own)] for key, own in texts.items()}
        for spell in _spellings(preferred):
            names = pd.Series([loose(spell(column)) for column in columns], columns, dtype=object)
            if len(names := names[(names != "") & ~names.duplicated(keep=False)]):
                yield {key: (names[names.isin(own)], own) for key, own in ids.items()}


def labelled(
    columns: Sequence[str], labels: pd.DataFrame, options: TableOptions
) -> tuple[str, pd.Series]:
    """The column of `labels` that names the samples, and each named sample's position in it."""
    most, best = 0, {}
    for match in _matches(columns, labels, options.sample_pattern):
        if (count := max((len(found) for found, _ in match.values()), default=0)) > most:
            most, best = count, {k: pair for k, pair in match.items() if len(pair[0]) == count}
        if most == len(labels):
            break
    if 2 * most < min(len(labels), len(columns) / 2) or not most:
        found_so = f"Only {most} are in {next(iter(best))!r}." if most else "None is there."
        raise UserError(
            f"{options.labels} needs a column of sample names, as the table's header has them: "
            f"{listing(columns[-4:])}. {found_so}"
        )
    # A row counter or the name of a paired sample can fit as well as the sample's own name.
    keys = [key for key in best if _SAMPLE_KEY.fullmatch(_words(key))]
    key, *rivals = keys or [key for key in best if not key.startswith(UNNAMED)] or best
    found, listed = best[key]
    if rivals := [rival for rival in rivals if best[rival][1] != listed]:
        raise UserError(
            f"In {options.labels}, both {key!r} and {rivals[0]!r} could name the samples. Call the "
            "right column `sample`."
        )
    rows = pd.Series(range(len(listed)), listed)
    rows = rows[rows.index.isin(found)]
    rows = rows[~(labels.iloc[rows].duplicated().to_numpy())]
    if len(twice := rows.index[rows.index.duplicated()].unique()):
        raise UserError(
            f"{options.labels} has several rows for {listing(twice)}. Keep one for each."
        )
    return key, found.map(rows)


def sample_pattern(columns: Sequence[str], named: Sequence[str], options: TableOptions) -> str:
    """That of the `named` samples; with none, the best that the table has."""
    for pattern in filter(None, (options.sample_pattern, *PATTERNS)):
        having = [name for name in named or columns if _within(pattern, name)]
        if not having or len(having) < len(named):
            continue
        if options.sample_pattern not in ("", pattern):
            raise UserError(
                f"The model was trained on columns like {options.sample_pattern.format('S1')!r}, "
                f"and this table has another quantity: {having[0]!r}."
            )
        return pattern
    return ""


def _holds_numbers(column: pd.Series) -> bool:
    if column.dtype.kind in "iuf":
        return True
    texts = [text for cell in column.dropna()[:50] if (text := as_text(cell).lstrip("<>"))]
    texts = [text for text in texts if not cells.NO_RESULT.fullmatch(text)]
    return 2 * sum(map(cells.is_number, texts)) >= len(texts) > 0


def _is_alike(column: pd.Series, samples: pd.DataFrame) -> bool:
    """Whether its values are about as large and as spread out as the samples' are."""
    if column.dtype.kind not in "iuf" or (samples := samples.select_dtypes("number")).empty:
        return False
    own, theirs = (np.array([x.abs().mean(), x.std()]).reshape(2, -1) for x in (column, samples))
    return bool(((theirs.min(axis=1) / 2 <= own.T) & (2 * theirs.max(axis=1) >= own.T)).all())


def sample_columns(
    frame: pd.DataFrame, named: Sequence[str], pattern: str, options: TableOptions
) -> list[str]:
    """Those that the labels name, and those but the first that look like them."""
    columns, sure, some = frame.columns.tolist(), set(named), list(named[:50])
    maybe = [
        name
        for name in columns[1:]
        if name not in sure
        and name not in options.annotation_columns
        and _within(pattern or "{}", name)
        and not (name.startswith(UNNAMED) or _ANNOTATION.fullmatch(_words(name)))
    ]
    numbers = {name: _holds_numbers(frame[name]) for name in (*some, *maybe)}
    # Samples hold numbers, unless most hold text, as genotypes do.
    share = np.mean([numbers[name] for name in some or maybe] or [True])
    maybe = [name for name in maybe if numbers[name] == (share >= (0.5 if named else 0.1))]
    if named and not pattern and all(re.search(r"\d", name) for name in named):
        between = set(columns[columns.index(named[0]) : columns.index(named[-1])])
        maybe = [
            name
            for name in maybe
            if name in between or re.search(r"\d", name) or _is_alike(frame[name], frame[some])
        ]
    sure.update(maybe)
    return [name for name in columns if name in sure]
