import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import mixed, numeric, quick_search
from sklearn.naive_bayes import GaussianNB

from subspacer.errors import UserError

pytestmark = pytest.mark.filterwarnings("ignore")


class Troublesome(GaussianNB):
    def __init__(self, trouble="raise"):
        super().__init__()
        self.trouble = trouble

    def fit(self, X, y):
        if self.trouble == "hang":
            time.sleep(600)
        if self.trouble == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        raise MemoryError("no room") if self.trouble == "memory" else RuntimeError("boom")


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        ("hang", "no result after"),
        ("die", "process died"),
        ("memory", "no room"),
        ("raise", "boom"),
    ],
)
def test_a_bad_fit_fails_only_its_trial(trouble, reason):
    designs = [{"model": "linear"}, {"model": Troublesome(trouble)}, {"model": "tree"}]
    search = quick_search(n_trials=None, designs=designs, folds=2, fit_timeout=2, n_jobs=2).fit(
        *numeric()
    )
    records = [trial.user_attrs["record"] for trial in search.study_.trials]
    assert [record["state"] for record in records] == ["complete", "failed", "complete"]
    assert reason in records[1]["reason"]


def test_a_budget_ends_a_run_that_has_a_hung_fit():
    models = [Troublesome("hang"), "linear"]
    budget = 20 if os.environ.get("SUBSPACER_START_METHOD") == "spawn" else 6  # Restarts are slow.
    search = quick_search(
        n_trials=None, time_budget=budget, fit_timeout=2, models=models, folds=3
    ).fit(*numeric(rows=20_000))
    assert search.summary_["trials"]["complete"] > 0
    assert {member["model"] for member in search.members_} == {"linear"}
    assert search.study_.trials[-1].value is not None
    assert any("Troublesome" in t.user_attrs["record"]["reason"] for t in search.study_.trials)


def test_a_failure_does_not_end_a_timed_search():
    search = quick_search(n_trials=9, time_budget=200, models=["linear", Troublesome()]).fit(
        *numeric()
    )
    assert search.summary_["trials"]["failed"] > 0
    assert sum(search.summary_["trials"].values()) == 9


def test_a_metric_that_breaks_on_some_folds_fails_the_trial():
    X, y = numeric("regression")
    designs = [{"model": "linear"}, {"model": "tree"}]

    def of_logarithms(model, X, y):
        return -abs(np.log(model.predict(X) / y)).mean() if model.predict(X).all() else np.nan

    search = quick_search("regression", n_trials=None, designs=designs, scoring=of_logarithms)
    assert search.fit(X, np.exp(y / 100)).summary_["trials"] == {
        "complete": 1,
        "pruned": 0,
        "failed": 1,
    }


def test_every_trial_fails():
    with pytest.raises(UserError, match=r"Every trial failed.*boom"):
        quick_search(models=[Troublesome()], name="doomed").fit(*numeric())
    assert not list(Path().rglob("best.pkl"))


def test_same_seed_same_study_whatever_the_workers():
    X, y = mixed()
    np.random.seed(5)
    runs = [
        quick_search(
            n_trials=14, n_jobs=n, selectors=["anova", "rfe"], estimate="nested", folds=2
        ).fit(X, y)
        for n in (1, 3)
    ]
    assert np.random.random() == np.random.RandomState(5).random()
    assert [(t.params, t.value) for t in runs[0].study_.trials] == [
        (t.params, t.value) for t in runs[1].study_.trials
    ]
    assert runs[0].estimate_ == runs[1].estimate_
    np.testing.assert_array_equal(runs[0].predict_proba(X), runs[1].predict_proba(X))


def test_a_search_with_nothing_left_to_gain_stops_early_and_says_so(monkeypatch):
    monkeypatch.setattr("subspacer.search.stopping.FEWEST_IDLE_TRIALS", 20)
    X, y = numeric()
    X["x0"] += 3 * y
    search = quick_search(n_trials=None, time_budget=3000, folds=2).fit(X, y)
    assert any("stopped early" in sentence for sentence in search.summary_["verdict"])
    assert search.study_.trials[-1].user_attrs["record"]["origin"] == "pool"
