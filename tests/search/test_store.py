"""The study database under faults."""

import errno
import os
import uuid
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy
from helpers import wait_until

from subspacer.design import Design, Spec
from subspacer.errors import UserError
from subspacer.records import Trial
from subspacer.search.database import embedded_url
from subspacer.search.space import Space
from subspacer.search.store import Store
from subspacer.study.folder import StudyFolder


def test_a_database_is_created_without_hard_links(monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    with closing(Store(embedded_url(Path("optuna.db")), "s")) as store:
        assert store.trials(list) == []


def test_braces_in_a_path():
    with closing(Store("sqlite:///{a}.db", "s")):
        assert Path("{a}.db").exists()


def test_a_full_disk_stops_a_run_at_the_second_trial():
    store = Store(embedded_url(Path("optuna.db")), "s")
    design = Design.grid([Spec("anova")], [1], [Spec("tree")], Spec("soft"))
    trial = Trial(design, "fixed", reason="x" * 50_000)

    @sqlalchemy.event.listens_for(store.engine, "checkout")
    def fill(connection, *_):
        connection.execute("PRAGMA max_page_count = 1")

    store.add([trial], Space({}))
    with pytest.raises(UserError, match="disk is full"):
        store.add([trial], Space({}))


@pytest.fixture
def postgres():
    """Runs a statement, and gives the URL of a new role with a schema of its own."""
    if not (given := os.environ.get("SUBSPACER_TEST_POSTGRES")):
        pytest.skip("SUBSPACER_TEST_POSTGRES names no database; .ci/run starts one")
    url, role = sqlalchemy.make_url(given), f"r{uuid.uuid4().hex}"
    engine = sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as admin:

        def execute(statement):
            return admin.execute(sqlalchemy.text(statement.replace("ROLE_NAME", role)))

        execute("CREATE ROLE ROLE_NAME LOGIN PASSWORD 'plain'")
        execute("CREATE SCHEMA AUTHORIZATION ROLE_NAME")
        execute("ALTER ROLE ROLE_NAME SET search_path = ROLE_NAME")
        yield execute, f"postgresql://{role}:plain@{url.host}:{url.port}/{url.database}"
        execute("DROP OWNED BY ROLE_NAME; DROP ROLE ROLE_NAME")
    engine.dispose()


def test_the_lock_outlasts_the_servers_idle_timeout(postgres):
    execute, url = postgres
    execute("ALTER ROLE ROLE_NAME SET idle_session_timeout = 1000")
    idle = (
        "SELECT count(*) FROM pg_stat_activity "
        "WHERE usename = 'ROLE_NAME' AND state_change > now() - interval '1.5 s'"
    )
    with closing(Store(url, name := uuid.uuid4().hex)) as first:
        assert first.claim()
        wait_until(lambda: not execute(idle).scalar())
        with closing(Store(url, name)) as second:
            assert not second.claim()
        assert first.trials(list) == []


@pytest.mark.parametrize(
    ("password", "typed"),
    [("s3{a}}%", "s3{a}}%"), ("s3 %ab/?#", "s3 %ab/?#"), ("s3@{%41", "s3%40{%2541")],
)
def test_odd_passwords_connect_and_are_not_stored(postgres, password, typed):
    execute, url = postgres
    execute(f"ALTER ROLE ROLE_NAME PASSWORD '{password}'")
    folder, url = StudyFolder(Path("mlruns"), "s"), url.replace("plain", typed)
    with closing(folder.open_store(url)) as store:
        assert store.trials(list) == []
    (folder / "study.json").parent.mkdir(parents=True)
    folder.mark_run(url)
    assert "s3" not in (folder / "study.json").read_text()
    with pytest.raises(UserError) as wrong:
        Store(url.replace("s3", "s3x"), "s")
    assert "s3" not in str(wrong.value)
