"""A table as people save it reads as the clean one does, or the message says what to do."""

import bz2
import gzip
import lzma
import re
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, needs_shared, quick_search, table_from
from hypothesis import given, settings
from hypothesis import strategies as st

from subspacer.data import limits
from subspacer.data.inspection import inspect_table
from subspacer.data.options import TableOptions
from subspacer.errors import UserError
from subspacer.settings import make_settings
from subspacer.study.run import run_study


def clean(seed=0, rows=30):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "größe": random.normal(size=rows).round(2),
            "income": random.uniform(500, 90_000, rows).round(2),
            "city": random.choice(["Köln", "None", "San José"], rows),
            "smoker": random.choice(["yes", "no"], rows),
            "seen": pd.Timestamp("2020-01-25") + pd.to_timedelta(np.arange(rows) * 11, "D"),
            "outcome": ["yes", "no"] * (rows // 2),
        }
    )
    frame.loc[3, "größe"] = np.nan
    return frame


def essence(path, **options):
    table = table_from(path, **{"target": "outcome"} | options)
    return {
        "names": table.names,
        "kinds": table.kinds.tolist(),
        "levels": [[level.lower() for level in column.levels] for column in table.columns],
        "values": np.nan_to_num(table.values, nan=-1).round(6).tolist(),
        "y": table.y.tolist(),
    }


def reference(frame):
    frame.to_csv("clean.csv", index=False)
    return essence("clean.csv")


@settings(max_examples=150)
@given(
    seed=st.integers(0, 50),
    separator=st.sampled_from(",;\t|"),
    decimal_comma=st.booleans(),
    thousands=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    missing=st.sampled_from(["", "?", "NA", "N/A", " "]),
    dates=st.sampled_from(
        [
            "%Y-%m-%d",
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d.%m.%Y",
            "%d %b %Y",
            "%B %d, %Y",
            "%Y/%m/%d",
            "%d/%m/%y",
        ]
    ),
    habits=st.sets(
        st.sampled_from(["title", "empty row", "empty column", "padded", "case", "index", "total"])
    ),
)
def test_saved_another_way(
    seed, separator, decimal_comma, thousands, encoding, newline, missing, dates, habits
):
    frame = clean(seed)
    expected = reference(frame)

    def number(value):
        text = missing if np.isnan(value) else f"{value:,.2f}" if thousands else f"{value:.2f}"
        return text.translate(str.maketrans(",.", ".,")) if decimal_comma else text

    frame[["größe", "income"]] = frame[["größe", "income"]].map(number)
    frame["seen"] = frame["seen"].dt.strftime(dates)
    if "case" in habits:
        frame.loc[::3, ["smoker", "outcome"]] = frame.loc[::3, ["smoker", "outcome"]].map(str.upper)
        frame = frame.rename(columns={"outcome": "Outcome"})
    if "padded" in habits:
        frame = frame.map(" {} ".format).rename(columns=" {} ".format)
    if "empty column" in habits:
        frame.insert(2, "", "")
    lines = frame.to_csv(sep=separator, index="index" in habits).splitlines()
    bare = separator * (frame.shape[1] - 1)
    if "total" in habits:
        lines.append(f"Total{bare}")
    if "empty row" in habits:
        lines[5:5] = ["", bare]
    if "title" in habits:
        lines[:0] = [f"Survey of 2020{bare}", ""]
    Path("saved.csv").write_bytes(newline.join([*lines, ""]).encode(encoding))
    assert essence("saved.csv") == expected


def test_other_formats():
    frame = clean()
    expected, text = reference(frame), Path("clean.csv").read_bytes()
    for suffix, module in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        Path(f"t.csv.{suffix}").write_bytes(module.compress(text))
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.write("clean.csv")
    frame.to_parquet("t.parquet")
    frame.to_excel("t.xlsx", index=False, startrow=2, startcol=1)
    for path in Path().glob("t.*"):
        assert essence(path) == expected, path


