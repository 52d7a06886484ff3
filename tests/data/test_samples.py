"""Tables with features in rows, as the programs of the field write them."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, needs_shared, subspacer, table_from
from hypothesis import given, settings
from hypothesis import strategies as st

from subspacer.data.inspection import inspect_table
from subspacer.data.options import TableOptions
from subspacer.errors import UserError

SAMPLES, GENES = [f"S-{n}" for n in range(14)], [f"g{n}" for n in range(25)]
SYMBOLS = [f"SYM{n}" for n in range(25)]
STATES = ["ill", "well"] * 7


def counts(seed=0):
    return pd.DataFrame(np.random.default_rng(seed).poisson(40, (25, 14)), columns=SAMPLES)


def tabbed(matrix, before, after=None, top=""):
    parts = [pd.DataFrame(before), matrix, pd.DataFrame(after, matrix.index)]
    return top + pd.concat(parts, axis=1).to_csv(sep="\t", index=False)


def quoted(name, cells):
    return "\t".join([name, *(f'"{cell}"' for cell in cells)]) + "\n"


def geo_preamble():
    # The traits are not on the same line for every sample.
    traits = [
        (f"state: {s}", f"age: {30 + n}")[:: 1 if n % 3 else -1] for n, s in enumerate(STATES)
    ]
    lines = [quoted("!Series_title", ["Mice, men; and 5' ends"]), "\n"]
    lines += [quoted("!Sample_title", [f"mouse {n}" for n in range(14)])]
    lines += [quoted("!Sample_geo_accession", SAMPLES)]
    lines += [quoted("!Sample_characteristics_ch1", row) for row in zip(*traits, strict=True)]
    return "".join(lines) + "!series_matrix_table_begin\n"


def max_quant(m):
    kinds = [m.add(n).add_prefix(p) for n, p in enumerate(["Intensity ", "Peptides "], 1)]
    before = {"Protein IDs": GENES, "Gene names": SYMBOLS, "Peptides": 3, "Intensity": 99}
    both = pd.concat([*kinds, m.add_prefix("LFQ intensity ")], axis=1)
    return tabbed(both, before, {"Reverse": "", "id": range(25)})


LAYOUTS = {
    "plain": lambda m: tabbed(m, {"gene": GENES}),
    "R": lambda m: m.set_axis(GENES).to_csv(index_label=False).replace("S-", "S."),
    "annotated": lambda m: tabbed(
        m,
        {"": range(1, 26), "probe": GENES, "Gene Symbol": SYMBOLS, "Entrez": range(700, 725)},
        {"GC percent": 0.5, "notes": "a; b, c"},
        "# made by\tsome\ttool\n" * 300,
    ),
    "GCT": lambda m: tabbed(m, {"Name": GENES, "Description": SYMBOLS}, top="#1.2\n25\t14\n"),
    "featureCounts": lambda m: tabbed(
        m.rename(columns="/data/run.1/{}.sorted.bam".format),
        {"Geneid": GENES, "Chr": "1;1", "Start": "5;9", "End": 12, "Strand": "+;+", "Length": 7},
        top='# Program:featureCounts; Command:"featureCounts" "-a"\n',
    ),
    "QIIME": lambda m: tabbed(
        m, {"#OTU ID": GENES}, {"taxonomy": SYMBOLS}, "# Constructed from biom file\n"
    ),
    "MaxQuant": max_quant,
    "FragPipe": lambda m: tabbed(
        pd.concat([m.add(1).add_suffix(" Intensity"), m.add_suffix(" MaxLFQ Intensity")], axis=1),
        {"Protein": "P1", "Precursor.Id": GENES},
    ),
    "names last": lambda m: tabbed(m, {}, {"gene": GENES}),
    "stray quotes": lambda m: tabbed(
        m, {"gene": GENES, "note": ["<5 prime", "a", "3< end", "b", "c"] * 5}
    ).replace("<", '"'),
    "HTSeq": lambda m: tabbed(m, {"gene": GENES}) + "__no_feature" + "\t7\t9" * 7 + "\n",
    "GEO": lambda m: (
        tabbed(m, {"ID_REF": GENES}, top=geo_preamble()) + "!series_matrix_table_end\n"
    ),
}
ANNOTATED = ("annotated", "GCT", "QIIME", "MaxQuant")


def write_labels(rows=slice(None), **more):
    frame = pd.DataFrame({"state": STATES, **more, "sample": SAMPLES})
    frame.iloc[rows].to_csv("labels.csv", index=False)


@settings(max_examples=100)
@given(
    layout=st.sampled_from(sorted(LAYOUTS)),
    seed=st.integers(0, 9),
    unlabelled=st.sets(st.integers(0, 13), max_size=4),
    newline=st.sampled_from(["\n", "\r\n"]),
    packed=st.booleans(),
    gap=st.sampled_from([None, "NA", "-"]),
)
def test_every_layout_gives_the_same_table(layout, seed, unlabelled, newline, packed, gap):
    unlabelled -= {0} if layout == "names last" else set()  # Or it would be taken for the names.
    matrix, kept = counts(seed), sorted(set(range(14)) - unlabelled)
    expected = matrix.T.to_numpy(float, copy=True)
    if gap and layout not in ("MaxQuant", "FragPipe"):
        matrix = matrix.astype(object)
        matrix.iloc[3, 5], expected[5, 3] = gap, np.nan
    content = LAYOUTS[layout](matrix).replace("\n", newline).encode()
    Path(path := "t.txt" + ".gz" * packed).write_bytes(
        gzip.compress(content) if packed else content
    )
    write_labels(np.random.default_rng(seed).permutation(kept))
    table = table_from(path, labels="labels.csv", target="state")
    assert table.names == GENES
    np.testing.assert_array_equal(table.values, expected[kept])
    assert [table.target.classes[code] for code in table.y] == [STATES[n] for n in kept]
    assert list(table.annotations.values()) == SYMBOLS * (layout in ANNOTATED)
    left_out = f"{len(unlabelled)} of 14 samples have no label"
    assert (left_out in " ".join(table.notes)) == bool(unlabelled)


@pytest.mark.parametrize("layout", ["GCT", "featureCounts", "QIIME", "MaxQuant", "GEO"])
def test_a_known_format_needs_no_labels_to_be_inspected(layout):
    Path("t.txt").write_text(LAYOUTS[layout](counts()))
    found = inspect_table("t.txt", TableOptions())
    assert found["rows"] == 14
    assert [c["name"] for c in found["columns"] if c["kind"] != "ignored"] == GENES
    with pytest.raises(UserError, match="--labels"):
        table_from("t.txt", target="outcome")


def test_geo_traits_are_labels_and_features_only_on_request():
    Path("t.txt").write_text(LAYOUTS["GEO"](counts()))
    table = table_from("t.txt", target="state")
    assert (table.names, table.y.tolist()) == (GENES, [0, 1] * 7)
    table = table_from("t.txt", target="state", keep="age")
    assert table.values[:, table.names.index("age")].tolist() == list(range(30, 44))


def test_a_series_matrix_without_values_labels_another_table():
    empty = geo_preamble() + quoted("ID_REF", SAMPLES) + "!series_matrix_table_end\n"
    Path("series.txt").write_text(empty)
    with pytest.raises(UserError, match="no measurements"):
        table_from("series.txt", target="state")
    by_title = counts().set_axis([f"Mouse_{n}" for n in range(14)], axis=1)
    Path("t.txt").write_text(LAYOUTS["plain"](by_title.iloc[:, ::-1]))
    table = table_from("t.txt", labels="series.txt", target="state")
    assert (table.names, table.y.tolist()) == (GENES, [1, 0] * 7)


def test_gct_with_its_own_traits_or_a_cls_file():
    header, *rows = tabbed(counts(), {"id": GENES, "pr_gene_symbol": SYMBOLS}).splitlines()
    trait = "\t".join(["state", "na", *STATES])
    Path("t.gct").write_text("\n".join(["#1.3", "25\t14\t1\t1", header, trait, *rows]))
    Path("t.cls").write_text("14 2 1\n# ill well\n" + "0 1 " * 7)
    for options in ({"target": "state"}, {"labels": "t.cls"}):
        table = table_from("t.gct", **options)
        assert (table.target.classes, table.y.tolist()) == (("ill", "well"), [0, 1] * 7)
        assert table.values.tolist() == counts().T.to_numpy().tolist()
    Path("t.gct").write_text("\n".join(["#1.3", "25\t14\t1\t1", header, trait, *rows[:9]]))
    assert "promises 25 features" in table_from("t.gct", target="state").notes[0]


def test_rows_of_words_and_limits_keep_their_kinds():
    matrix = counts().astype(object)
    matrix.iloc[0], matrix.iloc[1, :5] = ["AA", "AG", "AG", "GG"] * 3 + ["AA"] * 2, "<20"
    Path("t.txt").write_text(LAYOUTS["plain"](matrix))
    write_labels(sex=list("ffmm" * 4)[:14])
    table = table_from("t.txt", labels="labels.csv", target="state")
    assert (table.columns[0].levels, table.columns[1].limits) == (("AA", "AG", "GG"), ("<20",))
    assert table.names == [*GENES, "sex"]


def test_labels_that_do_not_fit():
    Path("t.txt").write_text(LAYOUTS["plain"](counts().add_prefix("other ")))
    write_labels()
    with pytest.raises(UserError, match=r"sample names.*other S-13"):
        table_from("t.txt", labels="labels.csv", target="state")
    Path("t.txt").write_text(LAYOUTS["plain"](counts()))
    Path("labels.csv").write_text(Path("labels.csv").read_text() + "well,S-0\n")
    with pytest.raises(UserError, match="several rows for S-0"):
        table_from("t.txt", labels="labels.csv", target="state")


def test_the_join_is_on_the_samples_own_names():
    Path("t.txt").write_text(LAYOUTS["plain"](counts().set_axis(range(1, 15), axis=1)))
    labels = pd.DataFrame({"paired": range(1, 15), "sample": range(14, 0, -1), "state": STATES})
    labels.set_axis(range(1, 15)).to_csv("labels.csv")
    assert table_from("t.txt", labels="labels.csv", target="state").y.tolist() == [1, 0] * 7
    labels.rename(columns={"sample": "tube"}).to_csv("labels.csv")
    with pytest.raises(UserError, match="both 'paired' and 'tube'"):
        table_from("t.txt", labels="labels.csv", target="state")


def test_a_name_that_a_feature_and_a_label_share():
    Path("t.txt").write_text(LAYOUTS["plain"](counts()))
    write_labels(g3=range(14))
    with pytest.raises(UserError, match=r"Write 'g3\.1'"):
        table_from("t.txt", labels="labels.csv", target="state", drop="g3")


def test_unlabelled_samples_with_other_names_are_no_annotations():
    counts().rename(columns={"S-13": "control"}).set_axis(GENES).to_parquet("t.parquet")
    write_labels(slice(13))
    table = table_from("t.parquet", labels="labels.csv", target="state")
    assert (table.names, table.notes[0][:7]) == (GENES, "1 of 14")


def test_geo_traits_that_are_packed_or_unnamed():
    lines = [["state: a; Sex: f", "State: b; sex: m"] * 7, ["liver"] * 14, ["tumour", "normal"] * 7]
    top = "".join(quoted("!Sample_characteristics_ch1", cells) for cells in lines)
    Path("t.txt").write_text(
        tabbed(counts(), {"ID_REF": GENES}, top=top + "!series_matrix_table_begin\n")
    )
    for target, classes in {"state": "ab", "sex": "fm", "characteristics_ch1.1": "nt"}.items():
        table = table_from("t.txt", target=target)
        assert ([label[0] for label in table.target.classes], len(table.y)) == ([*classes], 14)


@pytest.mark.parametrize("target", ["y", "-1"])
def test_a_table_of_proteins_stays_one_if_a_column_is_the_target(target):
    Path("t.txt").write_text(tabbed(counts(), {"Protein IDs": GENES}, {"Y": np.arange(25) % 2}))
    assert len(table_from("t.txt", target=target).y) == 25


def test_annotations_are_shown_and_new_samples_need_no_options():
    matrix = counts()
    matrix.iloc[7] += np.array([30, 0] * 7) + np.arange(14) % 5
    Path("t.txt").write_text(LAYOUTS["annotated"](matrix))
    write_labels(slice(13))
    quick = "--models linear --selectors anova --n-trials 2 --repeats 1 --n-jobs 1 --name s"
    found = subspacer(f"run t.txt --labels labels.csv --target state {quick} --json")
    assert found["annotations"]["g7"] == found["feature_table"][0]["annotation"] == "SYM7"
    assert "g7 [SYM7]" in " ".join(found["verdict"])
    (folder,) = Path("mlruns/studies").iterdir()
    assert "SYM7" in (folder / "report.html").read_text()
    lines = subspacer(f"predict {folder}/best.pkl t.txt").stdout.splitlines()
    assert [line.split(",")[:2] for line in lines[1:]] == [
        *map(list, zip(SAMPLES, STATES, strict=True))
    ]
    assert "S-13" not in (folder / "best.pkl.json").read_text()


EXPORTS = {
    "all_aml_train.gct.gz": ({}, 38, 5857 + 1),
    "featureCounts.txt.gz": ({}, 6, None),
    "otutable.txt.gz": ({"labels": "task-nugent-category.txt", "target": "Var"}, 342, None),
    "Honey2021.csv.gz": ({}, 165, None),
    "heart_scale": ({}, 270, 13 + 1),
    "sample.dta": ({}, 5, 7),
    "sample.sas7bdat": ({}, 5, 7),
    "sample.xpt": ({}, 5, 7),
    "sample_large.sav": ({}, 485, 7),
}


@needs_shared
@pytest.mark.parametrize("name", EXPORTS)
def test_real_exports(name, monkeypatch):
    monkeypatch.chdir(SHARED / "exports")
    options, rows, columns = EXPORTS[name]
    found = inspect_table(name, TableOptions(**options))
    assert found["rows"] == rows
    assert columns in (None, len(found["columns"]))
