"""Identifiers are set aside, and measurements whose values all differ are not."""

import numpy as np
import pandas as pd
import pytest
from helpers import table_from

from subspacer.data.inspection import inspect_table
from subspacer.data.options import TableOptions

ROWS = 300


def inspected(columns, rows=ROWS, **options):
    frame = pd.DataFrame({"x": np.sin(np.arange(rows)), "y": np.arange(rows) * 2 // rows})
    pd.concat([frame, pd.DataFrame(columns)], axis=1).to_csv("t.csv", index=False)
    return inspect_table("t.csv", TableOptions(target="y", **options))


def ids_among(columns, rows=ROWS, **options):
    found = inspected(columns, rows, **options)["columns"]
    return {column["name"] for column in found if column.get("reason", "").startswith("id")}


def test_serial_numbers_in_any_order_and_by_any_name():
    random = np.random.default_rng(0)
    serial = 70_001 + random.permutation(ROWS)
    columns = {
        "shuffled": serial,
        "descending": np.arange(ROWS, 0, -1),
        "by_class": np.concatenate([1000 + np.arange(150), 5000 + np.arange(150)]),
        "gaps": random.choice(2000, ROWS, replace=False),
        "tens": serial * 10,
        "repeats": np.concatenate([serial[:-8], serial[:8]]),
        "holes": np.where(random.random(ROWS) < 0.15, np.nan, serial),
        "six": random.integers(100_000, 1_000_000, ROWS),
        "long": random.integers(10**11, 10**12, ROWS),
        "longer": random.integers(10**17, 10**18, ROWS),
        "PolicyNo": random.integers(1, 900_000, ROWS),
        "ticket": random.integers(1, 900_000, ROWS),
    }
    assert ids_among(columns) == set(columns)
    assert ids_among(columns, keep=["gaps"], kinds={"six": "numeric"}) == set(columns) - {
        "gaps",
        "six",
    }
    assert ids_among({"few": random.permutation(24)}, 24) == {"few"}


@pytest.mark.parametrize("rows", [25, 60, 2000])
def test_measurements_stay_beside_an_id(rows):
    random = np.random.default_rng(rows)
    columns = {
        "a": random.lognormal(12, 0.5, rows).round(),
        "b": random.normal(500_000, 60_000, rows).round(),
        "c": random.integers(0, 10 * rows, rows),
        "d": random.integers(1, 6, rows),
        "e": random.integers(1950, 2024, rows),
        "f": random.integers(100, 999, rows) * 1000,
        "g": 1990 + random.permutation(rows) % 60,
        "salary": random.integers(30_000, 99_000, rows),
        "cell_number": random.lognormal(10, 1, rows).round(),
        "created_time": random.integers(1_600_000_000, 1_700_000_000, rows),
    }
    assert ids_among(columns | {"tag": random.permutation(rows)}, rows) == {"tag"}


@pytest.mark.parametrize("rows", [12, 40])
def test_gene_counts_stay_on_a_wide_table(rows):
    random = np.random.default_rng(0)
    means = random.lognormal(7, 2.5, 1500)
    counts = pd.DataFrame(random.negative_binomial(8, 8 / (8 + means), (rows, 1500)))
    counts = counts.add_prefix("g").assign(ID2=random.lognormal(11, 1, rows).round())
    assert ids_among(counts.assign(lab_id=random.permutation(rows) * 3), rows) == {"lab_id"}


def test_a_table_of_ranks_stays():
    ranks = pd.DataFrame(np.random.default_rng(0).random((60, 40))).rank().add_prefix("g")
    assert ids_among(ranks.assign(tube_id=np.arange(60) % 59), 60) == {"tube_id"}


def test_nearly_unique_text():
    names = [f"Person {n}" for n in range(ROWS)]
    columns = {
        "name": names[:-20] + names[:20],
        "remark": [name if n % 3 else "nothing" for n, name in enumerate(names)],
        "phone": [f"0171{n % 299:05d}" if n % 5 else None for n in range(ROWS)],
    }
    assert ids_among(columns | {"town": names[:100] * 3}) == set(columns)


def test_a_subject_id_with_few_repeats_still_needs_a_group():
    columns = {"patient_id": np.arange(ROWS) % 290}
    assert ids_among(columns) == {"patient_id"}
    assert "`group`" in inspected(columns)["notes"][-1]
    assert not inspected(columns, drop=["patient_id"])["notes"]


def test_the_key_that_joins_labels():
    keys = [3, 8, 21, 22, 40, 95, 130, 131, 260, 410, 415, 900]
    genes = pd.DataFrame(np.random.default_rng(0).random((3, 12)), [*"abc"], keys)
    genes.rename_axis("gene").to_csv("genes.csv")
    pd.DataFrame({"y": [0, 1] * 6, "tube": keys}).to_csv("labels.csv", index=False)
    table = table_from("genes.csv", labels="labels.csv", target="y")
    assert table.names == [*"abc"]
    assert "`labels`" in table.ignored[0].reason
