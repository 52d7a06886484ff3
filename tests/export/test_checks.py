"""What the estimator, `predict` and `evaluate` say about new rows."""

import warnings

import numpy as np
import pandas as pd
import pytest
from three_ways import command, exported


def people(rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "height": random.normal(170, 9, rows),
            "income": random.lognormal(8, 2, rows),
            "rare": (random.random(rows) < 0.02) * 1,
            "sex": random.choice(["Female", "Male"], rows),
            "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 30, rows), "D"),
        }
    )
    return X, X["height"].to_numpy() + random.normal(size=rows)


def said(change, rows=40):
    """What each of the three has to say about new rows after this change."""
    model, (X, y) = exported(*people(200, 0)), people(rows, 1)
    X = change(X)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.predict(X)
    return [
        " ".join(str(warning.message) for warning in caught),
        command("predict", X).stderr,
        " ".join(command("evaluate", X.assign(target=y)).output.split()),
    ]


@pytest.mark.parametrize("recoding", [{"Female": "F", "Male": "M"}, {"Female": "F"}])
def test_a_recoded_category_is_named(recoding):
    for text in said(lambda X: X.replace({"sex": recoding})):
        assert "'sex'" in text and "'F'" in text and "'Female'" in text


@pytest.mark.parametrize(
    ("column", "cell"),
    [("height", 1e12), ("height", -9999), ("income", 1e12), ("seen", pd.Timestamp("1970-01-01"))],
)
def test_a_row_far_outside_the_training_range_is_pointed_out(column, cell):
    texts = said(lambda X: X.assign(**{column: X[column].mask(X.index == 3, cell)}))
    for text, place in zip(texts, ("row 3", "line 5", "line 5"), strict=True):
        assert f"training range are in 1 of 40 rows ({place}), in '{column}'." in text


def test_ordinary_rows_and_later_dates_raise_no_alarm():
    def later(X):
        X.loc[0, "sex"], X.loc[1, "height"], X.loc[2:99, "sex"] = "Other", np.inf, None
        return X.assign(seen=X["seen"] + pd.Timedelta(days=800))

    estimator, predict, evaluate = said(later, rows=3000)
    assert estimator == predict == ""
    assert "training" not in evaluate
