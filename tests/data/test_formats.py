"""Each family of formats, on a file that is written here."""

import datetime
import gzip
import io
import pickle
import sqlite3
import warnings
from contextlib import closing
from pathlib import Path

import anndata
import h5py
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from helpers import table_from
from pyarrow import parquet
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from subspacer.data.cells import as_text
from subspacer.data.inspection import inspect_table
from subspacer.data.options import TableOptions
from subspacer.data.sources import read_source
from subspacer.errors import UserError

ROWS = 24
X = np.random.default_rng(0).normal(size=ROWS).round(3)
Y = [0, 1] * (ROWS // 2)


def column(table, name):
    place = table.names.index(name)
    return table.columns[place], table.values[:, place]


@pytest.mark.parametrize("suffix", ["dta", "sav", "xpt", "dta.gz"])
def test_statistical_packages(suffix):
    days = [datetime.date(2020, 1, 1 + n % 5) for n in range(ROWS)]
    frame = pd.DataFrame(
        {"x": X, "sex": [1, 1, 2] * 8, "age": [30, 41, 99] * 8, "day": days, "y": Y}
    )
    extra = {"variable_value_labels": {"sex": {1: "f", 2: "m"}, "age": {99: "refused"}}}
    write, extra = {
        "dta": (pyreadstat.write_dta, extra),
        "sav": (pyreadstat.write_sav, extra | {"missing_ranges": {"age": [99]}}),
        "xpt": (pyreadstat.write_xport, {}),
    }[suffix[:3]]
    write(frame, path := f"t.{suffix}", column_labels={"x": "Blood pressure"}, **extra)
    if suffix.endswith("gz"):
        Path(path).write_bytes(gzip.compress(Path(path).read_bytes()))
    table = table_from(path, target="y")
    assert column(table, "x")[1] == pytest.approx(X)
    assert table.annotations == {"x": "Blood pressure"}
    assert column(table, "sex")[0].levels == ("f", "m") * bool(extra)
    assert (column(table, "age")[0].kind, column(table, "day")[0].kind) == ("numeric", "date")
    assert column(table, "age")[0].missing == 8 * (suffix == "sav")


@pytest.mark.parametrize("zero_based", [True, False])
def test_libsvm(zero_based):
    values = np.column_stack([X, X > 0, np.roll(X, 1) * (X < 0)])
    dump_svmlight_file(values, Y, "t", zero_based=zero_based, comment="made, by; hand")
    for options in ({}, {"header": False, "target": "0"}):
        table = table_from("t", **options)
        assert table.names == [f"x{n + (not zero_based)}" for n in range(3)]
        assert table.values == pytest.approx(values)
        assert table.y.tolist() == Y


def write_h5ad(values, **more):
    def index(names):
        return pd.Index(names, dtype=object)

    rows, genes = values.shape
    state = pd.Categorical.from_codes(np.arange(rows) % 2, index(["ill", "well"]))
    obs = {"state": state, "donor": np.arange(rows) // 4, "cluster": np.arange(rows) % 2}
    symbols = pd.Categorical.from_codes(range(genes), index([f"SYM{n}" for n in range(genes)]))
    with warnings.catch_warnings(action="ignore"), pd.option_context("future.infer_string", False):
        obs = pd.DataFrame(obs, index([f"cell{n}" for n in range(rows)]))
        var = pd.DataFrame({"gene_symbols": symbols}, index([f"g{n}" for n in range(genes)]))
        anndata.AnnData(values, obs, var, **more).write_h5ad("t.h5ad")


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_anndata(form):
    values = np.random.default_rng(0).poisson(1, (ROWS, 3)).astype(np.float32)
    write_h5ad(form(values), layers={"doubled": form(2 * values)})
    table = table_from("t.h5ad", target="state", group="donor")
    assert table.annotations == {"g0": "SYM0", "g1": "SYM1", "g2": "SYM2"}
    assert (table.values.tolist(), table.y.tolist()) == (values.tolist(), Y)
    assert table.groups.tolist() == [n // 4 for n in range(ROWS)]
    assert table_from("t.h5ad", target="state", sheet="doubled").values.sum() == 2 * values.sum()
    assert "cluster" in table_from("t.h5ad", target="state", keep="cluster").names


def sheet_of(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book, book.active


@pytest.mark.parametrize("merged_down", [["A2:A3", "D2:D3"], []])
def test_a_workbook_reads_as_it_is_displayed(merged_down):
    header = [["Trial results"], ["site", "blood", None, "y"], [None, "rate", "x"]]
    body = [["ab"[n // 12] if n % 12 == 0 else None, n % 7 / 100, X[n], Y[n]] for n in range(ROWS)]
    book, sheet = sheet_of(header + body)
    for cells in ("A1:D1", *merged_down, "B2:C2", "A4:A15", "A16:A27"):
        sheet.merge_cells(cells)
    for (cell,) in sheet["B4:B20"]:  # The others were pasted in.
        cell.number_format = "0.0%"
    for (cell,) in sheet["C4:C27"]:
        cell.number_format = '0.0"%"'
    (hidden := book.create_sheet("lookups")).append(["a", "b"])
    hidden.sheet_state = "hidden"
    book.save("t.xlsx")
    lines = (f"{'ab'[n // 12]},{n % 7}%,{X[n]},{Y[n]}\n" for n in range(ROWS))
    Path("t.csv").write_text("site,rate,x,y\n" + "".join(lines))
    assert table_from("t.xlsx", target="y").digest == table_from("t.csv", target="y").digest


def test_formulas_without_values_are_named():
    rows = ([X[n], f"=A{n + 2}*2", Y[n]] for n in range(ROWS))
    sheet_of([["x", "double", "y"], *rows])[0].save("t.xlsx")
    with pytest.raises(UserError, match=r"'double' has formulas.*line 2\."):
        table_from("t.xlsx", target="y")
    assert table_from("t.xlsx", target="y", drop="double").names == ["x"]


def test_cell_types_that_vary_down_a_column():
    day = datetime.date(2020, 3, 14)
    cells = [
        (day, 1.5, True),
        ("15/03/2020", "2.5", 0),
        (datetime.datetime(2020, 3, 16), 3, "TRUE"),
    ]
    rows = ([*cells[n % 3], Y[n]] for n in range(ROWS))
    sheet_of([["day", "dose", "on", "y"], *rows])[0].save("t.xlsx")
    table = table_from("t.xlsx", target="y")
    assert table.values[:3].tolist() == [[18335, 1.5, 1], [18336, 2.5, 0], [18337, 3, 1]]


def test_codes_that_pandas_reads_in_stretches():
    codes = ["7"] * 300 + ["007"] * 300_000 + ["007", "A1"] * 200_000
    Path("t.csv").write_text("code,y\n" + "".join(f"{c},{n % 2}\n" for n, c in enumerate(codes)))
    table = table_from("t.csv", target="y")
    assert np.bincount(table.values[:, 0].astype(int)).tolist() == [500_000, 300, 200_000]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "feather"])
@pytest.mark.parametrize("gap", [False, True])
def test_long_codes_are_kept_exactly(suffix, gap):
    codes = [900_000_000_000_000_001 + n % 3 for n in range(ROWS)]
    codes[5] = None if gap else codes[5]
    table = pa.table({"code": codes, "x": X, "y": Y})
    if suffix == "parquet":
        parquet.write_table(table, "t.parquet")
    else:
        getattr(table.to_pandas(types_mapper=pd.ArrowDtype), f"to_{suffix}")(f"t.{suffix}")
    found = column(table_from(f"t.{suffix}", target="y"), "code")[0]
    assert found.levels == tuple(map(str, codes[:3]))
    assert found.missing == gap


def test_parquet_as_other_programs_write_it():
    frame = pd.DataFrame({"x": X, "ward": pd.Categorical([7, 3, 5] * 8), "y": Y})
    frame = frame.assign(tags=[[1, 2]] * ROWS, about=[{"a": 1}] * ROWS, site=list("aabb" * 6))
    frame.set_index("x", drop=False).to_parquet("t.parquet")
    frame.to_parquet("by_site", partition_cols=["site"])
    pl.from_pandas(frame.astype({"ward": str})).write_parquet("polars", partition_by="site")
    assert len(table_from("polars", target="y").y) == ROWS
    Path("polars/_delta_log").mkdir()
    with pytest.raises(UserError, match="Delta Lake"):
        table_from("polars", target="y")
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    for n in range(12):
        frame[2 * n : 2 * n + 2].to_parquet(f"parts/part.{n}.parquet")
    for path in ("t.parquet", "parts", "by_site"):
        table = table_from(path, target="y")
        assert table.names == ["site", "ward", "x"]
        assert [c.levels for c in table.columns] == [("a", "b"), ("3", "5", "7"), ()]
        assert {c.name: c.reason[:6] for c in table.ignored} == dict.fromkeys(
            ["tags", "about"], "nested"
        )
        order = sorted if path == "by_site" else list
        assert order(table.values[:, 2]) == order(X)


@pytest.mark.parametrize("row", ["{0},'{1}',{2}", "{{0 {0}, 1 '{1}', 2 {2}}}"])
def test_arff_with_dates_ranges_and_weights(row):
    rows = (
        row.format(n % 9, f"0{n % 3 + 1}/02/2020", "ab"[n % 2]) + ", {2.5}" * (n == 1) + "\n"
        for n in range(ROWS)
    )
    Path("t.dat").write_text(
        '@relation r\n@attribute n integer [0, 8]\n@attribute day DATE "dd/MM/yyyy"\n'
        "@attribute y{a,b}\n@inputs n, day\n@outputs y\n@data\n" + "".join(rows)
    )
    table = table_from("t.dat", target="y")
    assert table.values[:3].tolist() == [[18293, 0], [18294, 1], [18295, 2]]
    assert table.weights[:3].tolist() == [1, 2.5, 1]
    assert table_from("t.dat", target="y", drop="weight").weights is None


def test_a_format_that_is_not_read_is_named():
    np.save("t.npy", X)
    h5py.File("t.loom", "w").close()
    with closing(sqlite3.connect("t.db")) as database:
        database.execute("create table t (a)")
    Path("t.pkl").write_bytes(pickle.dumps(X))
    Path("t.rds").write_bytes(gzip.compress(b"X\n\0\0\0\3"))
    Path("t.bin").write_bytes(bytes(range(256)) + bytes(40))
    pd.DataFrame({"x": X}).to_parquet(content := io.BytesIO())
    Path("t.csv").write_bytes(content.getvalue())
    names = {"npy": "NumPy", "loom": "HDF5", "db": "SQLite", "pkl": "pickle", "rds": "R data"}
    for suffix, name in (names | {"bin": "binary format", "csv": "a Parquet file"}).items():
        with pytest.raises(UserError, match=name) as raised:
            inspect_table(f"t.{suffix}", TableOptions())
        assert "encoding" not in str(raised.value)


@pytest.mark.parametrize(
    ("top", "newline", "odd"),
    [
        ("", "\n", ""),
        ("A title\n\n", "\r\n", "\n,,,\n"),
        ("", "\r", ""),
        ("", "\n", '7,1.5,"two\nlines",1\n'),
        ("", "\n", "7,n.d.\n"),
        ('"A title\nof two lines"\n', "\n", ""),
        ('"Name of\ntwo lines" ', "\n", ""),
    ],
)
def test_a_file_that_pandas_reads_on_several_cores_gives_the_same_cells(top, newline, odd):
    """From 5 MB on it does so, unless the file is packed."""
    rows = "".join(f"{n},{n / 7},{'word ' * 20}{n % 3},{n % 2}\n" for n in range(25_000))
    content = f"{top}a,b,c,y\n{rows}{odd}{rows}".replace("\n", newline).encode()
    Path("t.csv").write_bytes(content)
    Path("t.csv.gz").write_bytes(gzip.compress(content, 1))
    with pd.option_context("mode.max_threads", 2):
        plain, packed = (read_source(n, TableOptions("y")).frame for n in ("t.csv", "t.csv.gz"))
    assert len(plain) == 50_000 + ("7" in odd)
    pd.testing.assert_frame_equal(plain.map(as_text), packed.map(as_text))
