import time
from pathlib import Path

import pytest
from helpers import (
    RUN,
    numeric,
    quick_search,
    stored_trials,
    subspacer,
    write_table,
)
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB


def test_a_larger_count_continues_the_study():
    write_table()
    subspacer(f"{RUN} --n-trials 3")
    before = stored_trials()
    assert sum(subspacer(f"{RUN} --n-trials 6 --json")["trials"].values()) == 6
    assert stored_trials()[:3] == before


def test_a_shorter_run_keeps_the_evidence_of_a_longer_one():
    write_table()
    command = "run table.csv --target y --models linear --selectors anova --repeats 1 --json"
    first = subspacer(f"{command} --n-trials 1 --time-budget 200")
    subspacer(f"{command} --n-trials 1 --time-budget 200")
    # With no time at all, the winner stays and nothing could be measured anew.
    second = subspacer(f"{command} --time-budget 0.01")
    assert first["feature_table"][0]["importance"] is not None
    for key in ("estimate", "baselines", "best", "verdict", "feature_table"):
        assert second[key] == first[key], key


def test_a_fixed_design_that_timed_out_is_tried_and_assessed_again():
    class Stalls(GaussianNB):
        def fit(self, X, y):
            time.sleep(60 * Path("stall").exists())
            return super().fit(X, y)

    designs = [{"model": "dummy"}, {"model": Stalls()}]
    settings = {"designs": designs, "n_trials": None, "folds": 2, "estimate": "nested", "name": "s"}
    Path("stall").touch()
    with pytest.warns(UserWarning) as notes:
        first = quick_search(**settings, fit_timeout=1).fit(*numeric())
    assert "may be far too low" in str(notes.pop(UserWarning).message)
    assert "fit_timeout" in first.summary_["fixed_designs"][1]["reason"]
    Path("stall").unlink()
    second = quick_search(**settings).fit(*numeric())
    assert first.estimate_["score"] < 0.6 < second.estimate_["score"]
    assert [design["state"] for design in second.summary_["fixed_designs"]] == ["complete"] * 2


def test_fixed_designs_that_did_not_start_are_owed():
    write_table()
    designs = "".join(f"[[designs]]\nk = {k}\n" for k in range(1, 6))
    Path("s.toml").write_text(f'data = "table.csv"\ntarget = "y"\nrepeats = 1\n{designs}')
    command = "run s.toml --estimate none --json"
    assert "not finished: 4" in subspacer(f"{command} --time-budget 0.01")["notes"][0]
    assert subspacer(command)["trials"] == {"complete": 5, "pruned": 0, "failed": 0}


@pytest.mark.filterwarnings("ignore")
def test_a_finished_study_keeps_its_panel_and_takes_another_rate_or_permutations():
    X, y = numeric("regression")
    search = quick_search("regression", name="s", estimate=None, n_trials=2, folds=3)
    panel, predicted = search.fit(X, y).panel_, search.panel_estimator_.predict(X)
    again = clone(search).fit(X, y)
    assert again.panel_ == panel
    assert again.panel_estimator_.predict(X) == pytest.approx(predicted)
    assert again.held_out_.equals(search.held_out_)
    summary = again.set_params(fdr=0.01, permutations=3).fit(X, y).summary_
    assert (summary["fdr"], summary["p_value"]) == (0.01, 0.25)
