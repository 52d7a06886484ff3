"""Which columns of a table with features in rows are samples, and which labels they have."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from subspacer.data import cells
from subspacer.data.cells import as_text
from subspacer.data.grid import UNNAMED
from subspacer.data.options import TableOptions
from subspacer.errors import UserError, listing

# MaxQuant and its kin give several quantities for each sample. The best comes first.
PREFIXES = ("LFQ intensity ", "Reporter intensity corrected ", "iBAQ ", "Intensity ")
_ANNOTATION = re.compile(
    r"(gene |feature |transcript |effective |sequence |row |average )?"
    r"(chr(om(osome)?)?|start|end|stop|pos(ition)?|strand|length|width|gc|id|m z|mz|mass|rt( min)?"
    r"|retention time|ccs|charge|score|pep|[pq] ?val(ue)?|p ?adj|fdr|log2? ?f(c|old ?change)"
    r"|base ?mean|mean|total|sum|intensity|ibaq( peptides)?|confidence|gweight|entrez.*|.* id"
    r"|.*peptides|mol weight.*|.*coverage|number of .*|ms ms count)"
)


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def _spellings(preferred: str) -> Iterator[Callable[[str], str]]:
    """Ways from a column's name to the sample's name in it."""

    def path(name: str) -> PurePosixPath:
        return PurePosixPath(name.replace("\\", "/"))

    yield str
    yield lambda name: path(name).name
    yield lambda name: re.sub(r"(?i)\.(bam|sam|cram|cel|raw|d|mzml)(\.gz)?$", "", path(name).name)
    yield lambda name: re.sub(r"[._]?(Aligned|sorted)\b.*|\..*", "", path(name).name)
    yield lambda name: path(name).parent.name
    yield lambda name: re.sub(r"^X(?=\d)", "", name)  # R puts an X before a digit.
    for prefix in filter(None, (preferred, *PREFIXES)):
        yield lambda name, prefix=prefix: name[len(prefix) :] * name.startswith(prefix)  # type: ignore[misc]


def labelled(
    columns: Sequence[str], labels: pd.DataFrame, options: TableOptions
) -> tuple[str, pd.Series]:
    """The column of `labels` that names the samples, and each named sample's position in it.

    Letter case and punctuation count only if they must, to tell the samples apart.
    """
    texts = {name: labels[name].map(as_text).tolist() for name in labels}
    best: tuple[str, pd.Series] = "", pd.Series(dtype=object)
    for loose in (str, _words):
        ids = {name: [*map(loose, cells)] for name, cells in texts.items()}
        for spell in _spellings(options.sample_prefix):
            names = pd.Series([loose(spell(column)) for column in columns], columns, dtype=object)
            names = names[(names != "") & ~names.duplicated(keep=False)]
            for key, listed in ids.items():
                if len(found := names[names.isin(listed)]) > len(best[1]):
                    best, rows = (key, found), pd.Series(range(len(listed)), listed)
    key, found = best
    if 2 * len(found) < min(len(labels), len(columns) / 2) or not len(found):
        raise UserError(
            f"{options.labels} needs a column of sample names, as the table's header has them: "
            f"{listing(columns[-4:])}. "
            + (f"Only {len(found)} are in {key!r}." if key else "None is there.")
        )
    rows = rows[rows.index.isin(found)]
    rows = rows[~(labels.iloc[rows].duplicated().to_numpy())]
    if len(twice := rows.index[rows.index.duplicated()].unique()):
        raise UserError(
            f"{options.labels} has several rows for {listing(twice)}. Keep one for each."
        )
    return key, found.map(rows)


def sample_prefix(columns: Sequence[str], named: Sequence[str], options: TableOptions) -> str:
    """That of the `named` samples; with none, the best that the table has."""
    for prefix in filter(None, (options.sample_prefix, *PREFIXES)):
        having = [name for name in named or columns if name.startswith(prefix)]
        if having and (not named or len(having) == len(named)):
            return prefix
    return ""


def _holds_numbers(column: pd.Series) -> bool:
    if column.dtype.kind in "iuf":
        return True
    texts = [text for cell in column.dropna()[:50] if (text := as_text(cell).lstrip("<>"))]
    return 2 * sum(map(cells.is_number, texts)) > len(texts)


def sample_columns(
    frame: pd.DataFrame, named: Sequence[str], prefix: str, options: TableOptions
) -> list[str]:
    """Those that the labels name, and those that look like them. The first column is never one."""
    columns, sure = frame.columns[1:].tolist(), set(named)
    maybe = [
        name
        for name in columns
        if name not in sure
        and name not in options.annotation_columns
        and name.startswith(prefix)
        and not (name.startswith(UNNAMED) or _ANNOTATION.fullmatch(_words(name)))
    ]
    numbers = {name: _holds_numbers(frame[name]) for name in (*named[:50], *maybe)}
    # Samples hold numbers, unless most hold text, as genotypes do.
    kind = np.mean([numbers[name] for name in named[:50] or maybe] or [True]) >= (
        0.5 if named else 0.1
    )
    maybe = [name for name in maybe if numbers[name] == kind]
    if named and not prefix and all(re.search(r"\d", name) for name in named):
        between = set(columns[columns.index(named[0]) : columns.index(named[-1])])
        maybe = [name for name in maybe if name in between or re.search(r"\d", name)]
    sure.update(maybe)
    return [name for name in columns if name in sure]
