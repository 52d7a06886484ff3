"""A cache folder from someone else is only ever read as data."""

import io
import pickle
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from subspacer.engine.cache import Cache

FOLDER = Path("cache")
LARGE = np.arange(20_000)  # Kept in a file of its own.


class LeavesAMark:
    def __reduce__(self):
        return Path.touch, (Path("mark").resolve(),)


def altered(sql, *values):
    with closing(Cache(FOLDER)) as cache:
        cache.put({"small": (np.arange(3),), "large": (LARGE,)})
    with closing(sqlite3.connect(FOLDER / "cache.db")) as database, database:
        database.execute(sql, values)


def assert_usable():
    with closing(Cache(FOLDER)) as cache:
        for key in ("small", "large"):
            cache.get(key)
        cache.put({"small": (np.arange(2),), "large": (LARGE + 1,)})
    with closing(Cache(FOLDER)) as cache:
        assert (cache.get("small")[0][-1], cache.get("large")[0][0]) == (1, 1)


def array_of_objects():
    buffer = io.BytesIO()
    np.save(buffer, np.array([LeavesAMark()]))
    return zlib.crc32(buffer.getvalue()).to_bytes(4) + buffer.getvalue()


@pytest.mark.parametrize("change", ["raw = 0, key", "mode = 4, value", "value"])
def test_nothing_is_unpickled(change):
    payload = array_of_objects() if change == "value" else pickle.dumps(LeavesAMark())
    altered(f"UPDATE Cache SET {change} = ? WHERE key = 'small'", payload)
    assert_usable()
    assert not Path("mark").exists()


@pytest.mark.parametrize("name", ["../mine.val", "{here}/mine.val", "link/mine.val"])
def test_no_file_outside_is_removed(name):
    Path("mine.val").write_text("mine")
    altered("UPDATE Cache SET filename = ? WHERE key = 'large'", name.format(here=Path.cwd()))
    (FOLDER / "link").symlink_to(Path.cwd())
    assert_usable()
    assert Path("mine.val").read_text() == "mine"


@pytest.mark.parametrize(
    "setting",
    [("_directory", "."), ("disk_colour", 1), ("eviction_policy", "x"), ("sqlite_query_only", 1)],
)
def test_stored_settings_are_not_obeyed(setting):
    altered("INSERT OR REPLACE INTO Settings VALUES (?, ?)", *setting)
    assert_usable()
    assert list(Path().iterdir()) == [FOLDER]


def test_a_link_to_another_database_is_not_written_through():
    with closing(sqlite3.connect("mine.db")) as database:
        database.execute("CREATE TABLE mine (x)")
    before = Path("mine.db").read_bytes()
    FOLDER.mkdir()
    (FOLDER / "cache.db").symlink_to("../mine.db")
    assert_usable()
    assert Path("mine.db").read_bytes() == before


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
