"""Interruptions lose nothing."""

import pickle
import signal
from pathlib import Path

import numpy as np
import psutil
import pytest
import sqlalchemy
from helpers import (
    QUICK,
    RUN,
    query,
    start,
    stored_trials,
    subspacer,
    wait_until,
    write_table,
)

from subspacer.design import Design, Spec
from subspacer.errors import UserError
from subspacer.records import Trial
from subspacer.search.database import embedded_url
from subspacer.search.space import Space
from subspacer.search.store import Store
from subspacer.study import migration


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


def test_a_full_disk_loses_no_trial():
    store = Store(embedded_url(Path("optuna.db")), "s")
    trial = Trial(
        Design.grid([Spec("anova")], [1], [Spec("tree")], Spec("soft")),
        "fixed",
        reason="x" * 50_000,
    )
    most_pages = [1]

    @sqlalchemy.event.listens_for(store.engine, "checkout")
    def limit(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {most_pages[0]}")

    store.add([trial], Space({}))
    with pytest.raises(UserError, match="disk is full"):
        store.flush()
    most_pages[0] = 10**6
    store.add([trial], Space({}))
    assert store.trials(migration.trials) == [trial, trial]
