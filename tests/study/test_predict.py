"""`predict` and `evaluate` read a new file as training read its own."""

import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from click.testing import CliRunner
from helpers import table_from
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from subspacer.cli.main import cli
from subspacer.data import new_rows, sparse_tables
from subspacer.export import bundle
from subspacer.settings import make_settings
from subspacer.study.definition import make_problem
from subspacer.study.fixed import fit_design

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame({"rate": RANDOM.integers(1, 60, 40) / 2, "city": ["東京", "大阪"] * 20})
FRAME["y"] = FRAME["rate"] + 10 * (FRAME["city"] == "東京")


def train(path, **options):
    settings = make_settings({"designs": [{"model": "linear(alpha=1e-6)"}]})
    problem, (design,) = make_problem(table_from(path, **{"target": "y"} | options), settings)
    trial, model = fit_design(problem, design, 3, 1)
    bundle.save(model, bundle.make_manifest(problem, trial, "s", {}, None), Path("m.pkl"))


def run(*arguments):
    done = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert not done.exit_code, done.output
    return done.stdout


def predicted(path):
    return pd.read_csv(io.StringIO(run("predict", "m.pkl", path)))["prediction"].tolist()


def refusal(path):
    return str(CliRunner().invoke(cli, ["predict", "m.pkl", path]).exception)


def write_sheets(path):
    with pd.ExcelWriter(path) as book:
        FRAME.assign(rate=0).to_excel(book, sheet_name="plan", index=False)
        FRAME.to_excel(book, sheet_name="data", index=False)


def write_odd_line(path):
    header, rows = FRAME.to_csv(index=False).split("\n", 1)
    Path(path).write_text(f"{header}\n100,東京,3\n{rows}")


@pytest.mark.parametrize(
    ("path", "write", "options"),
    [
        ("t.csv", lambda p: FRAME.to_csv(p, index=False, encoding="cp932"), {"encoding": "cp932"}),
        ("t.csv", lambda p: FRAME.to_csv(p, encoding="utf-16-le"), {"encoding": "utf-16-le"}),
        ("t.txt", lambda p: FRAME.to_csv(p, index=False, sep="~"), {"separator": "~"}),
        ("t.xlsx", write_sheets, {"sheet": "data"}),
        ("t.csv", write_odd_line, {"skip_lines": "2"}),
    ],
)
def test_options_need_not_be_repeated_and_are_not_forced(path, write, options):
    write(path)
    train(path, **options)
    FRAME.to_csv("clean.csv", index=False)
    for new in (path, "clean.csv"):
        assert predicted(new) == pytest.approx(FRAME["y"], abs=0.01)
    found = json.loads(run("evaluate", "m.pkl", path, "--json"))
    assert (found["rows"], round(found["score"], 2)) == (40, 0)


def test_a_row_of_units_gets_no_prediction():
    FRAME.to_csv("t.csv", index=False)
    train("t.csv", drop="rate")
    Path("new.csv").write_text("rate,city\nmg/L,\n3,東京\n4,大阪\n")
    assert len(predicted("new.csv")) == 2


@pytest.mark.parametrize("spell", [lambda rate: f"{rate}%", float, lambda rate: rate / 100])
def test_a_workbooks_percentages_are_put_on_trainings_scale(spell):
    FRAME.assign(rate=FRAME["rate"].map(spell)).to_csv("t.csv", index=False)
    train("t.csv")
    book = openpyxl.Workbook()
    book.active.append(["rate", "city"])
    book.active.append([0.005, "大阪"])
    book.active["A2"].number_format = "0.0%"
    book.save("new.xlsx")
    assert predicted("new.xlsx") == pytest.approx([0.5], abs=0.01)


def test_the_quantity_of_training_is_taken_from_a_proteomics_table():
    names = [f"A{n}" for n in range(40)]

    def write(samples):
        rates = FRAME["rate"].to_numpy()
        lfq = {f"LFQ intensity {name}": [0, 1] for name in samples}
        own = {f"iBAQ {name}": [rate, 1] for name, rate in zip(samples, rates, strict=False)}
        pd.DataFrame({"Protein IDs": ["P1", "P2"], **lfq, **own}).to_csv(
            "t.txt", sep="\t", index=False
        )

    write(names)
    pd.DataFrame({"id": [f"iBAQ {name}" for name in names], "y": FRAME["rate"]}).to_csv(
        "labels.csv"
    )
    train("t.txt", labels="labels.csv")
    write(["B1", "B2"])
    assert predicted("t.txt") == pytest.approx(FRAME["rate"][:2], abs=0.01)
    Path("t.txt").write_text(Path("t.txt").read_text().replace("iBAQ", "Peptides"))
    assert "another quantity" in refusal("t.txt")


def test_features_of_one_name_are_not_matched_by_chance():
    rows = pd.DataFrame([FRAME["rate"], FRAME["y"]], index=["P1", "P1"]).add_prefix("S")
    rows.to_csv("t.csv")
    FRAME[["y"]].assign(sample=rows.columns).to_csv("labels.csv", index=False)
    train("t.csv", labels="labels.csv")
    assert predicted("t.csv") == pytest.approx(FRAME["y"], abs=0.01)
    rows.iloc[[1, 0, 1]].to_csv("t.csv")
    assert "3 rows named 'P1'" in refusal("t.csv")


@pytest.mark.parametrize(("labels", "new"), [({1: "a", 2: "b"}, [2, 9]), ({2: "high"}, [2])])
def test_value_labels_are_used_as_in_training(labels, new):
    extra = {"variable_value_labels": {"dose": labels}}
    pyreadstat.write_sav(
        pd.DataFrame({"dose": [1, 2] * 20, "y": [0.5, 7.5] * 20}), "t.sav", **extra
    )
    train("t.sav")
    pyreadstat.write_sav(pd.DataFrame({"dose": new}), "new.sav", **extra)
    assert predicted("new.sav")[0] == pytest.approx(7.5, abs=0.01)


@pytest.mark.parametrize("most_dense", [10**9, 10])
def test_libsvm_files_of_any_width(monkeypatch, most_dense):
    for module in (sparse_tables, new_rows):
        monkeypatch.setattr(module, "MOST_DENSE_CELLS", most_dense)
    X = sparse.random_array((200, 20), density=0.15, rng=0).toarray()
    dump_svmlight_file(X, y := X @ np.arange(20), "t.svm", zero_based=False)
    train("t.svm", target="target")
    rows = X[:, -1] == 0
    dump_svmlight_file(X[rows], y[rows], "new.svm", zero_based=False)
    assert predicted("new.svm") == pytest.approx(y[rows], abs=0.1)
    assert json.loads(run("evaluate", "m.pkl", "new.svm", "--json"))["score"] > -0.1
    assert len(json.loads(run("inspect", "t.svm", "--json"))["columns"]) == 21