def test_sheet_is_asked_for():
    with pd.ExcelWriter("book.xlsx") as book:
        for seed in (0, 1):
            clean(seed).to_excel(book, sheet_name=f"wave {seed}", index=False)
    with pytest.raises(UserError, match=r"wave 0, wave 1.*`sheet`"):
        essence("book.xlsx")
    assert (
        essence("book.xlsx", sheet="wave 1")
        == essence("book.xlsx", sheet="1")
        == reference(clean(1))
    )


def test_headerless_and_aligned():
    Path("t.data").write_text(
        "".join(f"  {n * 1.5:8.2f}   {n % 7:3d} {n % 2}\n" for n in range(30))
    )
    with pytest.raises(UserError, match="--no-header"):
        table_from("t.data", target="-1")
    table = table_from("t.data", target="-1", header=False)
    assert table.values[3].tolist() == [4.5, 3]
    assert table.y.tolist() == [0, 1] * 15


def test_arff():
    rows = "".join(f"{n if n else '?'},'{n % 3}',{'ab'[n % 2]}\n" for n in range(12))
    Path("t.arff").write_text(
        f"% note\n@relation r\n@attribute 'x y' real\n"
        f"@attribute c {{0,1,2}}\n@attribute class {{a,b}}\n@data\n{rows}"
    )
    table = table_from("t.arff", target="class")
    assert [(c.name, c.kind, c.missing) for c in table.columns] == [
        ("c", "categorical", 0),
        ("x y", "numeric", 1),
    ]


def test_features_in_rows():
    frame = clean()[["größe", "income", "outcome"]]
    samples = [f"s{n}" for n in range(len(frame))]
    frame.drop(columns="outcome").set_axis(samples).T.rename_axis("gene").to_csv(
        "genes.tsv", sep="\t"
    )
    frame[["outcome"]].assign(sample=samples)[::-1].to_csv("labels.csv", index=False)
    assert essence("genes.tsv", labels="labels.csv") == reference(frame)


@pytest.mark.parametrize(
    ("column", "cells", "message", "remedy"),
    [
        ("income", {4: "n.d."}, r"'income', line 6.*'n.d.'.*`na_values`", {"na_values": "n.d."}),
        ("income", {n: f"~{n}" for n in range(9)}, "'~0'", {"kinds": "income=categorical"}),
        ("income", {0: "EUR"}, r"line 2.*`skip_lines`", {"skip_lines": "2"}),
        (
            "seen",
            {n: f"0{n % 9 + 1}/02/2020" for n in range(30)},
            r"'seen', line 2.*`dayfirst`",
            {"dayfirst": True},
        ),
        ("seen", {n: f"24-01-{n + 1:02d}" for n in range(30)}, "`dayfirst`", {"dayfirst": False}),
        ("seen", {7: "soon"}, r"'seen', line 9.*'soon'", {"kinds": "seen=ignored"}),
        (
            "outcome",
            {n: ["Aa", "AA", "aa"][n % 3] for n in range(30)},
            "letter case",
            {"trust_target": True},
        ),
    ],
)
def test_ambiguity_names_cause_and_remedy(column, cells, message, remedy):
    frame = clean().astype({"seen": str}).astype(object)
    frame.loc[list(cells), column] = list(cells.values())
    frame.to_csv("t.csv", index=False)
    with pytest.raises(UserError, match=message):
        essence("t.csv")
    assert essence("t.csv", **remedy)["y"]


def test_a_lone_mark_may_be_decimal_or_thousands():
    Path("t.csv").write_text("a;outcome\n" + "".join(f"{n + 1}.250;{n % 2}\n" for n in range(12)))
    with pytest.raises(UserError, match=r"line 2.*`decimal`"):
        essence("t.csv")
    assert [essence("t.csv", decimal=mark)["values"][0] for mark in ".,"] == [[1.25], [1250]]


