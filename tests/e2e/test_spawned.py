"""Workers and the tracker, started as on macOS and Windows."""

import os
import sys
from pathlib import Path

from helpers import numeric, query, quick_search
from sklearn.naive_bayes import GaussianNB


def test_a_study_with_spawned_workers_equals_one_with_forked_workers(monkeypatch):
    class SaysWhere(GaussianNB):
        def fit(self, X, y):
            Path(
                "forked" if hasattr(sys, "only_inherited") else "spawned", str(os.getpid())
            ).touch()
            return super().fit(X, y)

    def scores(method, **settings):
        monkeypatch.setenv("SUBSPACER_START_METHOD", method)
        search = quick_search(models=[SaysWhere(), "linear"], **settings).fit(*numeric())
        return [trial.value for trial in search.study_.trials]

    monkeypatch.setattr(sys, "only_inherited", True, raising=False)
    for name in ("forked", "spawned"):
        Path(name).mkdir()
    spawned = scores("spawn", name="s")
    assert [bool(os.listdir(name)) for name in ("forked", "spawned")] == [False, True]
    assert spawned == scores("fork")
    statuses = query("mlruns/mlflow.db", "SELECT status FROM runs")
    assert len(statuses) == 5
    assert ("RUNNING",) not in statuses
