"""One module for each family of file formats, and the choice among them."""

from collections.abc import Collection
from pathlib import Path

from subspacer.data.formats import libsvm, omics, statistical
from subspacer.data.formats.delimited import read_delimited
from subspacer.data.formats.text import inner_suffix, read_text
from subspacer.data.grid import RawTable
from subspacer.data.options import TableOptions
from subspacer.data.samples import FeatureRows

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


def read_file(path: Path, options: TableOptions, known: Collection[str]) -> RawTable | FeatureRows:
    """Binary formats go by their suffix, and text by its content. Slow imports come late."""
    suffix = inner_suffix(path)
    if path.is_dir() or suffix in (".parquet", ".pq", ".feather", ".arrow"):
        from subspacer.data.formats.arrow import read_arrow

        return read_arrow(path, options)
    if suffix in WORKBOOKS:
        from subspacer.data.formats.workbook import read_workbook

        return read_workbook(path, options, known)
    if suffix == ".h5ad":
        from subspacer.data.formats.h5ad import read_h5ad

        return read_h5ad(path, options)
    if suffix in statistical.READERS:
        return statistical.read_statistical(path, options)
    text = read_text(path, options)
    raw: RawTable | FeatureRows
    if ".arff" in path.name.lower() or text.first_line("%").lower().startswith("@relation"):
        from subspacer.data.formats.arff import read_arff

        raw = read_arff(text)
    elif libsvm.is_libsvm(text):
        raw = libsvm.read_libsvm(text, known)
    else:
        raw = omics.read_omics(text, options, known) or read_delimited(text, options, known)
    (raw if isinstance(raw, RawTable) else raw.table).notes += text.notes
    return raw
