"""Parquet files, folders of them, and Feather files."""

import re
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import dataset

from subspacer.data import limits
from subspacer.data.cells import natural_order
from subspacer.data.formats.text import inner_suffix, plain_file
from subspacer.data.frames import from_python
from subspacer.data.grid import RawTable
from subspacer.data.options import TableOptions
from subspacer.errors import UserError


def read_arrow(path: Path, options: TableOptions) -> RawTable:
    if path.is_dir():
        return _as_raw(_loaded(_parts(path)), options)
    feather = inner_suffix(path) in (".feather", ".arrow")
    form = dataset.IpcFileFormat() if feather else dataset.ParquetFileFormat()
    with plain_file(path) as file:
        return _as_raw(_loaded(form.make_fragment(file).scanner()), options)


def _parts(folder: Path) -> dataset.Scanner:
    """As Spark and Dask write them. A folder `site=a` gives its rows that value."""
    folder = folder.resolve()
    if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
        raise UserError(
            f"{folder.name} is a Delta Lake or Iceberg table, which also keeps deleted rows. "
            "Save its current rows as Parquet."
        )
    files = [
        str(file)
        for file in folder.rglob("*")
        if file.is_file() and not re.search(r"(^|/)[._]", file.relative_to(folder).as_posix())
    ]
    named = [file for file in files if file.lower().endswith((".parquet", ".pq"))]
    if not (files := named or files * (folder.suffix.lower() == ".parquet")):
        raise UserError(f"{folder.name} is a folder without Parquet files. Name a file in it.")
    files.sort(key=natural_order)
    options = {"format": "parquet", "partitioning": "hive", "partition_base_dir": str(folder)}
    whole = dataset.dataset(files, format="parquet")
    parts = [part.physical_schema for part in whole.get_fragments()]
    schema = pa.unify_schemas(parts, promote_options="permissive")
    keys = re.findall(r"([^/=]+)=[^/]*/", Path(files[0]).relative_to(folder).as_posix())
    if set(keys) <= set(schema.names):  # Polars writes them into the files as well.
        return dataset.dataset(files, schema=schema, format="parquet").scanner()
    with_keys = dataset.dataset(files, **options).schema
    schema = pa.unify_schemas([with_keys, schema], promote_options="permissive")
    return dataset.dataset(files, schema=schema, **options).scanner()


def _loaded(scanner: dataset.Scanner) -> pa.Table:
    limits.check_shape(scanner.count_rows(), len(scanner.dataset_schema))
    return scanner.to_table()


def _as_raw(table: pa.Table, options: TableOptions) -> RawTable:
    described = (table.schema.pandas_metadata or {}).get("columns", [])
    # Parquet itself keeps categories only if they are text.
    categories = {c["field_name"] for c in described if c["pandas_type"] == "categorical"}
    nested, exact = [], {}
    for position, field in enumerate(table.schema):
        cells = table.column(position)
        if pa.types.is_nested(field.type):
            nested.append(field.name)
            cells = pa.nulls(len(table), pa.float64())
        elif field.name in categories and not pa.types.is_dictionary(field.type):
            cells = cells.dictionary_encode()
        else:
            if field.type in (pa.int64(), pa.uint64()) and cells.null_count:
                exact[field.name] = cells  # pandas would make floats of them.
            continue
        table = table.set_column(position, field.name, cells)
    frame = _with_index(table.to_pandas(), options)
    for name in exact.keys() & set(frame.columns):
        frame[name] = pd.arrays.ArrowExtensionArray(exact[name])
    raw = from_python(frame)
    for name in filter(raw.frame.__contains__, nested):
        raw.aside[name] = "nested: its cells hold lists or records"
        raw.unreadable[name] = f"Column {name!r} holds lists or records. Split it into columns."
    return raw


def _with_index(frame: pd.DataFrame, options: TableOptions) -> pd.DataFrame:
    """A named index becomes a column, unless it already is one. So does an index of features."""
    features = options.features_in_rows and frame.index.dtype.kind == "O"
    if frame.index.names == [None] and not features:
        return frame
    new = [n for n, name in enumerate(frame.index.names) if name not in frame.columns]
    return frame.reset_index(level=new) if new else frame
