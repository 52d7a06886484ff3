"""Text encodings, and files that would take too much memory."""

from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from helpers import table_from

from subspacer.errors import UserError


def write(level, encoding, suffix="csv"):
    head = {"csv": "place,y\n", "arff": "@relation r\n@attribute place string\n"}[suffix]
    head += "@attribute y {0,1}\n@data\n" * (suffix == "arff")
    rows = "".join(f"'{place}',{n % 2}\n" for n, place in enumerate([level, "A", "A"] * 8))
    text = head + (rows.replace("'", "") if suffix == "csv" else rows)
    Path(f"t.{suffix}").write_bytes(text.encode(encoding))
    return table_from(f"t.{suffix}", target="y")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_valid_utf8_is_utf8(encoding):
    for level in ("≥65", "SÃO PAULO", "±2", "µg", "Ω", "東京", "✓"):
        table = write(level, encoding)
        assert (table.names, table.columns[0].levels, table.notes) == (["place"], ("A", level), ())


@pytest.mark.parametrize("suffix", ["csv", "arff"])
@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_another_encoding_is_named(encoding, suffix):
    table = write("Köln", encoding, suffix)
    assert table.columns[0].levels == ("A", "Köln")
    assert encoding in table.notes[0]


def test_the_encoding_of_a_labels_file_is_named():
    Path("genes.csv").write_text("gene,a,b,c\ng,0.5,0.1,0.5\n")
    Path("labels.csv").write_bytes("sample,y\na,früh\nb,spät\nc,früh\n".encode("cp1252"))
    assert "labels.csv" in table_from("genes.csv", labels="labels.csv", target="y").notes[0]


@pytest.mark.parametrize("cell", ["XFD1048576", "A1048576", "XFD200"])
def test_a_stray_cell_far_from_the_table(cell):
    book = openpyxl.Workbook()
    for row in [["x", "y"], *([n % 5, n % 2] for n in range(20))]:
        book.active.append(row)
    book.copy_worksheet(book.active)[cell] = "oops"
    book.save("t.xlsx")
    with pytest.raises(UserError, match="stray cell"):
        table_from("t.xlsx", target="y", sheet="1")
    assert len(table_from("t.xlsx", target="y", sheet="0").y) == 20


@pytest.mark.parametrize(
    "error", [MemoryError(), pd.errors.ParserError("Error tokenizing data. C error: out of memory")]
)
def test_running_out_of_memory_is_a_message(monkeypatch, error):
    def exhausted(*arguments, **options):
        raise error

    monkeypatch.setattr(pd, "read_csv", exhausted)
    with pytest.raises(UserError, match="Memory ran out"):
        write("B", "utf-8")
