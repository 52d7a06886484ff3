from pathlib import Path

import numpy as np
import pytest
from helpers import table_from

from subspacer.data.options import TableOptions
from subspacer.data.sources import read_source
from subspacer.errors import UserError

NM = np.linspace(900, 1700, 40).round(1)
SCANS = np.random.default_rng(0).normal(0.5, 0.05, (15, 40)).round(4)


def write(*lines):
    Path("t.csv").write_text("".join(",".join(map(str, line)) + "\n" for line in lines))


@pytest.mark.parametrize("scale", [1, 20_000])  # With the second, the axis is in the scans' range.
@pytest.mark.parametrize("second", [(1e7 / NM).round(1), NM / 1000 + 9000])
def test_a_second_header_of_numbers(scale, second):
    write(
        ["nm", *NM],
        ["1/cm", *second],
        *([f"scan {n}", *scan] for n, scan in enumerate(SCANS * scale)),
    )
    raw = read_source("t.csv", TableOptions())
    assert (len(raw.frame), raw.frame.columns[1]) == (15, "900.0")
    assert "line 2" in raw.notes[0]


def test_a_first_scan_that_is_only_unusual_stays():
    write(NM, SCANS[0] * 1000, *SCANS[1:])
    assert len(read_source("t.csv", TableOptions()).frame) == 15
    write([f"t{n}" for n in range(40)], *np.cumsum(SCANS, axis=1))
    assert len(read_source("t.csv", TableOptions()).frame) == 15


def test_rising_rows_are_not_taken_for_a_header():
    write(*np.cumsum(SCANS, axis=1))
    with pytest.raises(UserError, match="--no-header"):
        read_source("t.csv", TableOptions())


@pytest.mark.parametrize("axis", [NM, np.random.default_rng(0).permutation(NM)])
def test_a_wrong_target_is_not_blamed_on_the_header(axis):
    write(["Nt", "Ciso", *axis], *([n, n * n, *scan] for n, scan in enumerate(SCANS)))
    with pytest.raises(UserError, match=r"^`target` names no column: 'Nt,Ciso'"):
        table_from("t.csv", target="Nt,Ciso")


@pytest.mark.parametrize(
    ("second", "rows"),
    [
        (["", "mg/L", "kg", ""], 15),
        (["#q2:types", "numeric", "numeric", "categorical"], 15),
        (["", "", "kg", ""], 15),
        (["p99", "-", "NA", "new"], 16),
        (["p99", "n.d.", "n.d.", "a"], 16),
        (["p99", "high", "low", "new"], 16),
        (["", "BLQ", "BLQ", ""], 16),
        (["p99", "<1", "<2", "new"], 16),
    ],
)
def test_a_row_of_units(second, rows):
    body = ([f"p{n}", *scan[:2], "ab"[n % 2]] for n, scan in enumerate(SCANS))
    write(["id", "crp", "mass", "arm"], second, *body)
    assert len(read_source("t.csv", TableOptions()).frame) == rows


def test_comment_lines():
    body = [[*scan[:2], n % 2] for n, scan in enumerate(SCANS)]
    write(["# made by a", " b", " c"], ["a", "b", "y"], *body[:5], ["# day 2", " later"], *body[5:])
    raw = read_source("t.csv", TableOptions())
    assert (raw.frame.columns.tolist(), len(raw.frame)) == (["a", "b", "y"], 15)
