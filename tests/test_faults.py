"""Interruptions lose nothing."""

import pickle
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest
import sqlalchemy
from helpers import (
    QUICK,
    numeric,
    query,
    quick_search,
    start,
    stored_trials,
    subspacer,
    wait_until,
    write_table,
)
from sklearn.naive_bayes import GaussianNB

from subspacer.design import Design, Spec
from subspacer.engine.cache import Cache
from subspacer.errors import UserError, redact
from subspacer.files import replacing
from subspacer.records import Trial
from subspacer.search.space import Space
from subspacer.search.store import Store, embedded_url

RUN = f"run table.csv --target y --name s {QUICK}"


def kill(process):
    family = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.communicate()
    wait_until(lambda: all(not p.is_running() or p.status() == "zombie" for p in family), 20)


def test_kills_change_nothing():
    X, _ = write_table(task="multiclass")
    Path("calm").mkdir()
    write_table("calm/table.csv", "multiclass")
    command = f"{RUN} --n-trials 40"
    subspacer(command, cwd="calm")
    moments = [
        lambda: list(Path().glob("mlruns/*optuna.db")),
        lambda: list(Path().glob("mlruns/*mlflow.db")),
        lambda: len(query("mlruns/mlflow.db", "SELECT * FROM runs")) > 3,
    ]
    for moment in moments:
        process = start(command)
        wait_until(moment)
        kill(process)
    subspacer(command)
    assert stored_trials() == stored_trials("calm/mlruns")
    statuses = query("mlruns/mlflow.db", "SELECT status FROM runs")
    assert len(statuses) == 41
    assert ("RUNNING",) not in statuses
    models = [pickle.loads(path.read_bytes()) for path in Path().rglob("best.pkl")]
    np.testing.assert_array_equal(*(model.predict_proba(X) for model in models))


def test_ctrl_c_second_run_and_changed_settings():
    X, y = write_table()
    process = start(f"{RUN} --time-budget 200")
    other = start(f"run table.csv --target y --name other {QUICK} --n-trials 2")
    errors = other.communicate()[1]
    assert other.returncode == 0, errors
    wait_until(lambda: len(stored_trials()) > 5)
    assert "already running" in subspacer(f"{RUN} --time-budget 200", 2).stderr
    process.send_signal(signal.SIGINT)
    assert "resumes" in process.communicate(timeout=30)[1]
    assert process.returncode == 130
    assert ("RUNNING",) not in query("mlruns/mlflow.db", "SELECT status FROM runs")
    assert "`folds` (was unset, now 4)" in subspacer(f"{RUN} --folds 4", 2).stderr
    X.assign(y=y)[1:].to_csv("table.csv", index=False)
    assert "`rows` (was 90, now 89)" in subspacer(RUN, 2).stderr
    Path("table.csv").unlink()
    subspacer("export s -o m.pkl")
    assert (pickle.loads(Path("m.pkl").read_bytes()).predict(X) == y).mean() > 0.7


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
    assert "may be far too low" in str(notes[0].message)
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


def test_cache_survives_and_drops_what_is_damaged():
    folder = Path("cache")
    with closing(Cache(folder)) as cache:
        cache.put({"good": (np.arange(3),), "bad": (np.arange(4),)})
    with closing(sqlite3.connect(folder / "cache.db")) as database, database:
        (stored,) = database.execute("SELECT value FROM Cache WHERE key = 'bad'").fetchone()
        database.execute("UPDATE Cache SET value = ? WHERE key = 'bad'", (stored[:-1] + b"x",))
    with closing(Cache(folder)) as cache:
        assert cache.get("good")[0].tolist() == [0, 1, 2]
        assert cache.get("bad") is None
    (folder / "cache.db").write_bytes(b"rubbish" * 999)
    with closing(Cache(folder)) as cache:
        assert cache.get("good") is None
        cache.put({"good": (np.arange(2),)})
    assert Cache(folder).get("good")[0].tolist() == [0, 1]


def test_a_full_disk_loses_no_trial():
    store = Store(embedded_url(Path("optuna.db")), "s")
    trial = Trial(
        Design.grid([Spec("anova")], [1], [Spec("tree")], Spec("soft")),
        "fixed",
        reason="x" * 50_000,
    )
    most_pages = [1]

    @sqlalchemy.event.listens_for(store._storage.engine, "checkout")
    def limit(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {most_pages[0]}")

    store.add(trial, Space({}))
    with pytest.raises(UserError, match="disk is full"):
        store.flush()
    most_pages[0] = 10**6
    store.add(trial, Space({}))
    assert store.trials(dict) == [trial, trial]


def test_a_failed_write_leaves_the_old_file():
    path = Path("model.pkl")
    path.write_text("old")
    with pytest.raises(UserError, match="No space"), replacing(path) as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert [(p.name, p.read_text()) for p in Path().iterdir()] == [("model.pkl", "old")]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:s3cret@db/x",
        "https://ann:s3@c/ret@host",
        "postgresql://db/x?password=s3cret",
    ],
)
def test_passwords_are_removed(url):
    assert "s3" not in redact(f"cannot reach {url} today")
    assert redact(f"cannot reach {url} today").endswith(" today")
