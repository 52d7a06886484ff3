import numpy as np
import pandas as pd
import pytest
from helpers import noise, quick_search

from subspacer.evidence.features import stability_index


def test_feature_table():
    X, y = noise(0, 400, 4)
    X = pd.DataFrame(X, columns=["up", "down", "idle", "echo"])
    X = X.assign(up=X["up"] + 2 * y, down=X["down"] - y)
    X["echo"] = X["up"] + 0.3 * X["echo"]
    search = quick_search(estimate="bootstrap", n_trials=None, designs=[{"model": "linear"}]).fit(
        X, y
    )
    table = search.feature_table_.set_index("feature")
    assert set(search.stable_features_) == {"up", "down", "echo"}
    assert table.loc[["up", "down"], "direction"].tolist() == [
        "higher: more often 1",
        "lower: more often 1",
    ]
    assert table.loc["up", "stand_ins"] == "echo"
    assert table["importance"].idxmax() in ("up", "echo")
    assert table["rank anova"].idxmax() == table["importance"].idxmin() == "idle"


def test_stability_index():
    selections = [np.array(s) for s in ([0, 1], [0, 1], [0, 2])]
    assert stability_index(selections, 5) == pytest.approx(4 / 9)
