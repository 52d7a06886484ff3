import numpy as np

from subspacer.data.table import Table
from subspacer.evidence.overlap import repeated_rows
from subspacer.targets import target_for


def repeated(before, now):
    table = Table(before, (), np.zeros(len(before)), target_for("y"), np.arange(len(before)))
    return repeated_rows(table, np.arange(before.shape[1]), now, np.zeros(len(now)))


def test_shared_rows_are_counted_despite_gaps_and_lost_digits():
    values = np.random.default_rng(0).normal(size=(200, 5))
    values[::3, 0] = np.nan
    assert repeated(values[:100], values[93:].round(13)) == 7
    assert repeated(values[:100], values[100:]) == 0


def test_coarse_rows_that_match_by_chance_are_not_counted():
    random = np.random.default_rng(0)
    pairs = [random.integers(2, size=(2, 300, width)).astype(float) for width in range(2, 14)]
    assert not any(repeated(*pair) for pair in pairs)
    assert repeated(pairs[0][0], pairs[0][0][::-1]) == 300
