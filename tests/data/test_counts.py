"""Whole numbers that may be amounts stop a run until `task` says what they are."""

import numpy as np
import pandas as pd
import pytest
from helpers import subspacer, table_from

from subspacer.errors import UserError


def write(frequencies, first=0, name="y"):
    y = np.repeat(np.arange(len(frequencies)) + first, frequencies)
    pd.DataFrame({"x": np.sin(np.arange(len(y))), name: y}).to_csv("t.csv", index=False)


@pytest.mark.parametrize(
    ("frequencies", "first", "name"),
    [
        ([20, 45, 60, 52, 40, 30, 18, 12, 9, 4, 5, 2, 0, 1, 0, 1], 0, "y"),
        ([180, 90, 24, 6], 0, "y"),
        ([200, 8, 15, 25, 22, 14, 9, 4, 2], 0, "y"),
        ([90, 60, 45, 30, 20, 12, 9, 40], 0, "y"),
        ([10, 53, 681, 638, 199, 18], 3, "y"),
        ([18, 22, 15, 20, 24, 17, 19, 21, 16, 23, 18, 20, 19, 14, 22, 17], 0, "y"),
        ([50, 40, 30], 0, "n_children"),
    ],
)
def test_amounts_need_a_task(frequencies, first, name):
    write(frequencies, first, name)
    with pytest.raises(UserError, match="`task`"):
        table_from("t.csv", target=name)
    for task in ("regression", "classification"):
        assert table_from("t.csv", target=name, task=task).target.kind == task


@pytest.mark.parametrize(
    "frequencies",
    [[280, 20], [59, 71, 48], [90, 100, 95, 3], [13] * 15, [70, 76, 17, 0, 13, 9, 29]],
)
def test_class_codes_need_none(frequencies):
    write(frequencies, first=1)
    assert table_from("t.csv", target="y").target.kind == "classification"


def test_run_stops_and_inspect_says_so():
    write([30, 50, 40, 20, 10, 5])
    assert "`task`" in subspacer("run t.csv --target y --n-trials 1", status=2).stderr
    assert "`task`" in subspacer("inspect t.csv --target y --json")["notes"][0]
