"""Reading a table from a file or from scikit-learn's built-ins."""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from subspacer.data import limits
from subspacer.data.cells import as_text, is_number
from subspacer.data.formats import omics, read_file
from subspacer.data.formats.text import inner_suffix, read_text
from subspacer.data.frames import from_python
from subspacer.data.grid import RawTable, is_position
from subspacer.data.options import TableOptions
from subspacer.data.samples import FeatureRows, by_sample
from subspacer.errors import UserError, describe, suggest

BUILT_IN = ("breast_cancer", "diabetes", "digits", "iris", "wine")
SIMULATED = ("make_classification", "make_regression", "make_friedman1")
# These settings are about a kind of file, and not about one file.
REPEATABLE = ("encoding", "separator", "header", "sheet")
_UNREADABLE = (
    OSError,
    EOFError,
    ValueError,
    csv.Error,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    TypeError,  # Arrow's, for the parts of a folder that do not agree.
)


@limits.within_memory()
def read_source(source: str, options: TableOptions, known: Collection[str] = ()) -> RawTable:
    """`known` holds column names that the header is expected to have, beside the target's."""
    if source.startswith("sklearn:"):
        return from_python(_built_in(source.removeprefix("sklearn:")))
    if isinstance(options.target, str) and not is_position(options.target):
        known = [*known, options.target]
    labels = _read_labels(options) if options.labels else None
    if labels or options.features_in_rows:
        options = replace(options, features_in_rows=True)
        known = _sample_names(labels) if labels else ()
        matrix = replace(options, header=options.header or True, keep_empty_rows=False)
    with _explained(source) as path:
        found = read_file(path, matrix if options.features_in_rows else options, known)
        if isinstance(found, RawTable) and options.features_in_rows:
            found = FeatureRows(found)
        raw = found if isinstance(found, RawTable) else by_sample(found, labels, options)
    raw.reading |= {name: v for name in REPEATABLE if (v := getattr(options, name)) is not None}
    return raw


def _read_labels(options: TableOptions) -> RawTable:
    source = str(options.labels)
    own = replace(
        options,
        labels=None,
        header=None,
        sheet=None,
        skip_lines=(),
        features_in_rows=False,
        subheaders=(),
        keep_empty_rows=False,
    )
    with _explained(source) as path:
        if path.suffix.lower() == ".cls":
            return omics.cls_labels(read_text(path, own))
        if inner_suffix(path) == ".txt" and omics.is_geo(text := read_text(path, own)):
            return omics.geo_labels(text)
    # The table's separator need not be this file's.
    if own.separator:
        with suppress(UserError):
            if (labels := read_source(source, own)).frame.shape[1] > 1:
                return labels
    return read_source(source, replace(own, separator=None))


def _sample_names(labels: RawTable) -> set[str]:
    """The cells that may name samples. They show which line of the table is its header."""
    cells = (cell for _, column in labels.frame.items() if column.is_unique for cell in column)
    return {text for text in map(as_text, cells) if not is_number(text)}


@contextmanager
def _explained(source: str) -> Iterator[Path]:
    """Around the reading of a file, so that what goes wrong is said in the user's terms."""
    path = Path(source)
    if not (path.is_file() or path.is_dir()):
        beside = (
            [p.name for p in path.parent.iterdir() if p.is_file()] if path.parent.is_dir() else []
        )
        hint = suggest(path.name, beside) if beside else "Check the path."
        raise UserError(f"There is no file {source}. {hint}")
    try:
        yield path
    except UserError:
        raise
    except (UnicodeError, LookupError) as error:
        raise UserError(f"Cannot decode {source} ({describe(error)}). Set `encoding`.") from error
    except _UNREADABLE as error:
        if "C error: out of memory" in str(error):  # How pandas' parser reports it.
            raise MemoryError from error
        raise UserError(
            f"Cannot read {source} ({describe(error)}). Mend the file; for text, `separator` "
            "or `skip_lines` may help."
        ) from error


def _built_in(name: str) -> pd.DataFrame:
    from sklearn import datasets

    from subspacer.design import parse_spec

    spec = parse_spec(name)
    if spec.name in BUILT_IN:
        return getattr(datasets, f"load_{spec.name}")(as_frame=True).frame
    if spec.name not in SIMULATED:
        raise UserError(f"Unknown built-in table {name!r}. {suggest(name, BUILT_IN + SIMULATED)}")
    try:
        X, y = getattr(datasets, spec.name)(**dict(spec.with_defaults(random_state=0).options))
    except (TypeError, ValueError) as error:
        raise UserError(f"Cannot make {name}: {describe(error)}") from error
    return pd.DataFrame(X).add_prefix("x").assign(target=y)