def test_accents_spaces_and_minus_signs_in_other_spellings():
    expected = reference(clean())
    text = unicodedata.normalize("NFD", Path("clean.csv").read_text()).replace("San ", "San\u00a0")
    Path("t.csv").write_text(re.sub(r"(?m)^-([\d.]+)", r"\1-", text))
    assert essence("t.csv") == expected


def test_a_late_ragged_line_can_be_skipped():
    lines = clean(rows=300).to_csv(index=False).splitlines()
    Path("t.csv").write_text("\n".join([*lines[:250], lines[250] + ",x", *lines[251:]]))
    with pytest.raises(UserError, match="line 251"):
        essence("t.csv")
    assert len(essence("t.csv", skip_lines="251")["y"]) == 299


def test_genotypes_stay_apart_and_it_is_said():
    clean().assign(snp=["AA", "Aa", "aa"] * 10).to_csv("t.csv", index=False)
    table = table_from("t.csv", target="outcome")
    assert table.columns[table.names.index("snp")].levels == ("AA", "Aa", "aa")
    assert "kept apart" in table.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no table"),
        (b"a,outcome\n", "no rows"),
        (b"a,outcome\n1,2\n3,4,5\n6,7\n", "Line 3 has more cells"),
        ("名前,outcome\nやまだたろうさん、こんにちは,1\n".encode("shift_jis"), "`encoding`"),
    ],
)
def test_unreadable(content, message):
    Path("t.csv").write_bytes(content)
    with pytest.raises(UserError, match=message):
        essence("t.csv")


@given(
    st.binary(max_size=200) | st.text(alphabet='ab1,;"\n\r .', max_size=80).map(str.encode),
    st.sampled_from(["csv", "csv.gz", "xlsx", "parquet", "arff"]),
)
def test_junk_never_gives_a_traceback(content, suffix):
    Path(f"t.{suffix}").write_bytes(content)
    try:
        assert inspect_table(f"t.{suffix}", TableOptions())["rows"] > 0
    except UserError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("MOST_ROWS", 20, "rows; the limit"),
        ("MOST_COLUMNS", 3, "columns; the limit"),
        ("MOST_CLASSES", 1, "classes; the limit"),
        ("spare_bytes", lambda: 100, "memory"),
    ],
)
def test_limits(monkeypatch, name, value, message):
    monkeypatch.setattr(limits, name, value)
    with pytest.raises(UserError, match=message):
        reference(clean())


RAW = {
    "winequality-red.csv": ({"task": "regression"}, None),
    "housing.data": ({"target": "-1", "header": False}, None),
    "AirQualityUCI.csv": ({"na_values": "-200"}, {"target": "C6H6(GT)"}),
    "Algerian_forest_fires_dataset_UPDATE.csv": ({"na_values": "14.6 9"}, {"target": "Classes"}),
    "data_akbilgic.xlsx": ({"target": "2"}, {"target": "ISE"}),
}


@needs_shared
@pytest.mark.parametrize("number", range(8))
def test_files_as_people_saved_them(number):
    entry = pd.read_csv(SHARED / "raw" / "INDEX.csv").iloc[number]
    path, (extra, ambiguous) = SHARED / "raw" / entry["file"], RAW.get(entry["file"], ({}, None))
    if ambiguous:
        with pytest.raises(UserError, match=re.escape(next(iter(extra.values())))):
            table_from(path, **ambiguous)
    options = {"target": entry["target"]} | extra
    found = inspect_table(str(path), TableOptions.among(dict(make_settings(options))))
    assert (found["rows"], len(found["columns"])) == (
        entry["expected_rows"],
        entry["expected_columns"],
    )
    params = quick_search(n_trials=2).get_params()
    quick = {key: value for key, value in params.items() if key not in ("cv", "verbose")}
    result = run_study(
        make_settings(quick | options), table_from(path, **options), root=None, started=0
    )
    assert result.result.summary().trials["failed"] == 0
