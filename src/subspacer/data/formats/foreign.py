"""Files that are no text tables, named by their first bytes so that the message can help."""

import codecs
from pathlib import Path

from subspacer.errors import UserError

FORMATS = (
    "delimited text, Excel, Parquet, Feather, Stata, SPSS, SAS, ARFF, libsvm, GCT, "
    "GEO series matrices and AnnData (.h5ad)"
)
_CONVERT = "Save its table as CSV or Parquet."
_UNPACK = "Unpack it first."


def _rename(suffix: str) -> str:
    return f"Give it the suffix {suffix}."


SIGNATURES: list[tuple[tuple[bytes, ...], str, str]] = [
    ((b"\x89HDF\r\n",), "an HDF5 file", f"If it is AnnData, give it the suffix .h5ad. {_CONVERT}"),
    ((b"X\n\0\0", b"RDX2\n", b"RDX3\n"), "an R data file", "Save it with write.csv() in R."),
    ((b"MATLAB 5.0 MAT", b"MATLAB 7.3 MAT"), "a MATLAB file", "Save it with writetable()."),
    ((b"\x93NUMPY",), "a NumPy array", f"{_CONVERT} Or pass it to an estimator in Python."),
    (tuple(b"\x80" + bytes([n]) for n in range(2, 6)), "a Python pickle", _CONVERT),
    ((b"SQLite format 3\0",), "an SQLite database", _CONVERT),
    ((b"\0\x01\0\0Standard ",), "an Access database", _CONVERT),
    ((b"Obj\x01",), "an Avro file", _CONVERT),
    ((b"ORC\x11", b"ORC\n\x06"), "an ORC file", _CONVERT),
    ((b"CDF\x01", b"CDF\x02"), "a NetCDF file", _CONVERT),
    ((b"FCS2.0  ", b"FCS3.0  ", b"FCS3.1  ", b"FCS3.2  "), "a flow cytometry (FCS) file", _CONVERT),
    ((b"BAM\x01",), "a BAM file of reads", "Count them by gene first."),
    ((b"%%MatrixMarket",), "a Matrix Market file", "Save it with its names as AnnData (.h5ad)."),
    ((b"%PDF-",), "a PDF", _CONVERT),
    ((b"\x89PNG", b"\xff\xd8\xff"), "a picture", _CONVERT),
    ((b"<?xml", b"<!DOCTYPE", b"<!doctype", b"<html"), "an XML file or a web page", _CONVERT),
    ((b"\x28\xb5\x2f\xfd",), "a Zstandard archive", _UNPACK),
    ((b"7z\xbc\xaf", b"Rar!\x1a"), "a 7z or RAR archive", _UNPACK),
    ((b"PAR1\x15",), "a Parquet file", _rename(".parquet")),
    ((b"ARROW1\0",), "a Feather file", _rename(".feather")),
    ((b"<stata_dta>",), "a Stata file", _rename(".dta")),
    ((b"$FL2@", b"$FL3@"), "an SPSS file", _rename(".sav")),
    ((bytes(12) + b"\xc2\xea\x81\x60",), "a SAS file", _rename(".sas7bdat")),
    ((b"HEADER RECORD*******",), "a SAS transport file", _rename(".xpt")),
    ((b"\xd0\xcf\x11\xe0",), "an old or encrypted Office file", "Save it anew as .xlsx."),
    ((b"PK\x03\x04",), "a zip archive or a workbook", _rename(".zip or .xlsx")),
    ((b"\x1f\x8b",), "compressed with gzip", "If it holds a text table, add .gz to its name."),
]
_R_SUFFIXES = (".rds", ".rda", ".rdata")  # R compresses these, so their bytes say only that.


def refuse_foreign(path: Path, content: bytes, *, named_encoding: bool) -> None:
    head = b"RDX3\n" if path.suffix.lower() in _R_SUFFIXES else content[:4096]
    for starts, name, remedy in SIGNATURES:
        if head.startswith(starts):
            raise UserError(f"{path} is {name}. {remedy} Subspacer reads {FORMATS}.")
    marked = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
    if b"\0" not in head or marked or named_encoding:
        return
    if head[257:262] == b"ustar":
        raise UserError(f"{path} is a tar archive. {_UNPACK}")
    fewer, more = sorted(head[start::2].count(0) for start in (0, 1))
    if more > len(head) / 4 > 10 * fewer:
        raise UserError(f"{path} seems to be UTF-16. Set `encoding` to utf-16-le or utf-16-be.")
    raise UserError(
        f"{path} is in a binary format that Subspacer does not know. It reads {FORMATS}."
    )
