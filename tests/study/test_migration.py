import pytest

from subspacer.errors import FailureKind
from subspacer.study import migration


@pytest.mark.parametrize(
    ("state", "reason", "failure"),
    [
        ("complete", "", None),
        ("pruned", "hopeless", FailureKind.HOPELESS),
        ("pruned", "out of time", FailureKind.OUT_OF_TIME),
        ("failed", "it ran past `fit_timeout`", FailureKind.HUNG),
        ("failed", "ValueError: no", FailureKind.ERROR),
    ],
)
def test_a_trial_of_the_first_format(state, reason, failure):
    stored = {"state": state, "reason": reason, "origin": "closing", "combiner": {"sharpness": [2]}}
    now = migration.trial_record(stored)
    assert (now["failure"], now["origin"]) == (failure, "pool")
    assert now["combiner"] == {"inverse_temperatures": [2]}
