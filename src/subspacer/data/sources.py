"""Reading a table from a file or from scikit-learn's built-ins."""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from subspacer.data import limits
from subspacer.data.cells import as_text
from subspacer.data.frames import from_python
from subspacer.data.grid import RawTable, named
from subspacer.data.options import TableOptions
from subspacer.errors import UserError, describe, listing, suggest

BUILT_IN = ("breast_cancer", "diabetes", "digits", "iris", "wine")
SIMULATED = ("make_classification", "make_regression", "make_friedman1")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_UNREADABLE = (
    OSError,
    EOFError,
    ValueError,
    csv.Error,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
)


@limits.within_memory()
def read_source(source: str, options: TableOptions, known: Collection[str] = ()) -> RawTable:
    """`known` holds column names that the header is expected to have, beside the target's."""
    if source.startswith("sklearn:"):
        return from_python(_built_in(source.removeprefix("sklearn:")))
    if options.labels:
        return _read_features_in_rows(source, options)
    path = Path(source)
    if not path.is_file():
        beside = (
            [p.name for p in path.parent.iterdir() if p.is_file()] if path.parent.is_dir() else []
        )
        hint = suggest(path.name, beside) if beside else "Check the path."
        raise UserError(f"There is no file {source}. {hint}")
    if isinstance(options.target, str) and not options.target.startswith("-"):
        known = [*known, options.target] if not options.target.isdecimal() else known
    try:
        return _reader(path)(path, options, known)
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


def _reader(path: Path) -> Any:
    from subspacer.data.delimited import read_delimited

    if path.suffix.lower() in WORKBOOKS:
        from subspacer.data.workbook import read_workbook

        return read_workbook
    if path.suffix.lower() in (".parquet", ".pq"):
        return _read_parquet
    return _read_arff if ".arff" in path.name.lower() else read_delimited


def _read_parquet(path: Path, options: TableOptions, known: Collection[str]) -> RawTable:
    from pyarrow.parquet import read_metadata

    with path.open("rb") as file:
        metadata = read_metadata(file)
        limits.check_shape(metadata.num_rows, metadata.num_columns)
        frame = pd.read_parquet(file)
    return from_python(frame.reset_index(drop=frame.index.names == [None]))


def _read_arff(path: Path, options: TableOptions, known: Collection[str]) -> RawTable:
    import arff

    from subspacer.data.delimited import read_bytes

    content, encoding, notes = read_bytes(path, options.encoding)
    try:
        parsed = arff.loads(content.decode(encoding))
    except arff.ArffException as error:
        raise ValueError(str(error)) from error
    frame = pd.DataFrame(parsed["data"], columns=[name for name, _ in parsed["attributes"]])
    nominal = [name for name, kind in parsed["attributes"] if isinstance(kind, list)]
    raw = from_python(frame.astype(dict.fromkeys(nominal, "category")))
    raw.notes += notes
    return raw


def _read_features_in_rows(source: str, options: TableOptions) -> RawTable:
    """One row per feature and one column per sample; the labels file has one row per sample."""
    labels = read_source(
        str(options.labels), replace(options, labels=None, header=None, sheet=None)
    )
    matrix = read_source(
        source, replace(options, labels=None, target=None, header=options.header or True)
    )
    samples = matrix.frame.columns[1:]
    key = max(labels.frame, key=lambda name: labels.frame[name].map(as_text).isin(samples).sum())
    ids = labels.frame[key].map(as_text)
    if len(unlabelled := samples.difference(ids)) or ids[ids.isin(samples)].duplicated().any():
        raise UserError(
            f"{options.labels} needs a column that names each sample of {source} exactly once. "
            f"Missing or repeated: {listing([*unlabelled, *ids[ids.duplicated()]])}."
        )
    features = matrix.frame[samples].T.infer_objects()
    details = labels.frame.set_axis(ids).loc[samples]
    both = pd.concat([features, details], axis=1).reset_index(drop=True)
    names, notes = [*matrix.frame.iloc[:, 0], *details.columns], [*matrix.notes, *labels.notes]
    raw = named(both, names, decimal=matrix.decimal, notes=notes)
    raw.key = raw.frame.columns[features.shape[1] + details.columns.get_loc(key)]
    return raw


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
