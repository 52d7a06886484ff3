import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from subspacer.errors import UserError

REFIT = "refit classes new.txt --n-jobs 1 --skip-lines ''"


@pytest.fixture
def table(command):
    return pd.read_csv("classes.txt", sep="|", decimal=",", skiprows=[1])


@pytest.fixture
def refit(command):
    def run(table, options=""):
        table.to_csv("new.txt", sep="|", decimal=",", index=False)
        notes = command(f"{REFIT} {options}").stderr
        return json.loads(Path("next.pkl.json").read_text()), notes

    return run


def stored():
    return {path: path.read_bytes() for path in Path("mlruns").rglob("*") if path.is_file()}


@pytest.mark.parametrize("which", ["", "--smallest"])
def test_the_same_table_gives_the_same_model_but_no_score(command, which):
    before, table = stored(), pd.read_csv("amounts.csv")
    command(f"export amounts {which}")
    command(f"refit amounts.csv --n-jobs 1 {which}")
    old, new = (pickle.loads(Path(name).read_bytes()) for name in ("best.pkl", "next.pkl"))
    np.testing.assert_allclose(new.predict(table), old.predict(table))
    assert json.loads(old.manifest_)["estimate"]
    assert [json.loads(new.manifest_)[key] for key in ("estimate", "search_score")] == [None] * 2
    assert stored() == before


def test_roles_given_by_position_follow_their_columns(table, refit):
    usual, _ = refit(table)
    assert refit(table[table.columns[::-1]])[0]["members"] == usual["members"]
    assert not {"note", "site", "y"} & set(usual["features"])


def test_selectors_rank_anew_among_the_new_columns(table, refit):
    signal = (table["y"] == "malign") + np.random.default_rng(0).normal(0, 0.5, len(table))
    manifest, notes = refit(table.drop(columns=["note", "x2"]).assign(fresh=signal)[:80])
    assert "fresh" in manifest["features"]
    assert manifest["data"]["rows"] == 80
    assert "did not use 'fresh'" in notes
    assert "had 'x2'" in notes


def test_the_positive_class_stays_and_other_classes_are_named(table, refit):
    swapped = table.assign(y=table["y"].map({"benign": "malign", "malign": "benign"}))
    assert refit(swapped)[0]["positive_class"] == refit(table)[0]["positive_class"] == "malign"
    manifest, notes = refit(table.assign(y=table["y"].mask(table["x3"] > 1, "other")))
    assert manifest["classes"] == ["benign", "malign", "other"]
    assert "The classes are" in notes


def test_the_table_and_the_output_are_checked(table, refit):
    for changed, options, message in [
        (table.drop(columns="site"), "", "`group` names no column"),
        (table.assign(copy=table["y"]), "", "copy"),
        (table, "-o new.txt", "an input"),
        (table, "-o classes.txt", "not overwritten"),
    ]:
        with pytest.raises(UserError, match=message):
            refit(changed, options)
    assert not Path("next.pkl").exists()
