"""Detection limits, durations and clock times, in training and in the exported model."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import table_from

from subspacer import SubspaceEnsembleRegressor
from subspacer.data.frames import from_python
from subspacer.data.options import TableOptions
from subspacer.data.quantities import as_seconds
from subspacer.data.table import make_table
from subspacer.export.reader import stock_reader

Y = np.arange(24) % 2


def read(frame, target):
    return make_table(from_python(frame), TableOptions(target=target))


def learned(cells):
    """The column and its values, which the pickle's reader must agree on."""
    frame = pd.DataFrame({"a": pd.Series(list(cells) * (24 // len(cells)))})
    frame.assign(b=np.arange(24) % 5 / 2, y=Y).astype({"a": str}).to_csv("t.csv", index=False)
    table, other = read(frame.assign(y=Y), target="y"), table_from("t.csv", target="y")
    reader = pickle.loads(pickle.dumps(stock_reader(table.columns, ())))
    np.testing.assert_array_equal(reader.transform(frame), table.values)
    np.testing.assert_array_equal(other.values[:, :1], table.values)
    return table.columns[0], table.values[: len(cells), 0].tolist()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["<1.15", "<1.15", "<1.15", "1.15", "2.5", "7.25"], [1.15] * 4 + [2.5, 7.25]),
        ([">20", "< 1", "5", "20"], [20, 1, 5, 20]),
        (["\u22640,5", ">=9,5", "0,75", "2,25"], [0.5, 9.5, 0.75, 2.25]),
    ],
)
def test_limits(cells, values):
    column, found = learned(cells)
    assert found == pytest.approx(values)
    assert len(set(found)) == len(set(cells))
    assert set(column.limits) == {cell for cell in cells if not cell[0].isdigit()}


@pytest.mark.parametrize(
    "cells",
    [
        ["<30", ">30", "NO"],
        ["1", "2", ">2", "never"],
        ["5m", "10m"],
        ["2h", "4h", "24h", "48"],
        ["70:30", "50:50"],
        ["1:10", "1:40"],
    ],
)
def test_these_stay_categories(cells):
    assert learned(cells)[0].kind == "categorical"


@pytest.mark.parametrize("transform", ["none", "log", "rank"])
def test_a_linear_model_has_a_marker_for_the_limit(transform):
    crp = np.random.default_rng(0).uniform(0, 3, 200).round(2)
    X = pd.DataFrame({"crp": [f"{value}" if value >= 1 else "<1" for value in crp]})
    model = SubspaceEnsembleRegressor(model="linear(alpha=0.001)", k="all", transforms=transform)
    model.fit(X, 5.0 * (crp < 1))
    assert model.predict(pd.DataFrame({"crp": ["<1", "1", "2"]})) == pytest.approx(
        [5, 0, 0], abs=0.1
    )


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["00:30", "9:05", "23:59"], [1800, 32700, 86340]),
        (["12:05 AM", "12:05 PM", "1:00:30 pm"], [300, 43500, 46830]),
        (["58:12", "1:02:40", "59:01"], [3492, 3760, 3541]),
        (["23:10", "1:02:00"], [1390, 3720]),
        (["09:30", "14:20:05"], [34200, 51605]),
        (["1h 30m", "45 min", "2 days", "PT1H5S"], [5400, 2700, 172800, 3605]),
        ([datetime.time(1, 0), datetime.time(2, 0, 1)], [3600, 7201]),
        (pd.to_timedelta([-3600, 90061.5], unit="s"), [-3600, 90061.5]),
    ],
)
def test_durations_and_clock_times(cells, seconds):
    assert learned(cells)[1] == seconds


@pytest.mark.parametrize("text", ["", "5", "1:100", "3D", "h", "1:2:3:4", "2020-01-01 10:00", "PT"])
def test_these_are_no_durations(text):
    assert np.isnan(as_seconds(text))


def test_evenly_spaced_times_are_no_id():
    frame = pd.DataFrame({"t": pd.to_timedelta(np.arange(200) * 61, unit="s"), "y": [0, 1] * 100})
    assert read(frame, target="y").names == ["t"]


def test_a_few_such_values_in_a_target_are_classes():
    for classes in (("24h", "48h"), ("1", "2", ">2")):
        frame = pd.DataFrame({"x": np.arange(24) % 5, "y": classes * (24 // len(classes))})
        assert read(frame, target="y").target.classes == classes
