import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from helpers import engine, numeric, query

from subspacer.records import Trial
from subspacer.tracking.entries import Heading
from subspacer.tracking.location import Location
from subspacer.tracking.tracker import Tracker


def test_trials_wait_for_a_busy_database_and_are_counted_one_by_one():
    validator, _, (design,) = engine(*numeric(), "binary", designs=[{"model": "linear"}])
    trials = [replace(Trial(design, "fixed"), number=number) for number in range(130)]
    Location(Path.cwd(), None).open().close()
    heading = Heading(Path.cwd(), "s", "id", {}, None, None)
    with closing(Tracker(heading, validator.problem, [])) as tracker:
        with closing(sqlite3.connect("mlflow.db", timeout=30)) as other:
            other.execute("BEGIN IMMEDIATE")
            tracker.on_trials(trials[:120])
            for trial in trials[120:]:
                tracker.on_trials([trial])
            assert tracker.unlogged() == 130
        assert tracker.finish("FINISHED") == ""
        assert tracker.unlogged() == 0
    statuses = query("mlflow.db", "SELECT status, count(*) FROM runs GROUP BY 1 ORDER BY 1")
    assert statuses == [("FAILED", 130), ("FINISHED", 1)]
