import numpy as np
import pandas as pd
import pytest
from helpers import table_from

from subspacer.data.events import is_named_like_an_event
from subspacer.errors import UserError
from subspacer.hazards import had_event


def outcome(values, name="status", times=None, **options):
    times = range(len(values)) if times is None else times
    frame = pd.DataFrame({"t": times, name: values, "x": np.cos(range(len(values)))})
    frame.to_csv("t.csv", index=False)
    return table_from("t.csv", target="t", event=name, **options)


@pytest.mark.parametrize(
    ("no", "yes"),
    [(0, 1), (False, True), ("No", "YES"), ("Alive", "Dead"), ("0:LIVING", "1:DECEASED"), (1, 2),
     ("censored", "metastasis"), ("1:Alive", "2:Dead")],
)  # fmt: skip
def test_the_usual_codings_give_one_outcome(no, yes):
    table = outcome([no, yes, yes, None, no])
    assert had_event(table.y).tolist() == [False, True, True, False]
    assert abs(table.y).tolist() == [0, 1, 2, 4]
    assert table.names == ["x"]


@pytest.mark.parametrize(
    ("values", "name", "meant"),
    [
        ([0, 1, 1], "censored", 0),
        ([2, 0, 1], "status", 2),
        (["lost", "alive", "alive"], "status", "lost"),
    ],
)
def test_a_doubtful_coding_is_asked_about(values, name, meant):
    with pytest.raises(UserError, match="positive_class"):
        outcome(values, name)
    assert had_event(outcome(values, name, positive_class=meant).y).tolist() == [True, False, False]


def test_no_events_and_a_negative_time_are_named():
    with pytest.raises(UserError, match="no events"):
        outcome([0, 0, 0])
    with pytest.raises(UserError, match=r"negative \(-2\) in line 3"):
        outcome([0, 1, 1], times=[1, -2, 3])


@pytest.mark.parametrize(
    ("name", "target", "expected"),
    [
        *((name, "y", True) for name in ("event", "Status", "OS_STATUS", "deathEvent", "cens")),
        ("er_status", "os_months", True),
        ("marital_status", "income", False),
        ("prevented", "price", False),
    ],
)
def test_names_that_suggest_an_event(name, target, expected):
    assert is_named_like_an_event(name, target) == expected
