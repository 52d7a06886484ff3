import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import RUN, subspacer, write_table

SERVE = """
import sys
sys.modules["subspacer"] = None
import mlflow.pyfunc, pandas as pd
model, rows = mlflow.pyfunc.load_model(sys.argv[1]), pd.read_csv("table.csv").dropna()
assert model.predict(rows).shape == (len(rows),)
params = {"interval": 0.8, "probabilities": sys.argv[2] == "binary"}
model.predict(rows, params).to_csv("served.csv")
"""


@pytest.mark.parametrize(
    ("task", "added"),
    [
        ("regression", ["lower", "upper"]),
        ("binary", ["probability_no", "probability_yes", "prediction_set"]),
    ],
)
def test_predict_and_the_served_model_give_intervals_and_sets(task, added):
    X, _ = write_table(task=task)
    subspacer(f"{RUN} --n-trials 2 --n-jobs 1")
    (model,) = Path("mlruns/studies").glob("*/best.pkl")
    subspacer(f"predict {model} table.csv --interval 0.8 --explain 2 -o out.csv")
    written = pd.read_csv("out.csv")
    reasons = ["reason_1", "reason_1_effect", "reason_2", "reason_2_effect"]
    assert list(written) == ["prediction", *added, *reasons]
    assert (written["reason_1_effect"].abs() >= written["reason_2_effect"].abs()).all()
    assert set(written["reason_1"]) <= set(X)
    (logged,) = Path("mlruns/artifacts").rglob("MLmodel")
    subprocess.run([sys.executable, "-c", SERVE, logged.parent, task], check=True)
    expected = written.loc[X.dropna().index, ["prediction", *added]].reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv("served.csv", index_col=0), expected)
