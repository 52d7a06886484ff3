import numpy as np
from helpers import engine, numeric
from hypothesis import given
from hypothesis import strategies as st

from subspacer.data.folds import make_folds, set_aside


@given(st.integers(0, 999), st.booleans(), st.booleans(), st.sampled_from([3, 20]))
def test_no_split_mixes_groups_or_looks_ahead(seed, grouped, timed, group_size):
    X, y = numeric(rows=200)
    random = np.random.default_rng(seed)
    X = X.assign(g=random.permutation(200) // group_size, t=random.integers(0, 60, 200))
    validator, _, _ = engine(
        X,
        y,
        "binary",
        group="g" if grouped else None,
        time="t" if timed else None,
        random_state=seed,
    )
    table = validator.table
    splits = [
        (fold.train, fold.test)
        for fold in [*validator.folds, set_aside(table, validator.whole.train, 150, seed)]
    ]
    splits += [
        (validator.rows[lesson], f.test)
        for lesson, f in zip(validator.combiner_rows, validator.folds, strict=True)
    ]
    outer = validator.folds[-1]
    sample = validator.worker.sample(outer.train, table.values[outer.train])
    splits += [(outer.train[train], outer.train[test]) for train, test in sample.splits(3)]
    splits += [(fold.train, fold.test) for fold in make_folds(table, outer.train, 3, 2, seed)]
    for train, test in splits:
        assert not set(train) & set(test)
        if grouped:
            assert not set(table.groups[train]) & set(table.groups[test])
        if timed and len(train):
            assert table.times[train].max() < table.times[test].min()
