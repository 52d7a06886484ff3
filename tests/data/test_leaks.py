"""Columns derived from the target are pointed out, and noise is not."""

import numpy as np
import pandas as pd
import pytest

from subspacer.data.frames import from_python
from subspacer.data.guards import check_table
from subspacer.data.options import TableOptions
from subspacer.data.table import make_table
from subspacer.errors import UserError


def said(columns, y, **options):
    frame = pd.DataFrame(columns).rename(columns=str).assign(y=y)
    try:
        notes = check_table(make_table(from_python(frame), TableOptions(target="y", **options)))
    except UserError as error:
        notes = [str(error)]
    return " ".join(note for note in notes if not note.startswith("Rare classes"))


def assert_found(leaks, y, random):
    noise = {f"noise{n}": random.normal(size=len(y)) for n in range(5)}
    notes = said(noise | leaks, y)
    assert [name for name in noise | leaks if f"'{name}'" in notes] == list(leaks)
    assert not said(noise | leaks, y, keep=list(leaks))


@pytest.mark.parametrize("rows", [100, 3000])
def test_columns_made_from_a_number(rows):
    random = np.random.default_rng(0)
    y, other = random.normal(size=(2, rows))
    leaks = {
        "rounded": y.round(),
        "noisy": 3 - 2 * y + 0.3 * other,
        "flag": (y > 1).astype(int),
        "band": pd.qcut(y, 4, labels=[*"dacb"]).astype(str),
        "between": np.where(abs(y) < 0.5, "in", "out"),
        "absolute": abs(y),
        "square": (y - 0.5) ** 2,
        "clipped": np.maximum(y, 0),
        "holed": np.where(other > 0.5, np.nan, y**2),
        "absent": np.where(y > 0.3, np.nan, other),
    }
    assert_found(leaks, y, random)


@pytest.mark.parametrize("classes", [2, 4])
def test_columns_made_from_a_class(classes):
    random = np.random.default_rng(0)
    cause, other = random.normal(size=(2, 400))
    y = pd.qcut(cause, classes, labels=False)
    leaks = {
        "cause": cause,
        "codes": [f"{'qwer'[code]}{random.integers(9)}" for code in y],
        "numbered": random.permutation(40)[y * 10 + random.integers(10, size=400)],
        "mislabelled": np.where(np.arange(400) % 30, y, (y + 1) % classes),
        "only": np.where(y == 1, other, np.nan),
        "some": np.where((y == 1) & (other > 0), other, np.nan),
        "absent": np.where(y == 1, np.nan, other),
        "refund": np.where(y == 1, other, 0),
    }
    if classes > 2:
        leaks["merged"] = y % 2
    assert_found(leaks, y, random)


@pytest.mark.parametrize("sign", "+-*/")
@pytest.mark.parametrize("as_class", [False, True])
def test_a_target_made_from_two_columns(sign, as_class):
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (300, 200))).add_prefix("x")
    y = frame.eval(f"x7 {sign} x150").round(2)
    assert f"'x7' {sign} 'x150'" in said(frame, y > y.quantile(0.7) if as_class else y)


def test_the_sample_keeps_what_is_rare():
    noise, amount = np.random.default_rng(0).normal(size=(2, 100_000))
    rare = amount > np.sort(amount)[-13]
    assert "disguise" in said({"noise": noise, "leak": rare * 5}, rare)
    assert "'leak'" in said({"noise": noise, "leak": amount}, rare)
    assert "'leak'" in said({"noise": noise, "leak": rare}, np.where(rare, amount, 0))


@pytest.mark.parametrize("target", ["even", "rare", "number"])
def test_wide_noise_is_never_pointed_out(target):
    random = np.random.default_rng(0)
    y = {"even": np.arange(20) % 2, "rare": np.arange(20) < 2, "number": random.normal(size=20)}
    sparse = random.random((20, 5000)) < 0.1
    gappy = np.where(random.random((20, 5000)) < 0.5, np.nan, random.normal(size=(20, 5000)))
    assert not said(np.hstack([sparse, gappy]), y[target])


def test_levels_copies_and_subjects_do_not_make_noise_a_leak():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(400, 3)))
    frame["town"] = random.integers(200, size=400).astype(str).astype(object) + "t"
    y = np.arange(400) < 4
    assert not said(frame, y)
    copies = np.concatenate([np.arange(400), np.repeat(np.arange(4), 99)])
    assert not said(frame.iloc[copies], y[copies])
    subject = np.arange(400) // 20
    visits = frame.iloc[subject].assign(who=subject, reading=random.normal(size=400))
    assert not said(visits, subject % 2, group="who")
