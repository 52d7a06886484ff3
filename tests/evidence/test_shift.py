import numpy as np
import pytest

from subspacer.data.column import Column
from subspacer.evidence.shift import Profile, shifts


def found(before, now, columns, groups=None):
    profiles = (Profile.of(values, columns, groups) for values in (before, now))
    return shifts(columns, *profiles, {"moved"})


def test_means_gaps_and_levels_are_ranked_together():
    columns = [
        *map(Column, ("still", "moved", "gappy")),
        Column("site", "categorical", levels="ab"),
    ]
    before, now = np.random.default_rng(0).normal(size=(2, 400, 4))
    now[:, 1] += 2
    now[:100, 2] = np.nan
    before[:, 3], now[:, 3] = np.arange(400) < 200, np.arange(400) < 300
    mean, gaps, level = found(before, now, columns)
    pooled = np.sqrt((before[:, 1].var() + now[:, 1].var()) / 2)
    assert mean.size == pytest.approx((now[:, 1].mean() - before[:, 1].mean()) / pooled)
    assert (mean.feature, mean.in_model, gaps.in_model) == ("moved", True, False)
    assert (gaps.kind, gaps.outside, gaps.size) == ("gaps", 0.25, pytest.approx(np.pi / 3))
    assert (level.feature, abs(level.outside - level.training)) == ("site", 0.25)


@pytest.mark.parametrize("repeats", [1, 10])
def test_noise_in_a_wide_table_is_no_shift(repeats):
    columns, groups = [Column(f"x{n}") for n in range(500)], np.arange(30).repeat(repeats)
    tables = np.random.default_rng(0).normal(size=(10, 2, 30, 500)).repeat(repeats, axis=2)
    assert sum(bool(found(*pair, columns, groups)) for pair in tables) <= 1


def test_a_manifest_tells_of_means_and_gaps():
    columns = [Column("moved"), Column("filled", missing=50), Column("no range")]
    values = np.random.default_rng(0).normal(size=(200, 3))
    now = Profile.of(values, columns, None)
    before = now.as_in_manifest(columns, {"moved": [0, 3, 6], "filled": [-3, 0, 3]}, 100)
    listed = [(s.feature, s.kind, s.training) for s in shifts(columns, before, now, ())]
    assert listed == [("moved", "mean", 3), ("filled", "gaps", 0.5)]


@pytest.mark.filterwarnings("error")
def test_empty_and_constant_columns():
    before, now = np.ones((50, 3)), np.tile([1, np.nan, 2], (50, 1))
    listed = found(before, now, [*map(Column, ("same", "empty", "other"))])
    assert {shift.feature: shift.kind for shift in listed} == {"empty": "gaps", "other": "mean"}
