"""Creating another library's SQLite database from a saved schema, which spares seconds."""

import sqlite3
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path


def is_last_migration(revision: str, package: str, migrations: str) -> bool:
    """Whether the installed package has no later one, which would name this as the one before."""
    found = find_spec(package)
    assert found and found.origin
    scripts = Path(found.origin).parent.glob(f"{migrations}/*.py")
    return sum(revision.encode() in script.read_bytes() for script in scripts) == 1


def apply_schema(database: Path, schema: Path, revision: str) -> None:
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.executescript(f"BEGIN; {schema.read_text(encoding='utf-8')}")
        connection.execute("INSERT INTO alembic_version VALUES (?)", (revision,))
