"""Does a default study explore the design of ensembles? Name the tables' files."""

import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from common import explain_if_asked

from subspacer import SubspaceSearchClassifier, SubspaceSearchRegressor


def coverage(path):
    X = pd.read_csv(path)
    regression = (y := X.pop("target")).dtype.kind == "f"
    with warnings.catch_warnings(action="ignore"):
        search = (SubspaceSearchRegressor if regression else SubspaceSearchClassifier)().fit(X, y)
    trials = [trial for trial in search.study_.trials if trial.value is not None]
    ensembles = sum(len(trial.user_attrs["record"]["members"]) >= 3 for trial in trials)
    total = len(search.study_.trials)
    print(f"{path.name}: {total} trials, {ensembles / total:.0%} with three or more members")
    for name in ("spacing", "voting"):
        print(f"  {name}: {dict(Counter(trial.params[name] for trial in trials))}")
    for name in ("selector:lasso:alpha", "model:svc:C"):
        values = np.unique([trial.params[name] for trial in trials if name in trial.params])
        print(f"  {name}: {len(values)} values", flush=True)


if __name__ == "__main__":
    explain_if_asked()
    for name in sys.argv[1:]:
        coverage(Path(name))
